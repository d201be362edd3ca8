// The part of the call graph that is worth drawing.

import { content } from "./data.js";
import { ranked } from "./figures.js";

export const MOST_NODES = 120;
const MOST_EDGES = 240;
/** An edge is drawn from this part of the threshold for nodes. */
const EDGE_SHARE = 0.2;

/**
 * Nodes are rows of `flat`, and edges have rows of `callers`.
 * @param {Table} flat @param {Table} callers @param {string} id the metric
 * @param {number} threshold a share of all the time in the table
 * @param {number} kept a code that is drawn however small
 * @param {boolean} isAround whether only it, its callers and its callees are
 */
export function pruned(flat, callers, id, threshold, kept, isAround) {
  const caller = /** @type {Column} */ (callers.caller);
  const whole = Array.from(flat.own[id]).reduce((sum, value) => sum + value, 0);
  // Import machinery has no total of its own.
  const time = Float64Array.from(flat.total[id], (value, row) => value || flat.own[id][row]);
  const pairs = ranked(callers.total[id]);
  const near = new Set([kept]);
  for (const row of isAround ? pairs : []) {
    if (caller[row] === kept || callers.code[row] === kept) near.add(caller[row]).add(callers.code[row]);
  }
  const large = ranked(time).filter((row) => (isAround ? near.has(flat.code[row]) : time[row] >= threshold * whole));
  const nodes = large.slice(0, MOST_NODES);
  const keptRow = flat.code.indexOf(kept);
  if (keptRow >= 0 && !nodes.includes(keptRow)) nodes.push(keptRow);

  const nodeOf = new Map(nodes.map((row, node) => [flat.code[row], node]));
  const [edges, reached] = [/** @type {{row: number, from: number, to: number}[]} */ ([]), new Set()];
  for (const row of pairs) {
    const [from, to] = [nodeOf.get(caller[row]), nodeOf.get(callers.code[row])];
    if (from === undefined || to === undefined) continue;
    // runpy, which starts the program, is import machinery too.
    if (content.names.kind[caller[row]] === "machinery" && callers.total[id][row] > whole / 2) continue;
    const isLarge = isAround || callers.total[id][row] >= EDGE_SHARE * threshold * whole;
    if (from === to || !reached.has(to) || (isLarge && edges.length < MOST_EDGES)) edges.push({ row, from, to });
    if (from !== to) reached.add(to);
  }
  return { nodes, edges, time, whole, isCut: large.length > MOST_NODES };
}
