// Searches all that the list of events shows, on any partition.

import { actsOf } from './cast.js';
import { changesOf, linesOf, logsOf } from './moments.js';
import { partitionName } from './words.js';
/** @import {Moment, Run} from './types.js' */

/** @type {WeakMap<Run, Moment[]>} */
const searchable = new WeakMap();

/** @param {Moment} m */
const appendKey = (m) => `${partitionName(m)} ${m.broker} ${m.end} ${m.at}`;

/** @param {Run} run */
function allMoments(run) {
  const told = [...run.events, ...actsOf(run), ...linesOf(run).filter((m) => m.text)];
  const appends = new Set(told.filter((m) => m.kind === 'write' || m.kind === 'mark').map(appendKey));
  const changes = run.partitions.flatMap((p) => changesOf(run, p, logsOf(p)).map((m) =>
    Object.assign(m, { topic: p.topic, index: p.index, text: `${partitionName(p)}: ${m.text}` })));
  const untold = changes.filter((m) => m.kind !== 'append' || !appends.has(appendKey(m)));
  for (const m of untold) if (m.kind === 'append') m.kind = 'write';
  return [...told, ...untold].toSorted((a, b) => a.seq - b.seq);
}

/** @param {Run} run @param {string} query */
export function search(run, query) {
  const moments = searchable.get(run) ?? allMoments(run);
  searchable.set(run, moments);
  const wanted = query.toLowerCase();
  return moments.filter((m) => m.text.toLowerCase().includes(wanted));
}
