// What led to a moment that is no finding's: the last steps, and what each did to a partition.

import { actsOf, samePartition } from './cast.js';
import { concerns } from './moments.js';
import { bisect } from './state.js';
/** @import {Moment, Partition, Run} from './types.js' */

const mostSteps = 6;
const mostTurns = 6;
const mostLeadUp = 11;

/** What always goes with a stop or a start. */
const bookkeeping = / (is shutting down|is fenced for its shutdown|is unfenced)$/;
const minorTurns = [/ is fenced: /, / has ISR /, / (starts|has stopped)$/];
const quietSteps = /^(cluster|topic|settle)\b/;
/** Their brokers' events say the same, and name the brokers. */
const selfEvidentSteps = /^(kill|stop|start|pause|resume|powerloss) /;

/** Whether a moment changes what a broker is or does. @param {Moment} m */
export const isTurn = (m) => ['broker', 'isr', 'election'].includes(m.kind) && !bookkeeping.test(m.text);

/** Shortens a list of turns by whole kinds, the least telling first, and then by whole instants. A part of those would pass
 * for all, as one broker's stop does for two. @template T @param {T[]} items @param {(item: T) => Moment} momentAt @returns {T[]} */
export function fewTurns(items, momentAt) {
  let kept = items;
  for (const minor of minorTurns) if (kept.length > mostTurns) kept = kept.filter((item) => !minor.test(momentAt(item).text));
  const cut = kept.at(-mostTurns - 1);
  return cut ? kept.filter((item) => momentAt(item).at > momentAt(cut).at) : kept;
}

/** @param {Moment[]} events From one step up to the next. @param {boolean} writes Whether that step does. */
function consequencesIn(events, writes) {
  const changes = events.filter((e) => isTurn(e) || ['truncation', 'notice'].includes(e.kind) || (e.kind === 'client' && / fails /.test(e.text)));
  const lastIsr = new Map(changes.filter((e) => e.kind === 'isr').map((e) => [e.at, e]));
  const distinct = changes.filter((e) => e.kind !== 'isr' || lastIsr.get(e.at) === e);
  const answers = [events.find((e) => e.kind === 'error'), events.findLast((e) => e.kind === 'ack' && (writes || distinct.length > 0))].filter((e) => e !== undefined);
  return { whole: distinct.length <= mostTurns, told: [...fewTurns(distinct, (e) => e), ...answers] };
}

/** @param {Run} run @param {Moment} end @param {Partition | undefined} partition @returns {Moment[]} */
export function leadUp(run, end, partition) {
  const before = run.events.filter((e) => e.seq <= end.seq && (!partition || concerns(e, partition)));
  const steps = before.filter((e) => e.kind === 'step' && !quietSteps.test(e.text)).slice(-mostSteps);
  const places = steps.map((step) => bisect(before.length, (i) => before[i].seq >= step.seq));
  const parts = steps.map((step, i) => {
    const { whole, told } = consequencesIn(before.slice(places[i] + 1, places[i + 1]), step.text.startsWith('produce '));
    return { step, told: whole && selfEvidentSteps.test(step.text) && told.some((e) => e.kind === 'broker') ? told : [step, ...told] };
  });
  // Of a long story, the writes that went well go first, and then what the early steps did.
  const isLong = () => parts.flatMap((part) => part.told).length > mostLeadUp;
  const early = parts.slice(0, -1);
  for (const part of early) if (isLong() && part.step.text.startsWith('produce ') && part.told.length === 2 && part.told[1].kind === 'ack') part.told = [];
  for (const part of early) if (isLong() && part.told.length > 1) part.told = [part.step];
  const read = actsOf(run).filter((m) => m.seq > (steps[0]?.seq ?? 0) && m.seq <= end.seq && partition && samePartition(m, partition) && m.kind !== 'resume');
  return [...(steps.length > 0 ? parts.flatMap((part) => part.told) : consequencesIn(before, true).told), ...read.slice(-2)];
}
