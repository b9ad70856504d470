// The stories of a script: the line that failed, what it sets out to show, and what brokers did of their own accord.

import { briefStep, claimOf } from './claims.js';
import { leadUp } from './leadup.js';
import { linesOf } from './moments.js';
import { capitalised, inWords, sentence } from './words.js';
/** @import {Line, Moment, Partition, Run, Tale} from './types.js' */

const clientFails = / (failed>?=[1-9]|error=[A-Z])/;
const clientsView = /^\S+ (result .*\b(acknowledged|failed)|rows|requests|output)\b/;
const cures = /^(heal|start|release|resume|settle|un[a-z]+)\b/;
const mostRemarks = 3;

/** The first partition that a text names, as TOPIC/N or as a topic. @param {Run} run @param {string} text */
export function partitionIn(run, text) {
  for (const word of text.split(/[\s:,=]+/).slice(0, 20)) {
    const [topic, index] = word.split('/');
    const named = run.partitions.find((p) => p.topic === topic && (index === undefined || String(p.index) === index));
    if (named) return named;
  }
  return undefined;
}

/** The partition that the script is at: the last one that it has named. @param {Run} run @param {Line[]} lines Those so far. */
function partitionAt(run, lines) {
  const named = (/** @type {Line} */ l) => partitionIn(run, l.text.startsWith('schema ') ? '_schemas' : l.text.replace(/^\S+/, ''));
  return lines.reduceRight((/** @type {Partition | undefined} */ found, l) => found ?? named(l), undefined);
}

/** @param {Line} l */
const isClaim = (l) => Boolean(l.check) && /^(expect|wait) /.test(l.text);

/** The lines around one that have no blank line or comment between them, and pass a test.
 * @param {Line[]} lines @param {Line} line @param {(l: Line) => boolean} [test] */
function paragraphOf(lines, line, test = () => true) {
  let [first, last] = [lines.indexOf(line), lines.indexOf(line)];
  while (lines[first - 1]?.number === lines[first].number - 1 && test(lines[first - 1])) first--;
  while (lines[last + 1]?.number === lines[last].number + 1 && test(lines[last + 1])) last++;
  return lines.slice(first, last + 1);
}

/** A line's end, or its step if that is what shows. @param {Run} run @param {Line[]} lines @param {Line} line @returns {Moment} */
function endOf(run, lines, line) {
  const end = linesOf(run)[lines.indexOf(line)];
  if (!end.text) return run.events.findLast((e) => e.seq <= line.seq && ['step', 'client'].includes(e.kind)) ?? end;
  return isClaim(line) && !line.failed ? { ...end, title: claimOf(lines, line) } : end;
}

/** @param {Run} run @param {Line[]} lines @param {Line} line */
function storyUpTo(run, lines, line) {
  const partition = partitionAt(run, lines.slice(0, lines.indexOf(line) + 1));
  const moment = endOf(run, lines, line);
  const moments = leadUp(run, moment, partition);
  // A client's own timeout is no event of the cluster, so only a check tells of it.
  const failure = lines.findLast((l) => isClaim(l) && clientFails.test(l.text) && l.seq >= moments[0]?.seq && l.number < line.number);
  const reached = / lag[>!]/.test(line.text) ? moments.findLast((m) => m.kind === 'handle')?.offset : undefined;
  const subject = reached === undefined ? undefined : { first: reached, last: reached };
  return { partition, subject, moment, moments: [...moments, ...(failure ? [endOf(run, lines, failure)] : []), moment], heading: `What led to line ${line.number}` };
}

/** @param {Run} run @returns {Tale | undefined} */
export function failureTale(run) {
  const lines = run.script?.lines ?? [];
  const line = lines.find((l) => l.failed);
  return line && { ...storyUpTo(run, lines, line), label: 'failed', gravity: 'grave', title: `Line ${line.number} failed: ${briefStep(line.text)}`, detail: '' };
}

/** What a script that passed sets out to show: that a client fails, and what a consumer gets after that, or else what it finds
 * when it checks the audit or the output in its last part. @param {Line[]} lines @returns {Line[]} */
function lessonLines(lines) {
  const fault = lines.find((l) => l.fault)?.number ?? Infinity;
  // A step that is to be refused counts only after a fault, as any other refusal is the rule.
  const failure = lines.find((l) => (isClaim(l) ? clientFails.test(l.text) : l.number > fault && / refused=\w+$/.test(l.text)));
  if (failure) return [failure, ...paragraphOf(lines, failure).filter((l) => l.number > failure.number && isClaim(l) && /^\S+ rows /.test(l.text)).slice(0, 1)];
  const closing = lines.slice(-1).flatMap((last) => paragraphOf(lines, last)).findLast((l) => isClaim(l) && /^\S+ (audit|output) /.test(l.text));
  return closing ? [asClientsSee(lines, closing)] : [];
}

