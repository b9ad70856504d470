// The stories that are not the audit's, and which of all stories a page opens on.

import { actsOf, samePartition } from './cast.js';
import { concerns, linesOf } from './moments.js';
import { observationsOf } from './observations.js';
import { capitalised, gravity } from './words.js';
/** @import {ActMoment, Case, Finding, Line, Moment, Partition, Run, Tale} from './types.js' */

const mostSteps = 6;
const mostConsequences = 7;
const clientFails = / (failed>?=[1-9]|error=[A-Z])/;

/** The first partition that a text names, as TOPIC/N or as a topic. @param {Run} run @param {string} text */
function partitionIn(run, text) {
  for (const word of text.split(/[\s:,=]+/).slice(0, 20)) {
    const [topic, index] = word.split('/');
    const named = run.partitions.find((p) => p.topic === topic && (index === undefined || String(p.index) === index));
    if (named) return named;
  }
  return undefined;
}

/** The partition that a line is about, or else the last one named before it. @param {Run} run @param {Line} line */
function partitionAt(run, line) {
  const earlier = (run.script?.lines ?? []).filter((l) => l.number <= line.number).toReversed();
  return earlier.reduce((/** @type {Partition | undefined} */ found, l) => found ?? partitionIn(run, l.text.replace(/^\S+/, '')), undefined);
}

/** The last steps before a line, and what they did to a partition. @param {Run} run @param {Line} line @param {Partition | undefined} partition */
function leadUp(run, line, partition) {
  const before = run.events.filter((e) => e.seq <= line.seq && (!partition || concerns(e, partition)));
  const steps = before.filter((e) => e.kind === 'step').slice(-mostSteps);
  const since = (/** @type {Moment} */ m) => m.seq > (steps[0]?.seq ?? 0) && m.seq <= line.seq;
  const changes = before.filter((e) => since(e) && ['broker', 'election', 'isr', 'truncation', 'notice'].includes(e.kind));
  const answers = ['error', 'ack'].flatMap((kind) => before.findLast((e) => since(e) && e.kind === kind) ?? []);
  const read = actsOf(run).filter((m) => since(m) && partition && samePartition(m, partition)).slice(-2);
  // A client's own timeout is no event of the cluster, so only a check tells of it.
  const failures = linesOf(run).filter((m) => since(m) && clientFails.test(m.text)).slice(-1);
  return [...steps, ...changes.slice(-mostConsequences), ...answers, ...failures, ...read];
}

/** @param {Run} run @param {Line} line @returns {Tale} */
function lineTale(run, line) {
  const partition = partitionAt(run, line);
  const end = linesOf(run)[run.script?.lines.indexOf(line) ?? 0];
  const moment = end.text ? end : (run.events.findLast((e) => e.kind === 'step' && e.seq <= line.seq) ?? end);
  const told = { partition, moment, moments: [...leadUp(run, line, partition), moment], heading: `What led to line ${line.number}` };
  if (line.failed) return { ...told, label: 'failed', gravity: 'grave', title: `Line ${line.number} failed: ${line.text}`, detail: '' };
  const opener = run.script?.lines.findLast((l, i, all) => l.number <= line.number && all[i - 1]?.number !== l.number - 1);
  return { ...told, label: 'script', gravity: '', title: `Line ${line.number} holds: ${line.text}`, detail: opener?.comment ?? '' };
}

/** The first line that expects a client to fail. A step that is to be refused counts only after a fault, as any other refusal
 * is the rule. @param {Line[]} lines @param {Line[]} checks @param {number} fault The number of the first fault's line, or 0. */
function expectedFailure(lines, checks, fault) {
  const refused = (/** @type {Line} */ l) => !l.check && fault > 0 && l.number > fault && / refused=\w+$/.test(l.text);
  return lines.find((l) => refused(l) || (checks.includes(l) && clientFails.test(l.text)));
}

/** What a script that passed sets out to show: that a client fails, and what a consumer gets after that, or else that the audit
 * or the output is as it says at the end, or else what it checks after its first fault, where it last checks that. @param {Line[]} lines */
