// The lines of the time line: for each thread a heading, its levels of calls, and its sorts of marks.

import { extent, SORTS, trace } from "./events.js";
import { lanes } from "./lanes.js";
import { isThreadChosen, remembered } from "./state.js";
import { counted } from "./units.js";

export const AXIS = 24;
export const HEAD = 26;
export const CALL = 18;
const [MARK, GAP] = [14, 6];
/** A thread shows its levels down to the last that is in use for this share of the run, but no more than these. */
const USUAL_SHARE = 0.01;
const FEWEST_LEVELS = 4;
const [USUAL_LEVELS_OF_FEW, USUAL_LEVELS_OF_MANY] = [28, 12];

/** @typedef {import("./lanes.js").Lane} Lane */
/** A line of the diagram. One with no track is a thread's heading, and one with no sort has calls.
 * @typedef {{y: number, height: number, lane: Lane, track?: Track, sort?: (typeof SORTS)[0], note?: string}} Line */

export const usualLevels = remembered(() => {
  const [{ list }, { form, forms }] = [lanes(), trace()];
  const most = list.length > 2 ? USUAL_LEVELS_OF_MANY : USUAL_LEVELS_OF_FEW;
  /** @param {Track} track */
  const timeIn = ({ start, end, event }) =>
    start.reduce((sum, from, at) => sum + (forms.inImport[form[event[at]]] ? 0 : end[at] - from), 0);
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
export const linesOf = remembered((/** @type {Chosen["threads"]} */ _threads, /** @type {Lane[]} */ opened) => {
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