/** The first check after a fault, where the script last makes it. @param {Line[]} lines @returns {Line[]} */
function firstCheckLines(lines) {
  const checks = lines.filter(isClaim);
  const fault = lines.find((l) => l.fault)?.number ?? 0;
  const first = checks.find((l) => l.number > fault);
  const line = checks.findLast((l) => l.text === first?.text) ?? checks.at(-1);
  return line ? [asClientsSee(lines, line)] : [];
}

/** Of a row of checks, one that tells what a client has seen says most. @param {Line[]} lines @param {Line} line */
const asClientsSee = (lines, line) => paragraphOf(lines, line, isClaim).find((l) => clientsView.test(l.text)) ?? line;

/** The last fault before a line, with one of another kind that nothing has cured since. @param {Line[]} lines @param {Line} line */
function faultsBefore(lines, line) {
  const earlier = lines.filter((l) => l.fault && l.number < line.number);
  const last = earlier.findLastIndex((l) => !cures.test(l.text));
  const [one, other] = [earlier[last], earlier[last - 1]];
  const kindOf = (/** @type {Line} */ l) => l.text.split(' ')[0] + l.text.includes(' controller');
  return !one ? [] : other && !cures.test(other.text) && kindOf(one) !== kindOf(other) ? [other, one] : [one];
}

/** @param {Line} l */
const quotedStep = (l) => `“${briefStep(l.text).replace(/^(.{1,32}) .{8,}$/s, (all, start) => (all.length > 40 ? `${start} …` : all))}”`;

/** @param {Run} run @param {boolean} wanted Whether the run has no other story, so that any check will do. @returns {Tale | undefined} */
export function lessonTale(run, wanted) {
  const lines = run.script?.lines ?? [];
  const stated = lessonLines(lines);
  const shown = stated.length === 0 && wanted ? firstCheckLines(lines) : stated;
  const line = shown.at(-1);
  if (!line) return undefined;
  const faults = faultsBefore(lines, shown[0]);
  const claim = shown.map((l) => claimOf(lines, l)).join(', and then ');
  const remarks = paragraphOf(lines, line, isClaim).filter((l) => !shown.includes(l)).slice(0, mostRemarks).map((l) => `${sentence(claimOf(lines, l))}.`);
  const story = storyUpTo(run, lines, line);
  // The headline's faults are in the story, however long ago they were.
  const steps = faults.filter((l) => l.seq < story.moments[0].seq).flatMap((l) => run.events.findLast((e) => e.kind === 'step' && e.seq <= l.seq) ?? []);
  return {
    ...story, moments: [...steps, ...story.moments], label: 'script', gravity: clientFails.test(shown[0].text) || !isClaim(line) ? 'warning' : '',
    title: faults.length > 0 ? `After ${inWords(faults.map(quotedStep))}, ${claim}` : sentence(claim), detail: paragraphOf(lines, line)[0].comment ?? remarks.join(' '),
  };
}

/** A broker that halts or cannot start, and one that deletes records by a wrong clock: the last time of each. @param {Run} run @returns {Tale[]} */
export function mishapTales(run) {
  const own = run.events.filter((e) => e.kind === 'broker' || e.kind === 'notice');
  const skewAt = (/** @type {Moment} */ e) => run.faults.findLast((f) => f.seq < e.seq && /^skew \S+ \d/.test(f.text) && f.brokers?.includes(e.broker) &&
    !run.faults.some((end) => end.id === f.id && end.seq > f.seq && end.seq < e.seq));
  const stuck = own.findLast((e) => /^broker \d+ (halts|cannot start): /.test(e.text));
  const hasty = run.faults.some((f) => f.text.startsWith('skew ')) ? own.findLast((e) => e.text.endsWith(' by retention') && skewAt(e)) : undefined;
  return [stuck, hasty].filter((e) => e !== undefined).map((moment) => {
    const lines = run.script?.lines ?? [];
    const line = lines.find((l) => l.seq >= moment.seq);
    const partition = (moment === hasty ? partitionIn(run, moment.text.replace(/.* of /, '')) : undefined) ?? partitionAt(run, lines.filter((l) => l.seq < moment.seq));
    const [what] = moment.text.split('; ');
    const title = capitalised(moment === hasty ? `${what}, with its clock ${skewAt(moment)?.text.split(' ')[2]} ahead` : what);
    const detail = (line && paragraphOf(lines, line)[0].comment) ?? '';
    return { label: 'observed', gravity: 'warning', title, detail, partition, heading: 'How it came about', moment, moments: [...leadUp(run, moment, partition), moment] };
  });
}