function lessonLine(lines) {
  const checks = lines.filter((l) => l.check && /^(expect|wait) /.test(l.text));
  const fault = lines.find((l) => l.fault)?.number ?? 0;
  const failure = expectedFailure(lines, checks, fault);
  if (failure) {
    const paragraph = lines.slice(lines.indexOf(failure)).filter((l, i) => l.number === failure.number + i);
    return paragraph.find((l) => checks.includes(l) && /^\S+ rows /.test(l.text)) ?? failure;
  }
  const closing = checks.slice(-1).find((l) => /^\S+ (audit|output) /.test(l.text));
  const first = checks.find((l) => l.number > fault);
  return closing ?? checks.findLast((l) => l.text === first?.text) ?? checks.at(-1);
}

/** From the fetch of the input, by way of the fault, to the commit that passed it. @param {Run} run @param {Case} c @returns {Tale} */
function caseTale(run, c) {
  const acts = actsOf(run).filter((m) => m.instance || m.kind === 'decide');
  const strike = acts.find((m) => m.kind === 'strike');
  const input = partitionIn(run, c.input);
  const offset = Number(/ offset (\d+)/.exec(c.input)?.[1] ?? NaN);
  const on = (/** @type {ActMoment} */ m) => input !== undefined && samePartition(m, input);
  const fetches = acts.filter((m) => on(m) && ['fetch', 'acquire'].includes(m.kind) && m.offset <= offset && offset < m.end).slice(0, 3);
  const commit = acts.find((m) => on(m) && m.kind === 'offer' && !m.refusal && m.offset > offset);
  // A write that follows another fetch or a commit may be for another input.
  const writes = fetches.flatMap((fetch) => acts.find((m) => m.seq > fetch.seq && m.who === fetch.who && ['send', 'fetch', 'offer'].includes(m.kind)) ?? [])
    .filter((m) => m.kind === 'send');
  const from = strike?.seq ?? fetches[0]?.seq ?? 0;
  const crash = acts.find((m) => m.seq > from && m.kind === 'crash');
  const successor = acts.filter((m) => crash && m.seq > crash.seq && (m.kind === 'launch' || (on(m) && m.kind === 'resume'))).slice(0, 2);
  const restarts = [...acts.filter((m) => m.seq > from && m.refusal).slice(0, 2), ...(crash ? [crash] : []), ...successor];
  const faults = run.events.filter((e) => e.kind === 'step' && e.seq > from).slice(0, 1);
  const moments = [...fetches, ...writes, ...(strike ? [strike, ...faults] : []), ...restarts, ...(commit ? [commit] : [])];
  const moment = strike ?? commit ?? moments[0] ?? acts.at(-1) ?? linesOf(run).at(-1);
  return {
    label: 'service', gravity: 'grave', title: capitalised(c.headline), detail: '', facts: c.facts, log: c.log,
    heading: input ? `The way of ${c.input.split(':')[0]}` : 'What the service did', moments: [...moments, moment], moment,
    partition: input ?? run.partitions.find((p) => acts.some((m) => samePartition(m, p))),
    subject: input && { first: offset, last: offset },
  };
}

/** @param {Run} run @returns {Tale[]} */
export function talesOf(run) {
  const lines = run.script?.lines ?? [];
  const failed = lines.find((l) => l.failed);
  const failure = run.case ? caseTale(run, run.case) : failed && lineTale(run, failed);
  const lesson = !run.failure && lessonLine(lines);
  return [...(failure ? [failure] : []), ...observationsOf(run), ...(lesson ? [lineTale(run, lesson)] : [])];
}

/** A failure comes first, unless harm that the audit found explains it. Outages and refusals are how a cluster keeps records
 * safe, so they come last. @param {Run} run @param {Tale[]} tales @returns {Tale | Finding | undefined} */
export function openingOf(run, tales) {
  const { findings } = run.audit;
  const harms = findings.filter((f) => gravity(f.kind) === 'grave');
  if (run.case) return tales[0];
  const failed = run.script?.lines.find((l) => l.failed);
  if (!failed) return harms[0] ?? findings.find((f) => f.kind === 'aborted') ?? tales[0] ?? findings[0];
  const named = partitionIn(run, failed.text.replace(/^\S+/, ''));
  return harms.find((f) => !named || samePartition({ topic: f.topic, index: f.partition }, named)) ?? tales[0];
}
