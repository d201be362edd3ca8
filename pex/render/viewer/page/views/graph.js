// Dynamic call graph: who calls whom, with nodes sized by time and edges labelled with calls.

import { MOST_NODES, pruned } from "../model/call_graph.js";
import { describe, isDimmed, isFound, isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { countMetric, lacksFigures, mainMetric, rowsOf } from "../model/figures.js";
import { layOut } from "../model/graph_layout.js";
import { choose, chosen, nextOf, remembered } from "../model/state.js";
import { amount, count, counted, percent } from "../model/units.js";
import { Camera } from "../parts/camera.js";
import { button, checkbox, h, menu, onKeys, replace, svg } from "../parts/dom.js";
import { ink, showTip } from "../parts/surface.js";

const THRESHOLDS = ["0", "0.1", "0.5", "1", "2", "5", "10", "20"];
const NODES_AT_FIRST = 32;
const LONGEST_NAME = 34;

/** @typedef {import("../model/graph_layout.js").Box} Box */

/** @type {ViewType} */
export const graph = {
  id: "graph",
  title: "Call graph",
  keys: "Drag pans · wheel, + − zoom · 0 fits · arrows select",
  follows: "threads",
  lacks() {
    if (content.hasPaths) return lacksFigures();
    return [
      "This collection keeps no call paths, so it does not know who called whom.",
      content.interval ? "ALLJOBPROF" : "CALLTREE",
    ];
  },
  create,
};

/** @param {string} threshold in percent @param {number} kept @param {boolean} isAround */
function chosenGraph(threshold, kept, isAround) {
  const flat = rowsOf(content.nodes ?? content.flat.procedure, chosen.threads);
  const callers = rowsOf(/** @type {ByThread<Table>} */ (content.callers.procedure), chosen.threads);
  return { flat, callers, ...pruned(flat, callers, mainMetric().id, Number(threshold) / 100, kept, isAround) };
}

function create() {
  let threshold =
    THRESHOLDS.slice(2).find((each) => chosenGraph(each, -1, false).nodes.length <= NODES_AT_FIRST) ?? "20";
  let [isAround, kept] = [false, -1];
  const status = h("span.status");
  const camera = new Camera("Call graph");

  const drawing = remembered(
    (
      /** @type {Chosen["threads"]} */ _threads,
      /** @type {string} */ least,
      /** @type {number} */ code,
      /** @type {boolean} */ around,
    ) => {
      const shown = chosenGraph(least, code, around && code >= 0);
      const drawn = draw(shown);
      camera.show(
        [...drawn.edges.map((edge) => edge.element), ...drawn.nodes.map((node) => node.element)],
        drawn.bounds,
      );
      const words = `${count(shown.nodes.length)} of ${counted(shown.flat.code.length, "function")}`;
      replace(
        status,
        shown.isCut ? `${words}: the graph holds the largest ${MOST_NODES}` : words,
        `. Size is own time, colour is total time, and edges have ${countMetric().title}.`,
      );
      return drawn;
    },
  );
  const current = () => drawing(chosen.threads, threshold, kept, isAround);

  const follow = remembered((/** @type {ReturnType<typeof draw>} */ drawn, /** @type {number} */ _code) => {
    const node = drawn.nodes.find((each) => isSelected(each.code));
    if (node) camera.reveal(node.box);
  });

  function update() {
    const isProcedure = content.names.level[chosen.code] === "procedure";
    if (isProcedure && (isAround || !current().nodes.some((node) => node.code === chosen.code))) kept = chosen.code;
    const drawn = current();
    for (const { element, code } of drawn.nodes) {
      element.classList.toggle("selected", isSelected(code));
      element.classList.toggle("found", isFound(code));
      element.classList.toggle("dimmed", isDimmed(code));
    }
    for (const { element, codes } of drawn.edges) element.classList.toggle("selected", codes.some(isSelected));
    follow(drawn, chosen.code);
  }

  /** Selects the nearest node in a direction. @param {number} dx @param {number} dy */
  function step(dx, dy) {
    const { nodes } = current();
    const from = nodes.find((node) => node.code === chosen.code)?.box;
    /** @param {Box} box */
    function distance({ x, y }) {
      if (!from) return 0;
      const [ahead, aside] = [(x - from.x) * dx + (y - from.y) * dy, Math.abs((x - from.x) * dy + (y - from.y) * dx)];
      return ahead > 0 && (dy || !aside) ? ahead * 3 + aside : Infinity;
    }
    const [next] = nodes
      .filter((node) => distance(node.box) < Infinity)
      .sort((a, b) => distance(a.box) - distance(b.box));
    if (next) choose({ code: next.code, event: -1 });
  }

  onKeys(camera.element, {
    ArrowLeft: () => step(-1, 0),
    ArrowRight: () => step(1, 0),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
  });
  camera.element.classList.add("first");
  const tools = [
    menu(
      "Threshold",
      THRESHOLDS.map((each) => [each, `${each}%`]),
      threshold,
      (value) => {
        [threshold, kept] = [value, -1];
        update();
      },
    ),
    checkbox("Only around the selection", isAround, (isOn) => {
      isAround = isOn;
      update();
    }),
    button("Zoom in", () => camera.zoom(1.4), "+"),
    button("Zoom out", () => camera.zoom(1 / 1.4), "-"),
    button("Fit", () => camera.fit(), "0"),
  ];
  return {
    element: h("div", {}, h("div.toolbar", {}, tools, status), camera.element),
    update,
    /** @param {number} by */
    find(by) {
      const found = Array.from(rowsOf(content.nodes ?? content.flat.procedure, chosen.threads).code).filter(isFound);
      if (found.length) choose({ code: nextOf(found, chosen.code, by), event: -1 });
    },
  };
}

/** @param {ReturnType<typeof chosenGraph>} shown */
function draw({ flat, callers, nodes, edges, time, whole }) {
  const { id } = mainMetric();
  const most = Math.max(1, ...nodes.map((row) => flat.own[id][row]));
  const counts = callers.own.calls ?? callers.total.samples;
  const faces = nodes.map((row, node) => {
    const loop = edges.find((edge) => edge.from === node && edge.to === node);
    const own = flat.own[id][row];
    const figures = `${percent(time[row], whole)} · self ${amount(own, "ns")}${loop ? ` · ↻ ${count(counts[loop.row])}` : ""}`;
    return face(flat.code[row], figures, Math.sqrt(own / most), time[row] / whole);
  });
  const links = edges
    .filter((edge) => edge.from !== edge.to)
    .map((edge) => ({ ...edge, share: callers.total[id][edge.row] / whole || 0 }));
  const { boxes, routes } = layOut(
    faces,
    links.map((link) => ({ ...link, weight: 0.05 + Math.sqrt(link.share) })),
  );
  const all = routes.flatMap((each) => each.route).concat(boxes);
  const bounds = {
    left: Math.min(0, ...all.map((box) => box.x - box.width / 2)),
    right: Math.max(1, ...all.map((box) => box.x + box.width / 2)),
    bottom: Math.max(1, ...all.map((box) => box.y + box.height / 2)),
  };
  faces.forEach(({ element }, node) => {
    const row = nodes[node];
    const [name, ...where] = describe(flat.code[row]);
    const figures = `total: ${amount(time[row], "ns")} · ${countMetric().title}: ${amount(flat.own[countMetric().id][row], "count")}`;
    element.setAttribute("transform", `translate(${boxes[node].x} ${boxes[node].y})`);
    element.addEventListener("pointermove", (event) => showTip([name, figures, ...where], event));
    element.addEventListener("pointerleave", () => showTip());
  });
  return {
    bounds,
    nodes: faces.map(({ element }, node) => ({ element, box: boxes[node], code: flat.code[nodes[node]] })),
    edges: links.map((link, at) => ({
      element: arrow(routes[at], counts[link.row] >= 0 ? count(counts[link.row]) : "", link.share),
      codes: [link.from, link.to].map((node) => flat.code[nodes[node]]),
    })),
  };
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {number} code @param {string} figures @param {number} size from 0 to 1 @param {number} heat from 0 to 1 */
function face(code, figures, size, heat) {
  const whole = nameOf(code);
  const name = whole.length > LONGEST_NAME ? `…${whole.slice(1 - LONGEST_NAME)}` : whole;
  const [large, small] = [12 + 10 * size, 10.5 + 3 * size];
  /** @param {string} text @param {string} font */
  function widthOf(text, font) {
    ruler.font = `${font} ${ink("sans")}`;
    return ruler.measureText(text).width;
  }
  const width = Math.max(widthOf(name, `600 ${large}px`), widthOf(figures, `${small}px`)) + 20 + 24 * size;
  const height = large + small + 16 + 18 * size;
  const element = svg(
    "g.node",
    { style: { "--heat": `${Math.round(100 * Math.sqrt(heat || 0))}%` }, onclick: () => choose({ code, event: -1 }) },
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 7 }),
    svg("text.name", { y: -small / 2 - 1, "font-size": large }, name),
    svg("text", { y: large / 2 + 2, "font-size": small }, figures),
  );
  return { element, width, height };
}

