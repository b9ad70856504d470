// Picks the moments that explain a finding.

import { markerAfter, outcomeAt, transactionalAt } from './fates.js';
import { fewTurns, isTurn } from './leadup.js';
import { assignmentAt, bisect, covers, epochAt, indexOf, logAt, momentOf, stateAt } from './state.js';
import { errorOf, isErrorOf, isWindow, offsets } from './words.js';
/** @import {ActMoment, Chapter, Finding, Moment, Past, Story, Tale} from './types.js' */

const mostCircumstances = 6;
const mostChapters = 16;
const goneKinds = ['lost', 'vanished', 'truncated'];
const retryKinds = ['duplicated', 'reordered', 'mismatched'];
const groupKinds = ['skipped', 'archived', 'redelivered'];

/** The moments from one index up to another that pass a test, in their own words.
 * @param {Past} past @param {number} from @param {number} to @param {(m: Moment) => boolean} test @returns {Chapter[]} */
function quoted({ moments }, from, to, test) {
  const chapters = [];
  for (let index = from; index < to; index++) if (test(moments[index])) chapters.push({ index, title: moments[index].text });
  return chapters;
}

/** What changed about brokers from one index up to another, in short. @param {Past} past @param {number} from @param {number} to */
const turnsBetween = (past, from, to) => fewTurns(quoted(past, from, to, isTurn), (c) => past.moments[c.index]);

/** The steps whose faults are in force at a moment. @param {Past} past @param {number} index @returns {Chapter[]} */
function faultsBehind(past, index) {
  const active = past.faults.filter((f) => momentOf(past, f.from) <= index && (!f.until || momentOf(past, f.until) > index));
  return active.slice(-3).map((f) => ({ index: momentOf(past, f.from), title: `A fault begins: ${f.text}` }));
}

/** The last moment of the topic that there is at an index, as another can take its name. @param {Past} past @param {number} index */
function topicEnd(past, index) {
  const own = assignmentAt(past, index);
  const next = own && past.partition.states.find((s) => s.seq > own.seq && s.topicId !== own.topicId);
  return next ? momentOf(past, next) : past.moments.length - 1;
}

/** Whether what a finding says can be so of the record that a write stores. @param {Past} past @param {Finding} f @param {number} index */
function fitsFinding(past, f, index) {
  const { broker, epoch = 0 } = past.moments[index];
  const end = Math.max(topicEnd(past, index) - 1, index);
  if (f.kind === 'aborted') return outcomeAt(past, end, assignmentAt(past, end)?.leader ?? broker, f.offset, epoch) === 'aborted';
  return !goneKinds.includes(f.kind) || epochAt(logAt(past, end, assignmentAt(past, end)?.leader ?? broker), f.offset) !== epoch;
}

/** @param {Past} past @param {Finding} f */
function birthOf(past, f) {
  const epoch = f.leader_epoch ?? 0;
  const writes = quoted(past, 0, past.moments.length, (m) => m.kind === 'write' && covers(m, f.offset)).map((c) => c.index);
  const exact = writes.filter((i) => (past.moments[i].epoch ?? 0) === epoch);
  // A group knows only the offsets of its records.
  const index = exact.findLast((i) => fitsFinding(past, f, i)) ?? exact.at(-1) ?? (groupKinds.includes(f.kind) ? writes.at(-1) : undefined) ?? -1;
  return { index, epoch: index < 0 ? epoch : (past.moments[index].epoch ?? 0) };
}

/** What a moment does to a record, if anything. @param {Past} past @param {number} index @param {number} offset @param {number} epoch */
function fateAt(past, index, offset, epoch) {
  const m = past.moments[index];
  if (!covers(m, offset)) return '';
  const same = (m.epoch ?? 0) === epoch;
  const held = epochAt(logAt(past, index - 1, m.broker), offset) === epoch;
  if (m.kind === 'write') return same ? `Broker ${m.broker} stores it` : 'Its offset goes to another record';
  if (m.kind === 'copy' && same) return `Broker ${m.broker} copies it`;
  if (m.kind === 'watermark' && held) {
    const open = outcomeAt(past, index, m.broker, offset, epoch) === 'open';
    return open ? 'It is replicated, and its transaction is still open' : 'It is replicated: the high watermark passes it';
  }
  if (m.kind === 'ack' && same) return 'It is acknowledged';
  if (m.kind === 'error' && same) return 'The producer gets an error';
  return m.kind === 'truncation' && held ? `Broker ${m.broker} loses its copy` : '';
}

