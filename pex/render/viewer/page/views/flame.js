// Flame graph: each call path as wide as its share of a metric, below its caller.

import { colourOf, describe, isDimmed, isFound, isSelected, placeOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { mainMetric } from "../model/figures.js";
import { forestOf, hasTreeOfTimes, lacksTree, treeOf } from "../model/forest.js";
import { choose, chosen, nextOf, remembered } from "../model/state.js";
import { amount, count, percent } from "../model/units.js";
import { button, checkbox, h, menu, onKeys, onPointer, replace } from "../parts/dom.js";
import { ink, Surface } from "../parts/surface.js";

const ROW = 22;
const MARGIN = 12;
const NARROWEST = 0.5;

/** @type {ViewType} */
export const flame = {
  id: "flame",
  title: "Flame graph",
  keys: "Click or Enter zooms · arrows move · Backspace out · 0 all",
  follows: "threads",
  lacks: lacksTree,
  create,
};

function create() {
  const ofHeap = content.heap?.metrics ?? [];
  const metrics = [...(hasTreeOfTimes() ? content.metrics : []), ...ofHeap].filter((each) => each.whole);
  let [isApart, metric] = [content.jobsApart, hasTreeOfTimes() ? mainMetric() : (metrics[0] ?? ofHeap[0])];
  let forest = forestOf(chosen.threads, isApart, ofHeap.includes(metric));
  /** The node that fills the width, and the one that the keys move. -1 is the whole. */
  let [zoomed, cursor] = [-1, -1];
  let drawn = /** @type {{node: number, x: number, y: number, width: number}[]} */ ([]);
  const status = h("span.status");
  const surface = new Surface("Flame graph", paint, tipAt);

  const measured = remembered((/** @type {typeof forest} */ of, /** @type {string} */ id) => {
    const values = of.table.total[id];
    const whole = of.children(-1).reduce((sum, root) => sum + values[root], 0);
    return { values, whole, families: /** @type {Map<number, number[]>} */ (new Map()) };
  });
  /** @param {number} node */
  const sizeOf = (node) => (node < 0 ? measured(forest, metric.id).whole : measured(forest, metric.id).values[node]);
  /** @param {number} node */
  const topOf = (node) => MARGIN + ROW * (node < 0 ? 0 : forest.depth[node] + 1);

  /** Those that have any of the metric, the largest first. @param {number} node */
  function childrenOf(node) {
    const { values, families } = measured(forest, metric.id);
    const children =
      families.get(node) ??
      forest
        .children(node)
        .filter((child) => values[child] > 0)
        .sort((a, b) => values[b] - values[a]);
    families.set(node, children);
    return children;
  }

  function paint() {
    const [{ top }, full] = [surface.scroller, surface.width - 2 * MARGIN];
    const scale = full / sizeOf(zoomed);
    drawn = [];
    for (const node of [-1, ...forest.path(zoomed)].slice(0, -1)) frame(node, MARGIN, full, true);
    for (const waiting = [{ node: zoomed, x: MARGIN }]; waiting.length; ) {
      let { node, x } = /** @type {(typeof waiting)[0]} */ (waiting.pop());
      frame(node, x, sizeOf(node) * scale, false);
      if (topOf(node) > top + surface.height) continue;
      for (const child of childrenOf(node)) {
        if (sizeOf(child) * scale < NARROWEST) break;
        waiting.push({ node: child, x });
        x += sizeOf(child) * scale;
      }
    }
    surface.element.dataset.drawn = String(drawn.length);
  }

  /** @param {number} node @param {number} x @param {number} width @param {boolean} isAbove the zoomed node */
  function frame(node, x, width, isAbove) {
    const y = topOf(node) - surface.scroller.top;
    if (y < -ROW || y > surface.height || !(width > 0)) return;
    drawn.push({ node, x, y, width });
    const code = forest.table.code[node] ?? -1;
    const inner = width > 3 ? width - 1 : width;
    surface.pen.globalAlpha = isDimmed(code) ? 0.3 : isAbove ? 0.55 : 1;
    surface.box(isFound(code) ? ink("found") : colourOf(code), x, y, inner, ROW - 1);
    surface.pen.globalAlpha = isDimmed(code) ? 0.6 : 1;
    if (width > 28) {
      const name = node < 0 ? "all" : forest.name(node);
      surface.write(name, ink("text"), x + 5, y + ROW / 2, width - 9);
      const used = surface.pen.measureText(name).width + 14;
      const more = `${amount(sizeOf(node), metric.unit)}   ${placeOf(code)}`.trim();
      surface.pen.globalAlpha *= 0.68;
      if (width - used > 56) surface.write(more, ink("text"), x + used, y + ROW / 2, width - used - 4);
    }
    surface.pen.globalAlpha = 1;
    if (node >= 0 && (node === cursor || isSelected(code)))
      surface.frame(ink(node === cursor ? "text" : "accent"), x, y, inner, ROW - 1);
  }

  /** @param {number} x @param {number} y */
  function nodeAt(x, y) {
    return drawn.find((each) => y >= each.y && y < each.y + ROW && x >= each.x && x < each.x + each.width)?.node;
  }

  /** @param {number} x @param {number} y */
  function tipAt(x, y) {
    const node = nodeAt(x, y);
    if (node === undefined) return null;
    const total = `${metric.title}: ${amount(sizeOf(node), metric.unit)}, ${percent(sizeOf(node), sizeOf(-1))}`;
    if (node < 0) return ["all", total];
    const { code, own } = forest.table;
    const [name, ...where] = code[node] < 0 ? [forest.name(node)] : describe(code[node]);
    const calls =
      own.calls && code[node] >= 0 && metric.id !== "calls" && own.calls[node] >= 0
        ? ` · calls: ${count(own.calls[node])}`
        : "";
    return [name, `${total} · self: ${amount(own[metric.id][node], metric.unit)}${calls}`, ...where];
  }

  /** @param {number | undefined} node @param {boolean} zooms */
  function goTo(node, zooms) {
    if (node === undefined) return;
    cursor = node;
    if (zooms || (zoomed >= 0 && !forest.path(node).includes(zoomed))) zoomed = node;
    surface.scroller.reveal(topOf(node) - MARGIN, topOf(node) + ROW + MARGIN);
    choose({ code: node < 0 ? -1 : forest.subject(node), event: -1 });
  }

  /** @param {number} step */
  function goBeside(step) {
    const siblings = cursor < 0 ? [] : childrenOf(forest.parent[cursor]);
    goTo(siblings[siblings.indexOf(cursor) + step], false);
  }

  const start = remembered((/** @type {typeof forest} */ wanted) => {
    [forest, zoomed, cursor] = [wanted, -1, -1];
  });

  const follow = remembered((/** @type {typeof forest} */ _forest, /** @type {number} */ code) => {
    if (cursor >= 0 && (forest.subject(cursor) === code || isSelected(forest.subject(cursor)))) return;
    cursor = code < 0 ? -1 : forest.selectedNode(forest.table.total[metric.id]);
    if (cursor < 0) return;
    if (!forest.path(cursor).includes(zoomed)) zoomed = -1;
    surface.scroller.measure(2 * MARGIN + ROW * (forest.height + 1));
    surface.scroller.reveal(topOf(cursor), topOf(cursor) + ROW);
  });

  /** The nodes that match, and their share with none counted twice. */
  const matches = remembered(
    (/** @type {typeof forest} */ of, /** @type {string} */ id, /** @type {string} */ search) => {
      const [values, isInside] = [of.table.total[id], new Uint8Array(of.parent.length)];
      let sum = 0;
      for (let node = 0; search && node < values.length; node++) {
        isInside[node] = isInside[of.parent[node]] || Number(of.depth[node] >= 0 && isFound(of.table.code[node]));
        if (isInside[node] && !isInside[of.parent[node]]) sum += values[node];
      }
      return { nodes: search ? of.nodesOf(isFound, values).filter((node) => values[node] > 0) : [], sum };
    },
  );

  function update() {
    start(forestOf(chosen.threads, isApart, ofHeap.includes(metric)));
    follow(forest, chosen.code);
    if (!(sizeOf(zoomed) > 0)) zoomed = -1;
    const shown = chosen.search ? matches(forest, metric.id, chosen.search).sum : sizeOf(zoomed);
    const what = chosen.search ? "Matches" : zoomed < 0 ? "All" : forest.name(zoomed);
    replace(status, `${what}: ${amount(shown, metric.unit)}, ${percent(shown, sizeOf(-1))} of ${metric.title}`);
    surface.draw(2 * MARGIN + ROW * (forest.height + 1));
  }

  /** @param {number} node */
  function zoomTo(node) {
    zoomed = node;
    surface.scroller.reveal(topOf(node) - MARGIN, topOf(node) + ROW + MARGIN);
    update();
  }

  onPointer(surface.canvas, { click: (x, y) => goTo(nodeAt(x, y), true) });
  onKeys(surface.element, {
    ArrowDown: () => goTo(childrenOf(cursor)[0], false),
    ArrowUp: () => goTo(forest.parent[cursor], false),
    ArrowLeft: () => goBeside(-1),
    ArrowRight: () => goBeside(1),
    Enter: () => goTo(cursor, true),
    Backspace: () => zoomTo(forest.parent[zoomed] ?? -1),
    0: () => zoomTo(-1),
  });
  surface.element.classList.add("first");
  const offered = metrics.map((each) => /** @type {[string, string]} */ ([each.id, each.title]));
  const tools = [
    menu("Width", offered, metric.id, (id) => {
      metric = metrics.find((each) => each.id === id) ?? metric;
      update();
    }),
    button("Zoom out", () => zoomTo(forest.parent[zoomed] ?? -1), "Backspace"),
    button("Show all", () => zoomTo(-1), "0"),
    treeOf(!hasTreeOfTimes())?.apart &&
      checkbox("Threads apart", isApart, (isOn) => {
        isApart = isOn;
        update();
      }),
    hasTreeOfTimes() && !content.hasPaths && h("span.dim", {}, "Code within code: a program profile keeps no stacks."),
  ];
  return {
    element: h("div", {}, h("div.toolbar", {}, tools, status), surface.element),
    update,
    /** @param {number} step */
    find(step) {
      goTo(nextOf(matches(forest, metric.id, chosen.search).nodes, cursor, step), true);
    },
  };
}