/** @param {{route: Box[], isUpward: boolean}} way @param {string} label @param {number} share */
function arrow({ route, isUpward }, label, share) {
  /** Where an edge meets a box: in the order of the boxes that they come from. @param {Box} box @param {Box} other */
  function port(box, other) {
    const ends = (other.layer < box.layer ? box.up : box.down).map((pull) => pull.box).sort((a, b) => a.x - b.x);
    const rank = isUpward ? ends.lastIndexOf(other) : ends.indexOf(other);
    return box.x + ((rank + 0.5) / ends.length - 0.5) * box.width * 0.8;
  }
  const boxes = isUpward ? [...route].reverse() : route;
  const [down, head] = [isUpward ? -1 : 1, 6 + 4 * Math.sqrt(share)];
  let [path, x, y, middle] = ["", 0, 0, { x: 0, y: 0 }];
  for (let at = 1; at < boxes.length; at++) {
    const [from, to] = [boxes[at - 1], boxes[at]];
    const [fromX, fromY] = [port(from, to), from.y + (down * from.height) / 2];
    [x, y] = [port(to, from), to.y - down * (to.height / 2 + (at === boxes.length - 1 ? head : 0))];
    const level = (fromY + y) / 2;
    path += `${at === 1 ? "M" : "L"}${fromX} ${fromY}C${fromX} ${level} ${x} ${level} ${x} ${y}`;
    // Two thirds along, where the edges of one caller have parted.
    middle = { x: fromX + (x - fromX) * 0.74, y: fromY + (y - fromY) * 0.63 };
  }
  return svg(
    "g.edge",
    {},
    svg("path.line", { d: path, "stroke-width": 1 + 4 * Math.sqrt(share) }),
    svg("path.head", { d: `M${x - head * 0.6} ${y}h${head * 1.2}l${-head * 0.6} ${down * head}z` }),
    svg("text", middle, label),
  );
}
