// The reports' rows, for the chosen threads.

import { content } from "./data.js";
import { isThreadChosen, remembered } from "./state.js";

/** @param {string} id */
export function metricOf(id) {
  return content.metrics.find((metric) => metric.id === id);
}

/** What ranks rows: time, or CPU time for samples and accounting records, where idle threads would drown out all else. */
export function mainMetric() {
  const cpu = metricOf("cpu");
  return (content.interval || !content.hasProcesses) && cpu?.whole
    ? cpu
    : /** @type {Metric} */ (metricOf("elapsed") ?? cpu);
}

/** How often a procedure or a caller was met. */
export function countMetric() {
  return /** @type {Metric} */ (metricOf("calls") ?? metricOf("samples"));
}

export function hasFigures() {
  return content.flat.procedure.merged.code.length > 0;
}

/** @returns {[string, string] | null} */
export function lacksFigures() {
  if (hasFigures()) return null;
  return content.interval
    ? ["No sample was taken: the jobs used next to no CPU time, or could not be sampled.", "CALLTREE"]
    : ["No procedure was counted: the jobs were measured from outside, or ran no code with hooks.", "ALLJOBPROF"];
}

const summed = remembered((/** @type {Chosen["threads"]} */ _threads) => /** @type {Map<Table, Table>} */ (new Map()));

/** A flat list or callers. @param {ByThread<Table>} tables @param {Chosen["threads"]} threads */
export function rowsOf({ merged, apart }, threads) {
  if (threads === null) return merged;
  const [table, known] = [apart ?? merged, summed(threads)];
  const sums = known.get(table) ?? addedUp(table, (row) => !apart || isThreadChosen(apart.thread[row]));
  known.set(table, sums);
  return sums;
}

/** Threads share no calls, so all their figures add up. @param {Table} table @param {(row: number) => boolean} wanted */
function addedUp(table, wanted) {
  const { code, caller } = table;
  const numbers = /** @type {Map<number, number>} */ (new Map());
  const firsts = /** @type {number[]} */ ([]);
  const group = Int32Array.from(code, (_, row) => {
    if (!wanted(row)) return -1;
    const key = code[row] * (content.names.label.length + 1) + (caller?.[row] ?? 0);
    if (!numbers.has(key)) numbers.set(key, firsts.push(row) - 1);
    return numbers.get(key) ?? -1;
  });
  /** @param {Column} column */
  const sum = (column) => {
    const sums = new Float64Array(firsts.length);
    for (let row = 0; row < column.length; row++) if (group[row] >= 0) sums[group[row]] += column[row];
    return sums;
  };
  /** @param {Figures} figures */
  const sums = (figures) => Object.fromEntries(Object.entries(figures).map(([id, column]) => [id, sum(column)]));
  /** @param {Column} column */
  const first = (column) => Int32Array.from(firsts, (row) => column[row]);
  return /** @type {Table} */ ({
    code: first(code),
    thread: first(table.thread),
    caller: caller && first(caller),
    own: sums(table.own),
    total: sums(table.total),
    unfinished: table.unfinished && sum(table.unfinished),
  });
}

/** The rows of a table, largest first. @param {Column} column */
export function ranked(column) {
  return Array.from(column.keys()).sort((a, b) => (column[b] || 0) - (column[a] || 0));
}
