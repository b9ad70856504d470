// Gives each group member, service instance and transactional id a lane, and turns their acts into moments.

import { actorOf, deeds, lookAfter } from './acts.js';
import { bisect } from './state.js';
import { nobody } from './types.js';
import { partitionName } from './words.js';
/** @import {Act, ActMoment, Partition, Role, Run} from './types.js' */

/** Acts that clients repeat, with no news in them. */
const routine = ['assign', 'offer', 'decide', 'init', 'resume', 'reset', 'confirm'];

/** @param {Act} a */
const memberKey = (a) => `${a.client} ${a.member}`;

class Casting {
  /** Those of one name are members that lived at the same time. @type {Map<string, Role[]>} */
  byName = new Map();
  /** @type {Map<string, Role>} */
  byMember = new Map();
  /** By client id, and by that and a partition. @type {Map<string, Role>} */
  latest = new Map();

  /** @param {Act[]} acts */
  constructor(acts) {
    this.lastSeq = new Map(acts.filter((a) => a.member).map((a) => [memberKey(a), a.seq]));
  }

  /** A member takes over the lane of one that is gone. @param {string} name @param {string} detail @param {number} seq */
  free(name, detail, seq) {
    const key = JSON.stringify([name, detail]);
    const namesakes = this.byName.get(key) ?? [];
    this.byName.set(key, namesakes);
    const role = namesakes.find((r) => r.until < seq);
    if (role) return role;
    namesakes.push({ name: namesakes.length > 0 ? `${name} (${namesakes.length + 1})` : name, detail, until: 0, look: null });
    return namesakes[namesakes.length - 1];
  }

  /** @param {Act} a @returns {Role | undefined} */
  roleOf(a) {
    if (a.transaction) return this.free(a.transaction, 'transaction', a.seq);
    if (a.instance) return this.free(a.instance, 'service', a.seq);
    if (['mark', 'share', 'settle'].includes(a.kind)) return undefined;
    const client = a.client ?? '';
    const lone = () => this.free(client, a.group === undefined ? 'no group' : `in ${a.group}`, a.seq);
    // A real client's fetch does not name its member, so it goes to the one that has the partition.
    if (!a.member) return this.latest.get(`${client} ${partitionName(a)}`) ?? this.latest.get(client) ?? lone();
    const role = this.byMember.get(memberKey(a)) ?? lone();
    role.until = this.lastSeq.get(memberKey(a)) ?? 0;
    this.byMember.set(memberKey(a), role);
    this.latest.set(client, role);
    for (const partition of a.assigned ?? []) this.latest.set(`${client} ${partition}`, role);
    return role;
  }
}

/** @param {Act[]} acts @returns {ActMoment[]} */
function momentsOfActs(acts) {
  const casting = new Casting(acts);
  /** @type {Map<Role | undefined, Map<string, string>>} */
  const said = new Map();
  return acts.filter((a) => deeds[a.kind]).flatMap((a) => {
    const role = casting.roleOf(a);
    const who = actorOf(a);
    const begins = role?.look?.style !== 'open' && lookAfter(a, null)?.style === 'open';
    const text = `${who} ${begins ? `begins a transaction, and ${deeds[a.kind](a).replace(' in its transaction', '')}` : deeds[a.kind](a)}`;
    if (begins || !said.has(role) || ['join', 'launch', 'close', 'crash'].includes(a.kind)) said.set(role, new Map());
    const about = `${a.kind} ${partitionName(a)}`;
    if (routine.includes(a.kind) && said.get(role)?.get(about) === text) return [];
    said.get(role)?.set(about, text);
    if (role) {
      role.look = lookAfter(a, role.look);
      if (a.member) role.group = a.group;
    }
    return { ...a, broker: a.kind === 'mark' ? a.broker : nobody, group: a.group ?? role?.group, text, who, role, look: role?.look ?? null };
  });
}

/** A write is traced once its leader has stored it, and is told just before that. @param {Run} run @returns {Act[]} */
function actsInOrder({ acts, partitions }) {
  const logs = new Map(partitions.map((p) => [partitionName(p), Object.values(p.logs)]));
  return acts.map((a) => {
    const appends = (a.kind === 'send' ? (logs.get(partitionName(a)) ?? []) : []).flatMap((changes) => {
      let i = bisect(changes.length, (j) => changes[j][0] > a.seq);
      while (changes[i - 1]?.[1] === a.at && changes[i - 1][4] >= a.end && changes[i - 1][5] === (a.epoch ?? 0)) i--;
      return changes[i]?.[0] ?? [];
    });
    const first = Math.min(...appends);
    return first < a.seq ? { ...a, seq: first - 0.001 } : a;
  }).toSorted((a, b) => a.seq - b.seq);
}

/** @type {WeakMap<Run, ActMoment[]>} */
const casts = new WeakMap();

/** All acts of a run that are worth a moment. @param {Run} run */
export function actsOf(run) {
  const moments = casts.get(run) ?? momentsOfActs(actsInOrder(run));
  casts.set(run, moments);
  return moments;
}

/** @param {{topic?: string, index?: number}} a @param {{topic?: string, index?: number}} b */
export const samePartition = (a, b) => a.topic === b.topic && (a.index ?? 0) === (b.index ?? 0);

/** The acts on a partition, and what those who use it do elsewhere, but for its sibling partitions.
 * @param {Run} run @param {Partition} partition */
export function actsAround(run, partition) {
  const all = actsOf(run);
  const name = partitionName(partition);
  const users = new Set(all.filter((m) => m.role && (m.instance || samePartition(m, partition) || m.assigned?.includes(name))).map((m) => m.who));
  const roles = new Set(all.filter((m) => users.has(m.who)).map((m) => m.role));
  return all.filter((m) => (m.topic === partition.topic ? samePartition(m, partition) : m.role && roles.has(m.role)));
}
