// Time line: each thread's calls along a time axis, with its I/O, lock and heap events marked below them.

import { describe, isFound, isSelected } from "../model/codes.js";
import { eventAt, firstFrom, foundForms, isMatch, lacksEvents, SORTS, shownWindow, trace } from "../model/events.js";
import { lanes } from "../model/lanes.js";
import { AXIS, CALL, HEAD, linesOf, usualLevels } from "../model/lines.js";
import { choose, chosen, isThreadChosen, remembered } from "../model/state.js";
import { duration, moment, ticks } from "../model/units.js";
import { checkbox, h, onKeys, onPointer, replace, SLIP, within } from "../parts/dom.js";
import { LEFT, paintLine } from "../parts/line_painter.js";
import { ink, Surface } from "../parts/surface.js";
import { overview, pan, setWindow, windowText, ZOOM_KEYS, zoom, zoomButtons } from "../parts/window.js";

/** @typedef {import("../model/lanes.js").Lane} Lane */

/** @type {ViewType} */
export const timeline = {
  id: "timeline",
  title: "Time line",
  keys: "Wheel, + − zoom · drag, arrows pan · Shift+wheel scrolls · Shift+drag or double click a window · n, p next, former · 0 all",
  follows: "window",
  lacks: lacksEvents,
  create,
};

