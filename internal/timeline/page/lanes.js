// Draws the part of the lanes that is in view. The work depends on the width, and hardly on the run.

import { byId, fill, svg } from './dom.js';
import { glyph, glyphOf, ranks } from './glyphs.js';
import { breakRoom, breaksBefore } from './layout.js';
import { bisect } from './state.js';
import { nobody } from './types.js';
import { clipped, duration, instant } from './words.js';
/** @import {Band, Chapter, Moment, Past} from './types.js' */
/** @import {Lane, Layout} from './layout.js' */

/**
 * @typedef {{left: number, scale: number}} Viewport The place at the left edge, and pixels per place.
 * @typedef {object} Canvas
 * @property {Past} past
 * @property {(index: number) => number} x
 * @property {number} first The moments in view, up to but not including last.
 * @property {number} last
 * @property {number} scale
 * @property {number} right
 * @property {number} bottom
 * @property {(m: Moment) => number} top Of its lane.
 */

export const gutter = 88;
const axisHeight = 20;
const stepRow = 19;
const stepRows = 3;
const clientsHeight = 34;
const laneHeight = 56;
const faultHeight = 12;
const markLine = 14;
const markRoom = 12;
const badgeRoom = 16;
const letterWidth = 6.7;

/** @param {string} style @param {number} x @param {number} y @param {string} text */
const label = (style, x, y, text) => svg('text', { class: style, x, y }, text);

/** @param {string} style @param {number} x @param {number} y1 @param {number} y2 */
const upright = (style, x, y1, y2) => svg('line', { class: style, x1: x, x2: x, y1, y2 });

/** @param {Canvas} c */
function drawAxis({ past: { moments }, x, first, last, scale, right, bottom }) {
  const drawn = [];
  let free = gutter;
  for (let i = first; i < last; i++) {
    const pause = i > 0 ? moments[i].at - moments[i - 1].at : 0;
    const width = breakRoom * scale;
    const left = x(i) - scale / 2;
    if (breaksBefore(moments, i) && width >= 4 && left - width >= gutter) {
      drawn.push(svg('rect', { class: 'gap', x: left - width, y: axisHeight, width, height: bottom - axisHeight - 16 }));
      if (scale >= 14) drawn.push(label('gap-label', left - width / 2, bottom - 4, `+${duration(pause)}`));
    }
    if ((pause > 0 || i === first) && x(i) >= free) {
      const text = instant(moments[i].at);
      const start = Math.min(Math.max(left, gutter), right - text.length * letterWidth);
      if (start >= free) drawn.push(label('tick', start, 11, text));
      free = start + text.length * letterWidth + 14;
    }
  }
  return drawn;
}

/** Each step is a flag in the first row that has room for it. @param {Canvas} c */
function drawSteps({ past: { moments }, x, first, last, right, bottom }) {
  const poles = [];
  const flags = [];
  const free = Array.from({ length: stepRows }, () => 0);
  for (let i = first, lastPole = 0; i < last; i++) {
    if (moments[i].kind !== 'step' || x(i) < lastPole + 6) continue;
    lastPole = x(i);
    const text = clipped(moments[i].text, 32);
    const width = text.length * letterWidth + 8;
    const left = Math.min(x(i), right - width);
    const row = free.findIndex((edge) => edge <= left);
    const y = axisHeight + 2 + (row < 0 ? stepRows : row) * stepRow;
    poles.push(upright('pole', x(i), y, bottom - 16));
    if (row < 0) continue;
    free[row] = left + width + 3;
    flags.push(svg('rect', { class: 'step-flag', x: left, y, width, height: 16, rx: 3 }, svg('title', {}, moments[i].text)), label('step-label', left + 4, y + 12, text));
  }
  return [...poles, ...flags];
}

/** @param {Canvas} c @param {Band[]} bands @param {number} y @param {number} height */
function drawBands({ past, x, first, last, right }, bands, y, height) {
  const drawn = [];
  let free = 0;
  for (let i = bisect(bands.length, (j) => bands[j].to >= first); bands[i]?.from < last; i++) {
    const band = bands[i];
    const left = Math.max(x(band.from), gutter);
    const width = (band.to < past.moments.length ? Math.min(x(band.to), right) : right) - left;
    if (width <= 0 || left + width < free + 2) continue;
    free = left + width;
    drawn.push(svg('rect', { class: `band ${band.style}`, x: left, y, width: Math.max(width - 1, 1), height, rx: 3 }, svg('title', {}, band.label)));
    const room = Math.floor((width - 8) / 6.2);
    const text = band.label.length <= room || band.style === 'fault' ? band.label : band.label.split(',')[0];
    if (room >= Math.min(text.length, 8)) drawn.push(label(band.style, left + 5, y + height / 2 + 3.6, clipped(text, room)));
  }
  return drawn;
}

