// The time window that the views of time share: moving it, and the strip that shows where it lies.

import { content } from "../model/data.js";
import { extent, firstFrom, shownWindow, trace } from "../model/events.js";
import { choose, chosen, remembered } from "../model/state.js";
import { duration, moment } from "../model/units.js";
import { button, h, onKeys, onPointer, SLIP } from "./dom.js";
import { ink, Surface } from "./surface.js";

const SHORTEST = 50;
const BIN = 3;

/** Keeps its length, where it would reach past an end. @param {number} from @param {number} to */
export function setWindow(from, to) {
  const [first, last] = extent();
  const length = Math.max(SHORTEST, to - from);
  const start = Math.max(first, Math.min(from, last - length));
  choose({ window: length >= last - first ? null : [start, start + length] });
}

/** @param {number} factor @param {number} [around] the part of the window that stays in place, from 0 to 1 */
export function zoom(factor, around = 0.5) {
  const [from, to] = shownWindow();
  const length = Math.max(SHORTEST, (to - from) / factor);
  const start = from + around * (to - from - length);
  setWindow(start, start + length);
}

/** @param {number} share of the window's length */
export function pan(share) {
  const [from, to] = shownWindow();
  setWindow(from + share * (to - from), to + share * (to - from));
}

/** @param {Span} span */
export function windowText([from, to]) {
  const step = (to - from) / 100;
  return `${moment(from, step)} to ${moment(to, step)} (${duration(to - from)})`;
}

export const ZOOM_KEYS = {
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  0: () => choose({ window: null }),
};

export function zoomButtons() {
  return [
    button("Zoom in", ZOOM_KEYS["+"], "+"),
    button("Zoom out", ZOOM_KEYS["-"], "-"),
    button("Whole run", ZOOM_KEYS[0], "0"),
  ];
}

/** How much happened in each part of the run. */
const activity = remembered((/** @type {number} */ count) => {
  const [first, last] = extent();
  const [bins, step] = [new Float64Array(count), (last - first) / count];
  if (content.events) {
    const { time } = trace();
    return bins.map((_, bin) => firstFrom(time, first + (bin + 1) * step) - firstFrom(time, first + bin * step));
  }
  const { start, length, waiting } = /** @type {Runs} */ (content.runs);
  for (let run = 0; run < start.length; run++) {
    const [from, to] = [(start[run] - first) / step, (start[run] + length[run] - first) / step];
    for (let bin = Math.floor(from); bin < to && !waiting[run]; bin++) {
      bins[bin] += Math.min(to, bin + 1) - Math.max(from, bin);
    }
  }
  return bins;
});

/** The whole run. Dragging across it chooses a window, and dragging a window moves it. */
export function overview() {
  let dragged = /** @type {Span | null} */ (null);
  let isMoving = /** @type {boolean | null} */ (null);
  const what = content.events ? "Events" : "CPU time";
  /** @type {Surface} */
  const surface = new Surface("The whole run, and the time window", paint, (x) => [
    moment(timeAt(x), (extent()[1] - extent()[0]) / 1000),
    `${what} over the whole run. Drag to choose a window.`,
  ]);
  /** @param {number} x */
  function timeAt(x) {
    const [first, last] = extent();
    return first + Math.max(0, Math.min(1, x / surface.width)) * (last - first);
  }

  function paint() {
    const { width, height } = surface;
    const bins = activity(Math.ceil(width / BIN));
    const most = Math.max(...bins);
    bins.forEach((value, bin) => {
      const tall = value && 1 + Math.sqrt(value / most) * (height - 6);
      surface.box(ink("cpu"), bin * BIN, height - tall, BIN - 0.5, tall);
    });
    const [span, [first, last]] = [dragged ?? chosen.window, extent()];
    if (!span) return;
    const [left, right] = span.map((time) => ((time - first) / (last - first)) * width);
    surface.box(ink("veil"), 0, 0, left, height);
    surface.box(ink("veil"), right, 0, width - right, height);
    surface.frame(ink("accent"), left - 1, 0, right - left + 3, height);
  }

  onPointer(surface.canvas, {
    drag({ x, fromX, dx }) {
      const [from, to] = shownWindow();
      isMoving ??= chosen.window !== null && timeAt(fromX - 3) <= to && timeAt(fromX + 3) >= from;
      if (isMoving) return pan((dx * (extent()[1] - extent()[0])) / surface.width / (to - from));
      dragged = [timeAt(Math.min(x, fromX)), timeAt(Math.max(x, fromX))];
      surface.draw();
    },
    drop({ x, fromX }) {
      const span = dragged;
      [dragged, isMoving] = [null, null];
      if (span && Math.abs(x - fromX) > SLIP) setWindow(...span);
      else surface.draw();
    },
    click(x) {
      const [from, to] = shownWindow();
      pan((timeAt(x) - (from + to) / 2) / (to - from));
    },
  });
  // The keys stay with the view.
  surface.canvas.addEventListener("mousedown", (event) => event.preventDefault());
  onKeys(surface.element, { ...ZOOM_KEYS, ArrowLeft: () => pan(-0.25), ArrowRight: () => pan(0.25) });
  return { element: h("div.overview", {}, surface.element), update: () => surface.draw() };
}
