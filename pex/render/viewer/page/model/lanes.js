// Each thread's calls as stretches of time, found from the calls and returns, and its other events beside them.

import { content } from "./data.js";
import { extent, neverEnded, SORTS, trace } from "./events.js";
import { remembered } from "./state.js";

const ALARM = SORTS.findIndex((sort) => sort.id === "alarm");

/** @returns {Track} */
function newTrack() {
  return { start: [], end: [], event: [], code: [], partial: new Set() };
}

/** @param {Track} track @param {number} start @param {number} end @param {number} event @param {number} code */
function add(track, start, end, event, code) {
  track.start.push(start);
  track.end.push(end);
  track.event.push(event);
  track.code.push(code);
}

export class Lane {
  /** @param {number} thread @param {TraceEvents["stacks"]} stacks @param {Int32Array} heights */
  constructor(thread, stacks, heights) {
    this.thread = thread;
    this.stacks = stacks;
    this.heights = heights;
    /** One for each depth. @type {Track[]} */
    this.calls = [];
    /** By the position in SORTS. @type {(Track | undefined)[]} */
    this.marks = [];
    /** The stack of each call that has not returned. @type {number[]} */
    this.open = [];
    this.latest = 0;
  }

  /**
   * Ends and begins calls until the thread is in this stack. So the calls that began before the first event, or whose
   * events were lost, are there from the moment when an event shows them.
   * @param {number} stack @param {number} time @param {number} event
   * @param {boolean} [isSeen] whether the event is that very call or return
   */
  goTo(stack, time, event, isSeen = false) {
    const { open, calls, heights, stacks } = this;
    let shared = stack;
    while (shared >= 0 && heights[shared] > 0 && open[heights[shared] - 1] !== shared) shared = stacks.parent[shared];
    const kept = shared < 0 ? 0 : heights[shared];
    for (; open.length > kept; open.pop()) {
      const { end, partial } = calls[open.length - 1];
      end[end.length - 1] = time;
      if (!isSeen) partial.add(end.length - 1);
    }
    for (let at = stack; at >= 0 && heights[at] > kept; at = stacks.parent[at]) {
      open[heights[at] - 1] = at;
      calls[heights[at] - 1] ??= newTrack();
      const track = calls[heights[at] - 1];
      if (!isSeen) track.partial.add(track.start.length);
      add(track, time, time, event, stacks.code[at]);
    }
  }
}

/** In the order of their first events. `runs` say which procedure each thread had on top, and when. */
export const lanes = remembered(() => {
  const { time, form, forms, stacks, kinds, duration, sortOfForm, hasCalls, since } = trace();
  const heights = new Int32Array(stacks.code.length);
  for (let at = 0; at < heights.length; at++) {
    heights[at] = stacks.code[at] < 0 ? 0 : 1 + (heights[stacks.parent[at]] ?? 0);
  }
  const names = Array.from(forms.kind, (kind) => kinds[kind]);
  const runs = new RunList(hasCalls ? time.length + content.threads.length : 0);
  const byThread = /** @type {Lane[]} */ ([]);
  const found = /** @type {Lane[]} */ ([]);
  for (let event = 0; event < time.length; event++) {
    const at = form[event];
    const [thread, stack, sort, now] = [forms.thread[at], forms.stack[at], sortOfForm[at], time[event]];
    if (!byThread[thread]) {
      byThread[thread] = new Lane(thread, stacks, heights);
      found.push(byThread[thread]);
    }
    const lane = byThread[thread];
    if (hasCalls && sort === 0) {
      const isEntry = names[at] === "call" || names[at] === "resume";
      const before = isEntry ? stacks.parent[stack] : stack;
      // Until its first call or return, a thread has been where that one finds it.
      if (since !== null && !lane.calls.length && !lane.marks[ALARM] && content.threads[thread].joined <= since) {
        lane.latest = since;
        lane.goTo(before, since, event);
      }
      runs.add(lane, now);
      lane.goTo(before, now, event);
      lane.goTo(isEntry ? stack : stacks.parent[stack], now, event, true);
      continue;
    }
    if (names[at] === "lost") lane.goTo(-1, lane.latest, event);
    lane.marks[sort] ??= newTrack();
    const length = sort > 0 && duration[event] > 0 ? duration[event] : 0;
    add(/** @type {Track} */ (lane.marks[sort]), now, now + length, event, forms.code[at]);
  }
  const ends = jobEnds(found);
  for (const lane of found) {
    const { job, ended } = content.threads[lane.thread];
    const end = ended ? (ends.get(job) ?? 0) : extent()[1];
    runs.add(lane, end);
    lane.goTo(-1, end, -1);
    for (const track of lane.marks) {
      const last = (track?.end.length ?? 0) - 1;
      if (track && neverEnded(track.event[last])) track.end[last] = Math.max(track.end[last], end);
    }
  }
  return { list: found, runs: runs.columns() };
});

/** The last that was heard of each job. @param {Lane[]} all */
function jobEnds(all) {
  const ends = /** @type {Map<number, number>} */ (new Map());
  for (const lane of all) {
    const { job } = content.threads[lane.thread];
    const lasts = lane.marks.flatMap((track) => track?.end.slice(-1) ?? []);
    ends.set(job, Math.max(ends.get(job) ?? 0, lane.latest, ...lasts));
  }
  return ends;
}

class RunList {
  /** @param {number} most */
  constructor(most) {
    this.count = 0;
    this.start = new Float64Array(most);
    this.length = new Float64Array(most);
    this.code = new Int32Array(most);
    this.thread = new Int32Array(most);
  }

  /** Notes where the lane's thread has been since its last call or return. @param {Lane} lane @param {number} now */
  add(lane, now) {
    if (lane.open.length) {
      const at = this.count++;
      this.start[at] = lane.latest;
      this.length[at] = now - lane.latest;
      this.code[at] = lane.stacks.code[lane.open[lane.open.length - 1]];
      this.thread[at] = lane.thread;
    }
    lane.latest = now;
  }

  /** @returns {Runs} */
  columns() {
    const { start, length, code, thread, count } = this;
    return { start: start.subarray(0, count), length, code, thread, waiting: new Int8Array(count) };
  }
}
