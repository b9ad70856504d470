// Each replica's log at one moment, side by side.

import { byId, fill, html, svg } from './dom.js';
import { blemishAt, outcomeAt, transactionalAt, treatmentsAt } from './fates.js';
import { recordKey } from './moments.js';
import { assignmentAt, epochAt, isKept, latestOf, logAt, roleAt } from './state.js';
/** @import {Log, Past, Records} from './types.js' */

/**
 * @typedef {Records & {since: number}} Subject A story's records, and the moment of their loss.
 * @typedef {{columns: number[], low: number, high: number, partial: boolean}} Stretch The offsets in view, of all from low to high.
 */

const slotWidth = 62;
const mostGroups = 8;

/** @param {number} epoch */
const epochStyle = (epoch) => `epoch-${epoch % 5}`;

/** @type {Record<string, string>} */
const standings = {
  open: 'its transaction is open', committed: 'committed in a transaction', aborted: 'its transaction was aborted', corrupt: 'its batch is corrupt',
};

/** @param {Past} past @param {number} index @param {number} broker @param {Log} log @param {number} offset @param {number} epoch @param {boolean} named */
function recordCell(past, index, broker, log, offset, epoch, named) {
  if (blemishAt(past, index, broker, offset, 'compact')) return html('span', { class: 'cell compacted', title: `offset ${offset} was removed by compaction` }, 'gap');
  const standing = blemishAt(past, index, broker, offset, 'damage') ? 'corrupt' : outcomeAt(past, index, broker, offset, epoch);
  const record = past.records.get(recordKey(log.topicId, epoch, offset));
  const pending = offset >= log.watermark;
  const act = transactionalAt(past, log.topicId, offset, epoch);
  const marker = act?.kind === 'mark' ? act.note : record?.marker;
  const content = marker ? `${marker} marker` : record && `key ${JSON.stringify(record.key)}, value ${JSON.stringify(record.value)}`;
  const title = [`offset ${offset}, epoch ${epoch}`, content, pending && 'not known to be replicated', standing && standings[standing]].filter(Boolean).join('\n');
  const text = marker ?? (!record ? '·' : record.value === null ? '⟨null⟩' : record.value || '""');
  const style = ['cell', epochStyle(epoch), pending && 'pending', named && 'subject', standing].filter(Boolean).join(' ');
  return html('span', { class: style, title }, html('bdi', {}, text), html('small', {}, standing ?? (marker ? 'marker' : `e${epoch}`)));
}

/** The whole log as a bar, with a tick where the cells are. @param {Log | undefined} log @param {Stretch} stretch */
function extentBar(log, { low, high, columns }) {
  const share = (/** @type {number} */ n) => `${(100 * n) / (high - low)}%`;
  const bar = svg('svg', { class: 'extent', 'aria-hidden': true });
  const start = log?.start ?? 0;
  for (let run = log?.runs, end = log?.end ?? 0; run && end > start; end = run.from, run = run.before) {
    const from = Math.max(run.from, start);
    bar.append(svg('rect', { class: epochStyle(run.epoch), x: share(from - low), y: 3, width: share(end - from), height: 8 }));
  }
  bar.append(svg('rect', { class: 'viewed', x: share(Math.min(columns[0] - low, (high - low) * 0.98)), width: 2, height: 14 }));
  return bar;
}

/** @param {string} name @param {string} detail */
const rowHead = (name, detail) => html('th', { scope: 'row', class: 'who', title: `${name}: ${detail}` }, html('b', {}, html('bdi', {}, name)), html('small', {}, detail));

/** @param {number[]} figures */
const figureCells = (...figures) => figures.map((n) => html('td', { class: 'figure' }, String(n)));

/** @param {Past} past @param {number} index @param {number} broker @param {Stretch} stretch @param {Subject | undefined} subject */
function replicaRow(past, index, broker, stretch, subject) {
  const log = logAt(past, index, broker);
  const assignment = assignmentAt(past, index);
  const slots = stretch.columns.map((offset) => {
    const epoch = log && offset >= log.start ? epochAt(log, offset) : undefined;
    const named = subject !== undefined && subject.first <= offset && offset <= subject.last;
    const missing = named && index >= subject.since && assignment?.leader === broker && offset >= (log?.end ?? 0);
    const content = log && epoch !== undefined ? recordCell(past, index, broker, log, offset, epoch, named && epoch === (subject.epoch ?? epoch)) : missing && html('span', { class: 'cell missing' }, 'missing');
    return html('td', { class: offset === (log?.watermark ?? 0) ? 'slot at-watermark' : 'slot' }, content);
  });
  const role = log && log.topicId !== assignment?.topicId ? 'holds a deleted topic' : (roleAt(past, index, broker)?.label ?? 'removed');
  return html('tr', { 'data-broker': broker }, rowHead(`Broker ${broker}`, role), ...slots,
    ...figureCells(log?.start ?? 0, log?.watermark ?? 0, log?.end ?? 0), stretch.partial && html('td', { class: 'whole' }, extentBar(log, stretch)));
}