/** The first of the elections since which no leader has had the record.
 * @param {Past} past @param {number} from @param {number} to @param {number} offset @param {number} epoch */
function electionWithout(past, from, to, offset, epoch) {
  let first = -1;
  past.moments.forEach((m, index) => {
    if (m.kind !== 'election' || m.broker < 0 || (m.epoch ?? 0) <= epoch || index > to || topicEnd(past, index) < from) return;
    if (epochAt(logAt(past, index, m.broker), offset) === epoch) first = -1;
    else if (first < 0) first = index;
  });
  return first;
}

/** Marks where a record's life ends: at an election without it, at its acknowledgement by a leader that
 * was replaced already, or else when its last copy goes. @param {Past} past @param {Chapter[]} life @param {number} election */
function markLoss(past, life, election) {
  const lastOf = (/** @type {string} */ kind) => life.findLast((c) => past.moments[c.index].kind === kind);
  let loss = lastOf('truncation');
  if (election >= 0) {
    const elected = { index: election, title: `Broker ${past.moments[election].broker} is elected without it` };
    const promise = lastOf('ack') ?? life[0];
    life.push(elected);
    loss = promise?.index > election ? promise : elected;
  }
  if (loss) loss.loss = true;
  return loss;
}

/** The moments at which copies of a finding's batch were corrupted. @param {Past} past @param {Finding} f @param {number} from */
function damageOf(past, f, from) {
  const first = new RegExp(`has a corrupt batch at offsets? ${f.offset}\\b`);
  return quoted(past, from, past.moments.length, (m) => m.kind === 'broker' && first.test(m.text) && m.text.endsWith(` of ${f.topic}/${f.partition}`));
}

/** What became of the transaction that a write was in, up to its marker. @param {Past} past @param {ActMoment} send @returns {Chapter[]} */
function transactionChapters(past, send) {
  const marker = markerAfter(past, stateAt(past.partition, send)?.topicId, send);
  const [from, to] = [momentOf(past, send), marker ? momentOf(past, marker) : past.moments.length - 1];
  const told = quoted(past, from, to, (m) => (m.kind === 'crash' && m.who === send.who) || (m.role === send.role && ['decide', 'finish'].includes(m.kind)) ||
    (m.kind === 'group' && m.key === send.transaction));
  const outcome = marker?.note === 'commit' ? 'A commit marker lets read_committed consumers have it' : 'An abort marker hides it from read_committed consumers';
  const again = marker?.note === 'abort' ? quoted(past, to, past.moments.length, (m) => m.role === send.role && m.kind === 'send').slice(0, 1) : [];
  return [{ index: from, title: send.text }, ...told.slice(-mostCircumstances), ...(marker ? [{ index: to, title: outcome }] : []), ...again];
}

/** What a group did with a record, up to the act that passed it. @param {Past} past @param {Finding} f @param {number} from */
function groupChapters(past, f, from) {
  const own = (/** @type {Moment} */ m) => m.group === f.group && (m.topic === undefined || m.topic === f.topic);
  const passed = quoted(past, from, past.moments.length, (m) => own(m) && ((m.kind === 'commit' && (m.end ?? 0) > f.offset) || (m.kind === 'share' && (m.offset ?? 0) > f.offset)));
  const read = quoted(past, from, past.moments.length, (m) => own(m) && ['fetch', 'acquire', 'handle', 'settle'].includes(m.kind) && covers(m, f.offset));
  const moved = turnsBetween(past, from, passed[0]?.index ?? 0).filter((c) => past.moments[c.index].kind !== 'isr').slice(-3);
  return [...read.slice(0, mostCircumstances), ...moved, ...passed.slice(0, 1)].toSorted((a, b) => a.index - b.index);
}

