// Summary: what ran, the split of CPU and wait, the top procedures, and the warnings.

import { isFound, isSelected } from "../model/codes.js";
import { content } from "../model/data.js";
import { countMetric, hasFigures, mainMetric, metricOf, ranked, rowsOf } from "../model/figures.js";
import { choose, chosen } from "../model/state.js";
import { amount, count, duration, percent } from "../model/units.js";
import { basis, figureColumn, marksOf, named, shareColumn, timeColumn, waitColumns } from "../parts/columns.js";
import { h, replace } from "../parts/dom.js";

const TOP = 12;

/** @type {ViewType} */
export const summary = { id: "summary", title: "Summary", keys: "", follows: "threads", lacks: () => null, create };

function create() {
  const { warnings, stacks, lead, tables, facts, notes } = content.summary;
  const [tiles, top] = [h("section.card.tiles"), h("section.card.top")];
  const list = (/** @type {string[]} */ texts) => texts.map((text) => h("li", {}, text));
  const cards = [
    warnings.length > 0 && card("Warnings", "", h("ul", {}, list(warnings)), "warnings"),
    stacks.length > 0 && card("Where each thread was at the end", "", h("div.stacks", {}, stacks.map(stack)), "crash"),
    tiles,
    lead && smallTable(lead),
    hasFigures() && top,
    ...tables.map(smallTable),
    card("About this collection", "", h("ul", {}, list([facts.join(" · "), ...notes]))),
  ];
  return {
    element: h("div", {}, h("div.cards.first", { tabindex: -1 }, cards)),
    update() {
      replace(tiles, figures());
      if (hasFigures()) replace(top, topProcedures());
    },
    find: () => choose({ view: "statistics" }),
  };
}

/** @param {string} title @param {string} caption @param {Child} body */
function card(title, caption, body, sort = "") {
  return h(`section.card.${sort}`, {}, h("h2", {}, title, h("span.dim", {}, caption)), body);
}

/** @param {[string, string[]]} block */
function stack([title, lines]) {
  return h("div", {}, h("h3", {}, title), h("pre", {}, lines.join("\n")));
}

/** @param {string} id */
function wholeOf(id) {
  const { own } = rowsOf(content.flat.program, chosen.threads);
  return chosen.threads && own[id]
    ? Array.from(own[id]).reduce((sum, value) => sum + value, 0)
    : (metricOf(id)?.whole ?? NaN);
}

function figures() {
  const { elapsed, overhead, unattributed, events, addedUp } = content.summary;
  /** @param {string} title @param {string} value */
  const tile = (title, value, sort = "") => h(`div.tile.${sort}`, {}, h("span.dim", {}, title), h("b", {}, value));
  const [cpu, wait] = [wholeOf("cpu"), wholeOf("wait")];
  const bytes = content.metrics.filter((metric) => metric.unit === "bytes" && metric.whole);
  const whose = chosen.threads ? "the chosen threads" : addedUp && `${addedUp} added up`;
  return [
    h(
      "div.row",
      {},
      elapsed > 0 && tile(content.terms.elapsed, duration(elapsed)),
      hasFigures() && [
        tile("CPU", amount(cpu, "ns"), "cpu"),
        content.hasProcesses && tile("wait", amount(wait, "ns"), "wait"),
        tile(countMetric().title, count(wholeOf(countMetric().id))),
      ],
      events !== null && tile("events", count(events)),
      bytes.map((metric) => tile(metric.title, amount(wholeOf(metric.id), metric.unit))),
      overhead !== null && tile("overhead removed", duration(overhead)),
      unattributed !== null && unattributed > 0 && tile("unattributed CPU", duration(unattributed)),
    ),
    cpu + wait > 0 &&
      h(
        "div.split",
        {},
        h("i.cpu", { style: { flex: cpu / (cpu + wait) } }),
        h("i.wait", { style: { flex: wait / (cpu + wait) } }),
      ),
    cpu + wait > 0 &&
      h(
        "p.dim",
        {},
        `${percent(cpu, cpu + wait)} on a processor, ${percent(wait, cpu + wait)} waiting${whose && `: ${whose}`}`,
      ),
  ];
}

function topProcedures() {
  const table = rowsOf(content.flat.procedure, chosen.threads);
  const [{ own, total, code }, { id }] = [table, mainMetric()];
  const rows = ranked(own[id]).filter((row) => !chosen.search || isFound(code[row]));
  /** @type {GridColumn[]} */
  const columns = [
    {
      title: content.terms.nameColumn,
      width: "",
      cell: (row) => link(code[row], named(code[row], undefined, marksOf(table, row))),
    },
    shareColumn(own),
    timeColumn("CPU", own, "cpu"),
    ...waitColumns(own),
    ...(total[id] ? [timeColumn("TOTAL", total, id)] : []),
    figureColumn(countMetric().title.toUpperCase(), own[countMetric().id], "count"),
  ];
  const title = `Top ${content.terms.ranked}${chosen.search && " that match"}`;
  const shown = rows.filter((row) => content.hasProcesses || own.calls[row] > 0).slice(0, TOP);
  return [
    h("h2", {}, title, h("span.dim", {}, `By time of their own. ${basis()}`)),
    plainTable(columns, shown, (row) => isSelected(code[row])),
  ];
}

/** @param {SmallTable} table */
function smallTable({ title, caption, more, warnings, columns, codes }) {
  const shown = columns.map(({ title, isNumber, texts }) => ({
    title: title.toUpperCase(),
    width: "",
    isNumber,
    cell: (/** @type {number} */ row) =>
      title === "procedure" && codes[row] >= 0 ? link(codes[row], named(codes[row])) : texts[row],
  }));
  const rest = more ? ` pex report has ${count(more)} more.` : "";
  const table = plainTable(shown, Array.from(codes.keys()), () => false);
  return card(
    title,
    caption + rest,
    h(
      "div",
      {},
      warnings.map((text) => h("p.caution", {}, text)),
      table,
    ),
  );
}

/** @param {GridColumn[]} columns @param {number[]} rows @param {(row: number) => boolean} isMarked */
function plainTable(columns, rows, isMarked) {
  /** @param {string} tag @param {GridColumn} column @param {Child | Child[]} inside */
  const cell = (tag, column, inside) => h(column.isNumber ? `${tag}.number` : tag, {}, h("div", {}, inside));
  const head = h(
    "tr",
    {},
    columns.map((column) => cell("th", column, column.title)),
  );
  const lines = rows.map((row) =>
    h(
      isMarked(row) ? "tr.selected" : "tr",
      {},
      columns.map((column) => cell("td", column, column.cell(row))),
    ),
  );
  return h("div.wide", {}, h("table", {}, head, lines));
}

/** @param {number} code @param {Child[]} label */
function link(code, label) {
  return h("button.link", { onclick: () => choose({ code, view: "statistics" }) }, label);
}
