// A drawing that can be dragged and zoomed.

import { h, onKeys, onPointer, replace, svg, within } from "./dom.js";

const MARGIN = 28;
const [SMALLEST, READABLE, LARGEST_FIT, LARGEST] = [0.03, 0.72, 1.25, 4];

export class Camera {
  /** @param {string} label */
  constructor(label) {
    this.scene = svg("g.scene");
    this.element = h(
      "div.camera",
      { tabindex: 0, role: "application", "aria-label": label },
      svg("svg", {}, this.scene),
    );
    this.bounds = { left: 0, right: 1, bottom: 1 };
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    let isDragged = false;
    onPointer(this.element, {
      drag: ({ dx, dy }) => {
        isDragged = true;
        this.moveTo(this.x + dx, this.y + dy);
      },
    });
    this.element.addEventListener("pointerdown", () => {
      isDragged = false;
    });
    this.element.addEventListener("click", (event) => isDragged && event.stopPropagation(), { capture: true });
    /** @param {WheelEvent} event */
    const wheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / 400), ...within(this.element, event));
    };
    this.element.addEventListener("wheel", wheel, { passive: false });
    onKeys(this.element, {
      "+": () => this.zoom(1.4),
      "=": () => this.zoom(1.4),
      "-": () => this.zoom(1 / 1.4),
      0: () => this.fit(),
    });
  }

  /** Starts with all of it, or with its top if the whole would be too small to read.
   * @param {Element[]} elements @param {Camera["bounds"]} bounds */
  show(elements, bounds) {
    replace(this.scene, elements);
    this.bounds = bounds;
    this.fit(READABLE);
  }

  fit(least = SMALLEST) {
    const [{ left, right, bottom }, { clientWidth, clientHeight }] = [this.bounds, this.element];
    const fitting = Math.min((clientWidth - 2 * MARGIN) / (right - left), (clientHeight - 2 * MARGIN) / bottom);
    this.scale = Math.max(least, Math.min(LARGEST_FIT, fitting));
    this.moveTo(
      (clientWidth - (left + right) * this.scale) / 2,
      Math.max(MARGIN, (clientHeight - bottom * this.scale) / 2),
    );
  }

  /** @param {number} factor */
  zoom(factor, aroundX = this.element.clientWidth / 2, aroundY = this.element.clientHeight / 2) {
    const applied = Math.max(SMALLEST, Math.min(LARGEST, this.scale * factor)) / this.scale;
    this.scale *= applied;
    this.moveTo(aroundX - (aroundX - this.x) * applied, aroundY - (aroundY - this.y) * applied);
  }

  /** Centres a point that is not on screen. @param {{x: number, y: number}} point */
  reveal(point) {
    const { clientWidth, clientHeight } = this.element;
    const [x, y] = [this.x + point.x * this.scale, this.y + point.y * this.scale];
    if (Math.min(x, y, clientWidth - x, clientHeight - y) < MARGIN) {
      this.moveTo(this.x + clientWidth / 2 - x, this.y + clientHeight / 2 - y);
    }
  }

  /** @param {number} x @param {number} y */
  moveTo(x, y) {
    [this.x, this.y] = [x, y];
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${this.scale})`);
  }
}
