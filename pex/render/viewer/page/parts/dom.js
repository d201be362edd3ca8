// Elements and small controls. Text enters the page only as text nodes, so no name can be taken for markup.

/**
 * @param {string} spec a tag and its classes, as in "span.dim"
 * @param {Record<string, any>} [attributes] `style` is an object, and `onclick` and the like are listeners
 * @param {(Child | Child[])[]} children
 */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElement(tag), classes, attributes, children);
}

/** @param {string} spec @param {Record<string, any>} [attributes] @param {(Child | Child[])[]} children */
export function svg(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/** @param {Element} element @param {(Child | Child[])[]} children */
export function replace(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {string[]} classes @param {Record<string, any>} attributes
 * @param {(Child | Child[])[]} children
 */
function filled(element, classes, attributes, children) {
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") for (const property in value) element.style.setProperty(property, value[property]);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  replace(element, ...children);
  return element;
}

/** @param {string} text @param {() => void} onclick @param {string} [title] */
export function button(text, onclick, title) {
  return h("button", { type: "button", onclick, title }, text);
}

/**
 * Buttons of which one is pressed.
 * @template {string} T
 * @param {string} label @param {[T, string][]} options @param {(value: T) => void} onPick
 */
export function segments(label, options, onPick) {
  const buttons = options.map(([value, text]) =>
    button(text, () => {
      show(value);
      onPick(value);
    }),
  );
  /** @param {T} value */
  function show(value) {
    for (const [at, each] of buttons.entries()) each.setAttribute("aria-pressed", String(options[at][0] === value));
  }
  show(options[0][0]);
  return { element: h("div.segments", { role: "group", "aria-label": label }, buttons), show };
}

/** @param {string} label @param {[string, string][]} options @param {string} value @param {(value: string) => void} onPick */
export function menu(label, options, value, onPick) {
  const items = options.map(([each, text]) => h("option", { value: each }, text));
  const select = /** @type {HTMLSelectElement} */ (h("select", { onchange: () => onPick(select.value) }, items));
  select.value = value;
  return h("label.control", {}, label, select);
}

/** @param {Child | Child[]} label @param {boolean} isOn @param {(isOn: boolean) => void} onPick */
export function checkbox(label, isOn, onPick) {
  const box = /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", onchange: () => onPick(box.checked) }));
  box.checked = isOn;
  return h("label.control", {}, box, label);
}

/** Runs the action of the key that is pressed. @param {Element} element @param {Record<string, () => void>} actions */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (general) => {
    const event = /** @type {KeyboardEvent} */ (general);
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  });
}

/** A pointer that moves no more pixels than this was not meant to. */
export const SLIP = 3;

/** @typedef {{x: number, y: number, dx: number, dy: number, fromX: number, fromY: number, shift: boolean}} Drag */

/**
 * Tells a drag from a click. Positions are within the element.
 * @param {Element} element
 * @param {{drag?: (drag: Drag) => void, drop?: (drag: Drag) => void, click?: (x: number, y: number) => void}} on
 */
export function onPointer(element, on) {
  element.addEventListener("pointerdown", (general) => {
    const down = /** @type {PointerEvent} */ (general);
    if (down.button !== 0) return;
    const [fromX, fromY] = within(element, down);
    let drag = { x: fromX, y: fromY, dx: 0, dy: 0, fromX, fromY, shift: down.shiftKey };
    let hasMoved = false;
    const ended = new AbortController();
    /** @param {PointerEvent} event */
    const move = (event) => {
      const [x, y] = within(element, event);
      hasMoved ||= Math.hypot(x - fromX, y - fromY) > SLIP;
      if (!hasMoved) return;
      drag = { ...drag, x, y, dx: x - drag.x, dy: y - drag.y };
      on.drag?.(drag);
    };
    const up = () => {
      ended.abort();
      if (hasMoved) on.drop?.(drag);
      else on.click?.(fromX, fromY);
    };
    window.addEventListener("pointermove", move, { signal: ended.signal });
    window.addEventListener("pointerup", up, { signal: ended.signal });
    window.addEventListener("pointercancel", () => ended.abort(), { signal: ended.signal });
  });
}

/** @param {Element} element @param {MouseEvent} event @returns {[number, number]} */
export function within(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
