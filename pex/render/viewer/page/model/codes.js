// The code that rows name: its words, its colour, and whether the selection or the search takes it in.

import { content } from "./data.js";
import { chosen, remembered } from "./state.js";

const STAND_INS = new Set(["machinery", "folded", "other", "missed", "unknown"]);
const HUES = [250, 35, 160, 305, 80, 205, 5, 130];

/** @param {number} code */
export function nameOf(code) {
  return code < 0 ? "(no procedure)" : content.names.label[code];
}

/** The file's name and the line, or else the module. @param {number} code */
export function placeOf(code) {
  const { level, kind, file, file_parts, line, module, program, label, text } = content.names;
  if (code < 0 || level[code] === "statement") return text[code] ?? "";
  const [noun, link] = content.terms.kinds[kind[code]] ?? [];
  if (noun !== undefined) return link && module[code] ? `${noun} ${link} ${module[code]}` : noun;
  if (level[code] === "program" || label[code].endsWith(module[code])) return "";
  if (!file[code] || file[code].startsWith("<")) return module[code] === program[code] ? "" : module[code];
  const name = file[code].split("/").slice(-file_parts[code]).join("/");
  return label[code].endsWith(name) ? "" : name + (line[code] ? `:${line[code]}` : "");
}

/** All that is known of where it is, a line each. @param {number} code */
export function describe(code) {
  if (code < 0) return [nameOf(code)];
  const { procedure, label, file, line, module, program, text } = content.names;
  const place = file[code] ? file[code] + (line[code] ? `:${line[code]}` : "") : module[code];
  return [...new Set([procedure[code] || label[code], text[code], place, program[code]])].filter(Boolean);
}

/** Whether it only stands for code. @param {number} code */
export function isStandIn(code) {
  return code < 0 || STAND_INS.has(content.names.kind[code]);
}

/** Whether `code` is `group`, or lies in that class, module or program. @param {number} group @param {number} code */
export function covers(group, code) {
  if (group === code || group < 0 || code < 0) return group === code && code >= 0;
  const { level, program, module, owner_class } = content.names;
  if (program[group] !== program[code] || level[group] === "procedure") return false;
  const inModule = level[group] === "program" || !module[group] || module[group] === module[code];
  return inModule && (level[group] !== "class" || owner_class[group] === owner_class[code]);
}

/** @param {number} code */
export function isSelected(code) {
  return covers(chosen.code, code);
}

const found = remembered((/** @type {string} */ search) => {
  const { label, procedure, module, program, text } = content.names;
  const wanted = search.toLowerCase();
  // As in pex report, a word reaches modules only if it looks like one: "pay" is not all of payroll.py.
  const columns = [label, procedure, text, ...(wanted.includes(".") ? [module, program] : [])];
  return label.map((_, code) => columns.some((column) => column[code].toLowerCase().includes(wanted)));
});

/** @param {number} code */
export function isFound(code) {
  return chosen.search !== "" && found(chosen.search)[code] === true;
}

/** Whether a diagram draws it faintly. @param {number} code */
export function isDimmed(code) {
  return chosen.search !== "" && !isFound(code);
}

/** @param {number} code */
function familyOf(code) {
  const { owner_class, module, program } = content.names;
  return owner_class[code] && owner_class[code] !== "(no class)" ? owner_class[code] : module[code] || program[code];
}

/** The families with most time get the hues that lie furthest apart. One that has nearly all of it gets half the circle. */
const palette = remembered(() => {
  const { code, own } = content.flat.class.merged;
  const whole = Array.from(own.elapsed).reduce((sum, time) => sum + time, 0);
  const rows = Array.from(code.keys()).sort((a, b) => own.elapsed[b] - own.elapsed[a]);
  return new Map(
    rows.map((row, rank) => {
      const hue = HUES[rank % HUES.length] + 17 * Math.floor(rank / HUES.length);
      return [familyOf(code[row]), { hue, spread: own.elapsed[row] > 0.7 * whole ? 170 : 44 }];
    }),
  );
});

const colours = remembered((/** @type {string} */ _theme) => /** @type {Map<number, string>} */ (new Map()));

/** A class, or the rest of a module, has a hue, and its procedures have shades around it. @param {number} code @param {boolean} [strong] */
export function colourOf(code, strong = false) {
  const known = colours(chosen.theme);
  const key = 2 * code + Number(strong);
  const colour = known.get(key) ?? newColour(code, strong);
  known.set(key, colour);
  return colour;
}

/** @param {number} code @param {boolean} strong */
function newColour(code, strong) {
  const isDark = chosen.theme === "dark";
  const light = strong ? (isDark ? 0.72 : 0.6) : isDark ? 0.46 : 0.84;
  const { is_import_frame, label, kind } = content.names;
  if (isStandIn(code) || kind[code] === "kernel" || is_import_frame[code]) return `oklch(${light} 0.012 260)`;
  const shade = hash(label[code]);
  const family = palette().get(familyOf(code)) ?? { hue: hash(familyOf(code)) % 360, spread: 44 };
  const hue = family.hue + (shade % family.spread) - family.spread / 2;
  return `oklch(${light + (((shade >> 8) % 7) - 3) / 100} ${strong ? 0.14 : 0.09} ${hue})`;
}

/** @param {string} text */
function hash(text) {
  let value = 2166136261;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 16777619);
  return value >>> 4;
}
