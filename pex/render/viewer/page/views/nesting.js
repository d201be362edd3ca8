// Call nesting: the events in order, indented by the depth of their calls.

import { isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { eventAt, extent, firstFrom, foundForms, isMatch, lacksEvents, SORTS, trace } from "../model/events.js";
import { choose, chosen, isThreadChosen, remembered } from "../model/state.js";
import { count, counted, duration, moment } from "../model/units.js";
import { named } from "../parts/columns.js";
import { button, checkbox, h, onKeys, replace } from "../parts/dom.js";
import { Grid } from "../parts/grid.js";
import { overview, setWindow } from "../parts/window.js";

const INDENT = 14;
const MOST_INDENTS = 28;
const THREAD_HUES = 141;
const IMPORTS = { id: "imports", title: "Inside imports" };

/** @type {ViewType} */
export const nesting = {
  id: "nesting",
  title: "Call nesting",
  keys: "↑ ↓ move · → its return · ← its call · n, p next, former of the selection · Enter time line",
  follows: "window",
  lacks: lacksEvents,
  create,
};

function create() {
  const { time, form, forms, sortOfForm, kinds } = trace();
  let hiddenSorts = [IMPORTS.id];
  let hiddenDepth = 0;
  const [status, strip] = [h("span.status"), overview()];
  const codeOf = (/** @type {number} */ event) => forms.code[form[event]];
  const isEntry = (/** @type {number} */ event) => ["call", "resume"].includes(kinds[forms.kind[form[event]]]);

  const grid = new Grid({
    label: "Events",
    ifEmpty: "No event of these threads lies in this window.",
    onPick: (event) => choose({ event, code: codeOf(event) }),
    onOpen: showInTime,
    classes: (event) => (isMatch(event) ? "found" : isSelected(codeOf(event)) ? "same" : ""),
    beforeDraw(events) {
      const depths = events.map((event) => forms.depth[form[event]]);
      hiddenDepth = Math.max(0, Math.min(Math.min(...depths), Math.max(...depths) - MOST_INDENTS));
    },
  });

  /** @param {number} event */
  function whatCell(event) {
    const { sort, depth, code, text } = eventAt(event);
    const indents = Math.min(depth - hiddenDepth, MOST_INDENTS);
    const start = [
      h("span.indent", { style: { width: `${indents * INDENT}px` } }),
      indents < depth && h("span.depth", {}, count(depth)),
    ];
    if (sort !== "calls")
      return [...start, h("span.name", { title: text }, text), code >= 0 && h("span.place", {}, `in ${nameOf(code)}`)];
    return [...start, h(isEntry(event) ? "span.bracket.in" : "span.bracket.out"), ...named(code, undefined, text)];
  }

  /** @param {number} event */
  function threadCell(event) {
    const { thread } = eventAt(event);
    const { name, jobName } = content.threads[thread];
    const swatch = h("i.swatch", { style: { background: `oklch(0.66 0.15 ${250 + THREAD_HUES * thread})` } });
    return [swatch, h("span.name", { title: `${name} in ${jobName}` }, name)];
  }

  /** @param {number} event */
  function kindCell(event) {
    const { kind, sort } = eventAt(event);
    if (sort === "calls" && kind !== "exception") return h("span.dim", {}, kind);
    return h("span.kind", { style: { "--sort": `var(--${kind === "exception" ? "alarm" : sort})` } }, kind);
  }

  grid.setColumns([
    { title: "TIME", width: "136px", isNumber: true, hint: "Since the start", cell: (event) => moment(time[event], 1) },
    {
      title: "DURATION",
      width: "92px",
      isNumber: true,
      hint: "As it happened, with the hooks' cost in it",
      cell: (event) => eventAt(event).duration >= 0 && duration(eventAt(event).duration),
    },
    ...(new Set(forms.thread).size > 1 ? [{ title: "THREAD", width: "200px", cell: threadCell }] : []),
    { title: "EVENT", width: "92px", cell: kindCell },
    { title: "PROCEDURE", width: "minmax(480px, 1fr)", cell: whatCell },
  ]);

  const list = remembered(
    (/** @type {Chosen["threads"]} */ _threads, /** @type {Span | null} */ span, /** @type {string[]} */ hidden) => {
      const isShown = Uint8Array.from(sortOfForm, (sort, at) => {
        const isGap = kinds[forms.kind[at]] === "lost" && content.threads[forms.thread[at]].job < 0;
        const isImported = forms.inImport[at] && SORTS[sort].id !== "alarm" && hidden.includes(IMPORTS.id);
        return Number(isGap || (isThreadChosen(forms.thread[at]) && !isImported && !hidden.includes(SORTS[sort].id)));
      });
      const [first, end] = span
        ? [firstFrom(time, span[0]), firstFrom(time, Math.floor(span[1]) + 1)]
        : [0, time.length];
      const rows = new Int32Array(end - first);
      let length = 0;
      for (let event = first; event < end; event++) if (isShown[form[event]]) rows[length++] = event;
      grid.setRows(rows.subarray(0, length));
      // A crash is read from its end, and anything else from where the program's own code begins.
      const start = content.summary.stacks.length ? length : grid.rows.findIndex((event) => codeOf(event) >= 0);
      grid.scrollToRow(span ? 0 : start);
      return grid.rows;
    },
  );

  const follow = remembered(
    (/** @type {ArrayLike<number>} */ rows, /** @type {number} */ event, /** @type {number} */ code) => {
      const position = firstFrom(rows, event);
      if (rows[position] === event && (code < 0 || isSelected(codeOf(event)))) grid.moveTo(position);
      else grid.moveTo(code < 0 ? -1 : grid.rows.findIndex((each) => isSelected(codeOf(each))));
    },
  );

  const matches = remembered((/** @type {ArrayLike<number>} */ rows, /** @type {string} */ search) => {
    const fits = foundForms(search).byAny;
    let found = 0;
    for (let position = 0; search && position < rows.length; position++) found += fits[form[rows[position]]];
    if (found && !isMatch(grid.row)) grid.moveTo(grid.rows.findIndex(isMatch));
    return found;
  });

  function update() {
    const rows = list(chosen.threads, chosen.window, hiddenSorts);
    follow(rows, chosen.event, chosen.code);
    const found = matches(rows, chosen.search);
    const part = rows.length < time.length && `${count(rows.length)} of `;
    replace(status, chosen.search && `${counted(found, "match")} in `, part, counted(time.length, "event"));
    grid.draw();
    strip.update();
  }

  /** Goes to the end or the start of the call that the cursor is at or in. @param {1 | -1} step */
  function goToPartner(step) {
    if (grid.row < 0) return;
    const { thread, depth, sort } = eventAt(grid.row);
    const level = sort === "calls" && isEntry(grid.row) === step > 0 ? depth : depth - 1;
    for (let position = grid.cursor + step; position >= 0 && position < grid.rows.length; position += step) {
      const at = form[grid.rows[position]];
      if (forms.thread[at] === thread && sortOfForm[at] === 0 && forms.depth[at] <= level) return grid.pick(position);
    }
  }

  /** When a call returned. @param {number} call */
  function endOf(call) {
    const { thread, depth } = eventAt(call);
    for (let event = call + 1; event < time.length; event++) {
      const at = form[event];
      if (forms.thread[at] === thread && sortOfForm[at] === 0 && forms.depth[at] <= depth) return time[event];
    }
    return extent()[1];
  }

  /** @param {number} event */
  function showInTime(event) {
    const { sort, duration } = eventAt(event);
    const length = Math.max(isEntry(event) ? endOf(event) - time[event] : duration, 1000);
    const start = time[event] - (sort === "calls" && !isEntry(event) ? length : 0);
    choose({ view: "timeline" });
    setWindow(start - length, start + 2 * length);
  }

  /** @param {number} step */
  const goToSelected = (step) =>
    grid.pickNext(step, (event) => isSelected(codeOf(event)) && (isEntry(event) || sortOfForm[form[event]] > 0));
  onKeys(grid.element, {
    ArrowRight: () => goToPartner(1),
    ArrowLeft: () => goToPartner(-1),
    n: () => goToSelected(1),
    p: () => goToSelected(-1),
  });
  grid.element.classList.add("first");
  const present = SORTS.filter((_, sort) => sortOfForm.includes(sort));
  const filters = [...present, ...(forms.inImport.includes(1) ? [IMPORTS] : [])].map(({ id, title }) =>
    checkbox(title, !hiddenSorts.includes(id), (isOn) => {
      hiddenSorts = isOn ? hiddenSorts.filter((each) => each !== id) : [...hiddenSorts, id];
      update();
    }),
  );
  const tools = [
    button("Whole run", () => choose({ window: null })),
    button("Last event", () => grid.pick(Infinity), "End"),
    ...filters,
  ];
  return {
    element: h("div", {}, h("div.toolbar", {}, tools, status), strip.element, grid.element),
    update,
    find: (/** @type {number} */ step) => grid.pickNext(step, isMatch),
  };
}
