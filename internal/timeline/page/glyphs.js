// Each kind of moment has a shape of its own, so colour is never the only signal.

import { fill, html, svg } from './dom.js';
/** @import {Moment} from './types.js' */

/** Gravest first: of the moments that share a spot, the first kind is drawn. @type {Record<string, {path: string, name?: string}>} */
const glyphs = {
  failure: { path: 'M-5.5-5.5h11v11h-11zM-2.5-2.5l5 5m0-5l-5 5', name: 'failed step' },
  strike: { path: 'M2-7l-6 8h4l-2 6 6-8h-4z', name: 'fault strikes' },
  crash: { path: 'M0-6v12M-5.2-3l10.4 6M-5.2 3l10.4-6', name: 'crash' },
  abort: { path: 'M-3 6v-12l8 3.5-8 3.5', name: 'abort' },
  truncation: { path: 'M-4.5-4.5l9 9m0-9l-9 9', name: 'truncation' },
  election: { path: 'M0-7l2 4.6 5 .4-3.8 3.3 1.2 4.9L0 3.6l-4.4 2.6 1.2-4.9L-7-2l5-.4z', name: 'election' },
  broker: { path: 'M-3.5-3.5h7v7h-7z', name: 'broker event' },
  isr: { path: 'M0-5.5L5.5 0 0 5.5-5.5 0z', name: 'ISR change' },
  error: { path: 'M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-3.4 3.4l6.8-6.8', name: 'error' },
  notice: { path: 'M0-5v6m0 3.5v.5', name: 'notice' },
  discard: { path: 'M-5-4h10M-3.5-4l1 9h5l1-9', name: 'discarded' },
  decide: { path: 'M-3 6v-12l8 3.5-8 3.5z', name: 'transaction commits' },
  write: { path: 'M-4.5-4h9L0 4.5z', name: 'write' },
  ack: { path: 'M-5 0l3.5 4L5-4.5', name: 'ack' },
  copy: { path: 'M-3.5-3h7L0 3.5z', name: 'copy' },
  watermark: { path: 'M2-5v10M-4 0h6', name: 'high watermark' },
  commit: { path: 'M-4 3.5h8L0-4z', name: 'group commit' },
  handle: { path: 'M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0', name: 'handled' },
  fetch: { path: 'M0 5v-10M-4-1l4-4 4 4', name: 'fetch, poll' },
  join: { path: 'M-3.5-4.5v9l7.5-4.5z', name: 'start, join' },
  leave: { path: 'M3.5-4.5v9l-7.5-4.5z', name: 'leave, end' },
  check: { path: 'M-5-5h10v10h-10zM-2.5 0l2 2 3-4', name: 'check holds' },
  group: { path: 'M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0', name: 'group, client' },
  log: { path: 'M-4-3.5h8M-4 0h8M-4 3.5h5', name: 'log line' },
  step: { path: 'M-2-4l4 4-4 4' },
  topic: { path: 'M-4 0h8M0-4v8' },
  end: { path: 'M0-5v10' },
};

/** The kinds that share another's shape. @type {Record<string, string>} */
const lookalikes = {
  send: 'write', offer: 'commit', poll: 'fetch', acquire: 'fetch', nibble: 'discard', launch: 'join', init: 'join', close: 'leave', mark: 'decide',
};

/** @param {Moment} m */
export function glyphOf({ kind, note, refusal }) {
  if (refusal) return 'error';
  if (kind === 'settle') return note === 'accepted' ? 'commit' : 'discard';
  const shape = lookalikes[kind] ?? (kind in glyphs ? kind : 'group');
  return shape === 'decide' && note === 'abort' ? 'abort' : shape;
}

/** Lower is graver. */
export const ranks = Object.fromEntries(Object.keys(glyphs).map((kind, i) => [kind, i]));

/** @param {string} kind @param {number} x @param {number} y */
export const glyph = (kind, x, y) => svg('path', { class: `glyph ${kind}`, d: glyphs[kind].path, transform: `translate(${x} ${y})` });

/** @param {string} kind */
export const icon = (kind) => svg('svg', { width: 16, height: 16, 'aria-hidden': true }, glyph(kind, 8, 8));

/** Explains the kinds of moments and the styles of bands that occur. @param {Set<string>} kinds @param {Set<string>} styles */
export function showLegend(kinds, styles) {
  const names = {
    leader: 'leader', follower: 'in sync', behind: 'out of sync', stale: 'replaced, acts as leader', down: 'down', fault: 'fault',
    member: 'consumer', open: 'open transaction', committed: 'committed', aborted: 'aborted',
  };
  const bands = Object.entries(names).map(([style, name]) => styles.has(style) &&
    html('li', {}, svg('svg', { width: 20, height: 12, 'aria-hidden': true }, svg('rect', { class: `band ${style}`, x: 0.5, y: 0.5, width: 19, height: 11, rx: 3 })), name));
  const marks = Object.entries(glyphs).map(([kind, { name }]) => name && kinds.has(kind) && html('li', {}, icon(kind), name));
  fill('legend', [...bands, ...marks]);
}
