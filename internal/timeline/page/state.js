// The state of the cluster at a moment, which is given by its index.

/** @import {Log, Look, Moment, Partition, Past, Stamp} from './types.js' */

/** The first index below length at which a test that turns true only once is true, or length.
 * @param {number} length @param {(i: number) => boolean} test */
export function bisect(length, test) {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A moment includes what follows from it at the same instant, up to the next. @param {Past} past @param {number} index @param {Stamp} change */
export const includes = ({ moments }, index, change) => index >= 0 && change.at <= moments[index].at && change.seq < (moments[index + 1]?.seq ?? Infinity);

/** The first moment that includes a change. @param {Past} past @param {Stamp} change */
export const momentOf = (past, change) => bisect(past.moments.length, (i) => includes(past, i, change));

/** Where a moment of the run is, or else the last one before it. @param {Past} past @param {Moment} m */
export function indexOf({ moments }, m) {
  const last = Math.max(bisect(moments.length, (i) => moments[i].seq > m.seq) - 1, 0);
  return moments[last - 1]?.text === m.text && m.kind === 'write' ? last - 1 : last; // a write is placed before what it commits
}

/** @template {Stamp} T @param {Past} past @param {number} index @param {T[]} [changes] @returns {T | undefined} */
export const latestOf = (past, index, changes = []) => changes[bisect(changes.length, (i) => !includes(past, index, changes[i])) - 1];

/** @param {Past} past @param {number} index */
export const isKept = (past, index) => past.moments[index].seq > past.run.horizon;

/** @param {Past} past @param {number} index */
export const assignmentAt = (past, index) => latestOf(past, index, past.partition.states);

/** @param {Partition} partition @param {Stamp} when */
export const stateAt = ({ states }, when) => states[bisect(states.length, (i) => states[i].seq > when.seq) - 1];

/** @param {Past} past @param {number} index @param {number} broker */
export function logAt(past, index, broker) {
  const log = latestOf(past, index, past.logs.get(broker));
  return log?.gone ? undefined : log;
}

/** The epoch of what a log holds at an offset, or held before its start moved past that. @param {Log | undefined} log @param {number} offset */
export function epochAt(log, offset) {
  let run = log && offset < log.end ? log.runs : null;
  while (run && run.from > offset) run = run.before;
  return run?.epoch;
}

/** What a broker is to the partition and, if releases differ, which it runs. @param {Past} past @param {number} index @param {number} broker */
export function roleAt(past, index, broker) {
  const look = dutyAt(past, index, broker);
  const kafka = past.mixed && isKept(past, index) && latestOf(past, index, past.conditions.get(broker))?.kafka;
  return look && kafka ? { ...look, label: `${kafka}: ${look.label}` } : look;
}

/** @param {Past} past @param {number} index @param {number} broker @returns {Look | undefined} */
function dutyAt(past, index, broker) {
  const condition = latestOf(past, index, past.conditions.get(broker));
  if (!isKept(past, index)) return { style: 'spare', label: 'no longer kept' };
  if (!condition || condition.state === 'removed') return undefined;
  const assignment = assignmentAt(past, index);
  const leads = assignment?.leader === broker;
  const inSync = assignment?.isr?.includes(broker);
  if (condition.state !== 'running' || condition.diskFailed) {
    const title = leads ? ', still named leader' : inSync ? ', still in the ISR' : '';
    return { style: 'down', label: (condition.diskFailed ? 'disk failed' : condition.state) + title };
  }
  if (leads) return { style: 'leader', label: `leader, epoch ${assignment.epoch}` };
  if (!assignment?.replicas) return { style: 'spare', label: 'running' };
  if (logAt(past, index, broker)?.leads) return { style: 'stale', label: 'replaced, acts as leader' };
  if (inSync) return { style: 'follower', label: 'in sync' };
  if (!assignment.replicas.includes(broker)) return { style: 'spare', label: 'no replica' };
  return { style: 'behind', label: `out of sync${condition.fenced ? ', fenced' : ''}${assignment.elr?.includes(broker) ? ', eligible' : ''}` };
}

/** Whether a write or an act is about this offset. @param {{offset?: number, end?: number}} m @param {number} offset */
export const covers = (m, offset) => (m.offset ?? 0) <= offset && offset < (m.end ?? 0);
