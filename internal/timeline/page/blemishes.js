// Follows compaction's gaps and corrupt batches through the replicas of a partition.

import { stateAt } from './state.js';
/** @import {Act, Blemish, Log, Partition} from './types.js' */

/** @param {Blemish['ranges']} ranges @param {number} from @param {number} to @returns {Blemish['ranges']} */
const rangesWithin = (ranges, from, to) => ranges.filter(([first, end]) => first < to && end > from).map(([first, end]) => [Math.max(first, from), Math.min(end, to)]);

/** A truncation takes both away. A follower copies its leader's gaps, but never a corrupt batch.
 * @param {Act[]} acts Those on the partition that have ranges. @param {Partition} partition @param {Map<number, Log[]>} logs */
export function blemishesOf(acts, partition, logs) {
  /** @type {Map<string, Blemish[]>} */
  const all = new Map();
  if (acts.length === 0) return all;
  const present = (/** @type {string} */ key) => all.get(key)?.at(-1)?.ranges ?? [];
  const note = (/** @type {string} */ key, /** @type {Blemish} */ b) => all.get(key)?.push(b) ?? all.set(key, [b]);
  const moves = [...logs].flatMap(([broker, own]) => own.map((log, i) => ({ seq: log.seq, at: log.at, broker, log, before: own[i - 1]?.end ?? 0 })));
  for (const change of [...acts, ...moves.filter((m) => m.seq > acts[0].seq)].toSorted((a, b) => a.seq - b.seq)) {
    const { seq, at, broker } = change;
    if ('kind' in change) {
      note(`${change.kind} ${broker}`, { seq, at, ranges: change.ranges ?? [] });
    } else if (change.log.end < change.before) {
      for (const key of [`compact ${broker}`, `damage ${broker}`]) note(key, { seq, at, ranges: rangesWithin(present(key), 0, change.log.end) });
    } else if (change.log.end > change.before && !change.log.leads) {
      const leader = stateAt(partition, change)?.leader;
      const copied = rangesWithin(present(`compact ${leader}`), change.before, change.log.end);
      if (copied.length > 0) note(`compact ${broker}`, { seq, at, ranges: [...present(`compact ${broker}`), ...copied] });
    }
  }
  return all;
}