/** @param {Past} past @param {Finding} f @returns {Story} */
function recordStory(past, f) {
  const { index: birth, epoch } = birthOf(past, f);
  const from = Math.max(birth, 0);
  const end = birth < 0 ? past.moments.length - 1 : topicEnd(past, birth);
  /** @type {Chapter[]} */
  const life = [];
  for (let index = from; index < end && life.length < mostChapters; index++) {
    const title = fateAt(past, index, f.offset, epoch);
    const { kind } = past.moments[index];
    const known = kind === 'watermark' && life.some((c) => c.title === title); // a new leader learns it anew
    if (title && !known && (kind !== 'copy' || goneKinds.includes(f.kind))) life.push({ index, title });
  }
  const latest = life.at(-1)?.index ?? end;
  const loss = goneKinds.includes(f.kind) ? markLoss(past, life, electionWithout(past, from, end, f.offset, epoch)) : undefined;
  const damage = f.kind.startsWith('corrupt') ? damageOf(past, f, from) : [];
  const retried = retryKinds.includes(f.kind);
  const send = transactionalAt(past, assignmentAt(past, birth < 0 ? end : birth)?.topicId, f.offset, epoch);
  const transaction = send?.kind === 'send' ? transactionChapters(past, send) : [];
  const marker = transaction.find((c) => past.moments[c.index].kind === 'mark');
  /** @type {Chapter[]} */
  let circumstances = [];
  if (retried) {
    circumstances = quoted(past, Math.max(0, from - 100), from, (m) => ['write', 'ack', 'error', 'notice', 'election'].includes(m.kind));
  } else if (f.group !== undefined) {
    circumstances = groupChapters(past, f, from);
  } else if (loss || !marker) {
    circumstances = turnsBetween(past, from, loss?.index ?? end);
  }
  const title = `The life of ${offsets(f.offset, f.offset + 1)}${f.count > 1 ? `, the first of ${f.count}` : ''}${birth < 0 ? ' (its write is not in the trace)' : ''}`;
  const focus = loss?.index ?? damage.at(-1)?.index ?? marker?.index ?? (retried ? latest : Math.max(latest, circumstances.at(-1)?.index ?? 0));
  const subject = { first: f.offset, last: f.last_offset, epoch };
  return { title, subject, focus, chapters: [...life, ...damage, ...transaction, ...faultsBehind(past, from), ...circumstances.slice(-mostCircumstances)] };
}

/** @param {Past} past @param {Finding} f @returns {Story} */
function outageStory(past, f) {
  const { moments } = past;
  const after = (/** @type {number} */ nanos) => bisect(moments.length - 1, (i) => moments[i].at > Math.floor(nanos / 1e3));
  const start = f.start_ns ?? 0;
  const [from, begun, to] = [after(start - 1e3), after(start), after(start + (f.duration_ns ?? 0))];
  const focus = Math.max(begun - 1, 0);
  const chapters = [...turnsBetween(past, from, begun), ...turnsBetween(past, begun, to)];
  return { title: f.kind === 'retry_storms' ? 'The storm' : 'The outage', focus, chapters: [...faultsBehind(past, focus), ...chapters] };
}

/** @param {Past} past @param {Finding} f @returns {Story} */
function commitStory(past, f) {
  const commits = quoted(past, 0, past.moments.length, (m) => m.kind === 'commit' && m.group === f.group);
  const offsetOf = (/** @type {number} */ i) => past.moments[commits[i].index].end ?? 0;
  const back = commits.findIndex((_, i) => i > 0 && offsetOf(i) < offsetOf(i - 1));
  const shown = (back < 0 ? commits : commits.slice(0, back + 1)).slice(-mostCircumstances);
  const focus = shown.at(-1)?.index ?? past.moments.length - 1;
  if (back >= 0) commits[back].loss = true;
  const failures = turnsBetween(past, shown[0]?.index ?? 0, focus).filter((c) => past.moments[c.index].kind === 'broker');
  return { title: 'The commits of the group', focus, chapters: [...shown, ...failures] };
}

