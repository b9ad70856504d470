// What has become of one offset at a moment: in a replica's log, in its transaction, and in a group.

import { bisect, covers, epochAt, latestOf, logAt } from './state.js';
/** @import {ActMoment, Past} from './types.js' */

/** The transaction's write or marker at an offset, if there is one. A topic that is created again has the same offsets and epochs.
 * @param {Past} past @param {number | undefined} topicId @param {number} offset @param {number} epoch @returns {ActMoment | undefined} */
export function transactionalAt(past, topicId, offset, epoch) {
  const acts = past.transactions.get(`${topicId} ${epoch}`) ?? [];
  const act = acts[bisect(acts.length, (i) => acts[i].end > offset)];
  return act?.offset <= offset ? act : undefined;
}

/** The first marker that ends a write's transaction, and passes a test.
 * @param {Past} past @param {number | undefined} topicId @param {ActMoment} send @param {(marker: ActMoment) => boolean} [test] */
export function markerAfter(past, topicId, send, test = () => true) {
  const markers = past.markers.get(`${topicId} ${send.producer}`) ?? [];
  for (let i = bisect(markers.length, (j) => markers[j].seq > send.seq); i < markers.length; i++) {
    if (markers[i].offset >= send.end && test(markers[i])) return markers[i];
  }
  return undefined;
}

/** How a record's transaction stands in a replica's log. @param {Past} past @param {number} index @param {number} broker @param {number} offset @param {number} epoch */
export function outcomeAt(past, index, broker, offset, epoch) {
  const log = logAt(past, index, broker);
  const send = transactionalAt(past, log?.topicId, offset, epoch);
  if (send?.kind !== 'send') return undefined;
  const marker = markerAfter(past, log?.topicId, send, (m) => epochAt(log, m.offset) === (m.epoch ?? 0));
  return !marker ? 'open' : marker.note === 'commit' ? 'committed' : 'aborted';
}

/** The range around an offset that compaction has removed from a replica, or that corruption has hit there.
 * @param {Past} past @param {number} index @param {number} broker @param {number} offset @param {'compact' | 'damage'} kind */
export const blemishAt = (past, index, broker, offset, kind) =>
  latestOf(past, index, past.blemishes.get(`${kind} ${broker}`))?.ranges.find(([first, end]) => first <= offset && offset < end);

/** @type {Record<string, string>} */
const treatments = { fetch: 'fetched', poll: 'polled', acquire: 'locked', handle: 'handled', discard: 'discarded', nibble: 'in part' };

/** What each group last did with some offsets, and how often it has handled or fetched them.
 * @param {Past} past @param {number} index @param {number[]} offsets @returns {Map<string, string[]>} */
export function treatmentsAt(past, index, offsets) {
  const seen = past.readings.filter((m) => m.seq <= past.moments[index].seq);
  return new Map([...Map.groupBy(seen, (m) => m.group ?? '')].map(([group, acts]) => [group, offsets.map((offset) => {
    const own = acts.filter((m) => covers(m, offset));
    // A consumer fetches ahead, which undoes nothing that was done with a record.
    const last = own.findLast((m) => m.kind !== 'fetch') ?? own.at(-1);
    const times = own.filter((m) => m.kind === last?.kind).length;
    return !last ? '' : last.kind === 'settle' ? (last.note ?? '') : `${times > 1 ? `${times}× ` : ''}${treatments[last.kind]}`;
  })]));
}

/** @param {ActMoment} m */
export const isReading = (m) => m.group !== undefined && (m.kind === 'settle' || m.kind in treatments);
