// What has become of one offset at a moment: in a replica's log, in its transaction, and in a group.

import { assignmentAt, epochAt, includes, latestOf, logAt, momentOf } from './state.js';
/** @import {ActMoment, Past} from './types.js' */

/** The write that put a record into a transaction, if one did. @param {Past} past @param {number} offset @param {number} epoch */
export const transactionOf = (past, offset, epoch) =>
  past.acts.get('send')?.findLast((m) => m.transaction && m.offset <= offset && offset < m.end && (m.epoch ?? 0) === epoch);

/** @param {ActMoment} marker @param {ActMoment} send */
export const ends = (marker, send) => marker.producer === send.producer && marker.offset >= send.end;

/** How a record's transaction stands in a replica's log. @param {Past} past @param {number} index @param {number} broker @param {number} offset @param {number} epoch */
export function outcomeAt(past, index, broker, offset, epoch) {
  const send = transactionOf(past, offset, epoch);
  const log = logAt(past, index, broker);
  // A topic that is created again has the same offsets and epochs.
  if (!send || assignmentAt(past, momentOf(past, send))?.topicId !== log?.topicId) return undefined;
  const marker = past.acts.get('mark')?.find((m) => ends(m, send) && epochAt(log, m.offset) === (m.epoch ?? 0));
  return !marker ? 'open' : marker.note === 'commit' ? 'committed' : 'aborted';
}

/** Whether compaction has removed an offset from a replica, or corruption has hit it there.
 * @param {Past} past @param {number} index @param {number} broker @param {number} offset @param {'compact' | 'damage'} kind */
export function suffers(past, index, broker, offset, kind) {
  const last = latestOf(past, index, past.blemishes.get(`${kind} ${broker}`));
  if (!last?.ranges?.some(([first, end]) => first <= offset && offset < end)) return false;
  const replaced = past.logs.get(broker)?.some((log) => log.seq > last.seq && (log.gone || log.end <= offset) && includes(past, index, log));
  return !replaced;
}

/** @type {Record<string, string>} */
const treatments = { fetch: 'fetched', poll: 'polled', acquire: 'locked', handle: 'handled', discard: 'discarded', nibble: 'in part' };

/** What each group last did with some offsets, and how often it has handled or fetched them.
 * @param {Past} past @param {number} index @param {number[]} offsets @returns {Map<string, string[]>} */
export function treatmentsAt(past, index, offsets) {
  const seen = past.readings.filter((m) => m.seq <= past.moments[index].seq);
  return new Map([...Map.groupBy(seen, (m) => m.group ?? '')].map(([group, acts]) => [group, offsets.map((offset) => {
    const own = acts.filter((m) => m.offset <= offset && offset < m.end);
    // A consumer fetches ahead, which undoes nothing that was done with a record.
    const last = own.findLast((m) => m.kind !== 'fetch') ?? own.at(-1);
    const times = own.filter((m) => m.kind === last?.kind).length;
    return !last ? '' : last.kind === 'settle' ? (last.note ?? '') : `${times > 1 ? `${times}× ` : ''}${treatments[last.kind]}`;
  })]));
}

/** @param {ActMoment} m */
export const isReading = (m) => m.group !== undefined && (m.kind === 'settle' || m.kind in treatments);
