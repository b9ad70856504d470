// A running cluster's topics and partitions, and the choice of whose records to browse.

import { RecordBrowser } from './browse.js';
import { byId, field, html } from './dom.js';
import { choice, firstRows, listing, listingRow, onChoice, patch } from './patch.js';
/** @import {PartitionStatus, Status} from './endpoint.js' */

/** What keeps a broker from serving, if anything does. @param {Status} status @param {number} id */
function troubleOf(status, id) {
  const broker = status.brokers.find((b) => b.id === id);
  if (broker?.disk_failed) return 'disk failed';
  return broker?.state === 'running' ? '' : (broker?.state ?? 'removed');
}

/** @param {Status} status @param {number} id */
export const brokerLabel = (status, id) => (id < 0 ? 'none' : troubleOf(status, id) ? `${id} (${troubleOf(status, id)})` : String(id));

/** @param {Status} status @param {PartitionStatus} p */
function partitionRow(status, p) {
  // A leader that is down has only an old checkpoint of its high watermark.
  const watermark = ['', 'paused'].includes(troubleOf(status, p.leader)) ? p.high_watermark : -1;
  return listingRow({ 'data-key': String(p.partition) }, [
    `${p.topic}/${p.partition}`, brokerLabel(status, p.leader), p.replicas.join(), p.isr.join() || 'none',
    ...[p.log_start, watermark, p.log_end].map((n) => (n < 0 ? 'unknown' : String(n))),
  ]);
}

/** A choice that is no longer among the options gives way to the first. @param {string} id @param {string} first @param {string} noun @param {number[]} numbers */
function offerNumbers(id, first, noun, numbers) {
  const { value } = field(id);
  patch(id, [html('option', { value: '' }, first), ...numbers.map((n) => html('option', { value: n, 'data-key': n }, `${noun} ${n}`))]);
  field(id).value = numbers.map(String).includes(value) ? value : '';
}

export class Topics {
  /** @type {Status} */
  status = { brokers: [], partitions: [], groups: [] };
  chosen = '';
  browser = new RecordBrowser();

  constructor() {
    byId('topic-filter').addEventListener('input', () => this.show(this.status));
    byId('records-partition').addEventListener('change', () => {
      this.show(this.status);
      this.browser.rewind();
    });
    onChoice('topics', (name) => {
      this.chosen = name;
      this.show(this.status);
      this.browser.load();
    });
  }

  /** @param {Status} status */
  show(status) {
    this.status = status;
    const byTopic = Map.groupBy(status.partitions, (p) => p.topic);
    const names = [...byTopic.keys()].toSorted((a, b) => Number(a.startsWith('_')) - Number(b.startsWith('_')));
    const topic = byTopic.has(this.chosen) ? this.chosen : (names[0] ?? '');
    if (!topic.startsWith('_') && !byId('topics-view').hidden) this.chosen = topic;
    const wanted = field('topic-filter').value.trim().toLowerCase();
    const { rows, note } = firstRows(names.filter((name) => name.toLowerCase().includes(wanted)), (name) => choice(name, name === topic, name));
    patch('topics', [...rows, note, rows.length === 0 && html('p', { class: 'quiet' }, names.length > 0 ? 'No topic matches.' : 'There is no topic yet.')]);
    byId('topic').hidden = !topic;
    if (topic !== this.browser.topic) this.browser.turnTo(topic);
    this.showPartitions(byTopic.get(topic) ?? []);
  }

  /** @param {PartitionStatus[]} all Those of the chosen topic. */
  showPartitions(all) {
    offerNumbers('records-partition', 'all partitions', 'partition', all.map((p) => p.partition));
    const { value } = field('records-partition');
    const shown = all.filter((p) => value === '' || value === String(p.partition));
    const holders = shown[0]?.replicas.filter((id) => shown.every((p) => p.replicas.includes(id))) ?? [];
    offerNumbers('records-broker', 'on the leader', 'on broker', holders.toSorted((a, b) => a - b));
    field('records-offset').disabled = shown.length > 1;
    patch('topic-partitions', [listing(['Partition', 'Leader', 'Replicas', 'ISR', 'Start', 'Watermark', 'End'], shown, (p) => partitionRow(this.status, p))]);
  }
}
