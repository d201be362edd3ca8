// Tree table: a row for each call path, to be expanded and collapsed.

import { isFound, isSelected } from "../model/codes.js";
import { content } from "../model/data.js";
import { mainMetric } from "../model/figures.js";
import { forestOf, hasTreeOfTimes, lacksTree, treeOf } from "../model/forest.js";
import { choose, chosen, nextOf, remembered } from "../model/state.js";
import { count, counted } from "../model/units.js";
import {
  basis,
  figureColumns,
  heapBasis,
  heapColumns,
  marksOf,
  named,
  programColumns,
  textColumn,
} from "../parts/columns.js";
import { button, checkbox, h, onKeys, replace, segments } from "../parts/dom.js";
import { Grid } from "../parts/grid.js";

const INDENT = 14;
const MOST_INDENTS = 24;
const ROWS_AT_FIRST = 30;
const OPEN_AT_FIRST = 0.02;
/** The hot path ends where no callee has this much of its caller's time. */
const HOT = 0.25;

/** @type {ViewType} */
export const tree = {
  id: "tree",
  title: "Tree table",
  keys: "↑ ↓ move · → ← expand, collapse · h hot path · * expand all below",
  follows: "threads",
  lacks: lacksTree,
  create,
};

function create() {
  let [isApart, isHeap] = [content.jobsApart, !hasTreeOfTimes()];
  let side = /** @type {"own" | "total"} */ ("total");
  let forest = forestOf(chosen.threads, isApart, isHeap);
  let isOpen = new Uint8Array();
  let hidden = 0;
  const weight = () => forest.table.total[isHeap ? "peak_bytes" : mainMetric().id];
  const status = h("span.status");
  const grid = new Grid({
    label: "Call tree",
    role: "treegrid",
    ifEmpty: "The chosen threads have no calls.",
    onPick: (node) => choose({ code: forest.subject(node), event: -1 }),
    onOpen: (node) => setOpen(node, !isOpen[node]),
    onSort: () => list(grid.row),
    classes: (node) => (isFound(forest.table.code[node]) ? "found" : isSelected(forest.table.code[node]) ? "same" : ""),
    attributes: (node) => ({
      "aria-level": forest.depth[node] + 1,
      "aria-expanded": forest.hasChildren(node) ? Boolean(isOpen[node]) : undefined,
    }),
    beforeDraw(nodes) {
      const depths = nodes.map((node) => forest.depth[node]);
      hidden = Math.max(0, Math.min(Math.min(...depths), Math.max(...depths) - MOST_INDENTS));
    },
  });

  /** @param {number} node */
  function nameCell(node) {
    const depth = forest.depth[node];
    const indents = Math.min(depth - hidden, MOST_INDENTS);
    return [
      h("span.indent", { style: { width: `${indents * INDENT}px` } }),
      indents < depth && h("span.depth", { title: "Depth" }, count(depth)),
      h(forest.hasChildren(node) ? "span.twisty" : "span.leaf"),
      ...named(forest.table.code[node], forest.name(node), marksOf(forest.table, node)),
    ];
  }

  function setColumns() {
    const { table } = forest;
    const name = textColumn(
      "NAME",
      (node) => forest.name(node),
      nameCell,
      `minmax(${forest.height > 12 ? 520 : 380}px, 1fr)`,
    );
    const figures = isHeap ? heapColumns(table[side]) : figureColumns(table, side);
    grid.setColumns([name, ...programColumns(table.code), ...figures], isHeap ? figures[0].title : "SHARE");
  }

  /** Lists the rows that are not collapsed away. @param {number} cursor the node to stand on */
  function list(cursor) {
    const [rows, { order }] = [/** @type {number[]} */ ([]), grid];
    for (const waiting = [-1]; waiting.length; ) {
      const node = /** @type {number} */ (waiting.pop());
      if (node >= 0) rows.push(node);
      if (node < 0 || isOpen[node])
        for (const child of forest.children(node).sort(order).reverse()) waiting.push(child);
    }
    grid.setRows(rows, cursor);
    grid.moveTo(grid.cursor);
    grid.draw();
  }

  /** @param {number} node @param {boolean} wanted */
  function setOpen(node, wanted) {
    isOpen[node] = Number(wanted);
    list(node);
  }

  /** @param {number} node */
  function reveal(node) {
    for (const above of forest.path(node).slice(0, -1)) isOpen[above] = 1;
    list(node);
  }

  /** @param {number} node */
  function heaviestChild(node) {
    const values = weight();
    return forest.children(node).reduce((best, child) => (best < 0 || values[child] > values[best] ? child : best), -1);
  }

  function expandHotPath() {
    let node = grid.row < 0 ? heaviestChild(-1) : grid.row;
    for (
      let next = heaviestChild(node);
      next >= 0 && weight()[next] >= HOT * weight()[node];
      next = heaviestChild(node)
    ) {
      node = next;
    }
    if (node < 0) return;
    isOpen[node] = 1;
    reveal(node);
    grid.pick(grid.cursor);
  }

  /** @param {number} top */
  function expandAll(top) {
    for (const waiting = [top]; waiting.length; ) {
      const node = /** @type {number} */ (waiting.pop());
      isOpen[node] = 1;
      for (const child of forest.children(node)) waiting.push(child);
    }
    list(grid.row);
  }

  function collapseAll() {
    isOpen.fill(0);
    list(forest.path(grid.row)[0] ?? -1);
  }

  /** Opens the largest rows, until about a screen is full. */
  const start = remembered((/** @type {typeof forest} */ wanted) => {
    forest = wanted;
    isOpen = new Uint8Array(forest.parent.length);
    const values = weight();
    let shown = forest.children(-1);
    const least = OPEN_AT_FIRST * shown.reduce((sum, root) => sum + values[root], 0);
    for (let rows = shown.length; rows < ROWS_AT_FIRST && shown.length; ) {
      const node = /** @type {number} */ (shown.sort((a, b) => values[a] - values[b]).pop());
      const children = values[node] >= least ? forest.children(node) : [];
      isOpen[node] = Number(children.length > 0);
      [shown, rows] = [shown.concat(children), rows + children.length];
    }
    setColumns();
    list(-1);
  });

  const follow = remembered((/** @type {typeof forest} */ _forest, /** @type {number} */ code) => {
    // A thread's row has no code, and keeps the cursor.
    if (grid.row >= 0 && forest.subject(grid.row) === code) return;
    if (code < 0) grid.moveTo(-1);
    else if (grid.row < 0 || !isSelected(forest.subject(grid.row))) reveal(forest.selectedNode(weight()));
  });

  const matches = remembered((/** @type {typeof forest} */ _forest, /** @type {string} */ search) => {
    const nodes = search ? forest.nodesOf(isFound, weight()) : [];
    if (nodes.length && !nodes.includes(grid.row)) reveal(nodes[0]);
    return nodes;
  });

  function update() {
    start(forestOf(chosen.threads, isApart, isHeap));
    follow(forest, chosen.code);
    const found = matches(forest, chosen.search);
    const at = found.indexOf(grid.row) + 1;
    const meaning = isHeap ? heapBasis() : basis();
    replace(status, chosen.search ? `${at ? `${count(at)} of ` : ""}${counted(found.length, "match")}` : meaning);
    grid.draw();
  }

  onKeys(grid.element, {
    ArrowRight: () =>
      grid.row < 0 || isOpen[grid.row] || !forest.hasChildren(grid.row)
        ? grid.pick(grid.cursor + 1)
        : setOpen(grid.row, true),
    ArrowLeft() {
      if (isOpen[grid.row] && forest.hasChildren(grid.row)) setOpen(grid.row, false);
      else if (forest.parent[grid.row] >= 0) grid.pick(grid.rows.indexOf(forest.parent[grid.row]));
    },
    h: expandHotPath,
    "*": () => expandAll(grid.row),
  });
  grid.element.classList.add("first");
  const sides = segments(
    "Figures",
    [
      ["total", "With callees"],
      ["own", "Self"],
    ],
    (value) => {
      side = /** @type {typeof side} */ (value);
      setColumns();
      list(grid.row);
    },
  );
  const apart = checkbox("Threads apart", isApart, (isOn) => {
    isApart = isOn;
    update();
  });
  const heap = checkbox("Heap", isHeap, (isOn) => {
    isHeap = isOn;
    update();
  });
  const tools = [
    button("Hot path", expandHotPath, "h"),
    button("Expand all", () => expandAll(-1)),
    button("Collapse all", collapseAll),
    (content.hasPaths || content.heap) && sides.element,
    treeOf(isHeap)?.apart && apart,
    content.heap && !isHeap && heap,
    !isHeap && !content.hasPaths && h("span.dim", {}, "Code within code: a program profile keeps no stacks."),
  ];
  return {
    element: h("div", {}, h("div.toolbar", {}, tools, status), grid.element),
    update,
    /** @param {number} step */
    find(step) {
      const node = nextOf(matches(forest, chosen.search), grid.row, step);
      if (node === undefined) return;
      reveal(node);
      grid.pick(grid.cursor);
    },
  };
}
