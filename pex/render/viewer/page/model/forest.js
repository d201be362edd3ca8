// The call tree of the chosen threads. Its nodes are the rows of a table, and -1 is the node above the roots.

import { isSelected, nameOf } from "./codes.js";
import { content } from "./data.js";
import { lacksFigures } from "./figures.js";
import { isThreadChosen, remembered } from "./state.js";

export class Forest {
  /** @param {Table} table @param {(root: number) => boolean} isWanted @param {boolean} isHeap */
  constructor(table, isWanted, isHeap) {
    this.table = table;
    this.hasPaths = isHeap || content.hasPaths;
    this.parent = /** @type {Column} */ (table.parent);
    const { parent } = this;
    /** -1 for a node that is left out. */
    this.depth = new Int32Array(parent.length);
    this.first = new Int32Array(parent.length + 1).fill(-1);
    this.next = new Int32Array(parent.length);
    this.height = 0;
    for (let node = 0; node < parent.length; node++) {
      const above = parent[node];
      const isIn = above < 0 ? isWanted(node) : this.depth[above] >= 0;
      this.depth[node] = isIn ? (above < 0 ? 0 : this.depth[above] + 1) : -1;
      if (!isIn) continue;
      this.height = Math.max(this.height, this.depth[node] + 1);
      this.next[node] = this.first[above + 1];
      this.first[above + 1] = node;
    }
  }

  /** @param {number} node */
  hasChildren(node) {
    return this.first[node + 1] >= 0;
  }

  /** @param {number} node */
  children(node) {
    const found = [];
    for (let child = this.first[node + 1]; child >= 0; child = this.next[child]) found.push(child);
    return found.reverse();
  }

  /** From its root down to the node. @param {number} node */
  path(node) {
    const nodes = [];
    for (let at = node; at >= 0; at = this.parent[at]) nodes.push(at);
    return nodes.reverse();
  }

  /** Those whose code fits, the largest first. @param {(code: number) => boolean} fits @param {Column} weight */
  nodesOf(fits, weight) {
    const found = [];
    for (let node = 0; node < weight.length; node++) {
      if (this.depth[node] >= 0 && fits(this.table.code[node])) found.push(node);
    }
    return found.sort((a, b) => weight[b] - weight[a]);
  }

  /** The largest node of the selected code, or -1. @param {Column} weight */
  selectedNode(weight) {
    return this.nodesOf(isSelected, weight)[0] ?? -1;
  }

  /** A row with no code is a thread, or what the heap has in no procedure. @param {number} node */
  name(node) {
    const code = this.table.code[node];
    const isThread = code < 0 && this.parent[node] < 0 && this.table !== content.heap?.tree.merged;
    return isThread ? content.threads[this.table.thread[node]].name : nameOf(code);
  }

  /** The code that choosing a node selects. For a statement, that is its procedure. @param {number} node */
  subject(node) {
    const [{ code }, above] = [this.table, this.parent[node]];
    const isPart = !this.hasPaths && above >= 0 && content.names.level[code[above]] === "procedure";
    return code[isPart ? above : node];
  }
}

export const forestOf = remembered(
  (/** @type {Chosen["threads"]} */ threads, /** @type {boolean} */ wantsApart, /** @type {boolean} */ isHeap) => {
    const { merged, apart } = /** @type {ByThread<Table>} */ (treeOf(isHeap));
    return apart && (threads || wantsApart)
      ? new Forest(apart, (root) => isThreadChosen(apart.thread[root]), isHeap)
      : new Forest(merged, () => true, isHeap);
  },
);

/** @param {boolean} isHeap */
export function treeOf(isHeap) {
  return isHeap ? content.heap?.tree : content.tree;
}

export function hasTreeOfTimes() {
  return content.tree !== null && !lacksFigures();
}

/** @returns {[string, string] | null} */
export function lacksTree() {
  if (content.heap) return null;
  if (content.tree) return lacksFigures();
  return ['This collection is flat: it does not know who called whom. That takes dtaorg = "*HIER".', "CALLTREE"];
}
