// The bar below every view, with what carries from one to the next: the code, the threads and the time window.

import { content } from "../model/data.js";
import { choose, chosen, remembered } from "../model/state.js";
import { count, counted } from "../model/units.js";
import { named } from "./columns.js";
import { h, replace } from "./dom.js";
import { activeThreads, chooseThreads, threadPicker } from "./thread_picker.js";
import { windowText } from "./window.js";

/** @param {string} label @param {(Child | Child[])[]} value @param {(() => void) | null} clear */
function chip(label, value, clear) {
  const cross = clear && h("button.clear", { onclick: clear, "aria-label": `Clear the ${label.toLowerCase()}` }, "×");
  return h(clear ? "div.chip.set" : "div.chip", { "data-chip": label }, h("span.dim", {}, label), ...value, cross);
}

export function selectionBar() {
  const [code, threads, window] = [h("div.code"), h("div"), h("div")];
  const picker = activeThreads().length > 1 ? threadPicker() : null;
  const opener = h("button.link", { popovertarget: "threads", title: "t" });
  const keys = h("div.keys.dim");
  const drawThreads = remembered((/** @type {Chosen["threads"]} */ set) => {
    const [first] = set ?? [];
    const several = set
      ? `${count(set.size)} of ${count(activeThreads().length)}`
      : `all ${counted(activeThreads().length, "thread")}`;
    replace(opener, set?.size === 1 ? content.threads[first].name : several);
    replace(threads, picker && chip("Threads", [opener], set && (() => chooseThreads([]))));
    picker?.grid.draw();
  });
  return {
    element: h("footer", {}, code, threads, window, keys, picker?.element),
    pickThreads: () => picker?.element.togglePopover(),
    /** @param {ViewType} view */
    update(view) {
      const clearCode = () => choose({ code: -1, event: -1 });
      replace(code, chosen.code >= 0 && chip("Selection", [named(chosen.code)], clearCode));
      drawThreads(chosen.threads);
      const unused = view.follows !== "window" && h("span.dim", {}, "· this view is of the whole run");
      replace(
        window,
        chosen.window && chip("Window", [windowText(chosen.window), unused], () => choose({ window: null })),
      );
      replace(keys, view.keys);
    },
  };
}
