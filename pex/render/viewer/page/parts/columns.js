// The columns that the tables of figures share.

import { colourOf, describe, isStandIn, nameOf, placeOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { countMetric, mainMetric } from "../model/figures.js";
import { amount, count, duration, percent } from "../model/units.js";
import { h } from "./dom.js";

const ALPHABET = new Intl.Collator("en", { numeric: true });
const TIMES = ["elapsed", "cpu", "wait"];
/** @type {Record<string, string>} */
const SHORT_TITLES = { peak_bytes: "AT PEAK", unfreed_blocks: "BLOCKS" };
/** A time whose margin is no more than this share of it counts as measured, as in `analysis/stacks/margins.py`. */
const NEGLIGIBLE = 0.02;

/** A colour, the name, and its whereabouts. @param {number} code @param {string} [name] @param {string} [marks] */
export function named(code, name = nameOf(code), marks = "") {
  return [
    code >= 0 && h("i.swatch", { style: { background: colourOf(code, true) } }),
    h(
      code >= 0 && isStandIn(code) ? "span.name.dim" : "span.name",
      { title: code < 0 ? name : describe(code).join("\n") },
      name,
    ),
    marks && h("span.marks", {}, marks),
    h("span.place", {}, placeOf(code)),
  ];
}

/** @param {Table} table @param {number} row */
export function marksOf({ recursive, unfinished }, row) {
  // A native program or a forked worker ends from within exit, which always leaves its callers unfinished.
  const isCut = unfinished?.[row] && content.summary.isCut;
  return [recursive?.[row] && "↻", isCut && "unfinished"].filter(Boolean).join(" ");
}

/** @param {string} title @param {(row: number) => string} text @param {GridColumn["cell"]} cell @returns {GridColumn} */
export function textColumn(title, text, cell = text, width = "minmax(300px, 1fr)") {
  return { title, width, cell, compare: (a, b) => ALPHABET.compare(text(a), text(b)) };
}

/** @param {Column} code */
export function programColumns(code) {
  const program = (/** @type {number} */ row) => content.names.program[code[row]] ?? "";
  const cell = (/** @type {number} */ row) => h("span.name.dim", { title: program(row) }, program(row));
  const hint = "The executable, shared object, or top-level package or script";
  return content.hasProcesses ? [{ ...textColumn("DLL", program, cell, "112px"), hint }] : [];
}

/** @param {string} title @param {Column} values @param {Unit} unit @param {string} [hint] @returns {GridColumn} */
export function figureColumn(title, values, unit, hint) {
  let largest = 0;
  for (let row = 0; unit === "count" && row < values.length; row++) if (values[row] > largest) largest = values[row];
  return {
    title,
    hint,
    width: `${Math.max(7 * title.length + 24, unit === "count" ? 8.2 * count(largest).length + 20 : 74)}px`,
    isNumber: true,
    cell: (row) => h(values[row] ? "span" : "span.faint", { "data-value": values[row] }, amount(values[row], unit)),
    compare: (a, b) => (values[b] || 0) - (values[a] || 0),
  };
}

/**
 * A column of the time `id`, in which an estimate is marked and has its margin as a hint.
 * @param {string} title @param {Figures} figures @param {string} id @param {string} [hint] @returns {GridColumn}
 */
export function timeColumn(title, figures, id, hint) {
  const [column, values, { margin }] = [figureColumn(title, figures[id], "ns", hint), figures[id], figures];
  /** @param {number} row */
  const estimate = (row) =>
    h("span", { "data-value": values[row], title: `± ${duration(margin[row])}` }, `~${amount(values[row], "ns")}`);
  if (!margin || id === "wait") return column;
  return { ...column, cell: (row) => (margin[row] > NEGLIGIBLE * values[row] ? estimate(row) : column.cell(row)) };
}

/** None where wait was not measured. @param {Figures} figures */
export function waitColumns(figures) {
  return content.hasProcesses ? [figureColumn("WAIT", figures.wait, "ns")] : [];
}

/** A bar of CPU and wait, with its share of the whole. @param {Figures} figures @returns {GridColumn} */
export function shareColumn(figures) {
  const { id, whole } = mainMetric();
  /** @param {number} value */
  const width = (value) => ({ style: { width: `${Math.min(100, (100 * value) / whole) || 0}%` } });
  return {
    ...figureColumn("SHARE", figures[id], "ns", `Of ${duration(whole)}${id === "cpu" ? " on a processor" : ""}`),
    width: "136px",
    cell: (row) => [
      h("span.bar", {}, h("i.cpu", width(figures.cpu[row])), id !== "cpu" && h("i.wait", width(figures.wait[row]))),
      h("span.share", {}, percent(figures[id][row], whole)),
    ],
  };
}

/** @param {Column} margin @returns {GridColumn} */
function marginColumn(margin) {
  const cell = (/** @type {number} */ row) => margin[row] >= 0 && h("span.dim", {}, margin[row].toFixed(1));
  return { title: "±", hint: "The share's 95% margin of error, in points", width: "48px", isNumber: true, cell };
}

/**
 * The counts, the times, and the I/O figures of which the collection has any.
 * @param {Table} table
 * @param {"own" | "total"} side which figures the columns from CPU on have
 */
export function figureColumns(table, side) {
  const [figures, { id }] = [table[side], mainMetric()];
  const itself = `in the ${content.terms.row} itself`;
  const which = side === "own" ? itself : "in it and all that it called";
  const time = id === "cpu" ? "CPU time" : "Elapsed time";
  const counts = countMetric().id === "calls" ? table.own.calls : figures.samples;
  const rest = content.metrics.filter(
    (metric) => metric !== countMetric() && (metric.whole || TIMES.includes(metric.id)),
  );
  const [others, otherTitle] = side === "own" ? [table.total, "TOTAL"] : [table.own, "SELF"];
  const columns = rest.map(({ id, title, unit }) =>
    TIMES.includes(id)
      ? timeColumn(title.toUpperCase(), figures, id, `${title} ${which}`)
      : figureColumn(title.toUpperCase(), figures[id], unit, `${title} ${which}`),
  );
  const times = rest.filter((metric) => TIMES.includes(metric.id)).length;
  const otherHint = `${time} ${side === "own" ? "with all that it called" : itself}`;
  return [
    figureColumn(countMetric().title.toUpperCase(), counts, "count"),
    shareColumn(figures),
    ...(table.margin && side === (table.parent ? "total" : "own") ? [marginColumn(table.margin)] : []),
    ...columns.slice(0, times),
    ...(others[id] && (content.hasPaths || !table.parent) ? [timeColumn(otherTitle, others, id, otherHint)] : []),
    ...columns.slice(times),
  ];
}

/** @param {Figures} figures */
export function heapColumns(figures) {
  return (content.heap?.metrics ?? []).map(({ id, title, unit }) =>
    figureColumn(SHORT_TITLES[id] ?? title.toUpperCase(), figures[id], unit, title),
  );
}

export function heapBasis() {
  const peak = `The heap's peak is ${amount(content.heap?.metrics[0].whole ?? 0, "bytes")}.`;
  return content.heap?.isSampled ? `${peak} Figures are estimates from samples.` : peak;
}

/** What the percentages and the times mean. */
export function basis() {
  const { whole, id } = mainMetric();
  const sum = content.summary.addedUp && ` (${content.summary.addedUp} added up)`;
  const from = content.interval ? ` Times are samples × ${duration(content.interval)}.` : "";
  return `Shares are of ${duration(whole)}${id === "cpu" ? " on a processor" : ""}${sum}.${from}`;
}
