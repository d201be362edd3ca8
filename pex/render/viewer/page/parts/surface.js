// A canvas that fills its place, scrolls over taller content, and shows a tip for what the pointer is on.

import { chosen, remembered } from "../model/state.js";
import { h, replace, within } from "./dom.js";
import { Scroller } from "./scroller.js";

const tip = h("div.tip", { role: "tooltip", hidden: "" });

const inks = remembered((/** @type {string} */ _theme) => /** @type {Map<string, string>} */ (new Map()));

/** A variable of the style sheet. @param {string} name */
export function ink(name) {
  const known = inks(chosen.theme);
  const value = known.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  known.set(name, value);
  return value;
}

/** With no lines, it goes. @param {string[] | null} [lines] @param {MouseEvent} [event] */
export function showTip(lines, event) {
  tip.hidden = !lines;
  if (!lines || !event) return;
  document.body.append(tip);
  replace(
    tip,
    lines.map((line) => h("div", {}, line)),
  );
  const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8);
  const isLow = event.clientY + tip.offsetHeight + 26 > innerHeight;
  tip.style.translate = `${Math.max(0, left)}px ${event.clientY + (isLow ? -tip.offsetHeight - 10 : 18)}px`;
}

export class Surface {
  /** @param {string} label @param {() => void} paint @param {(x: number, y: number) => string[] | null} tipAt */
  constructor(label, paint, tipAt) {
    this.paint = paint;
    this.scroller = new Scroller("div.surface", { role: "application", "aria-label": label }, () => this.draw());
    this.element = this.scroller.element;
    this.canvas = /** @type {HTMLCanvasElement} */ (h("canvas"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.scroller.screen.append(this.canvas);
    this.canvas.addEventListener("pointermove", (event) =>
      showTip(event.buttons ? null : tipAt(...within(this.canvas, event)), event),
    );
    this.canvas.addEventListener("pointerleave", () => showTip());
  }

  get width() {
    return this.scroller.width;
  }

  get height() {
    return this.scroller.height;
  }

  /** @param {number} [contentHeight] */
  draw(contentHeight) {
    if (!this.scroller.measure(contentHeight)) return;
    const { canvas, pen, width, height } = this;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${ink("sans")}`;
    pen.textBaseline = "middle";
    this.paint();
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height */
  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height */
  frame(colour, x, y, width, height) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 1.5 });
    this.pen.strokeRect(x + 0.75, y + 0.75, Math.max(0, width - 1.5), height - 1.5);
  }

  /** As much of the text as fits. @param {string} text @param {string} colour @param {number} x @param {number} y @param {number} room */
  write(text, colour, x, y, room) {
    if (room < 18) return;
    let fitted = text;
    for (let kept = text.length, width = this.pen.measureText(text).width; width > room; ) {
      kept = Math.min(kept - 1, Math.floor((kept * room) / width));
      if (kept < 2) return;
      fitted = `${text.slice(0, kept)}…`;
      width = this.pen.measureText(fitted).width;
    }
    this.pen.fillStyle = colour;
    this.pen.fillText(fitted, x, y);
  }
}
