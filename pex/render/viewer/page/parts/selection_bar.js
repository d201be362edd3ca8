// The bar below every view, with what carries from one to the next: the code, the threads and the time window.

import { content } from "../model/data.js";
import { choose, chosen, isThreadChosen, remembered } from "../model/state.js";
import { count, counted } from "../model/units.js";
import { named } from "./columns.js";
import { button, h, onKeys, replace } from "./dom.js";
import { Grid } from "./grid.js";
import { windowText } from "./window.js";

/** Those of which some view has anything to show. */
const activeThreads = remembered(() => {
  const columns = [content.flat.procedure.apart?.thread, content.events?.sites.thread, content.runs?.thread];
  const found = new Set();
  for (const column of columns) for (const thread of column ?? []) found.add(thread);
  const { threads } = content;
  return /** @type {number[]} */ ([...found]).sort((a, b) => threads[a].job - threads[b].job || a - b);
});

/** @param {number[]} threads */
export function chooseThreads(threads) {
  const isAll = !threads.length || threads.length === activeThreads().length;
  choose({ threads: isAll ? null : new Set(threads) });
}

/** @param {string} label @param {(Child | Child[])[]} value @param {(() => void) | null} clear */
function chip(label, value, clear) {
  const cross = clear && h("button.clear", { onclick: clear, "aria-label": `Clear the ${label.toLowerCase()}` }, "×");
  return h(clear ? "div.chip.set" : "div.chip", { "data-chip": label }, h("span.dim", {}, label), ...value, cross);
}

function threadPicker() {
  /** @param {number} thread */
  const toggle = (thread) =>
    chooseThreads(activeThreads().filter((each) => isThreadChosen(each) !== (each === thread)));
  const grid = new Grid({ label: "Threads", onOpen: (thread) => chooseThreads([thread]) });
  /** @param {string} text @param {() => void} action */
  const link = (text, action) => h("button.link", { onclick: action, tabindex: -1 }, h("span.name", {}, text));
  /** @param {number} thread */
  const ofJob = (thread) => activeThreads().filter((each) => content.threads[each].job === content.threads[thread].job);
  /** @param {number} thread */
  function box(thread) {
    const attributes = { type: "checkbox", tabindex: -1, "aria-label": content.threads[thread].name };
    return h("input", {
      ...attributes,
      checked: isThreadChosen(thread) ? "" : undefined,
      onclick: () => toggle(thread),
    });
  }
  grid.setColumns([
    { title: "", width: "32px", cell: box },
    { title: "THREAD", width: "3fr", cell: (row) => link(content.threads[row].name, () => chooseThreads([row])) },
    { title: "JOB", width: "2fr", cell: (row) => link(content.threads[row].jobName, () => chooseThreads(ofJob(row))) },
  ]);
  grid.setRows(activeThreads());
  onKeys(grid.element, { " ": () => grid.row >= 0 && toggle(grid.row) });
  const advice = h("span.dim", {}, "Click a thread or a job to see it alone.");
  const element = h(
    "div.picker",
    { popover: "", id: "threads", ontoggle: () => element.matches(":popover-open") && grid.element.focus() },
    h(
      "div.toolbar",
      {},
      button("All threads", () => chooseThreads([])),
      advice,
    ),
    grid.element,
  );
  element.style.setProperty("--rows", String(activeThreads().length));
  return { element, grid };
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
