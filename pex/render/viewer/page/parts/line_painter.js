// Draws one line of the time line.

import { colourOf, isFound, isSelected, nameOf } from "../model/codes.js";
import { content } from "../model/data.js";
import { firstFrom, isMatch, shownWindow } from "../model/events.js";
import { HEAD } from "../model/lines.js";
import { chosen, remembered } from "../model/state.js";
import { ink } from "./surface.js";

/** The room for the titles of lines. */
export const LEFT = 104;

/** @typedef {import("../model/lines.js").Line} Line */
/** @typedef {import("./surface.js").Surface} Surface */

const sought = remembered(
  (/** @type {string} */ _search, /** @type {number} */ _code) => /** @type {Map<Track, Track>} */ (new Map()),
);

/** Returns how many calls or marks it drew. @param {Surface} surface @param {Line} line @param {number} y */
export function paintLine(surface, line, y) {
  const { track, sort, height } = line;
  if (!track) return paintHeading(surface, line, y);
  if (sort) surface.write(sort.title, ink("dim"), 12, y + height / 2, LEFT - 14);
  const drawn = paintTrack(surface, line, track, y);
  // What the user is looking for is drawn on top, or a short call would be lost among the others of its pixel.
  return chosen.search || chosen.code >= 0 ? drawn + paintTrack(surface, line, soughtIn(line, track), y) : drawn;
}

/** @param {Line} line @param {Track} track @param {number} at */
function isHit({ sort }, { code, event }, at) {
  return sort ? isMatch(event[at]) : isFound(code[at]);
}

/** @param {Line} line @param {Track} track */
function soughtIn(line, track) {
  const known = sought(chosen.search, chosen.code);
  let part = known.get(track);
  if (!part) {
    const kept = /** @type {number[]} */ ([]);
    track.code.forEach((code, at) => {
      if (isHit(line, track, at) || (!line.sort && isSelected(code))) kept.push(at);
    });
    const [start, end, event, code] = [track.start, track.end, track.event, track.code].map((column) =>
      kept.map((at) => column[at]),
    );
    part = { start, end, event, code, partial: new Set() };
    known.set(track, part);
  }
  return part;
}

/** @param {Surface} surface @param {Line} line @param {number} y */
function paintHeading(surface, { lane, note }, y) {
  const { name, jobName } = content.threads[lane.thread];
  surface.box(ink("band"), 0, y, surface.width, HEAD - 4);
  surface.pen.font = `600 12px ${ink("sans")}`;
  surface.write(name, ink("text"), 12, y + HEAD / 2 - 1, surface.width / 2);
  const used = surface.pen.measureText(name).width + 24;
  surface.pen.font = `12px ${ink("sans")}`;
  const more = [jobName !== name && jobName && `in ${jobName}`, note].filter(Boolean).join(" · ");
  surface.write(more, ink("dim"), used, y + HEAD / 2 - 1, surface.width - used);
  return 0;
}

/** Draws no more than two things for each pixel, however many lie there.
 * @param {Surface} surface @param {Line} line @param {Track} track @param {number} y */
function paintTrack(surface, line, track, y) {
  const [[from, to], { start, end }] = [shownWindow(), track];
  const perTime = (surface.width - LEFT) / (to - from);
  let drawn = 0;
  for (let at = Math.max(0, firstFrom(start, from) - 1); at < start.length && start[at] <= to; ) {
    const left = LEFT + Math.max(0, start[at] - from) * perTime;
    if (end[at] >= from) {
      drawn++;
      paintItem(surface, line, track, at, [left, y, LEFT + (Math.min(to, end[at]) - from) * perTime - left]);
    }
    // Of those that begin within this pixel, only the last can reach beyond it.
    const nextPixel = from + (Math.floor(left) + 1 - LEFT) / perTime;
    at = Math.max(at + 1, firstFrom(start, nextPixel, at) - 1);
    if (at + 1 < start.length && end[at] < nextPixel) at++;
  }
  return drawn;
}

/** @param {Surface} surface @param {Line} line @param {Track} track @param {number} at @param {number[]} place */
function paintItem(surface, line, track, at, [left, y, width]) {
  const [{ sort, height }, code] = [line, track.code[at]];
  const [isLit, isChosen] = [isHit(line, track, at), !sort && isSelected(code)];
  const shown = Math.max(sort || isLit || isChosen ? 2 : 1, width > 4 ? width - 1 : width);
  surface.pen.globalAlpha = chosen.search && !isLit ? 0.25 : 1;
  const special = sort ? sort.id : isChosen && shown < 5 ? "accent" : isLit && "found";
  surface.box(special ? ink(special) : colourOf(code), left, y + (sort ? 2 : 0), shown, height - (sort ? 4 : 1));
  if (!sort && width > 26) surface.write(nameOf(code), ink("text"), left + 4, y + height / 2, width - 7);
  surface.pen.globalAlpha = 1;
  if (track.event[at] === chosen.event) surface.frame(ink("text"), left, y, Math.max(3, shown), height - 1);
  else if (isChosen && shown >= 5) surface.frame(ink("accent"), left, y, shown, height - 1);
}
