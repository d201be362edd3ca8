// What is around the views: the heading, the tabs, the search, the theme, and the keys that work everywhere.

import { content } from "../model/data.js";
import { choose, chosen, onChoice } from "../model/state.js";
import { h, onKeys, replace } from "./dom.js";
import { selectionBar } from "./selection_bar.js";
import { showTip } from "./surface.js";

const KEYS = [
  ["1 to 9", "Go to a view"],
  ["/", "Search. Enter goes to the next match, and Shift+Enter to the one before"],
  ["t", "Choose threads. There / filters the list"],
  ["Esc", "Clear the search, then the selection, then the time window"],
  ["d", "Light or dark"],
  ["?", "This list"],
];

/** @param {ViewType} type @param {[string, string]} lack @returns {View} */
function unfilled(type, [reason, definition]) {
  const element = h(
    "div.unfilled",
    {},
    h("h2", {}, `This collection cannot fill the ${type.title.toLowerCase()} view`),
    content.terms.whyNoView
      ? h("p", {}, content.terms.whyNoView)
      : [
          h("p", {}, reason),
          h("p", {}, "The definition ", h("b", {}, definition), " would:"),
          h("pre", {}, `pex run ${definition} -- ${content.command}\npex view`),
        ],
  );
  return { element, update() {} };
}

/** @param {ViewType[]} types */
function keyList(types) {
  const rows = [...KEYS, ...types.filter((type) => type.keys).map((type) => [type.title, type.keys])];
  const table = h(
    "table",
    {},
    rows.map(([key, text]) => h("tr", {}, h("th", {}, key), h("td", {}, text))),
  );
  return h(
    "div.help",
    { popover: "", id: "help" },
    h("h2", {}, "Keys"),
    table,
    h("p.dim", {}, `pex ${content.version}`),
  );
}

/** @param {ViewType[]} types */
export function startShell(types) {
  const views = /** @type {Map<string, View>} */ (new Map());
  const [main, bar, help] = [h("main", { role: "tabpanel" }), selectionBar(), keyList(types)];
  const focusView = () => /** @type {HTMLElement | null} */ (main.querySelector(".view:not([hidden]) .first"))?.focus();
  /** @param {ViewType} type */
  function goTo(type) {
    choose({ view: type.id });
    focusView();
  }
  const tabs = types.map((type, at) => {
    const attributes = { role: "tab", title: String(at + 1), onclick: () => goTo(type) };
    return h(type.lacks() ? "button.lacking" : "button", attributes, type.title);
  });
  const search = /** @type {HTMLInputElement} */ (
    h("input", { type: "search", placeholder: "Search  /", "aria-label": "Search", spellcheck: false })
  );
  search.addEventListener("input", () => choose({ search: search.value.trim() }));
  search.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Enter") views.get(chosen.view)?.find?.(event.shiftKey ? -1 : 1);
    if (event.key === "Escape" || event.key === "ArrowDown") focusView();
    if (event.key === "Escape") choose({ search: "" });
  });
  const flip = () => choose({ theme: chosen.theme === "dark" ? "light" : "dark" });
  const { name, type, command } = content.summary;
  replace(
    document.body,
    h(
      "header",
      {},
      h("span.logo", {}, h("span.mark", {}, h("i"), h("i"), h("i")), "pex"),
      h("h1", {}, name),
      h("span.badge", {}, type),
      h("code", { title: command }, command),
      search,
      h("button.round", { onclick: flip, "aria-label": "Light or dark", title: "Light or dark (d)" }, h("i.contrast")),
      h("button.round", { popovertarget: "help", "aria-label": "Keys", title: "Keys (?)" }, "?"),
    ),
    h("nav", { role: "tablist" }, tabs),
    content.notices.map((notice) => h("p.notice", {}, notice)),
    main,
    bar.element,
    help,
  );

  onChoice(() => {
    const shown = types.find((each) => each.id === chosen.view) ?? types[0];
    document.documentElement.dataset.theme = chosen.theme;
    if (location.hash !== `#${shown.id}` && document.body.dataset.view) location.hash = shown.id;
    if (search.value.trim() !== chosen.search) search.value = chosen.search;
    for (const [at, tab] of tabs.entries()) tab.setAttribute("aria-selected", String(types[at] === shown));
    if (!views.has(shown.id)) {
      const lack = shown.lacks();
      const view = lack ? unfilled(shown, lack) : shown.create();
      view.element.classList.add("view", shown.id);
      views.set(shown.id, view);
      main.append(view.element);
    }
    for (const [id, view] of views) view.element.hidden = id !== shown.id;
    showTip();
    bar.update(shown);
    views.get(shown.id)?.update();
    document.body.dataset.view = shown.id;
    const focused = document.activeElement;
    const isLost = focused === document.body || focused?.closest("[hidden]");
    if (isLost && !document.querySelector(":popover-open")) focusView();
  });
  // After the mouse has worked a tool, the keys are the view's again.
  addEventListener("click", ({ detail, target }) => {
    if (detail && /** @type {Element} */ (target).closest("main .toolbar :is(button, input)")) focusView();
  });

  onKeys(document.documentElement, {
    ...Object.fromEntries(types.map((each, at) => [at + 1, () => goTo(each)])),
    "/": () => search.select(),
    "?": () => help.togglePopover(),
    t: bar.pickThreads,
    d: flip,
    Escape() {
      const open = /** @type {HTMLElement | null} */ (document.querySelector(":popover-open"));
      if (open) open.hidePopover();
      else choose(chosen.search ? { search: "" } : chosen.code >= 0 ? { code: -1, event: -1 } : { window: null });
    },
  });
  const asked = () => types.find((each) => `#${each.id}` === location.hash) ?? types[0];
  addEventListener("hashchange", () => asked().id !== chosen.view && goTo(asked()));
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", () => choose({ theme: dark.matches ? "dark" : "light" }));
  chosen.theme = dark.matches ? "dark" : "light";
  goTo(asked());
}
