// What the user has chosen, which all views share.

/** @type {Chosen} */
export const chosen = { view: "", code: -1, threads: null, window: null, event: -1, search: "", theme: "" };

/** @type {(() => void)[]} */
const listeners = [];

/** @param {Partial<Chosen>} changes */
export function choose(changes) {
  Object.assign(chosen, changes);
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
export function onChoice(listener) {
  listeners.push(listener);
}

/** @param {number} thread */
export function isThreadChosen(thread) {
  return chosen.threads === null || chosen.threads.has(thread);
}

/**
 * The next or former one, going round at the ends. From one that is not among them, the first or the last.
 * @param {number[]} all @param {number} current @param {number} step
 */
export function nextOf(all, current, step) {
  const at = all.indexOf(current);
  return all.at(at < 0 ? Math.min(0, step) : (at + step) % all.length);
}

/**
 * The same function, which does its work again only when an argument differs from the time before.
 * @template {unknown[]} A
 * @template R
 * @param {(...inputs: A) => R} work
 * @returns {(...inputs: A) => R}
 */
export function remembered(work) {
  /** @type {{inputs: A, result: R} | undefined} */
  let last;
  return (...inputs) => {
    if (!last || inputs.some((input, at) => input !== last?.inputs[at])) last = { inputs, result: work(...inputs) };
    return last.result;
  };
}
