// A trace's events: their times, what sort each is, and what it says.

import { isFound } from "./codes.js";
import { content } from "./data.js";
import { chosen, remembered } from "./state.js";
import { size } from "./units.js";

/** Each sort has a line of its own in the time line, and a colour in the style sheet. */
export const SORTS = [
  { id: "calls", title: "Calls", kinds: ["call", "return", "exception", "resume", "yield"] },
  { id: "file", title: "File I/O", kinds: ["open", "read", "write", "sync"] },
  { id: "network", title: "Network", kinds: ["connect", "accept", "send", "receive"] },
  { id: "commit", title: "Commits", kinds: ["commit"] },
  { id: "lock", title: "Locks", kinds: ["lock", "unlock", "wait", "hold"] },
  { id: "heap", title: "Heap", kinds: ["alloc", "free"] },
  { id: "gc", title: "Collections", kinds: ["gc"] },
  { id: "switch", title: "Switches", kinds: ["switch"] },
  { id: "fault", title: "Faults", kinds: ["fault"] },
  { id: "sample", title: "Samples", kinds: ["sample"] },
  { id: "job", title: "Job", kinds: ["load", "fork", "exec", "exit"] },
  { id: "alarm", title: "Signals, gaps", kinds: ["signal", "lost"] },
];
const TIMED = new Set(["file", "network", "commit", "lock", "gc", "switch"]);

/** @param {number} event */
export function neverEnded(event) {
  const { duration, form, forms, kinds, sortOfForm } = trace();
  const at = form[event];
  return duration[event] < 0 && TIMED.has(SORTS[sortOfForm[at]].id) && kinds[forms.kind[at]] !== "unlock";
}

export const trace = remembered(() => {
  const events = /** @type {TraceEvents} */ (content.events);
  const time = new Float64Array(events.step.length);
  for (let event = 0, now = 0; event < time.length; event++) time[event] = now += events.step[event];
  const sortOfKind = new Int8Array(256);
  for (const [kind, name] of Object.entries(events.kinds)) {
    sortOfKind[Number(kind)] = SORTS.findIndex((sort) => sort.kinds.includes(name));
  }
  return { ...events, time, sortOfForm: Int8Array.from(events.forms.kind, (kind) => sortOfKind[kind]) };
});

/** @param {number} event */
export function eventAt(event) {
  const { time, form, forms, kinds, duration, bytes, address, texts, sortOfForm } = trace();
  const at = form[event];
  const [kind, sort] = [kinds[forms.kind[at]], SORTS[sortOfForm[at]].id];
  const words = [
    bytes[event] >= 0 && size(bytes[event]),
    texts[forms.text[at]],
    address[event] >= 0 && `0x${address[event].toString(16)}`,
    neverEnded(event) && "(never ended)",
  ];
  return {
    kind,
    sort,
    time: time[event],
    duration: duration[event],
    depth: forms.depth[at],
    code: forms.code[at],
    thread: forms.thread[at],
    text: words.filter(Boolean).join("  "),
  };
}

/** For each form, whether the search takes in its path or peer, and whether that or its code. */
export const foundForms = remembered((/** @type {string} */ search) => {
  const [{ texts, forms }, wanted] = [trace(), search.toLowerCase()];
  const fits = texts.map((text) => search !== "" && text.toLowerCase().includes(wanted));
  const byText = Uint8Array.from(forms.text, (text) => Number(fits[text]));
  return { byText, byAny: byText.map((isFit, at) => isFit || Number(isFound(forms.code[at]))) };
});

/** @param {number} event */
export function isMatch(event) {
  return foundForms(chosen.search).byAny[trace().form[event]] === 1;
}

/** All the time of which the page knows. */
export const extent = remembered(() => {
  const span = /** @type {Span} */ ([Infinity, 0]);
  /** @param {Column} starts @param {Column} lengths @param {(at: number) => boolean} lasts */
  function takeIn(starts, lengths, lasts) {
    for (let at = 0; at < starts.length; at++) {
      span[0] = Math.min(span[0], starts[at]);
      span[1] = Math.max(span[1], starts[at] + (lengths[at] > 0 && lasts(at) ? lengths[at] : 0));
    }
  }
  if (content.runs) takeIn(content.runs.start, content.runs.length, () => true);
  if (content.events) {
    const { time, duration, form, sortOfForm } = trace();
    takeIn(time, duration, (event) => sortOfForm[form[event]] > 0);
    span[0] = Math.min(span[0], content.events.since ?? Infinity);
  }
  return /** @type {Span} */ ([span[0], Math.max(span[1], span[0] + 1000)]);
});

export function shownWindow() {
  return chosen.window ?? extent();
}

/** The position of the first value that is not less. @param {ArrayLike<number>} sorted @param {number} value */
export function firstFrom(sorted, value, from = 0) {
  let [low, high] = [from, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @returns {[string, string] | null} */
export function lacksEvents() {
  if (!content.events) return ["This collection has no events: only a trace knows what happened when.", "CALLTRACE"];
  return content.events.form.length ? null : ["No event was recorded, or none passed the options given.", "CALLTRACE"];
}
