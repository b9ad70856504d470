// Turns a run into the past of one partition: all that concerns it, in order.

import { blemishesOf } from './blemishes.js';
import { actsAround, samePartition } from './cast.js';
import { isReading } from './fates.js';
import { stateAt } from './state.js';
import { nobody } from './types.js';
import { offsets } from './words.js';
/** @import {Act, ActMoment, Commit, EpochRun, FaultChange, FaultSpan, Log, LogChange, Moment, Partition, Past, Run} from './types.js' */

/** @param {LogChange[]} changes @returns {Log[]} */
function replay(changes) {
  /** @type {EpochRun | null} */
  let runs = null;
  let before = 0;
  return changes.map(([seq, at, start, watermark, end, epoch, role, topicId]) => {
    if (end > before && runs?.epoch !== epoch) runs = { epoch, from: before, before: runs };
    while (runs && runs.from >= end) runs = runs.before;
    before = end;
    return { seq, at, start, watermark, end, leads: role === 1, gone: role === 2, topicId, runs };
  });
}

/** @param {number} broker @param {Log[]} states @param {Moment[]} moments Takes them. */
function addLogMoments(broker, states, moments) {
  let before = { end: 0, watermark: 0 };
  for (const log of states) {
    const { seq, at, end, watermark } = log;
    const offset = Math.max(before.end, log.start);
    if (end > offset) {
      const [kind, verb] = log.leads ? ['append', 'appends'] : ['copy', 'copies'];
      moments.push({ seq, at, kind, broker, epoch: log.runs?.epoch, offset, end, text: `broker ${broker} ${verb} ${offsets(offset, end)}` });
    } else if (log.leads && watermark > before.watermark) {
      moments.push({ seq, at, kind: 'watermark', broker, offset: before.watermark, end: watermark, text: `broker ${broker} raises the high watermark to ${watermark}` });
    }
    before = log;
  }
}

/** @param {Commit} commit @returns {Moment} */
function commitMoment({ seq, at, group, offset }) {
  const text = `group ${JSON.stringify(group)} has ${offset === null ? 'no commit any more' : `committed offset ${offset}`}`;
  return { seq, at, kind: 'commit', broker: nobody, group, end: offset ?? -1, text };
}

/** A client's write is traced just after its append. The two become one moment. @param {Moment[]} moments */
function joinWrites(moments) {
  /** @type {Moment[]} */
  const joined = [];
  let append = -1;
  for (const m of moments) {
    const last = joined[append];
    if (m.kind === 'write' && last?.broker === m.broker && last.end === m.end && last.at === m.at) {
      joined[append] = { ...m, seq: last.seq };
      append = -1;
    } else if (m.kind === 'append') {
      append = joined.push({ ...m, kind: 'write' }) - 1;
    } else {
      joined.push(m);
    }
  }
  return joined;
}

/** @param {FaultChange[]} changes */
function faultSpans(changes) {
  /** @type {FaultSpan[]} */
  const spans = [];
  /** @type {Map<number, FaultSpan>} */
  const latest = new Map();
  for (const change of changes) {
    const before = latest.get(change.id);
    if (before) before.until = change;
    if (change.ended) continue;
    const span = { text: change.text, brokers: change.brokers ?? [], from: change, until: null };
    spans.push(span);
    latest.set(change.id, span);
  }
  return spans;
}

/** @param {{topic?: string, index?: number, kind?: string}} event @param {Partition} partition */
export const concerns = (event, partition) =>
  event.topic === undefined || (event.topic === partition.topic && (event.kind === 'topic' || (event.index ?? 0) === partition.index));

/** @param {number | undefined} topicId @param {number} epoch @param {number} offset */
export const recordKey = (topicId, epoch, offset) => `${topicId} ${epoch} ${offset}`;

/** @param {Partition} partition */
export const logsOf = (partition) => new Map(Object.entries(partition.logs).map(([broker, changes]) => [Number(broker), replay(changes)]));

/** The changes to a partition's logs and commits. @param {Run} run @param {Partition} partition @param {Map<number, Log[]>} logs */
export function changesOf(run, partition, logs) {
  const changes = (partition.commits ?? []).map(commitMoment);
  for (const [broker, states] of logs) addLogMoments(broker, states, changes);
  return changes.filter((m) => m.seq > run.horizon);
}

/** The end of each of the script's lines. Only those of checks and failures have a text. @param {Run} run @returns {Moment[]} */
export const linesOf = (run) => (run.script?.lines ?? []).map(({ seq, at, text, check, failed }, i, all) => ({
  seq: seq + (i + 1) / (all.length + 1), at, kind: failed ? 'failure' : 'check', broker: nobody,
  text: failed ? `fails: ${text}` : check ? `holds: ${text}` : '',
}));

/** A marker's act tells of its append, and names it where it is copied. @param {Moment[]} changes @param {ActMoment[]} markers */
function withMarkers(changes, markers) {
  const byPlace = new Map(markers.map((m) => [`${m.epoch ?? 0} ${m.offset} ${m.end}`, m]));
  return byPlace.size === 0 ? changes : changes.filter((m) => {
    const marker = byPlace.get(`${m.epoch} ${m.offset} ${m.end}`);
    if (marker && m.kind === 'copy') m.text += `, the ${marker.note} marker`;
    return !marker || m.kind !== 'append';
  });
}

/** A bad certificate is a fault until the broker's next. @param {Act[]} acts @returns {FaultChange[]} */
const certificateFaults = (acts) => acts.filter((a) => a.kind === 'certify').map(({ seq, at, broker, note }) =>
  ({ seq, at, id: -broker, ended: !note, text: `${note} certificate`, brokers: [broker] }));

/** @param {Run} run @param {Partition} partition @returns {Past} */
export function pastOf(run, partition) {
  const logs = logsOf(partition);
  const around = actsAround(run, partition);
  const own = around.filter((m) => samePartition(m, partition));
  const acts = Map.groupBy(own, (m) => m.kind);
  const changes = withMarkers(changesOf(run, partition, logs), acts.get('mark') ?? []);
  const events = run.events.filter((e) => concerns(e, partition));
  const moments = joinWrites([...events, ...changes, ...around, ...linesOf(run).filter((m) => m.text)].toSorted((a, b) => a.seq - b.seq));
  moments.push({ seq: Number.MAX_SAFE_INTEGER, at: run.now, kind: 'end', broker: nobody, text: 'the latest state' });
  return {
    run, partition, moments, logs, acts,
    conditions: Map.groupBy(run.brokers, (c) => c.broker),
    commits: Map.groupBy(partition.commits ?? [], (c) => c.group),
    records: new Map((partition.records ?? []).map((r) => [recordKey(r.topicId, r.epoch, r.offset), r])),
    faults: faultSpans([...run.faults, ...certificateFaults(run.acts)].toSorted((a, b) => a.seq - b.seq)),
    readings: own.filter(isReading),
    blemishes: blemishesOf(run.acts.filter((a) => a.ranges && samePartition(a, partition)), partition, logs),
    transactions: Map.groupBy(own.filter((m) => m.kind === 'mark' || (m.kind === 'send' && m.transaction)), (m) => `${stateAt(partition, m)?.topicId} ${m.epoch ?? 0}`),
    markers: Map.groupBy(acts.get('mark') ?? [], (m) => `${stateAt(partition, m)?.topicId} ${m.producer}`),
    mixed: new Set(run.brokers.map((c) => c.kafka).filter(Boolean)).size > 1,
  };
}
