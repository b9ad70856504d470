// Puts each act into words, and says how its lane looks from then on.

import { clipped, offsets, partitionName } from './words.js';
/** @import {Act, Look} from './types.js' */

/** @param {Act} a */
const span = (a) => `${partitionName(a)} ${offsets(a.offset, a.end)}`;

/** @param {Act} a */
const groupName = (a) => `group ${JSON.stringify(a.group ?? '')}`;

/** @param {Act} a */
const holdings = (a) => clipped(a.assigned?.join(', ') ?? 'no partition', 120);

/** @param {Act} a @param {string} done @param {string} tried */
const attempt = (a, done, tried) => (a.refusal ? `tries to ${tried}, and gets ${a.refusal}` : done);

/** @param {Act} a */
const how = (a) => (a.note ? ` (${a.note})` : '');

/** What became of a share group's records. @type {Record<string, string>} */
const settlements = { accepted: 'has accepted', rejected: 'has rejected', archived: 'has archived', unlocked: 'has unlocked' };

/** What follows the name of who acts. A kind that is not here is state, of which an event tells. @type {Record<string, (a: Act) => string>} */
export const deeds = {
  join: (a) => attempt(a, `joins ${groupName(a)}`, `join ${groupName(a)}`),
  assign: (a) => `is assigned ${holdings(a)}`,
  leave: (a) => attempt(a, `leaves ${groupName(a)}`, `leave ${groupName(a)}`),
  resume: (a) => `finds that ${groupName(a)} has ${a.offset < 0 ? 'no commit' : `committed offset ${a.offset}`} for ${partitionName(a)}`,
  reset: (a) => `looks up the ${a.note} offset of ${partitionName(a)}, which is ${a.offset}`,
  fetch: (a) => `fetches ${span(a)}`,
  acquire: (a) => `acquires ${span(a)}${a.count === 1 ? '' : `, in delivery ${a.count}`}`,
  confirm: (a) => attempt(a, '', `acknowledge records of ${partitionName(a)}`),
  send: (a) => `writes ${span(a)}${a.transaction ? ' in its transaction' : ''}`,
  offer(a) {
    const what = `offset ${a.offset} of ${partitionName(a)}`;
    return a.transaction ? attempt(a, `adds ${what} to its transaction`, `add ${what} to its transaction`) : attempt(a, `commits ${what}`, `commit ${what}`);
  },
  init: (a) => attempt(a, 'takes up its transactional id', 'take up its transactional id'),
  finish: (a) => attempt(a, `is told that its ${a.note} has succeeded`, `${a.note} its transaction`),
  poll: (a) => `polls ${span(a)}`,
  handle: (a) => `handles ${span(a)}`,
  discard: (a) => `discards ${span(a)}`,
  nibble: (a) => `stops after ${a.note} of ${span(a)}`,
  launch: () => 'starts',
  close: (a) => `ends${how(a)}`,
  crash: (a) => `crashes${how(a)}`,
  log: (a) => `logs: ${a.note}`,
  strike: (a) => `is struck by the fault at ${a.note}`,
  decide: (a) => `is ${a.note === 'commit' ? 'committed' : 'aborted'}`,
  mark: (a) => `writes ${a.note === 'commit' ? 'a commit' : 'an abort'} marker at ${span(a)}`,
  share: (a) => `reads ${partitionName(a)} from offset ${a.offset} on its new leader`,
  settle: (a) => `${settlements[a.note ?? '']} ${span(a)}`,
};

/** Who acts. @param {Act} a */
export function actorOf(a) {
  if (a.kind === 'mark') return `broker ${a.broker}`;
  if (a.kind === 'decide') return `transaction ${JSON.stringify(a.transaction)}`;
  if (a.kind === 'share' || a.kind === 'settle') return `share ${groupName(a)}`;
  return a.instance ?? JSON.stringify(a.client ?? '');
}

/** Null leaves the lane empty. @param {Act} a @param {Look | null} before @returns {Look | null} */
export function lookAfter(a, before) {
  if (a.refusal) return before;
  if (a.kind === 'decide') return a.note === 'commit' ? { style: 'committed', label: 'committed' } : { style: 'aborted', label: 'aborted' };
  if (a.transaction) return a.kind === 'send' || a.kind === 'offer' ? { style: 'open', label: 'open' } : before;
  if (a.kind === 'crash') return { style: 'down', label: 'crashed' };
  if (a.kind === 'close' || (a.kind === 'leave' && !a.instance)) return null;
  if (a.kind === 'launch' || a.kind === 'leave') return { style: 'spare', label: 'running' };
  if (a.kind === 'assign') return { style: 'member', label: `has ${holdings(a)}` };
  if (a.kind === 'join') return { style: 'spare', label: 'joining' };
  if (a.kind === 'fetch' && before?.style !== 'member' && !a.instance) return { style: 'member', label: 'reading' };
  return before;
}