/** Where moments crowd, the gravest stands for them. @param {Canvas} c */
function drawMarks({ past: { moments }, x, first, last, top }) {
  const rank = (/** @type {number} */ i) => ranks[glyphOf(moments[i])];
  /** @type {Map<number, number>} */
  const spots = new Map();
  for (let i = first; i < last; i++) {
    const m = moments[i];
    if (m.kind === 'step' || m.kind === 'end') continue;
    const spot = top(m) * 1e4 + Math.floor(x(i) / markRoom);
    const rival = spots.get(spot);
    if (rival === undefined || rank(i) < rank(rival)) spots.set(spot, i);
  }
  return [...spots.values()].toSorted((a, b) => rank(b) - rank(a)).map((i) => {
    const mark = glyph(glyphOf(moments[i]), x(i), top(moments[i]) + markLine);
    mark.append(svg('title', {}, moments[i].text));
    return mark;
  });
}

/** Where the numbers of the chapters in view go: beside their marks, apart from each other, and inside the edge.
 * @param {Canvas} c @param {Chapter[]} chapters */
function placeBadges({ past: { moments }, x, first, last, top, right }, chapters) {
  const badges = chapters.flatMap((chapter, i) => {
    const m = moments[chapter.index];
    const [dx, dy] = m.kind === 'step' ? [0, 0] : [10, -9];
    return chapter.index < first || chapter.index >= last ? [] : { ...chapter, i, cx: x(chapter.index) + dx, cy: top(m) + markLine + dy };
  });
  for (const row of Map.groupBy(badges, (b) => b.cy).values()) {
    row.forEach((b, j) => (b.cx = Math.min(Math.max(b.cx, (row[j - 1]?.cx ?? 0) + badgeRoom), right - (row.length - j - 0.5) * badgeRoom)));
  }
  return badges;
}

/** @param {Canvas} c @param {Chapter[]} chapters */
function drawChapters(c, chapters) {
  const { x, bottom } = c;
  return placeBadges(c, chapters).flatMap(({ index, loss, i, cx, cy }) => {
    const badge = [svg('circle', { class: loss ? 'badge loss' : 'badge', cx, cy, r: i < 9 ? 7.5 : 9 }), label('badge-number', cx, cy + 3.5, String(i + 1))];
    return loss ? [...badge, svg('rect', { class: 'badge loss', x: x(index) - 18, y: bottom - 16, width: 36, height: 16, rx: 8 }), label('badge-number', x(index), bottom - 4.5, 'lost')] : badge;
  });
}

/** @param {Canvas} c @param {number} index */
function drawCursor({ x, first, last, bottom }, index) {
  if (index < first || index >= last) return [];
  return [
    svg('rect', { class: 'cursor-wash', x: x(index) - 9, y: axisHeight, width: 18, height: bottom - axisHeight - 16 }),
    upright('cursor', x(index), axisHeight, bottom - 16),
    svg('path', { class: 'cursor-head', d: `M${x(index) - 6} ${axisHeight - 6}h12l-6 7z` }),
  ];
}

/** The pixels that moments can take. */
export const plotWidth = () => Math.max(byId('lanes').clientWidth - gutter - 12, 50);

/** @param {Lane} lane */
const heightOf = ({ owner, faults }) => (owner === nobody ? clientsHeight : laneHeight - (faults.length > 0 ? 0 : faultHeight));

/** @param {Canvas} c @param {Lane} lane @param {number} top */
function drawLane(c, { owner, name, detail, roles, faults }, top) {
  const room = Math.floor(gutter / 7.2);
  const y = top + (owner === nobody ? 15 : detail ? 22 : 36);
  const title = label('lane-name', 0, y, clipped(name, room));
  title.append(svg('title', {}, [name, detail].filter(Boolean).join(', ')));
  return [
    svg('line', { class: 'rule', x1: 0, x2: c.right, y1: top - 0.5, y2: top - 0.5 }), title, detail && label('tick', 0, y + 13, clipped(detail, room + 2)),
    ...drawBands(c, roles, top + 23, 17), ...drawBands(c, faults, top + (owner === nobody ? 20 : 42), faultHeight),
  ];
}

/** @param {Past} past @param {Layout} layout @param {Viewport} viewport @param {number} cursor @param {Chapter[]} chapters */
export function drawLanes(past, { places, lanes: all, laneOf }, { left, scale }, cursor, chapters) {
  const width = plotWidth();
  const last = bisect(places.length, (i) => places[i] > left + width / scale);
  const lanes = all.filter(({ since = -1 }) => since < last);
  const edges = [axisHeight + stepRows * stepRow + 4];
  for (const [i, lane] of lanes.entries()) edges.push(edges[i] + heightOf(lane));
  const tops = new Map(lanes.map((lane, i) => [lane.owner, edges[i]]));
  /** @type {Canvas} */
  const c = {
    past, scale, last, right: gutter + width + 11, bottom: edges[lanes.length] + 16,
    x: (i) => gutter + (places[i] - left) * scale,
    top: (m) => tops.get(laneOf(m)) ?? 0,
    first: bisect(places.length, (i) => places[i] >= left),
  };
  const rows = lanes.flatMap((lane, i) => drawLane(c, lane, edges[i]));
  byId('lanes').setAttribute('height', String(c.bottom));
  fill('drawing', [
    label('lane-name', 0, axisHeight + 14, 'Steps'), ...drawAxis(c), ...drawCursor(c, cursor), ...drawSteps(c), ...rows, ...drawMarks(c), ...drawChapters(c, chapters),
  ]);
}
