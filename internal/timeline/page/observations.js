// Finds what an application's author may not expect, though the cluster did no wrong and the audit has no finding.

import { actsOf, samePartition } from './cast.js';
import { covers } from './state.js';
import { counted, offsets, partitionName, recordWords } from './words.js';
/** @import {ActMoment, Moment, Partition, Run, StoredRecord, Tale} from './types.js' */

/**
 * @typedef {object} Observation
 * @property {string} title
 * @property {string} detail
 * @property {[first: number, end: number]} range
 * @property {Moment} moment At which it came about.
 * @property {Moment[]} moments All that tell it.
 */

const mostObservations = 50;
const lookBack = 7;
const discarded = 'had discarded records';

/** What led to the act at an index, and where the group then went on. @param {ActMoment[]} acts @param {number} i */
function surroundings(acts, i) {
  const next = acts.slice(i + 1).find((m) => m.kind === 'resume');
  return [...acts.slice(Math.max(0, i - lookBack), i + 1), ...(next && acts[i].kind === 'offer' ? [next] : [])];
}

/** A commit that passes records which were polled, and never handled. @param {ActMoment[]} acts A group's, on one partition.
 * @returns {Observation | undefined} */
function committedUnhandled(acts) {
  /** @type {Map<unknown, {range: [number, number], fate: string}[]>} */
  const owed = new Map();
  for (const [i, m] of acts.entries()) {
    let left = m.kind === 'resume' ? [] : (owed.get(m.role) ?? []);
    if (m.kind === 'poll') left.push({ range: [m.offset, m.end], fate: 'had polled more than it handled' });
    if (m.kind === 'handle' || m.kind === 'discard') {
      for (const o of left) if (o.fate !== discarded) o.range[0] = Math.max(o.range[0], m.end);
      left = left.filter((o) => o.range[0] < o.range[1]);
    }
    if (m.kind === 'discard') left.push({ range: [m.offset, m.end], fate: discarded });
    if (m.kind === 'nibble' && left[0]?.range[0] === m.offset) left[0].fate = `had stopped after ${m.note} of offset ${m.offset}`;
    owed.set(m.role, left.slice(0, mostObservations));
    const passed = m.kind === 'offer' && !m.refusal && left.filter((o) => o.range[0] < m.offset).toSorted((a, b) => a.range[0] - b.range[0])[0];
    if (!passed) continue;
    const [first, end] = [passed.range[0], Math.min(passed.range[1], m.offset)];
    if (acts.some((later) => later.seq > m.seq && later.kind === 'handle' && later.offset <= first && first < later.end)) return undefined;
    return {
      title: `${counted(end - first, 'record')} committed but not handled`, range: [first, end], moment: m, moments: surroundings(acts, i),
      detail: `${m.who} ${passed.fate} when it committed offset ${m.offset}. Group ${JSON.stringify(m.group)} goes on from there.`,
    };
  }
  return undefined;
}

/** @param {ActMoment[]} acts @returns {Observation | undefined} */
function handledAgain(acts) {
  /** @type {[number, number] | undefined} */
  let done;
  for (const [i, m] of acts.entries()) {
    if (m.kind !== 'handle') continue;
    if (done && m.offset < done[1] && done[0] < m.end) {
      const reached = acts.slice(i).reduce((end, next) => (next.kind === 'handle' && next.offset === end ? next.end : end), m.offset);
      const [first, end] = [Math.max(m.offset, done[0]), Math.min(reached, done[1])];
      const detail = `Group ${JSON.stringify(m.group)} had handled them before.`;
      return { title: `${counted(end - first, 'record')} handled again`, detail, range: [first, end], moment: m, moments: surroundings(acts, i) };
    }
    done = [done?.[1] === m.offset ? done[0] : m.offset, m.end];
  }
  return undefined;
}

/** A consumer that starts after records which it never got, as another client id has committed them.
 * @param {ActMoment[]} acts @returns {Observation | undefined} */
