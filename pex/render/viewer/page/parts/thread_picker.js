// The list in which threads are chosen.

import { content } from "../model/data.js";
import { choose, isThreadChosen, remembered } from "../model/state.js";
import { button, h, onKeys } from "./dom.js";
import { Grid } from "./grid.js";

/** Those of which some view has anything to show. */
export const activeThreads = remembered(() => {
  const columns = [content.flat.procedure.apart?.thread, content.events?.forms.thread, content.runs?.thread];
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

/** Those whose own name or job's name has the text in it. @param {string} text */
function threadsWith(text) {
  const wanted = text.trim().toLowerCase();
  return activeThreads().filter((thread) => {
    const { name, jobName } = content.threads[thread];
    return [name, jobName].some((each) => each.toLowerCase().includes(wanted));
  });
}

/** @param {Grid} grid */
function filterOf(grid) {
  const words = { placeholder: "Filter  /", "aria-label": "Filter threads", title: "Enter chooses all that match" };
  const filter = /** @type {HTMLInputElement} */ (h("input", { type: "search", spellcheck: false, ...words }));
  filter.addEventListener("input", () => {
    grid.setRows(threadsWith(filter.value));
    grid.scrollToRow(0);
    grid.draw();
  });
  filter.addEventListener("keydown", (event) => event.stopPropagation());
  onKeys(filter, {
    Enter: () => grid.rows.length && chooseThreads(Array.from(grid.rows)),
    ArrowDown() {
      grid.element.focus();
      grid.pick(0);
    },
  });
  return filter;
}

export function threadPicker() {
  /** @param {number} thread */
  const toggle = (thread) =>
    chooseThreads(activeThreads().filter((each) => isThreadChosen(each) !== (each === thread)));
  const grid = new Grid({
    label: "Threads",
    ifEmpty: "No thread matches.",
    onOpen: (thread) => chooseThreads([thread]),
  });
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
  const filter = filterOf(grid);
  const advice = h("span.status", {}, "Click a thread or a job to see it alone.");
  const element = h(
    "div.picker",
    { popover: "", id: "threads", ontoggle: () => element.matches(":popover-open") && grid.element.focus() },
    h(
      "div.toolbar",
      {},
      filter,
      button("All threads", () => chooseThreads([])),
      advice,
    ),
    grid.element,
  );
  onKeys(element, { "/": () => filter.select() });
  element.style.setProperty("--rows", String(activeThreads().length));
  return { element, grid };
}
