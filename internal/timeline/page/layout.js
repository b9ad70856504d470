// Where things go in the lanes. The axis is the order of moments: each has room of its own, however
// many share an instant, and a long pause takes no more than a short one.

import { bisect, momentOf, roleAt } from './state.js';
import { controller, nobody } from './types.js';
/** @import {Band, Look, Moment, Past, Role} from './types.js' */

/**
 * @typedef {number | Role} Owner A broker, the controller, a role, or nobody for groups and all other clients.
 * @typedef {{owner: Owner, name: string, detail?: string, since?: number, roles: Band[], faults: Band[]}} Lane A role's is drawn from its first moment on.
 * @typedef {{places: Float64Array, length: number, lanes: Lane[], laneOf: (m: Moment) => Owner}} Layout
 */

/** The shortest pause that is drawn as a break, in microseconds. */
const longPause = 500_000;
export const breakRoom = 2;
/** The room of an error that repeats the one before it, and of a log line in a long row of them. */
const slimRoom = 0.12;
const mostLanes = 8;
const mostRoles = 6;
const absence = 'the controller is ';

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
    .filter((f) => !f.text.startsWith(absence) && (broker === nobody ? f.brokers.length === 0 : f.brokers.includes(broker)))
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
  return { owner: broker, name: `Broker ${broker}`, roles: bandsOf(past, turns, (index) => roleAt(past, index, broker)), faults: faultBands(past, broker) };
}

/** It has one only if something happened to it. @param {Past} past @returns {Lane[]} */
function controllerLanes(past) {
  const faults = past.faults.filter((f) => f.brokers.includes(controller));
  if (faults.length === 0 && !past.moments.some((m) => m.broker === controller)) return [];
  const away = faults.filter((f) => f.text.startsWith(absence))
    .map((f) => ({ label: f.text.slice(absence.length), from: momentOf(past, f.from), to: f.until ? momentOf(past, f.until) : Infinity }));
  const roles = bandsOf(past, away.flatMap((a) => [a.from, a.to]), (index) => {
    const label = away.find((a) => a.from <= index && index < a.to)?.label;
    return label ? { style: 'down', label } : { style: 'spare', label: 'running' };
  });
  return [{ owner: controller, name: 'Controller', roles, faults: faultBands(past, controller) }];
}

/** Those who act most have lanes, in the order in which they come. @param {Past} past @returns {Lane[]} */
function roleLanes(past) {
  /** @type {Map<Role, number[]>} */
  const turns = new Map();
  past.moments.forEach(({ role }, i) => role && (turns.get(role)?.push(i) ?? turns.set(role, [i])));
  const shown = [...turns].toSorted(([, a], [, b]) => b.length - a.length).slice(0, mostRoles).toSorted(([, a], [, b]) => a[0] - b[0]);
  return shown.map(([role, own]) => {
    const lookAt = (/** @type {number} */ index) => (past.moments[index].role === role && past.moments[index].look) || undefined;
    return { owner: role, name: role.name, detail: role.detail, since: own[0], roles: bandsOf(past, own, lookAt), faults: [] };
  });
}

/** @param {Lane[]} lanes @returns {Layout['laneOf']} */
function ownerAmong(lanes) {
  const owners = new Set(lanes.map((lane) => lane.owner));
  return (m) => {
    const owner = m.role ?? (['step', 'group', 'client', 'topic'].includes(m.kind) ? nobody : m.broker);
    return owners.has(owner) ? owner : nobody;
  };
}

/** @param {Moment[]} moments @param {number} i */
const isSlim = (moments, i) => i > 0 && (moments[i].kind === 'log' ? moments[i - 1].kind === 'log' && moments[i - 4]?.kind === 'log' : moments[i].kind === 'error' && moments[i].text === moments[i - 1].text);

/** Whether a break is drawn before a moment. @param {Moment[]} moments @param {number} i */
export const breaksBefore = (moments, i) => i > 0 && moments[i].at - moments[i - 1].at >= longPause && !isSlim(moments, i);

/** @param {Past} past @returns {Layout} */
export function layOut(past) {
  const places = new Float64Array(past.moments.length);
  let length = 0;
  past.moments.forEach((_, i) => {
    length += breaksBefore(past.moments, i) ? 1 + breakRoom : isSlim(past.moments, i) ? slimRoom : 1;
    places[i] = length - 0.5;
  });
  let brokers = [...past.conditions.keys()].toSorted((a, b) => a - b);
  if (brokers.length > mostLanes) brokers = brokers.filter((id) => past.partition.states.some((s) => s.replicas?.includes(id)));
  const others = { owner: nobody, name: 'Groups', detail: 'and clients', roles: [], faults: faultBands(past, nobody) };
  const lanes = [...roleLanes(past), others, ...controllerLanes(past), ...brokers.map((id) => brokerLane(past, id))];
  return { places, length, lanes, laneOf: ownerAmong(lanes) };
}
