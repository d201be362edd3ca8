// Execution density: time runs down, and each function has a column that is as wide as its share of the moment.

import { colourOf, describe, isDimmed, isFound, isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { shownWindow } from "../model/events.js";
import { lanes } from "../model/lanes.js";
import { choose, chosen, isThreadChosen, nextOf, remembered } from "../model/state.js";
import { counted, duration, moment, percent, ticks } from "../model/units.js";
import { checkbox, h, onKeys, onPointer, replace, SLIP, within } from "../parts/dom.js";
import { ink, Surface } from "../parts/surface.js";
import { overview, pan, setWindow, ZOOM_KEYS, zoom, zoomButtons } from "../parts/window.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [96, 90, 124, 10];
const [NARROWEST, WIDEST] = [30, 120];
const [FEWEST, LEAST_SHARE] = [12, 0.005];
const BIN = 3;
const OTHERS = -2;

/** @type {ViewType} */
export const density = {
  id: "density",
  title: "Execution density",
  keys: "Drag down to choose a window · wheel, + − zoom · ↑ ↓ pan · ← → select · 0 all",
  follows: "window",
  lacks() {
    if (content.runs || (content.events?.hasCalls && content.events.form.length)) return null;
    const reason =
      "This collection does not know when each function ran. That takes a trace of calls or samples, or a job profile, as ALLJOBPROF is.";
    return [reason, "CALLTRACE"];
  },
  create,
};

const allRuns = remembered(() => content.runs ?? lanes().runs);

/** Calls `visit` with the part of each run that is to be shown.
 * @param {Span} span @param {boolean} withWaits
 * @param {(code: number, from: number, to: number, waiting: number) => void} visit */
function eachRun([first, last], withWaits, visit) {
  const { start, length, code, thread, waiting } = allRuns();
  const isShown = content.threads.map((_, number) => isThreadChosen(number));
  for (let run = 0; run < start.length; run++) {
    const from = Math.max(first, start[run]);
    const to = Math.min(last, start[run] + length[run]);
    if (from < to && isShown[thread[run]] && (withWaits || !waiting[run])) visit(code[run], from, to, waiting[run]);
  }
}

/** Each code's time in the window, at the position after its number. */
const timesIn = remembered(
  (/** @type {Span} */ span, /** @type {Chosen["threads"]} */ _threads, /** @type {boolean} */ withWaits) => {
    const times = new Float64Array(content.names.label.length + 1);
    eachRun(span, withWaits, (code, from, to) => {
      times[code + 1] += to - from;
    });
    const codes = Array.from(times.keys())
      .filter((at) => times[at] > 0)
      .sort((a, b) => times[b] - times[a])
      .map((at) => at - 1);
    return { times, codes, whole: times.reduce((sum, time) => sum + time, 0) };
  },
);

/** For each column and each bin of time, how many threads ran there on average, and how many waited. */
const binned = remembered(
  (
    /** @type {ReturnType<typeof timesIn>} */ _times,
    /** @type {string} */ columns,
    /** @type {number} */ count,
    /** @type {boolean} */ withWaits,
  ) => {
    const [codes, span] = [columns.split(",").map(Number), shownWindow()];
    const columnOf = new Int32Array(content.names.label.length + 1).fill(codes.indexOf(OTHERS));
    for (const [column, code] of codes.entries()) columnOf[code + 1] = column;
    const bins = [0, 1].map(() => new Float64Array(codes.length * count));
    const perBin = count / (span[1] - span[0]);
    eachRun(span, withWaits, (code, start, end, waiting) => {
      const from = (start - span[0]) * perBin;
      const to = Math.min(count, (end - span[0]) * perBin);
      const column = columnOf[code + 1] * count;
      for (let bin = Math.floor(from); bin < to; bin++)
        bins[waiting][column + bin] += Math.min(to, bin + 1) - Math.max(from, bin);
    });
    return { running: bins[0], waiting: bins[1] };
  },
);

function create() {
  let withWaits = false;
  let [codes, columnWidth] = [/** @type {number[]} */ ([]), WIDEST];
  let dragged = /** @type {Span | null} */ (null);
  const [status, strip] = [h("span.status"), overview()];
  /** @type {Surface} */
  const surface = new Surface("Execution density", paint, tipAt);
  const current = () => timesIn(shownWindow(), chosen.threads, withWaits);
  const tall = () => Math.max(BIN, surface.height - TOP - BOTTOM);
  const shareAt = (/** @type {number} */ y) => Math.max(0, Math.min(1, (y - TOP) / tall()));
  const timeAt = (/** @type {number} */ y) => shownWindow()[0] + shareAt(y) * (shownWindow()[1] - shownWindow()[0]);
  const codeAt = (/** @type {number} */ x) => codes[Math.floor((x - LEFT) / columnWidth)];
  /** @param {number} code */
  const timeOf = (code) =>
    code === OTHERS
      ? codes.reduce((rest, each) => rest - (current().times[each + 1] ?? 0), current().whole)
      : current().times[code + 1];

  /** The functions with most time get the columns, after those that the user is looking for. */
  function chooseColumns() {
    const [all, room] = [current().codes, surface.width - LEFT - RIGHT];
    const { times, whole } = current();
    const worthy = all.filter(
      (code, rank) => rank < FEWEST || times[code + 1] >= LEAST_SHARE * whole || code === chosen.code || isFound(code),
    );
    const most = Math.max(2, Math.min(worthy.length + 1, Math.floor(room / NARROWEST)));
    const wanted = [...new Set([...all.filter((code) => code === chosen.code), ...all.filter(isFound), ...all])];
    const kept = new Set(wanted.slice(0, all.length > most ? most - 1 : most));
    codes = [...all.filter((code) => kept.has(code)), ...(all.length > most ? [OTHERS] : [])];
    columnWidth = Math.min(WIDEST, room / codes.length);
  }

  function paint() {
    chooseColumns();
    const [[from, to], count, { pen }] = [shownWindow(), Math.floor(tall() / BIN), surface];
    const [right, high] = [LEFT + columnWidth * codes.length, tall() / count];
    pen.textAlign = "right";
    for (const { at, text } of ticks([from, to], tall() / 60)) {
      const y = TOP + ((at - from) / (to - from)) * tall();
      surface.box(ink("rule"), LEFT - 4, Math.round(y), right - LEFT + 4, 1);
      surface.write(text, ink("dim"), LEFT - 8, y, LEFT);
    }
    pen.textAlign = "left";
    if (!codes.length)
      return surface.write("No function of these threads ran in this window.", ink("dim"), LEFT + 8, TOP / 2, 400);
    const { running, waiting } = binned(current(), codes.join(), count, withWaits);
    const fullest = running.reduce((most, value, at) => Math.max(most, value + waiting[at]), 1);
    codes.forEach((code, column) => {
      const [middle, colour] = [LEFT + (column + 0.5) * columnWidth, colourOf(Math.max(code, -1), true)];
      if (isSelected(code)) surface.box(ink("selected"), middle - columnWidth / 2, TOP, columnWidth, tall());
      surface.box(ink("rule"), Math.round(middle), TOP, 1, tall());
      for (let bin = 0, at = column * count; bin < count; bin++, at++) {
        for (const [value, alpha] of [
          [running[at] + waiting[at], 0.3],
          [running[at], 1],
        ]) {
          const width = value && 2 + (value / fullest) * (columnWidth - 6);
          pen.globalAlpha = alpha * (isDimmed(code) ? 0.25 : 1);
          surface.box(colour, middle + 0.5 - width / 2, TOP + bin * high, width, high - 0.5);
        }
      }
      pen.globalAlpha = 1;
      heading(code, middle);
    });
    if (dragged) surface.frame(ink("accent"), LEFT, dragged[0], right - LEFT, dragged[1] - dragged[0]);
  }

  /** @param {number} code @param {number} x */
  function heading(code, x) {
    const { pen } = surface;
    pen.save();
    pen.translate(x, TOP - 8);
    pen.rotate(-Math.PI / 4.5);
    const colour = isSelected(code) ? "accent" : code < 0 || isDimmed(code) ? "dim" : "text";
    surface.write(
      code === OTHERS ? "(all others)" : nameOf(code),
      ink(colour),
      0,
      0,
      Math.min(170, (surface.width - x) * 1.25),
    );
    pen.restore();
  }

  /** @param {number} x @param {number} y */
  function tipAt(x, y) {
    const [code, [from, to]] = [codeAt(x), shownWindow()];
    if (code === undefined) return null;
    const [name, ...where] = code === OTHERS ? ["(all others)"] : describe(code);
    const share = `${duration(timeOf(code))} in this window, ${percent(timeOf(code), current().whole)}`;
    return [name, `${share} · at ${moment(timeAt(y), (to - from) / 500)}`, ...where];
  }

  /** @param {number | undefined} code */
  const select = (code) => code !== undefined && code >= 0 && choose({ code, event: -1 });
  /** @param {number} step */
  function selectBeside(step) {
    const named = codes.filter((code) => code >= 0);
    select(nextOf(named, chosen.code, step));
  }
  onPointer(surface.canvas, {
    click: (x) => select(codeAt(x)),
    drag({ y, fromY }) {
      dragged = [Math.max(TOP, Math.min(y, fromY)), Math.max(y, fromY)];
      surface.draw();
    },
    drop({ y, fromY }) {
      dragged = null;
      const [top, bottom] = [Math.min(y, fromY), Math.max(y, fromY)];
      if ((shareAt(bottom) - shareAt(top)) * tall() > SLIP) setWindow(timeAt(top), timeAt(bottom));
      else surface.draw();
    },
  });
  /** @param {WheelEvent} event */
  function wheel(event) {
    event.preventDefault();
    zoom(2 ** (-event.deltaY / 300), shareAt(within(surface.canvas, event)[1]));
  }
  surface.canvas.addEventListener("wheel", wheel, { passive: false });
  onKeys(surface.element, {
    ...ZOOM_KEYS,
    ArrowUp: () => pan(-0.25),
    ArrowDown: () => pan(0.25),
    ArrowLeft: () => selectBeside(-1),
    ArrowRight: () => selectBeside(1),
  });

  function update() {
    const what = content.events?.hasCalls
      ? "on top of the stack, waits and the hooks' cost included"
      : withWaits
        ? "running, and pale if waiting"
        : "on a processor";
    replace(status, `${counted(current().codes.length, "function")} in this window. Width is time ${what}.`);
    surface.draw();
    strip.update();
  }

  surface.element.classList.add("first");
  const waits = checkbox("Waits too", withWaits, (isOn) => {
    withWaits = isOn;
    update();
  });
  return {
    element: h(
      "div",
      {},
      h("div.toolbar", {}, zoomButtons(), allRuns().waiting.includes(1) && waits, status),
      strip.element,
      surface.element,
    ),
    update,
    find: (/** @type {number} */ step) => select(nextOf(current().codes.filter(isFound), chosen.code, step)),
  };
}
