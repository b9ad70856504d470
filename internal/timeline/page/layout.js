// Where things go in the lanes. The axis is the order of moments: each has room of its own, however
// many share an instant, and a long pause takes no more than a short one.

import { bisect, momentOf, roleAt } from './state.js';
import { nobody } from './types.js';
/** @import {Band, Look, Moment, Past} from './types.js' */

/**
 * @typedef {{broker: number, roles: Band[], faults: Band[]}} Lane That of nobody is the clients'.
 * @typedef {{places: Float64Array, length: number, lanes: Lane[]}} Layout
 */

/** The shortest pause that is drawn as a break, in microseconds. */
export const longPause = 500_000;
export const breakRoom = 2;
const mostLanes = 8;

/** @param {Past} past @param {number[]} turns The moments at which the look can change. @param {(index: number) => Look | undefined} lookAt */
function bandsOf(past, turns, lookAt) {
  /** @type {Band[]} */
  const bands = [];
  const end = past.moments.length;
  for (const from of [...new Set([0, ...turns])].filter((i) => i < end).toSorted((a, b) => a - b)) {
    const look = lookAt(from);
    const open = bands.at(-1)?.to === end ? bands.at(-1) : undefined;
    if (open?.label === look?.label) continue;
    if (open) open.to = from;
    if (look) bands.push({ ...look, from, to: end });
  }
  return bands;
}

/** @param {Past} past @param {number} broker */
function faultBands(past, broker) {
  const spans = past.faults
    .filter((f) => (broker === nobody ? f.brokers.length === 0 : f.brokers.includes(broker)))
    .map((f) => ({ text: f.text, from: momentOf(past, f.from), to: f.until ? momentOf(past, f.until) : past.moments.length }));
  let next = 0;
  let active = spans.slice(0, 0);
  return bandsOf(past, spans.flatMap((s) => [s.from, s.to]), (index) => {
    while (spans[next]?.from <= index) active.push(spans[next++]);
    active = active.filter((s) => s.to > index);
    return active.length > 0 ? { style: 'fault', label: active.slice(0, 5).map((s) => s.text).join('; ') } : undefined;
  });
}

/** @param {Past} past @param {number} broker @returns {Lane} */
function brokerLane(past, broker) {
  const leadership = (past.logs.get(broker) ?? []).filter((log, i, all) => log.leads !== all[i - 1]?.leads);
  const turns = [...(past.conditions.get(broker) ?? []), ...past.partition.states, ...leadership].map((change) => momentOf(past, change));
  turns.push(bisect(past.moments.length, (i) => past.moments[i].seq > past.run.horizon));
  return { broker, roles: bandsOf(past, turns, (index) => roleAt(past, index, broker)), faults: faultBands(past, broker) };
}

/** The broker in whose lane a moment is drawn. @param {Moment} m */
export const laneOf = (m) => (['group', 'client', 'topic'].includes(m.kind) || m.broker <= 0 ? nobody : m.broker);

/** @param {Past} past @returns {Layout} */
export function layOut(past) {
  const places = new Float64Array(past.moments.length);
  let length = 0;
  past.moments.forEach((m, i) => {
    length += i > 0 && m.at - past.moments[i - 1].at >= longPause ? 1 + breakRoom : 1;
    places[i] = length - 0.5;
  });
  let brokers = [...past.conditions.keys()].toSorted((a, b) => a - b);
  if (brokers.length > mostLanes) brokers = brokers.filter((id) => past.partition.states.some((s) => s.replicas?.includes(id)));
  return { places, length, lanes: [{ broker: nobody, roles: [], faults: faultBands(past, nobody) }, ...brokers.map((id) => brokerLane(past, id))] };
}
