// Each kind of moment has a shape of its own, so colour is never the only signal.

import { fill, html, svg } from './dom.js';

/** Gravest first: of the moments that share a spot, the first kind is drawn. @type {Record<string, {path: string, name?: string}>} */
const glyphs = {
  truncation: { path: 'M-4.5-4.5l9 9m0-9l-9 9', name: 'truncation' },
  election: { path: 'M0-7l2 4.6 5 .4-3.8 3.3 1.2 4.9L0 3.6l-4.4 2.6 1.2-4.9L-7-2l5-.4z', name: 'election' },
  broker: { path: 'M-3.5-3.5h7v7h-7z', name: 'broker event' },
  isr: { path: 'M0-5.5L5.5 0 0 5.5-5.5 0z', name: 'ISR change' },
  error: { path: 'M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-3.4 3.4l6.8-6.8', name: 'error' },
  notice: { path: 'M0-5v6m0 3.5v.5', name: 'notice' },
  write: { path: 'M-4.5-4h9L0 4.5z', name: 'write' },
  ack: { path: 'M-5 0l3.5 4L5-4.5', name: 'ack' },
  copy: { path: 'M-3.5-3h7L0 3.5z', name: 'copy' },
  watermark: { path: 'M2-5v10M-4 0h6', name: 'high watermark' },
  commit: { path: 'M-4 3.5h8L0-4z', name: 'group commit' },
  group: { path: 'M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0', name: 'group, client' },
  client: { path: 'M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0' },
  step: { path: 'M-2-4l4 4-4 4' },
  topic: { path: 'M-4 0h8M0-4v8' },
  end: { path: 'M0-5v10' },
};

/** Lower is graver. */
export const ranks = Object.fromEntries(Object.keys(glyphs).map((kind, i) => [kind, i]));

/** @param {string} kind @param {number} x @param {number} y */
export const glyph = (kind, x, y) => svg('path', { class: `glyph ${kind}`, d: glyphs[kind].path, transform: `translate(${x} ${y})` });

/** @param {string} kind */
export const icon = (kind) => svg('svg', { width: 16, height: 16, 'aria-hidden': true }, glyph(kind, 8, 8));

/** Explains the kinds of moments and the styles of bands that occur. @param {Set<string>} kinds @param {Set<string>} styles */
export function showLegend(kinds, styles) {
  const names = { leader: 'leader', follower: 'in sync', behind: 'out of sync', stale: 'replaced, acts as leader', down: 'down', fault: 'fault' };
  const bands = Object.entries(names).map(([style, name]) => styles.has(style) &&
    html('li', {}, svg('svg', { width: 20, height: 12, 'aria-hidden': true }, svg('rect', { class: `band ${style}`, x: 0.5, y: 0.5, width: 19, height: 11, rx: 3 })), name));
  const marks = Object.entries(glyphs).map(([kind, { name }]) => name && kinds.has(kind) && html('li', {}, icon(kind), name));
  fill('legend', [...bands, ...marks]);
}