function create() {
  let opened = /** @type {Lane[]} */ ([]);
  let dragged = /** @type {Span | null} */ (null);
  const [status, strip] = [h("span.status"), overview()];
  /** @type {Surface} */
  const surface = new Surface("Time line", paint, tipAt);
  const { scroller } = surface;
  const scale = () => (surface.width - LEFT) / (shownWindow()[1] - shownWindow()[0]);
  const timeAt = (/** @type {number} */ x) => shownWindow()[0] + (x - LEFT) / scale();
  const xOf = (/** @type {number} */ time) => LEFT + (time - shownWindow()[0]) * scale();

  function paint() {
    const { lines, tops } = linesOf(chosen.threads, opened);
    const marks = ticks(shownWindow(), (surface.width - LEFT) / 120);
    for (const { at } of marks) surface.box(ink("rule"), Math.round(xOf(at)), 0, 1, surface.height);
    let drawn = 0;
    for (const line of lines.slice(
      firstFrom(tops, scroller.top - HEAD),
      firstFrom(tops, scroller.top + surface.height),
    )) {
      drawn += paintLine(surface, line, line.y - scroller.top);
    }
    surface.element.dataset.drawn = String(drawn);
    surface.box(ink("paper"), 0, 0, surface.width, AXIS);
    for (const { at, text } of marks) {
      surface.box(ink("border"), Math.round(xOf(at)), 6, 1, AXIS - 6);
      surface.write(text, ink("dim"), xOf(at) + 5, AXIS / 2 + 1, 130);
    }
    const now = xOf(trace().time[chosen.event]);
    if (now >= LEFT) surface.box(ink("accent"), Math.round(now), 0, 1, surface.height);
    if (dragged) surface.frame(ink("accent"), dragged[0], 0, dragged[1] - dragged[0], surface.height);
  }

  /** @param {number} y */
  function lineAt(y) {
    const { lines, tops } = linesOf(chosen.threads, opened);
    const line = lines[firstFrom(tops, y + scroller.top) - 1];
    return y >= AXIS && y + scroller.top <= line?.y + line?.height ? line : null;
  }

  /** @param {number} x @param {number} y */
  function itemAt(x, y) {
    const line = lineAt(y);
    if (!line?.track || x < LEFT) return null;
    const [{ start, end, code, event, partial }, time] = [line.track, timeAt(x)];
    const next = firstFrom(start, time);
    const at = [next - 1, next].find((each) => time >= start[each] - 3 / scale() && time <= end[each] + 3 / scale());
    return at === undefined
      ? null
      : {
          isCall: !line.sort,
          start: start[at],
          end: end[at],
          code: code[at],
          event: event[at],
          isPart: partial.has(at),
        };
  }

  /** @param {number} x @param {number} y */
  function tipAt(x, y) {
    const item = itemAt(x, y);
    if (!item) return null;
    const { isCall, start, end, code, event, isPart } = item;
    const when = `${end > start ? `${duration(end - start)} from` : "at"} ${moment(start, 1)}`;
    const [name, ...where] = describe(code);
    const caveat = isPart ? " (a part: its call or its return is not in the page)" : "";
    return isCall
      ? [name, when + caveat, ...where]
      : [`${eventAt(event).kind}  ${eventAt(event).text}`, when, `in ${name}`];
  }

  /** Goes to the next or former thing on any line that fits.
   * @param {number} step @param {(track: Track, at: number, isMark: boolean) => boolean} fits */
  function goToNext(step, fits) {
    const [from, to] = shownWindow();
    const now = trace().time[chosen.event] ?? (step > 0 ? from - 1 : to);
    let best = /** @type {{track: Track, at: number} | null} */ (null);
    const shown = lanes().list.filter((lane) => isThreadChosen(lane.thread));
    for (const track of shown.flatMap((lane) => [...lane.calls, ...lane.marks])) {
      if (!track) continue;
      const isMark = trace().sortOfForm[trace().form[track.event[0]]] > 0;
      let at = step > 0 ? firstFrom(track.start, now + 1) : firstFrom(track.start, now) - 1;
      while (at in track.start && !fits(track, at, isMark)) at += step;
      if (at in track.start && (!best || step * track.start[at] < step * best.track.start[best.at]))
        best = { track, at };
    }
    if (!best) return;
    const { track, at } = best;
    const [start, length] = [track.start[at], Math.max(200, track.end[at] - track.start[at])];
    choose({ code: track.code[at], event: track.event[at] });
    if (start < from || start > to || length * scale() < 8) setWindow(start - 4 * length, start + 5 * length);
  }

  /** @param {number} by */
  function scroll(by) {
    scroller.scrollTo(scroller.top + by);
    surface.draw();
  }

  onPointer(surface.canvas, {
    click(x, y) {
      const [line, item] = [lineAt(y), itemAt(x, y)];
      if (!line?.note) return choose({ code: item?.code ?? -1, event: item?.event ?? -1 });
      opened = opened.includes(line.lane) ? opened.filter((lane) => lane !== line.lane) : [...opened, line.lane];
      update();
    },
    drag({ x, dx, dy, fromX, shift }) {
      dragged = shift ? [Math.max(LEFT, Math.min(x, fromX)), Math.max(x, fromX)] : null;
      if (!shift) scroller.scrollTo(scroller.top - dy);
      pan(shift ? 0 : -dx / (surface.width - LEFT));
    },
    drop() {
      const span = dragged;
      dragged = null;
      if (span && span[1] - span[0] > SLIP) setWindow(timeAt(span[0]), timeAt(span[1]));
      else surface.draw();
    },
  });
  surface.canvas.addEventListener("dblclick", (event) => {
    const item = itemAt(...within(surface.canvas, event));
    const margin = item ? Math.max(100, (item.end - item.start) / 20) : 0;
    if (item) setWindow(item.start - margin, item.end + margin);
  });
  /** Over the titles at the left, the wheel scrolls. @param {WheelEvent} event */
  function wheel(event) {
    const [x] = within(surface.canvas, event);
    if (x < LEFT) return;
    event.preventDefault();
    if (event.shiftKey) scroll(event.deltaY || event.deltaX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / surface.width);
    else zoom(2 ** (-event.deltaY / 300), (x - LEFT) / (surface.width - LEFT));
  }
  surface.canvas.addEventListener("wheel", wheel, { passive: false });
  /** Marks stand for their code only where calls do not. @type {Parameters<typeof goToNext>[1]} */
  const isWanted = ({ code }, at, isMark) => !(isMark && trace().hasCalls) && (chosen.code < 0 || isSelected(code[at]));
  /** @type {Parameters<typeof goToNext>[1]} */
  function isSought({ code, event }, at, isMark) {
    if (!isMark) return isFound(code[at]);
    return trace().hasCalls ? foundForms(chosen.search).byText[trace().form[event[at]]] === 1 : isMatch(event[at]);
  }
  onKeys(surface.element, {
    ...ZOOM_KEYS,
    ArrowLeft: () => pan(-0.25),
    ArrowRight: () => pan(0.25),
    ArrowUp: () => scroll(-3 * CALL),
    ArrowDown: () => scroll(3 * CALL),
    n: () => goToNext(1, isWanted),
    p: () => goToNext(-1, isWanted),
  });

  const follow = remembered((/** @type {number} */ event) => {
    if (event < 0) return;
    const { thread, depth, sort } = eventAt(event);
    const lane = lanes().list.find((each) => each.thread === thread);
    const track = sort === "calls" ? lane?.calls[depth] : lane?.marks[SORTS.findIndex((each) => each.id === sort)];
    const lineOf = () => linesOf(chosen.threads, opened).lines.find((each) => track && each.track === track);
    if (lane && !lineOf()) opened = [...opened, lane];
    const line = lineOf();
    scroller.measure(linesOf(chosen.threads, opened).height);
    if (line) scroller.reveal(line.y - AXIS, line.y + line.height);
  });

  function update() {
    const cure = !trace().hasCalls && 'Calls were not traced: add "*CALLRTN" to trctype. ';
    replace(status, cure, windowText(shownWindow()));
    follow(chosen.event);
    surface.draw(linesOf(chosen.threads, opened).height);
    strip.update();
  }

  surface.element.classList.add("first");
  const hasDeeper = lanes().list.some((lane) => lane.calls.length > (usualLevels().get(lane) ?? 0));
  const everyLevel = checkbox("All levels", false, (isOn) => {
    opened = isOn ? lanes().list : [];
    update();
  });
  return {
    element: h(
      "div",
      {},
      h("div.toolbar", {}, zoomButtons(), hasDeeper && everyLevel, status),
      strip.element,
      surface.element,
    ),
    update,
    find: (/** @type {number} */ step) => goToNext(step, isSought),
  };
}
