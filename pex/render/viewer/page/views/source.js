// Source: a procedure's lines, with the heat of each.

import { describe, isFound, isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { rowsOf } from "../model/figures.js";
import { choose, chosen, isThreadChosen, remembered } from "../model/state.js";
import { amount, percent } from "../model/units.js";
import { named } from "../parts/columns.js";
import { h, replace } from "../parts/dom.js";
import { Grid } from "../parts/grid.js";

/** @typedef {[id: string, title: string, hint: string, unit?: Unit]} Figure */

/** @type {Figure[]} */
const FIGURES = [
  ["samples", "SAMPLES", "On a processor, in this line"],
  ["cum_samples", "TOTAL", "On a processor, in this line and all that it called"],
  ["system_samples", "IN SYSTEM", "On a processor, in the system code that this line called"],
  ["wait_samples", "WAIT", "Waiting, in this line"],
  ["cum_wait_samples", "TOTAL WAIT", "Waiting, in this line and all that it called"],
];

/** A metric that FIGURES does not name has its columns after those. @param {Metric} metric @returns {Figure[]} */
function figuresOf({ id, title, unit }) {
  if (FIGURES.some(([known]) => known === id)) return [];
  return [
    [id, title.toUpperCase(), "In this line", unit],
    [`cum_${id}`, `TOTAL ${title.toUpperCase()}`, "In this line and all that it called", unit],
  ];
}

/** @typedef {{line: string, text: string, figures: Record<string, number>}} Line */
/** @typedef {{code: number, lines: Line[], samples: number}} Listing */

/** @type {ViewType} */
export const source = {
  id: "source",
  title: "Source",
  keys: "↑ ↓ choose a procedure · Tab its lines",
  follows: "threads",
  lacks() {
    if (content.source) return null;
    if (!content.isProfiled) return ["This collection has no samples, and only they lead to statements.", "PGMPROF"];
    return ["No sampled procedure has known statements. Build the program with -g, and collect again.", "PGMPROF"];
  },
  create,
};

/** The chosen threads' samples added up, the hottest procedure first. Those without text come last. */
const listings = remembered((/** @type {Chosen["threads"]} */ threads) => {
  const { merged, apart } = /** @type {ByThread<Listings>} */ (content.source);
  const table = threads && apart ? apart : merged;
  const byCode = /** @type {Map<number, Map<string, Line>>} */ (new Map());
  table.line.forEach((line, row) => {
    if (table === apart && !isThreadChosen(table.thread[row])) return;
    const lines = byCode.get(table.code[row]) ?? new Map();
    const entry = lines.get(line) ?? { line, text: table.text[row], figures: {} };
    for (const id in table.figures) entry.figures[id] = (entry.figures[id] ?? 0) + (table.figures[id][row] || 0);
    byCode.set(table.code[row], lines.set(line, entry));
  });
  const found = Array.from(byCode, ([code, byLine]) => {
    const lines = [...byLine.values()];
    const samples = lines.reduce((sum, line) => sum + heatOf(line, "samples"), 0);
    return { code, lines, samples, hasText: lines.some((line) => line.text) };
  });
  return found.sort((a, b) => Number(b.hasText) - Number(a.hasText) || b.samples - a.samples);
});

/** With the system code that a line called, which has no listing. @param {Line} line @param {string} id */
function heatOf({ figures }, id) {
  return (figures[id] ?? figures.samples ?? 0) + (figures.system_samples ?? 0);
}

/** @param {Line} line */
function hasMatch({ text }) {
  return chosen.search !== "" && text.toLowerCase().includes(chosen.search.toLowerCase());
}

function create() {
  const { whole, merged } = /** @type {NonNullable<Content["source"]>} */ (content.source);
  let [all, shown, hottest] = [listings(null), /** @type {Line[]} */ ([]), 1];
  const heading = h("div.toolbar");
  const causes = h(
    "div",
    {},
    merged.warnings.map((text) => h("p.notice", {}, text)),
  );
  const list = new Grid({
    label: "Procedures",
    ifEmpty: "Nothing matches.",
    onPick: (row) => choose({ code: all[row].code, event: -1 }),
  });
  list.setColumns([
    { title: "PROCEDURE", width: "minmax(0, 1fr)", cell: (row) => named(all[row].code) },
    { title: "SELF", width: "62px", isNumber: true, cell: (row) => percent(all[row].samples, whole) },
    ...(content.hasPaths && content.interval ? [{ title: "TOTAL", width: "68px", isNumber: true, cell: totalOf }] : []),
  ]);
  /** @param {number} row */
  function totalOf(row) {
    const { code, total } = rowsOf(content.flat.procedure, chosen.threads);
    return percent(total.samples[code.indexOf(all[row].code)], whole);
  }
  /** @param {number} row */
  const heat = (row) => heatOf(shown[row], "cum_samples");
  const lines = new Grid({
    label: "Lines",
    ifEmpty: "The selection has no listing: it has no samples of these threads, or its statements are not known.",
    classes: (row) => (hasMatch(shown[row]) ? "found" : "heated"),
    attributes: (row) => ({ style: { "--heat": `${Math.round(100 * Math.sqrt(heat(row) / hottest))}%` } }),
  });

  /** @param {number} longest characters in the longest line, and in the longest number of one @param {number} digits */
  function setColumns(longest, digits) {
    const figures = [...FIGURES, ...content.metrics.flatMap(figuresOf)].filter(([id]) => merged.figures[id]);
    const columns = figures.map(([id, title, hint, unit = "count"]) => ({
      title,
      hint,
      width: `${Math.max(88, 8.8 * title.length)}px`,
      isNumber: true,
      cell: (/** @type {number} */ row) => shown[row].figures[id] > 0 && amount(shown[row].figures[id], unit),
    }));
    const hint = "Of all samples on a processor, with what the line called";
    lines.setColumns([
      {
        title: "SHARE",
        hint,
        width: "68px",
        isNumber: true,
        cell: (row) => heat(row) > 0 && percent(heat(row), whole),
      },
      ...columns,
      {
        title: "LINE",
        width: `${Math.max(6, digits) + 3}ch`,
        isNumber: true,
        cell: (row) => h("span.dim", {}, shown[row].line || "–"),
      },
      { title: "SOURCE", width: `minmax(${7.6 * longest + 24}px, 1fr)`, cell: (row) => h("code", {}, shown[row].text) },
    ]);
  }

  const show = remembered((/** @type {Listing | undefined} */ listing) => {
    shown = listing?.lines ?? [];
    /** @param {(line: Line, row: number) => number} figure */
    const most = (figure) => shown.reduce((best, line, row) => Math.max(best, figure(line, row)), 1);
    hottest = most((_, row) => heat(row));
    setColumns(
      most((line) => line.text.length),
      most((line) => line.line.length),
    );
    lines.setRows(Array.from(shown.keys()));
    lines.scrollToRow(0);
    lines.moveTo(shown.findIndex((_, row) => heat(row) === hottest));
    lines.cursor = -1;
  });

  function update() {
    all = listings(chosen.threads);
    const rows = Array.from(all.keys()).filter(
      (row) => !chosen.search || isFound(all[row].code) || all[row].lines.some(hasMatch),
    );
    const selected = all.findIndex((listing) => isSelected(listing.code));
    const row = chosen.search ? (rows.includes(selected) ? selected : rows[0]) : chosen.code < 0 ? rows[0] : selected;
    list.setRows(rows, row);
    list.moveTo(list.cursor);
    show(all[row]);
    causes.hidden = all[row]?.hasText ?? chosen.code < 0;
    const code = all[row]?.code ?? chosen.code;
    replace(
      heading,
      code >= 0 && [h("b", {}, nameOf(code)), h("span.status", {}, describe(code).slice(1).join(" · "))],
    );
    list.draw();
    lines.draw();
  }

  list.element.classList.add("first");
  return {
    element: h("div", {}, h("div.panes", {}, list.element, h("section", {}, heading, causes, lines.element))),
    update,
    find: (/** @type {number} */ step) => list.pickNext(step, () => true),
  };
}
