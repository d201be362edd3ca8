// Statistics: a flat list by function, class, module or executable, with the callers and callees of the selected one.

import { covers, isFound, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { countMetric, lacksFigures, rowsOf } from "../model/figures.js";
import { choose, chosen, remembered } from "../model/state.js";
import { counted } from "../model/units.js";
import {
  basis,
  figureColumn,
  figureColumns,
  marksOf,
  named,
  programColumns,
  shareColumn,
  textColumn,
  timeColumn,
  waitColumns,
} from "../parts/columns.js";
import { h, replace, segments } from "../parts/dom.js";
import { Grid } from "../parts/grid.js";

/** @type {[Level, string][]} */
const LEVELS = [
  ["procedure", "Function"],
  ["class", "Class"],
  ["module", "Module"],
  ["program", "Executable"],
];

/** @type {ViewType} */
export const statistics = {
  id: "statistics",
  title: "Statistics",
  keys: "↑ ↓ select · Tab callers, callees · Enter go to that one",
  follows: "threads",
  lacks: lacksFigures,
  create,
};

function create() {
  let level = /** @type {Level} */ ("procedure");
  let side = /** @type {"own" | "total"} */ ("own");
  let table = content.flat[level].merged;
  let picked = -1;
  const status = h("span.status");
  const grid = new Grid({
    label: "Statistics",
    ifEmpty: "Nothing matches.",
    onPick(row) {
      picked = table.code[row];
      choose({ code: picked, event: -1 });
    },
    onSort() {
      sort(Array.from(grid.rows));
      grid.scrollToRow(0);
      grid.draw();
    },
  });
  const neighbours = [relatives("Callers", true), relatives("Callees", false)];
  const levels = segments("By", LEVELS, (value) => {
    level = value;
    update();
  });
  const sides = segments(
    "Figures",
    [
      ["own", "Self"],
      ["total", "With callees"],
    ],
    (value) => {
      side = /** @type {typeof side} */ (value);
      update();
    },
  );

  /** @param {number[]} rows */
  function sort(rows) {
    grid.setRows(
      rows.sort(grid.order),
      table.code.findIndex((code) => covers(code, chosen.code)),
    );
  }

  const list = remembered(
    (/** @type {Table} */ wanted, /** @type {typeof side} */ _side, /** @type {string} */ search) => {
      table = wanted;
      const { code } = table;
      const name = textColumn(
        "NAME",
        (row) => nameOf(code[row]),
        (row) => named(code[row], undefined, marksOf(table, row)),
      );
      grid.setColumns(
        [name, ...(level === "program" ? [] : programColumns(code)), ...figureColumns(table, side)],
        "SHARE",
      );
      sort(Array.from(code.keys()).filter((row) => !search || isFound(code[row])));
      grid.scrollToRow(0);
      return grid.rows;
    },
  );

  /** A selection from elsewhere is shown at its own level. */
  const followLevel = remembered((/** @type {number} */ code) => {
    if (code < 0 || code === picked) return;
    level = LEVELS.find(([each]) => each === content.names.level[code])?.[0] ?? level;
    levels.show(level);
  });

  const follow = remembered((/** @type {unknown} */ _rows, /** @type {number} */ code) =>
    grid.moveTo(grid.rows.findIndex((row) => covers(table.code[row], code))),
  );

  function update() {
    followLevel(chosen.code);
    const rows = list(rowsOf(content.flat[level], chosen.threads), side, chosen.search);
    follow(rows, chosen.code);
    replace(status, `${counted(rows.length, chosen.search ? "match" : "row")}. ${basis()}`);
    grid.draw();
    const callers = content.callers[level];
    const subject = table.code.find((code) => covers(code, chosen.code)) ?? table.code[grid.rows[0]] ?? -1;
    if (callers) for (const each of neighbours) each.show(rowsOf(callers, chosen.threads), subject);
  }

  grid.element.classList.add("first");
  const cure = content.interval ? 'prftype = "*JOB", as in ALLJOBPROF' : 'dtaorg = "*HIER", as in CALLTREE';
  const below = content.hasPaths
    ? h(
        "div.relatives",
        {},
        neighbours.map((each) => each.element),
      )
    : h("p.remark.dim", {}, `Callers and callees need call paths. Collect with ${cure}.`);
  const hasTotals = Object.keys(table.total).length > 0;
  return {
    element: h(
      "div",
      {},
      h("div.toolbar", {}, content.hasProcesses && levels.element, hasTotals && sides.element, status),
      grid.element,
      below,
    ),
    update,
    find: (/** @type {number} */ step) => grid.pickNext(step, () => true),
  };
}

/** @param {string} title @param {boolean} isUpward */
function relatives(title, isUpward) {
  let other = /** @type {Column} */ (new Int8Array());
  const heading = h("h2");
  /** @param {number} row */
  const go = (row) => other[row] >= 0 && choose({ code: other[row], event: -1, search: "" });
  const grid = new Grid({
    label: title,
    ifEmpty: "None.",
    onOpen: go,
    onSort() {
      grid.setRows(Array.from(grid.rows).sort(grid.order));
      grid.draw();
    },
  });
  const list = remembered((/** @type {Table} */ table, /** @type {number} */ subject) => {
    const { code, own, total } = table;
    const caller = /** @type {Column} */ (table.caller);
    other = isUpward ? caller : code;
    const name = (/** @type {number} */ row) => (other[row] < 0 ? content.terms.root : nameOf(other[row]));
    const cell = (/** @type {number} */ row) =>
      h("button.link", { tabindex: -1, onclick: () => go(row) }, named(other[row], name(row)));
    const counts = figureColumn(countMetric().title.toUpperCase(), own.calls ?? total.samples, "count");
    const times = [timeColumn("CPU", total, "cpu"), ...waitColumns(total)];
    grid.setColumns(
      [textColumn("NAME", name, cell, "minmax(160px, 1fr)"), counts, shareColumn(total), ...times],
      "SHARE",
    );
    const rows = Array.from(code.keys()).filter((row) => subject >= 0 && (isUpward ? code : caller)[row] === subject);
    grid.setRows(rows.sort(grid.order));
    replace(heading, title, subject >= 0 && h("span.dim", {}, `of ${nameOf(subject)}`));
  });
  return {
    element: h("section", {}, heading, grid.element),
    /** @param {Table} table @param {number} subject */
    show(table, subject) {
      list(table, subject);
      grid.draw();
    },
  };
}
