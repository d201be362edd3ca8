// A table of any length, of which only the rows on screen exist. It has a cursor, and may be sorted.

import { h, onKeys, replace } from "./dom.js";
import { Scroller } from "./scroller.js";

const ROW = 24;
const HEAD = 28;
let made = 0;

/**
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {string} [role]
 * @property {(row: number) => void} [onPick] the cursor was moved to it
 * @property {(row: number) => void} [onOpen] by Enter or a double click
 * @property {() => void} [onSort]
 * @property {(row: number) => string} [classes]
 * @property {(row: number) => Record<string, any>} [attributes]
 * @property {(rows: number[]) => void} [beforeDraw] is told which rows are on screen
 * @property {string} [ifEmpty]
 */

export class Grid {
  /** @param {GridOptions} options */
  constructor(options) {
    this.options = options;
    this.id = `grid${made++}`;
    this.columns = /** @type {GridColumn[]} */ ([]);
    /** The owner's numbers of the rows, from top to bottom. @type {number[] | Int32Array} */
    this.rows = [];
    /** A position in `rows`, or -1. */
    this.cursor = -1;
    this.sortedBy = "";
    this.isReversed = false;
    this.head = h("div.row.head", { role: "row" });
    this.body = h("div.body", { role: "rowgroup", onclick: (/** @type {MouseEvent} */ event) => this.clicked(event) });
    const attributes = { role: options.role ?? "grid", "aria-label": options.label };
    this.scroller = new Scroller("div.grid", attributes, () => this.draw());
    this.scroller.screen.append(this.head, this.body);
    this.element = this.scroller.element;
    const page = () => Math.floor((this.scroller.height - HEAD) / ROW);
    onKeys(this.element, {
      ArrowDown: () => this.pick(this.cursor + 1),
      ArrowUp: () => this.pick(this.cursor - 1),
      PageDown: () => this.pick(this.cursor + page()),
      PageUp: () => this.pick(this.cursor - page()),
      Home: () => this.pick(0),
      End: () => this.pick(this.rows.length),
      Enter: () => this.row >= 0 && options.onOpen?.(this.row),
    });
  }

  /** The row at the cursor, or -1. */
  get row() {
    return this.rows[this.cursor] ?? -1;
  }

  /** The order that the user has asked for. @returns {(a: number, b: number) => number} */
  get order() {
    const compare = this.columns.find((column) => column.title === this.sortedBy)?.compare ?? (() => 0);
    return this.isReversed ? (a, b) => compare(b, a) : compare;
  }

  /** @param {GridColumn[]} columns @param {string} [sortedBy] unless the user has chosen one of these columns */
  setColumns(columns, sortedBy = "") {
    this.columns = columns;
    if (!columns.some((column) => column.title === this.sortedBy)) [this.sortedBy, this.isReversed] = [sortedBy, false];
    this.element.style.setProperty("--columns", columns.map((column) => column.width).join(" "));
    replace(
      this.head,
      columns.map((column) => this.heading(column)),
    );
    this.markSorted();
  }

  /** @param {number[] | Int32Array} rows @param {number} [row] to put the cursor on */
  setRows(rows, row = -1) {
    this.rows = rows;
    this.cursor = row < 0 ? -1 : rows.indexOf(row);
    this.element.setAttribute("aria-rowcount", String(rows.length + 1));
    this.scroller.measure(HEAD + ROW * rows.length);
  }

  /** Moves the cursor, and brings it on screen. @param {number} position */
  moveTo(position) {
    this.cursor = position;
    if (position >= 0 && this.scroller.measure()) this.scroller.reveal(ROW * position, HEAD + ROW * (position + 1));
  }

  /** @param {number} position */
  scrollToRow(position) {
    this.scroller.scrollTo(ROW * position);
  }

  /** Moves the cursor for the user. @param {number} position */
  pick(position) {
    if (!this.rows.length) return;
    this.moveTo(Math.max(0, Math.min(this.rows.length - 1, position)));
    this.options.onPick?.(this.row);
    this.draw();
  }

  /** Picks the next or former row that fits, going round at the ends. @param {number} step @param {(row: number) => boolean} fits */
  pickNext(step, fits) {
    const { length } = this.rows;
    const from = this.cursor < 0 && step < 0 ? 0 : this.cursor;
    for (let distance = 1; distance <= length; distance++) {
      const position = (from + step * distance + length) % length;
      if (fits(this.rows[position])) return this.pick(position);
    }
  }

  draw() {
    if (!this.scroller.measure()) return;
    const { top, height } = this.scroller;
    const first = Math.floor(top / ROW);
    const rows = Array.from(this.rows.slice(first, first + Math.ceil(height / ROW)));
    this.options.beforeDraw?.(rows);
    this.body.style.marginTop = `${first * ROW - top}px`;
    const empty = !this.rows.length && h("p.nothing", {}, this.options.ifEmpty ?? "Nothing to show.");
    replace(
      this.body,
      rows.map((row, at) => this.line(row, first + at)),
      empty,
    );
    this.element.setAttribute("aria-activedescendant", `${this.id}-${this.cursor}`);
  }

  /** @param {number} row @param {number} position */
  line(row, position) {
    const attributes = {
      role: "row",
      id: `${this.id}-${position}`,
      "aria-rowindex": position + 2,
      "aria-selected": position === this.cursor,
      ...this.options.attributes?.(row),
    };
    const cells = this.columns.map((column) =>
      h(column.isNumber ? "div.number" : "div", { role: "gridcell" }, column.cell(row)),
    );
    return h(`div.row.${this.options.classes?.(row) ?? ""}`, attributes, cells);
  }

  /** @param {GridColumn} column */
  heading(column) {
    const sort = () => {
      [this.isReversed, this.sortedBy] = [this.sortedBy === column.title && !this.isReversed, column.title];
      this.markSorted();
      this.options.onSort?.();
    };
    const keepKey = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && event.stopPropagation();
    const title = column.compare ? h("button", { onclick: sort, onkeydown: keepKey }, column.title) : column.title;
    return h(column.isNumber ? "div.number" : "div", { role: "columnheader", title: column.hint }, title);
  }

  markSorted() {
    this.columns.forEach((column, at) => {
      const direction = Boolean(column.isNumber) === this.isReversed ? "ascending" : "descending";
      this.head.children[at].setAttribute(
        "aria-sort",
        column.compare && column.title === this.sortedBy ? direction : "none",
      );
    });
  }

  /** @param {MouseEvent} event */
  clicked(event) {
    const target = /** @type {Element} */ (event.target);
    const position = Number(target.closest(".row")?.getAttribute("aria-rowindex")) - 2;
    if (!(position >= 0) || (event.detail === 1 && getSelection()?.type === "Range")) return;
    const [row, opens] = [this.rows[position], event.detail === 2 || target.closest(".twisty")];
    this.pick(position);
    if (opens) this.options.onOpen?.(row);
  }
}