function takenByAnother(acts) {
  /** @type {ActMoment | undefined} */
  let commit;
  const seen = new Set();
  for (const [i, m] of acts.entries()) {
    if (m.kind === 'resume' && m.offset > 0 && commit?.offset === m.offset && !seen.has(m.client) && !m.instance) {
      const first = acts.find((a) => a.kind === 'fetch' && a.client === commit?.client)?.offset ?? m.offset;
      const detail = `${m.who} starts at offset ${m.offset}, which ${commit.who} has committed for group ${JSON.stringify(m.group)}.`;
      if (first < m.offset) return { title: `${counted(m.offset - first, 'record')} went to another client id`, detail, range: [first, m.offset], moment: m, moments: surroundings(acts, i) };
    }
    if (m.kind === 'offer' && !m.refusal) commit = m;
    if (m.kind === 'offer' || m.kind === 'fetch') seen.add(m.client);
  }
  return undefined;
}

/** A clipped record may differ in the rest. @param {StoredRecord} r */
const contentOf = (r) => (r.marker || r.value === null || `${r.key}`.endsWith('…') || r.value.endsWith('…') ? undefined : JSON.stringify([r.key, r.value]));

/** Records with the key and value of an earlier one. @param {Partition} partition @returns {[StoredRecord, StoredRecord][]} */
function copiesIn(partition) {
  const alike = Map.groupBy((partition.records ?? []).toSorted((a, b) => a.offset - b.offset), contentOf);
  alike.delete(undefined);
  return [...alike.values()].flatMap((all) => (all.length > 1 && all[0].offset < all[1].offset ? [/** @type {[StoredRecord, StoredRecord]} */ ([all[0], all[1]])] : []));
}

/** @param {Moment} m @param {StoredRecord} r */
const holds = (m, r) => covers(m, r.offset) && (m.epoch ?? 0) === r.epoch;

/** Output that an application wrote once more, after it had fetched some input for a second time.
 * @param {Run} run @param {Partition} partition @param {ActMoment[]} sends To the partition, outside transactions. @returns {Observation | undefined} */
function writtenAgain(run, partition, sends) {
  const pairs = copiesIn(partition).slice(0, mostObservations).flatMap(([original, copy]) => {
    const [first, second] = [sends.find((m) => holds(m, original)), sends.find((m) => holds(m, copy))];
    if (!first || !second) return [];
    const own = actsOf(run).filter((m) => m.seq <= second.seq && (m.role === first.role || m.role === second.role));
    const fetches = own.filter((m) => m.kind === 'fetch');
    const again = fetches.findLast((m) => m.seq > first.seq);
    const reread = again && fetches.some((m) => m.seq < first.seq && samePartition(m, again) && m.end > again.offset && m.offset <= again.offset);
    return reread ? [{ original, copy, first, second, own }] : [];
  });
  if (pairs.length === 0) return undefined;
  const { original, copy, first, second, own } = pairs[0];
  const told = own.filter((m) => m.seq > first.seq && ['offer', 'crash', 'close', 'resume', 'fetch'].includes(m.kind)).slice(-lookBack);
  return {
    title: `${counted(pairs.length, 'record')} written twice`, range: [copy.offset, pairs[pairs.length - 1].copy.offset + 1], moment: second,
    detail: `Offset ${copy.offset} repeats offset ${original.offset} (${recordWords(copy)}). ${second.who} had fetched some of its input again.`,
    moments: [...own.filter((m) => m.kind === 'offer' && m.seq < first.seq).slice(-1), first, ...told, second],
  };
}

/** @param {Partition} partition @param {Observation} o @returns {Tale} */
const observed = (partition, { title, detail, range: [first, end], moment, moments }) => ({
  label: 'observed', gravity: 'warning', title: `${title}: ${partitionName(partition)} ${offsets(first, end)}`, detail, partition,
  heading: 'How it came about', moments, moment, subject: { first, last: end - 1 },
});

/** The first of each kind for each group and partition, oldest first. @param {Run} run @returns {Tale[]} */
export function observationsOf(run) {
  const byPartition = Map.groupBy(actsOf(run), partitionName);
  const tales = run.partitions.flatMap((partition) => {
    const acts = byPartition.get(partitionName(partition)) ?? [];
    const groups = [...Map.groupBy(acts.filter((m) => m.group && m.role), (m) => m.group).values()];
    const sends = acts.filter((m) => m.kind === 'send' && !m.transaction);
    const found = groups.flatMap((own) => [committedUnhandled(own), handledAgain(own), takenByAnother(own)]);
    if (sends.length > 1) found.push(writtenAgain(run, partition, sends));
    return found.flatMap((o) => (o ? observed(partition, o) : []));
  });
  return tales.toSorted((a, b) => a.moment.seq - b.moment.seq).slice(0, mostObservations);
}
