// Time line: each thread's calls along a time axis, with its I/O, lock and heap events marked below them.

import { colourOf, describe, isDimmed, isFound, isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { eventAt, extent, firstFrom, lacksEvents, SORTS, shownWindow, trace } from "../model/events.js";
import { lanes } from "../model/lanes.js";
import { choose, chosen, isThreadChosen, remembered } from "../model/state.js";
import { counted, duration, moment, ticks } from "../model/units.js";
import { checkbox, h, onKeys, onPointer, replace, within } from "../parts/dom.js";
import { ink, Surface } from "../parts/surface.js";
import { overview, pan, setWindow, windowText, ZOOM_KEYS, zoom, zoomButtons } from "../parts/window.js";

const [LEFT, AXIS] = [104, 24];
const [HEAD, CALL, MARK, GAP] = [26, 18, 14, 6];
/** A thread shows its levels down to the last that is in use for this share of the run, but no more than these. */
const USUAL_SHARE = 0.01;
const FEWEST_LEVELS = 4;
const [USUAL_LEVELS_OF_FEW, USUAL_LEVELS_OF_MANY] = [28, 12];

/** @typedef {import("../model/lanes.js").Lane} Lane */
/** A line of the diagram. One with no track is a thread's heading, and one with no sort has calls.
 * @typedef {{y: number, height: number, lane: Lane, track?: Track, sort?: (typeof SORTS)[0], note?: string}} Line */

/** @type {ViewType} */
export const timeline = {
  id: "timeline",
  title: "Time line",
  keys: "Wheel, + − zoom · drag, arrows pan · Shift+drag or double click a window · n, p next, former · 0 all",
  follows: "window",
  lacks: lacksEvents,
  create,
};

const usualLevels = remembered(() => {
  const [{ list }, { site, sites }] = [lanes(), trace()];
  const most = list.length > 2 ? USUAL_LEVELS_OF_MANY : USUAL_LEVELS_OF_FEW;
  /** @param {Track} track */
  const timeIn = ({ start, end, event }) =>
    start.reduce((sum, from, at) => sum + (sites.inImport[site[event[at]]] ? 0 : end[at] - from), 0);
  return new Map(
    list.map((lane) => {
      const times = lane.calls.slice(0, most).map(timeIn);
      const used =
        times.findLastIndex((time) => time >= USUAL_SHARE * (extent()[1] - extent()[0])) + 1 ||
        Math.min(times.length, FEWEST_LEVELS);
      return [lane, lane.calls.length <= used + 1 ? lane.calls.length : used];
    }),
  );
});

/** `opened` are the threads that show all their levels. */
const linesOf = remembered((/** @type {Chosen["threads"]} */ _threads, /** @type {Lane[]} */ opened) => {
  const lines = /** @type {Line[]} */ ([]);
  let y = AXIS;
  /** @param {Omit<Line, "y">} line */
  function add(line) {
    lines.push({ ...line, y });
    y += line.height;
  }
  for (const lane of lanes().list.filter((each) => isThreadChosen(each.thread))) {
    const [usual, isOpen] = [usualLevels().get(lane) ?? 0, opened.includes(lane)];
    const deeper = lane.calls.length - usual;
    add({
      lane,
      height: HEAD,
      note: deeper ? `${isOpen ? "▾ hide" : "▸ show"} ${counted(deeper, "deeper level")}` : "",
    });
    for (const track of lane.calls.slice(0, isOpen ? undefined : usual)) add({ lane, track, height: CALL });
    for (const [sort, track] of lane.marks.entries()) if (track) add({ lane, track, sort: SORTS[sort], height: MARK });
    y += GAP;
  }
  return { lines, tops: lines.map((line) => line.y), height: y };
});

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
      const y = line.y - scroller.top;
      if (line.track) drawn += paintTrack(line, line.track, y);
      else paintHeading(line, y);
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

  /** @param {Line} line @param {number} y */
  function paintHeading({ lane, note }, y) {
    const { name, jobName } = content.threads[lane.thread];
    surface.box(ink("band"), 0, y, surface.width, HEAD - 4);
    surface.pen.font = `600 12px ${ink("sans")}`;
    surface.write(name, ink("text"), 12, y + HEAD / 2 - 1, surface.width / 2);
    const used = surface.pen.measureText(name).width + 24;
    surface.pen.font = `12px ${ink("sans")}`;
    const more = [jobName !== name && jobName && `in ${jobName}`, note].filter(Boolean).join(" · ");
    surface.write(more, ink("dim"), used, y + HEAD / 2 - 1, surface.width - used);
  }

  /** Draws no more than two things for each pixel, however many lie there. @param {Line} line @param {Track} track @param {number} y */
  function paintTrack({ sort, height }, { start, end, code, event }, y) {
    const [[from, to], perTime, { pen }] = [shownWindow(), scale(), surface];
    if (sort) surface.write(sort.title, ink("dim"), 12, y + height / 2, LEFT - 14);
    let drawn = 0;
    for (let at = Math.max(0, firstFrom(start, from) - 1); at < start.length && start[at] <= to; ) {
      const left = LEFT + Math.max(0, start[at] - from) * perTime;
      const width = LEFT + (Math.min(to, end[at]) - from) * perTime - left;
      if (end[at] >= from) {
        drawn++;
        const [isLit, shown] = [isFound(code[at]), Math.max(sort ? 2 : 1, width > 4 ? width - 1 : width)];
        const isSmallAndSelected = shown < 5 && isSelected(code[at]) && !sort;
        pen.globalAlpha = isDimmed(code[at]) ? 0.25 : 1;
        const colour = sort
          ? ink(sort.id)
          : isSmallAndSelected
            ? ink("accent")
            : isLit
              ? ink("found")
              : colourOf(code[at]);
        surface.box(colour, left, y + (sort ? 2 : 0), shown, height - (sort ? 4 : 1));
        if (!sort && width > 26) surface.write(nameOf(code[at]), ink("text"), left + 4, y + height / 2, width - 7);
        pen.globalAlpha = 1;
        if (event[at] === chosen.event) surface.frame(ink("text"), left, y, Math.max(3, shown), height - 1);
        else if (!sort && shown >= 5 && isSelected(code[at])) surface.frame(ink("accent"), left, y, shown, height - 1);
      }
      // Of those that begin within this pixel, only the last can reach beyond it.
      at = Math.max(at + 1, firstFrom(start, from + (Math.floor(left) + 1 - LEFT) / perTime, at) - 1);
      if (at + 1 < start.length && end[at] < from + (Math.floor(left) + 1 - LEFT) / perTime) at++;
    }
    return drawn;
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
    const [{ start, end, code, event }, time] = [line.track, timeAt(x)];
    const next = firstFrom(start, time);
    const at = [next - 1, next].find((each) => time >= start[each] - 3 / scale() && time <= end[each] + 3 / scale());
    return at === undefined
      ? null
      : { isCall: !line.sort, start: start[at], end: end[at], code: code[at], event: event[at] };
  }

  /** @param {number} x @param {number} y */
  function tipAt(x, y) {
    const item = itemAt(x, y);
    if (!item) return null;
    const { isCall, start, end, code, event } = item;
    const when = `${end > start ? `${duration(end - start)} from` : "at"} ${moment(start, 1)}`;
    const [name, ...where] = describe(code);
    return isCall ? [name, when, ...where] : [`${eventAt(event).kind}  ${eventAt(event).text}`, when, `in ${name}`];
  }

  /** Goes to the next or former thing on any line whose code fits. @param {number} step @param {(code: number) => boolean} fits */
  function goToNext(step, fits) {
    const [from, to] = shownWindow();
    const now = trace().time[chosen.event] ?? (step > 0 ? from - 1 : to);
    let best = /** @type {{track: Track, at: number} | null} */ (null);
    const shown = lanes().list.filter((lane) => isThreadChosen(lane.thread));
    for (const track of shown.flatMap((lane) => (lane.calls.length ? lane.calls : lane.marks))) {
      if (!track) continue;
      let at = step > 0 ? firstFrom(track.start, now + 1) : firstFrom(track.start, now) - 1;
      while (at in track.start && !fits(track.code[at])) at += step;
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
      if (span) setWindow(timeAt(span[0]), timeAt(span[1]));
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
  const isWanted = (/** @type {number} */ code) => chosen.code < 0 || isSelected(code);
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
    find: (/** @type {number} */ step) => goToNext(step, isFound),
  };
}
