// A scroll bar for content that is never laid out: its owner draws the part that is on screen.

import { h } from "./dom.js";

/** Browsers cut elements off not far above this. Taller content scrolls faster than its bar. */
const TALLEST = 8e6;

export class Scroller {
  /** @param {string} spec @param {Record<string, any>} attributes @param {() => void} draw */
  constructor(spec, attributes, draw) {
    this.screen = h("div.screen");
    this.filler = h("div");
    this.element = h(`${spec}.scroller`, { tabindex: 0, ...attributes }, this.screen, this.filler);
    this.draw = draw;
    this.contentHeight = 0;
    this.width = 0;
    this.height = 0;
    /** How much of the content is above the screen. */
    this.top = 0;
    this.barTop = 0;
    new ResizeObserver(() => this.measure() && draw()).observe(this.element);
    this.element.addEventListener("scroll", () => {
      if (!this.element.clientHeight || this.element.scrollTop === this.barTop) return;
      this.barTop = this.element.scrollTop;
      this.top = Math.min(this.range, this.barTop * this.speed);
      draw();
    });
    /** @param {WheelEvent} event */
    const wheel = (event) => {
      if (this.speed === 1 || event.defaultPrevented || event.ctrlKey || !event.deltaY) return;
      event.preventDefault();
      this.scrollTo(this.top + event.deltaY);
      draw();
    };
    this.element.addEventListener("wheel", wheel, { passive: false });
  }

  get range() {
    return Math.max(0, this.contentHeight - this.height);
  }

  get speed() {
    return Math.max(1, this.range / TALLEST);
  }

  /** Returns whether it is on screen at all. @param {number} [contentHeight] */
  measure(contentHeight = this.contentHeight) {
    this.contentHeight = contentHeight;
    if (!this.element.clientHeight) return false;
    [this.width, this.height] = [this.element.clientWidth, this.element.clientHeight];
    this.screen.style.height = `${this.height}px`;
    this.filler.style.height = `${this.range / this.speed}px`;
    this.scrollTo(this.top);
    return true;
  }

  /** @param {number} top */
  scrollTo(top) {
    this.top = Math.max(0, Math.min(this.range, top));
    this.element.scrollTop = this.top / this.speed;
    this.barTop = this.element.scrollTop;
  }

  /** Brings a part of the content on screen. One that was far off comes to lie a third of the way down.
   * @param {number} from @param {number} to */
  reveal(from, to) {
    const [above, below] = [this.top - from, to - this.top - this.height];
    if (Math.max(above, below) > 2 * (to - from)) this.scrollTo(from - this.height / 3);
    else this.scrollTo(this.top - Math.max(0, above) + Math.max(0, below));
  }
}