/** Counts as the status does: up to the log's end, as a leader that dies forgets its high watermark, and without deleted
 * records. Markers, aborted records and gaps alone are no lag.
 * @param {Past} past @param {number} index @param {number} leader @param {Log} log @param {number} committed */
function lagBehind(past, index, leader, log, committed) {
  const from = Math.max(committed, log.start);
  for (let offset = from; offset < log.end; ) {
    const epoch = epochAt(log, offset) ?? 0;
    const act = transactionalAt(past, log.topicId, offset, epoch);
    const gap = blemishAt(past, index, leader, offset, 'compact');
    if (gap) offset = gap[1];
    else if (act && (act.kind === 'mark' || outcomeAt(past, index, leader, offset, epoch) === 'aborted')) offset = act.end;
    else if (past.records.get(recordKey(log.topicId, epoch, offset))?.marker) offset++;
    else return log.end - from;
  }
  return 0;
}

/** @param {Past} past @param {number} index @param {Stretch} stretch */
function commitRows(past, index, { columns }) {
  const leader = assignmentAt(past, index)?.leader ?? -1;
  const log = logAt(past, index, leader);
  const commits = [...past.commits.values()].flatMap((all) => latestOf(past, index, all) ?? []).filter((c) => c.offset !== null);
  const treated = treatmentsAt(past, index, columns);
  const groups = [...new Set([...commits.map((c) => c.group), ...treated.keys()])];
  const rows = groups.slice(0, mostGroups).map((group) => {
    const offset = commits.find((c) => c.group === group)?.offset ?? undefined;
    const uncommitted = past.acts.get('share')?.some((m) => m.group === group) ? 'share group' : 'no commit';
    const detail = offset === undefined ? uncommitted : `committed ${offset}${log ? `, lag ${lagBehind(past, index, leader, log, offset)}` : ''}`;
    return html('tr', { 'data-group': group }, rowHead(group, detail),
      ...columns.map((column, i) => html('td', { class: 'commit-mark' }, html('small', { class: 'treatment' }, treated.get(group)?.[i]), column === offset && '▼ next')));
  });
  const more = groups.length - rows.length;
  return [...rows, more > 0 && html('tr', {}, html('td', { class: 'quiet' }, `and ${more} more groups`))];
}

/** @param {(Log | undefined)[]} logs @param {number | undefined} centre @param {number} turned Pages away from there. @returns {Stretch} */
function stretchOf(logs, centre, turned) {
  const low = Math.min(...logs.map((log) => log?.start ?? 0));
  const high = Math.max(...logs.map((log) => log?.end ?? 0)) + 1; // the slot in which a watermark at the end is drawn
  const fitting = (/** @type {number} */ taken) => Math.max(2, Math.floor((byId('logs').clientWidth - taken) / slotWidth));
  const beside = (/** @type {string} */ name) => parseFloat(getComputedStyle(byId('logs')).getPropertyValue(name));
  const taken = beside('--who') + 3 * beside('--figure');
  const partial = high - low > fitting(taken);
  const count = fitting(partial ? taken + beside('--whole') : taken);
  const within = (/** @type {number} */ offset) => Math.max(low, Math.min(offset, high - count));
  const first = within(within((centre ?? high) - Math.floor(count / 2)) + turned * count);
  return { low, high, partial, columns: Array.from({ length: count }, (_, i) => first + i) };
}

/** @param {Past} past @param {number} index @param {Subject | undefined} subject @param {number} turned */
export function drawLogs(past, index, subject, turned) {
  const holders = [...past.logs.keys()].filter((broker) => logAt(past, index, broker)?.end);
  const brokers = [...new Set([...(assignmentAt(past, index)?.replicas ?? []), ...holders])].toSorted((a, b) => a - b);
  const [lower, higher] = /** @type {HTMLButtonElement[]} */ ([byId('lower'), byId('higher')]);
  if (!isKept(past, index) || brokers.length === 0) {
    lower.hidden = higher.hidden = true;
    fill('logs', [html('p', { class: 'quiet' }, isKept(past, index) ? 'The partition does not exist at this moment.' : 'The logs of this moment are no longer kept.')]);
    return;
  }
  const stretch = stretchOf(brokers.map((broker) => logAt(past, index, broker)), subject?.first, turned);
  const { columns } = stretch;
  lower.hidden = higher.hidden = !stretch.partial;
  lower.disabled = columns[0] <= stretch.low;
  higher.disabled = columns[0] + columns.length >= stretch.high;
  const head = html('tr', {}, html('th', { class: 'who' }, 'offset'), ...columns.map((offset) => html('th', { scope: 'col' }, String(offset))),
    ...['start', html('abbr', { title: 'high watermark' }, 'HW'), 'end'].map((name) => html('th', { scope: 'col', class: 'figure' }, name)), stretch.partial && html('th', { class: 'whole' }, 'whole log'));
  const body = html('tbody', {}, ...commitRows(past, index, stretch), ...brokers.map((broker) => replicaRow(past, index, broker, stretch, subject)));
  fill('logs', [html('table', {}, html('thead', {}, head), body)]);
}
