// Figures in the units that people read, as pex/render/units.py gives them.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export function count(value) {
  return GROUPED.format(value);
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : noun.endsWith("ch") || noun.endsWith("ss") ? "es" : "s"}`;
}

/** @param {number} ns */
export function duration(ns) {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  const minutes = ns / 60e9;
  return (
    scaled(ns, ["µs", "ms", "s"]) ?? (minutes < 120 ? `${threeDigits(minutes)} min` : `${threeDigits(minutes / 60)} h`)
  );
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes < 1000 ? `${bytes} B` : (scaled(bytes, ["kB", "MB", "GB", "TB"]) ?? `${threeDigits(bytes / 1e15)} PB`);
}

/** @param {number} value @param {Unit} unit */
export function amount(value, unit) {
  if (Number.isNaN(value)) return "–";
  return value === 0 || unit === "count" ? count(value) : unit === "ns" ? duration(value) : size(value);
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = (100 * part) / whole;
  return Number.isNaN(value) ? "–" : value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** A time since the start, with the digits that tell it from one `step` later. @param {number} ns @param {number} step */
export function moment(ns, step) {
  const [unit, scale] = step >= 1e8 ? ["s", 1e9] : ["ms", 1e6];
  const digits = Math.min(6, Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9)));
  const [whole, fraction] = (ns / scale).toFixed(digits).split(".");
  return `${count(Number(whole))}${fraction ? `.${fraction}` : ""} ${unit}`;
}

/** Round times across a span, no more than `most`. @param {Span} span @param {number} most */
export function ticks([from, to], most) {
  const rough = Math.max(1, (to - from) / Math.max(1, most));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const found = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) found.push({ at, text: moment(at, step) });
  return found;
}

/** @param {number} value @param {string[]} units each a thousand of the one before */
function scaled(value, units) {
  const step = units.findIndex((_, at) => value / 1000 ** (at + 1) < 999.5);
  return step < 0 ? null : `${threeDigits(value / 1000 ** (step + 1))} ${units[step]}`;
}

/** @param {number} value */
function threeDigits(value) {
  return value < 9.995 ? value.toFixed(2) : value < 99.95 ? value.toFixed(1) : count(value);
}