/** A client's writes that were stored, and got no answer. @param {Past} past @param {string} client As events quote it. */
function unansweredWrites(past, client) {
  const key = (/** @type {Moment} */ m) => `${m.epoch ?? 0} ${m.offset ?? 0}`;
  const answered = new Set(past.moments.filter((m) => (m.kind === 'ack' || m.kind === 'error') && m.end).map(key));
  return quoted(past, 0, past.moments.length, (m) => m.kind === 'write' && m.text.includes(` from ${client}, `) && !answered.has(key(m)));
}

/** Of records that got no offset, or no answer. @param {Past} past @param {Finding} f @returns {Story} */
function refusalStory(past, f) {
  const client = JSON.stringify(f.client ?? '');
  const all = past.moments.length;
  const heading = f.acks === '0' ? 'What the producer never learned' : errorOf(f) ? `The first ${errorOf(f)} to ${client}` : 'Why no answer came';
  const hits = quoted(past, 0, all, (m) => (errorOf(f) ? isErrorOf(m, f) : m.kind === 'notice' && m.text.includes(`Produce from ${client}`)));
  const first = hits[0] ?? (errorOf(f) || f.acks === '0' ? undefined : unansweredWrites(past, client)[0]);
  if (!first) {
    const chapters = quoted(past, 0, all, (m) => ['step', 'write', 'election'].includes(m.kind)).slice(-2 * mostCircumstances);
    return { title: 'The timeline has no trace of it. The latest events', focus: all - 1, chapters };
  }
  const focus = first.index;
  const { offset = 0, end = 0, epoch, at } = past.moments[focus];
  const causes = quoted(past, 0, errorOf(f) ? focus : 0, (m) => m.kind === 'isr' || m.kind === 'election').slice(-2);
  const sent = quoted(past, 0, focus, (m) => m.kind === 'step').slice(-1).filter((c) => c.title.startsWith('produce '));
  // A write can be stored before its error, or after the fault that takes its answer.
  const stored = errorOf(f) ? quoted(past, 0, focus, (m) => m.kind === 'write' && end > offset && covers(m, offset) && m.epoch === epoch).slice(-1)
    : quoted(past, focus, Math.min(focus + 2, all), (m) => m.kind === 'write' && m.at === at && m.text.includes(client));
  return { title: heading, focus, chapters: [first, ...faultsBehind(past, focus - 1), ...causes, ...sent, ...stored] };
}

/** @param {Past} past @param {Finding} f */
function findingStory(past, f) {
  const tell = isWindow(f) ? outageStory : f.offset >= 0 ? recordStory : f.group === undefined ? refusalStory : commitStory;
  return tell(past, f);
}

/** @param {Past} past @param {Tale} tale @returns {Story} */
function taleStory(past, { heading, moments, moment, subject }) {
  const chapters = moments.filter((m) => past.moments[indexOf(past, m)].text === m.text).map((m) => ({ index: indexOf(past, m), title: m.title ?? m.text }));
  const focus = indexOf(past, moment);
  const stored = moment.kind === 'send' && past.moments[focus + 1]?.kind === 'write';
  if (stored) chapters.push({ index: focus + 1, title: `Broker ${past.moments[focus + 1].broker} stores ${offsets(moment.offset ?? 0, moment.end ?? 0)}` });
  return { title: heading, chapters, focus: stored ? focus + 1 : focus, subject };
}

/** @param {Past} past @param {Finding | Tale} chosen @returns {Story} */
export function storyOf(past, chosen) {
  const story = 'kind' in chosen ? findingStory(past, chosen) : taleStory(past, chosen);
  const distinct = story.chapters.filter((c, i) => story.chapters.findIndex((other) => other.index === c.index) === i);
  return { ...story, chapters: distinct.toSorted((a, b) => a.index - b.index) };
}
