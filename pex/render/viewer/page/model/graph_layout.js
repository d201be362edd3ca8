// Lays a call graph out in layers, with callers above their callees wherever a cycle does not forbid it.

const LAYER_GAP = 58;
const NODE_GAP = 22;
const BEND_WIDTH = 26;
const SWEEPS = 12;

/** @typedef {{width: number, height: number}} Size */
/** @typedef {{from: number, to: number, weight: number}} Link */
/** @typedef {Size & {x: number, y: number, layer: number, up: Pull[], down: Pull[]}} Box */
/** @typedef {{box: Box, weight: number}} Pull */

/**
 * Returns the centre of each node, and for each link the boxes that it passes from top to bottom.
 * @param {Size[]} sizes with the most important first
 * @param {Link[]} links between different nodes, with the most important first
 */
export function layOut(sizes, links) {
  const order = topDown(sizes.length, links);
  const position = new Map(order.map((node, at) => [node, at]));
  const downward = links.map((link) => {
    const isUpward = (position.get(link.from) ?? 0) > (position.get(link.to) ?? 0);
    return isUpward ? { ...link, from: link.to, to: link.from, isUpward } : { ...link, isUpward };
  });
  const boxes = layersOf(order, downward).map((layer, node) => newBox(sizes[node], layer));

  const layers = /** @type {Box[][]} */ ([]);
  /** @param {Box} box */
  const placed = (box) => {
    layers[box.layer] ??= [];
    layers[box.layer].push(box);
    return box;
  };
  for (const node of order) placed(boxes[node]);
  const routes = downward.map(({ from, to, weight, isUpward }) => {
    const bends = Array.from({ length: boxes[to].layer - boxes[from].layer - 1 }, (_, step) =>
      placed(newBox({ width: BEND_WIDTH, height: 0 }, boxes[from].layer + step + 1)),
    );
    const route = [boxes[from], ...bends, boxes[to]];
    for (let at = 1; at < route.length; at++) {
      route[at].up.push({ box: route[at - 1], weight });
      route[at - 1].down.push({ box: route[at], weight });
    }
    return { route, isUpward };
  });

  spread(layers);
  let y = 0;
  for (const layer of layers) {
    const height = Math.max(...layer.map((box) => box.height));
    for (const box of layer) Object.assign(box, { y: y + height / 2, height: box.height || height });
    y += height + LAYER_GAP;
  }
  return { boxes, routes };
}

/** @param {Size} size @param {number} layer @returns {Box} */
function newBox({ width, height }, layer) {
  return { width, height, layer, x: 0, y: 0, up: [], down: [] };
}

/** An order in which only the links that close a cycle point backward. @param {number} count @param {Link[]} links */
function topDown(count, links) {
  const [seen, finished] = [new Set(), /** @type {number[]} */ ([])];
  const called = new Set(links.map((link) => link.to));
  const nodes = Array.from({ length: count }, (_, node) => node);
  for (const root of [...nodes.filter((node) => !called.has(node)), ...nodes]) {
    const path = seen.has(root) ? [] : [root];
    while (path.length) {
      const node = path[path.length - 1];
      seen.add(node);
      const next = links.find((link) => link.from === node && !seen.has(link.to));
      if (next) path.push(next.to);
      else finished.push(/** @type {number} */ (path.pop()));
    }
  }
  return finished.reverse();
}

/** @param {number[]} order @param {Link[]} downward */
function layersOf(order, downward) {
  const layer = order.map(() => 0);
  for (const node of order) {
    for (const { from, to } of downward) if (from === node) layer[to] = Math.max(layer[to], layer[from] + 1);
  }
  for (const node of order) {
    const below = downward.filter((link) => link.from === node).map((link) => layer[link.to]);
    if (below.length && !downward.some((link) => link.to === node)) layer[node] = Math.min(...below) - 1;
  }
  return layer;
}

/** Sweeps down and up, drawing each box toward its neighbours. @param {Box[][]} layers */
function spread(layers) {
  for (const layer of layers) pack(layer.map((box) => ({ box, wish: 0, weight: 1 })));
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? layers : [...layers].reverse()) {
      const wishes = layer.map((box) => {
        const pulls = sweep >= SWEEPS - 1 ? [...box.up, ...box.down] : isDown ? box.up : box.down;
        const weight = pulls.reduce((sum, pull) => sum + pull.weight, 0);
        const wish = weight ? pulls.reduce((sum, pull) => sum + pull.weight * pull.box.x, 0) / weight : box.x;
        return { box, wish, weight: weight || 0.01 };
      });
      pack(wishes.sort((a, b) => a.wish - b.wish));
    }
  }
}

/**
 * Puts a layer's boxes as near to their wishes as they can be without touching: those that would collide move as one.
 * @param {{box: Box, wish: number, weight: number}[]} wishes
 */
function pack(wishes) {
  const blocks = /** @type {{first: number, sum: number, weight: number}[]} */ ([]);
  let edge = 0;
  const offsets = wishes.map(({ box, wish, weight }, first) => {
    const offset = edge + box.width / 2;
    edge += box.width + NODE_GAP;
    let block = { first, sum: weight * (wish - offset), weight };
    for (let last = blocks.at(-1); last && last.sum / last.weight > block.sum / block.weight; last = blocks.at(-1)) {
      block = { first: last.first, sum: last.sum + block.sum, weight: last.weight + block.weight };
      blocks.pop();
    }
    blocks.push(block);
    return offset;
  });
  blocks.forEach(({ first, sum, weight }, number) => {
    const end = blocks[number + 1]?.first ?? wishes.length;
    for (let at = first; at < end; at++) wishes[at].box.x = sum / weight + offsets[at];
  });
}
