// The stories that are not the audit's, and which of all stories a page opens on.

import { actsOf, samePartition } from './cast.js';
import { failureTale, lessonTale, mishapTales, partitionIn } from './lessons.js';
import { linesOf } from './moments.js';
import { observationsOf } from './observations.js';
import { covers } from './state.js';
import { capitalised, gravity } from './words.js';
/** @import {ActMoment, Case, Finding, Run, Tale} from './types.js' */

/** From the fetch of the input, by way of the fault, to the commit that passed it. @param {Run} run @param {Case} c @returns {Tale} */
function caseTale(run, c) {
  const acts = actsOf(run).filter((m) => m.instance || m.kind === 'decide');
  const strike = acts.find((m) => m.kind === 'strike');
  const input = partitionIn(run, c.input);
  const offset = Number(/ offset (\d+)/.exec(c.input)?.[1] ?? NaN);
  const on = (/** @type {ActMoment} */ m) => input !== undefined && samePartition(m, input);
  const fetches = acts.filter((m) => on(m) && ['fetch', 'acquire'].includes(m.kind) && covers(m, offset)).slice(0, 3);
  const commit = acts.find((m) => on(m) && m.kind === 'offer' && !m.refusal && m.offset > offset);
  // A write that follows another fetch or a commit may be for another input.
  const writes = fetches.flatMap((fetch) => acts.find((m) => m.seq > fetch.seq && m.who === fetch.who && ['send', 'fetch', 'offer'].includes(m.kind)) ?? [])
    .filter((m) => m.kind === 'send');
  const from = strike?.seq ?? fetches[0]?.seq ?? 0;
  const crash = acts.find((m) => m.seq > from && m.kind === 'crash');
  const successor = acts.filter((m) => crash && m.seq > crash.seq && (m.kind === 'launch' || (on(m) && m.kind === 'resume'))).slice(0, 2);
  const restarts = [...acts.filter((m) => m.seq > from && m.refusal).slice(0, 2), ...(crash ? [crash] : []), ...successor];
  const faults = run.events.filter((e) => e.kind === 'step' && e.seq > from && !e.text.startsWith('run-until ')).slice(0, 1).filter((e) => !/^(check|kill)-service/.test(e.text));
  // Of what it logs from the fault on, the first line and the last before a crash say most.
  const logged = acts.filter((m) => strike && m.kind === 'log' && m.who === strike.who && m.seq > from && m.seq < (crash?.seq ?? Infinity));
  const said = [...logged.slice(0, 1), ...logged.slice(crash ? -1 : logged.length)];
  const moments = [...fetches, ...writes, ...said, ...(strike ? [strike, ...faults] : []), ...restarts, ...(commit ? [commit] : [])];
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
  const tales = [run.case ? caseTale(run, run.case) : failureTale(run), ...observationsOf(run), ...mishapTales(run)].filter((tale) => tale !== undefined);
  const lesson = !run.failure && lessonTale(run, tales.length === 0 && !run.audit.findings.some((f) => gravity(f.kind) === 'grave'));
  return lesson ? [...tales, lesson] : tales;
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
