// A running cluster's topics, records and groups.

import { button, byId, field, fill, html } from './dom.js';
import { counted } from './words.js';
/** @import {Child} from './dom.js' */
/** @import {GroupStatus, Status, StoredRecord} from './types.js' */

const mostRows = 200;

/** Throws what the endpoint says, unless it succeeds. @param {string} url @param {RequestInit} [options] */
export async function ask(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @template T @param {string[]} heads @param {T[]} items @param {(item: T) => Child[]} cells */
function listing(heads, items, cells) {
  if (items.length === 0) return html('p', { class: 'quiet' }, 'None.');
  const rows = items.slice(0, mostRows).map((item) => html('tr', {}, ...cells(item).map((cell) => html('td', {}, cell))));
  const table = html('table', { class: 'listing' }, html('thead', {}, html('tr', {}, ...heads.map((head) => html('th', {}, head)))), html('tbody', {}, ...rows));
  return html('div', {}, table, items.length > mostRows && html('p', { class: 'quiet' }, `These are the first ${mostRows} of ${items.length}.`));
}

/** @param {number} n */
const figure = (n) => (n < 0 ? 'none' : String(n));

/** @param {string | null} text */
const verbatim = (text) => (text === null ? html('span', { class: 'quiet' }, 'null') : html('bdi', {}, text));

/** @param {GroupStatus} g */
function groupCard(g) {
  const lag = g.offsets.reduce((sum, o) => sum + Math.max(o.lag, 0), 0);
  const assigned = (/** @type {Record<string, number[]>} */ topics) => Object.entries(topics).map(([topic, indexes]) => `${topic}/${indexes}`).join(' ');
  return html('section', { class: 'card' },
    html('h2', {}, html('bdi', {}, g.group)),
    html('p', { class: 'quiet' }, `${g.state}, ${counted(g.members.length, 'member')}, coordinator ${figure(g.coordinator)}, lag ${lag}`),
    g.offsets.length > 0 && listing(['Partition', 'Committed', 'Lag'], g.offsets, (o) => [`${o.topic}/${o.partition}`, figure(o.committed), o.lag < 0 ? 'no leader' : String(o.lag)]),
    g.members.length > 0 && listing(['Member', 'Client', 'Assigned'], g.members, (m) => [verbatim(m.id), verbatim(m.client_id), assigned(m.assigned)]));
}

export class Browser {
  /** @type {Status} */
  status = { partitions: [], groups: [] };
  /** @type {Status['partitions'][number] | undefined} */
  chosen;
  nextOffset = 0;

  constructor() {
    byId('topic-filter').addEventListener('input', () => this.show(this.status));
    byId('records-broker').addEventListener('change', () => this.showRecords());
    byId('records-form').addEventListener('submit', (event) => {
      event.preventDefault();
      this.showRecords();
    });
    byId('records-next').addEventListener('click', () => {
      field('records-offset').value = String(this.nextOffset);
      this.showRecords();
    });
  }

  /** @param {Status} status */
  show(status) {
    this.status = status;
    const nameOf = (/** @type {{topic: string, partition: number}} */ p) => `${p.topic}/${p.partition}`;
    const partitions = status.partitions.filter((p) => nameOf(p).includes(field('topic-filter').value));
    const internalLast = partitions.toSorted((a, b) => Number(a.topic.startsWith('__')) - Number(b.topic.startsWith('__')));
    fill('topics', [listing(['Partition', 'Leader', 'Replicas', 'ISR', 'Start', 'Watermark', 'End'], internalLast, (p) => [
      button(nameOf(p), this.chosen !== undefined && nameOf(p) === nameOf(this.chosen), () => this.choose(p), nameOf(p)),
      figure(p.leader), p.replicas.join(), p.isr.join() || 'none', ...[p.log_start, p.high_watermark, p.log_end].map(figure),
    ])]);
    const more = status.groups.length - mostRows;
    fill('groups-view', [...status.groups.slice(0, mostRows).map(groupCard), more > 0 && `and ${more} more groups`,
      status.groups.length === 0 && html('p', { class: 'card quiet' }, 'There is no group yet.')]);
  }

  /** @param {Status['partitions'][number]} p */
  choose(p) {
    this.chosen = p;
    byId('records-title').textContent = `${p.topic}/${p.partition} on`;
    fill('records-broker', [html('option', { value: '' }, 'the leader'), ...p.replicas.map((id) => html('option', { value: id }, `broker ${id}`))]);
    field('records-offset').value = String(Math.max(p.log_start, 0));
    this.show(this.status);
    this.showRecords();
  }

  async showRecords() {
    if (!this.chosen) return;
    const { topic, partition } = this.chosen;
    const query = new URLSearchParams({ topic, partition: String(partition), broker: field('records-broker').value, offset: field('records-offset').value });
    try {
      /** @type {{high_watermark: number, log_end: number, records: StoredRecord[]}} */
      const log = await (await ask(`records?${query}`)).json();
      this.nextOffset = (log.records.at(-1)?.offset ?? log.log_end - 1) + 1;
      fill('records', [listing(['Offset', 'Epoch', 'Timestamp', 'Key', 'Value', 'Headers'], log.records, (r) => [
        `${r.offset}${r.offset < log.high_watermark ? '' : ' (not committed)'}${r.aborted ? ' (aborted)' : ''}`, String(r.epoch), new Date(r.timestamp ?? 0).toJSON() ?? String(r.timestamp),
        verbatim(r.key), r.marker ? `${r.marker} marker` : verbatim(r.value), verbatim((r.headers ?? []).join('\n')),
      ])]);
    } catch (error) {
      fill('records', [html('p', { class: 'notice grave' }, reason(error))]);
    }
  }
}
