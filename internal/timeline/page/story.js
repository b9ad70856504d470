// Picks the moments that explain a finding.

import { assignmentAt, bisect, epochAt, logAt, momentOf } from './state.js';
import { isWindow, offsets } from './words.js';
/** @import {Chapter, Finding, Moment, Past, Story} from './types.js' */

const mostCircumstances = 6;
const mostChapters = 16;
const goneKinds = ['lost', 'vanished', 'truncated'];
const retryKinds = ['duplicated', 'reordered', 'mismatched'];

/** @param {Moment} m @param {number} offset */
const covers = (m, offset) => (m.offset ?? 0) <= offset && offset < (m.end ?? 0);

/** The moments from one index up to another that pass a test, in their own words.
 * @param {Past} past @param {number} from @param {number} to @param {(m: Moment) => boolean} test @returns {Chapter[]} */
function quoted({ moments }, from, to, test) {
  const chapters = [];
  for (let index = from; index < to; index++) if (test(moments[index])) chapters.push({ index, title: moments[index].text });
  return chapters;
}

/** The steps whose faults are in force at a moment. @param {Past} past @param {number} index @returns {Chapter[]} */
function faultsBehind(past, index) {
  const active = past.faults.filter((f) => momentOf(past, f.from) <= index && (!f.until || momentOf(past, f.until) > index));
  return active.slice(-3).map((f) => ({ index: momentOf(past, f.from), title: `A fault begins: ${f.text}` }));
}

/** @param {Past} past @param {Finding} f */
function birthOf(past, f) {
  const epoch = f.leader_epoch ?? 0;
  const exact = past.moments.findLastIndex((m) => m.kind === 'write' && covers(m, f.offset) && (m.epoch ?? 0) === epoch);
  // A commit that skips records knows only their offsets.
  const index = exact < 0 && f.kind === 'skipped' ? past.moments.findLastIndex((m) => m.kind === 'write' && covers(m, f.offset)) : exact;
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
  if (m.kind === 'watermark' && held) return 'It is committed, so consumers can read it';
  if (m.kind === 'ack' && same) return 'It is acknowledged';
  if (m.kind === 'error' && same) return 'The producer gets an error';
  return m.kind === 'truncation' && held ? `Broker ${m.broker} loses its copy` : '';
}

/** The first of the elections since which no leader has had the record. @param {Past} past @param {number} offset @param {number} epoch */
function electionWithout(past, offset, epoch) {
  let first = -1;
  past.moments.forEach((m, index) => {
    if (m.kind !== 'election' || m.broker < 0 || (m.epoch ?? 0) <= epoch) return;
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

/** @param {Past} past @param {Finding} f @returns {Story} */
function recordStory(past, f) {
  const { index: birth, epoch } = birthOf(past, f);
  const from = Math.max(birth, 0);
  const end = past.moments.length - 1;
  /** @type {Chapter[]} */
  const life = [];
  for (let index = from; index < end && life.length < mostChapters; index++) {
    const title = fateAt(past, index, f.offset, epoch);
    if (title) life.push({ index, title });
  }
  const latest = life.at(-1)?.index ?? end;
  const loss = goneKinds.includes(f.kind) ? markLoss(past, life, electionWithout(past, f.offset, epoch)) : undefined;
  const damage = f.kind.startsWith('corrupt') ? damageOf(past, f, from) : [];
  const retried = retryKinds.includes(f.kind);
  let circumstances;
  if (retried) {
    circumstances = quoted(past, Math.max(0, from - 100), from, (m) => ['write', 'ack', 'error', 'notice', 'election'].includes(m.kind));
  } else if (f.group === undefined) {
    circumstances = quoted(past, from, loss?.index ?? end, (m) => ['broker', 'isr', 'election'].includes(m.kind));
  } else {
    circumstances = quoted(past, from, end, (m) => m.group === f.group && (m.end ?? 0) > f.offset).slice(0, 1);
  }
  const title = `The life of ${offsets(f.offset, f.offset + 1)}${f.count > 1 ? `, the first of ${f.count}` : ''}${birth < 0 ? ' (its write is not in the trace)' : ''}`;
  const focus = loss?.index ?? damage.at(-1)?.index ?? (retried ? latest : Math.max(latest, circumstances.at(-1)?.index ?? 0));
  return { title, epoch, focus, chapters: [...life, ...damage, ...faultsBehind(past, from), ...circumstances.slice(-mostCircumstances)] };
}

/** @param {Past} past @param {Finding} f @returns {Story} */
function outageStory(past, f) {
  const { moments } = past;
  const after = (/** @type {number} */ nanos) => bisect(moments.length - 1, (i) => moments[i].at > Math.floor(nanos / 1e3));
  const start = f.start_ns ?? 0;
  const [from, begun, to] = [after(start - 1e3), after(start), after(start + (f.duration_ns ?? 0))];
  const telling = (/** @type {Moment} */ m) => ['broker', 'isr', 'election'].includes(m.kind);
  const focus = Math.max(begun - 1, 0);
  const chapters = [...quoted(past, from, begun, telling).slice(-mostCircumstances), ...quoted(past, begun, to, telling).slice(-mostCircumstances)];
  return { title: f.kind === 'retry_storms' ? 'The storm' : 'The outage', focus, chapters: [...faultsBehind(past, focus), ...chapters] };
}

/** @param {Past} past @param {Finding} f @returns {Story} */
function commitStory(past, f) {
  const commits = quoted(past, 0, past.moments.length, (m) => m.group === f.group);
  const offsetOf = (/** @type {number} */ i) => past.moments[commits[i].index].end ?? 0;
  const back = commits.findIndex((_, i) => i > 0 && offsetOf(i) < offsetOf(i - 1));
  const shown = (back < 0 ? commits : commits.slice(0, back + 1)).slice(-mostCircumstances);
  const focus = shown.at(-1)?.index ?? past.moments.length - 1;
  if (back >= 0) commits[back].loss = true;
  const failures = quoted(past, shown[0]?.index ?? 0, focus, (m) => m.kind === 'broker').slice(-mostCircumstances);
  return { title: 'The commits of the group', focus, chapters: [...shown, ...failures] };
}

/** Of records that got no offset, or no answer. @param {Past} past @returns {Story} */
function refusalStory(past) {
  const errors = quoted(past, 0, past.moments.length, (m) => m.kind === 'error' || m.kind === 'notice').slice(0, mostCircumstances);
  if (errors.length === 0) {
    const chapters = quoted(past, 0, past.moments.length, (m) => ['step', 'write', 'election'].includes(m.kind)).slice(-2 * mostCircumstances);
    return { title: 'No error reached the client. The latest events', focus: past.moments.length - 1, chapters };
  }
  const focus = errors[0].index;
  const shrunk = (assignmentAt(past, focus)?.isr?.length ?? 0) < (assignmentAt(past, focus)?.replicas?.length ?? 0);
  const causes = quoted(past, 0, shrunk ? focus : 0, (m) => m.kind === 'isr' || m.kind === 'election').slice(-2);
  return { title: 'The first errors on this partition', focus, chapters: [...errors, ...faultsBehind(past, focus), ...causes] };
}

/** @param {Past} past @param {Finding} f @returns {Story} */
export function storyOf(past, f) {
  const tell = isWindow(f) ? outageStory : f.offset >= 0 ? recordStory : f.group === undefined ? refusalStory : commitStory;
  const story = tell(past, f);
  const distinct = story.chapters.filter((c, i) => story.chapters.findIndex((other) => other.index === c.index) === i);
  return { ...story, chapters: distinct.toSorted((a, b) => a.index - b.index) };
}
