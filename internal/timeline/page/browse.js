// Pages through one topic's records, and searches them.

import { byId, field, html } from './dom.js';
import { Inquiry } from './endpoint.js';
import { choice, listing, listingRow, onChoice, patch } from './patch.js';
import { previewOf, RecordDialog, recordMarks, recordTime } from './record.js';
import { counted } from './words.js';
/** @import {BrowsedRecord, RecordPage, Source} from './endpoint.js' */

/** @typedef {Record<string, string>} Bookmark The parameters of GET /records that say where a page begins or ends. */

/** @type {Bookmark} */
const lastPage = { at: String(2 ** 31 - 1), backward: '' };
const recordsPerPage = 50;
const mostSourceNotes = 3;

/** Joins the answers of a search that took several, up to a full page. @param {RecordPage} page @param {RecordPage} rest @param {boolean} backward @returns {RecordPage} */
function continued(page, rest, backward) {
  const full = page.records.length + rest.records.length > recordsPerPage;
  const resume = full ? undefined : rest.resume;
  if (backward) return { ...page, resume, records: [...rest.records, ...page.records].slice(-recordsPerPage), earlier: full || rest.earlier };
  return { ...page, resume, records: [...page.records, ...rest.records].slice(0, recordsPerPage), later: full || rest.later };
}

/** @param {BrowsedRecord} r */
function browsedRow(r) {
  const key = `${r.partition}:${r.offset}`;
  const more = r.headerCount - r.headers.length;
  const headers = r.headers.map((h) => html('div', {}, html('bdi', {}, h.name), '=', previewOf(h.value)));
  return listingRow({ 'data-key': key, 'data-choice': key, class: r.transaction === 'aborted' ? 'aborted' : '' }, [
    choice(key, false, key), recordTime(r), !r.marker && html('div', { class: 'clamped' }, previewOf(r.key)),
    html('div', { class: 'clamped' }, ...recordMarks(r), !r.marker && previewOf(r.value)),
    html('div', { class: 'clamped' }, ...headers, more > 0 && `and ${more} more`),
  ]);
}

/** Says where records are not from a working leader. @param {Source[]} sources */
function sourceNotes(sources) {
  const notes = sources.filter((s) => s.offline || s.leaderless).map((s) =>
    `Partition ${s.partition}${s.leaderless ? ' has no leader' : ''}: this is what broker ${s.broker}${s.offline ? ', which is offline,' : ''} has on its disk.`);
  const more = notes.splice(mostSourceNotes).length;
  return notes.length > 0 && html('p', { class: 'notice', 'data-key': 'sources' }, notes.join('\n'), more > 0 && `\nThe like holds for ${counted(more, 'more partition')}.`);
}

export class RecordBrowser {
  topic = '';
  /** @type {Bookmark} */
  bookmark = {};
  /** @type {BrowsedRecord[]} */
  records = [];
  /** @type {Inquiry<RecordPage>} */
  inquiry = new Inquiry();
  dialog = new RecordDialog();
  /** Whether the cluster has changed since the records were asked for. */
  outdated = true;
  /** A slow search is repeated less often, so that it takes little from a busy cluster. */
  restsUntil = 0;

  constructor() {
    for (const id of ['records-search', 'records-in']) byId(id).addEventListener('input', () => this.rewind());
    byId('records-broker').addEventListener('change', () => this.seek(this.bookmark));
    byId('records-offset').addEventListener('input', () => this.seek({ offset: field('records-offset').value }));
    const turns = { first: () => ({}), earlier: () => this.beside(true), later: () => this.beside(false), last: () => lastPage };
    for (const [name, bookmark] of Object.entries(turns)) {
      byId(`records-${name}`).addEventListener('click', () => {
        field('records-offset').value = '';
        this.seek(bookmark());
      });
    }
    onChoice('records', (key) => {
      const record = this.records.find((r) => `${r.partition}:${r.offset}` === key);
      if (record) this.dialog.open(this.topic, record, field('records-broker').value);
    });
  }

  /** Forgets all that belonged to another topic, or to this one before a reset. @param {string} topic */
  turnTo(topic) {
    if (topic !== this.topic) for (const id of ['records-partition', 'records-broker', 'records-search']) field(id).value = '';
    field('records-offset').value = '';
    this.topic = topic;
    this.bookmark = {};
    this.outdated = true;
    this.inquiry.cancel();
    this.dialog.close();
    patch('records', []);
  }

  /** @param {boolean} backward @returns {Bookmark} */
  beside(backward) {
    const edge = this.records.at(backward ? 0 : -1);
    if (!edge) return backward ? lastPage : {};
    const at = String(edge.partition);
    return backward ? { at, offset: String(edge.offset), backward: '' } : { at, offset: String(edge.offset + 1) };
  }

  rewind() {
    field('records-offset').value = '';
    this.seek({});
  }

  /** @param {Bookmark} bookmark */
  seek(bookmark) {
    this.bookmark = bookmark;
    byId('records').ariaBusy = 'true';
    this.load();
  }

  /** Records that were outdated while they were hidden must not show again, even if the cluster is silent. */
  reenter() {
    if (!this.outdated) return;
    patch('records', [html('p', { class: 'quiet' }, 'Reading…')]);
    this.load();
  }

  /** Catches up with the cluster, unless an answer is on its way. */
  refresh() {
    if (!this.outdated || this.inquiry.pending || performance.now() < this.restsUntil) return;
    this.load(true);
    this.dialog.load();
  }

  /** @param {boolean} [unasked] The answer is then dropped if it could move a row from under a pressed pointer. */
  async load(unasked) {
    if (!this.topic) return;
    const began = performance.now();
    this.outdated = false;
    const controls = ['partition', 'broker', 'search', 'in'].map((name) => [name, field(`records-${name}`).value]);
    const query = { topic: this.topic, ...Object.fromEntries(controls), ...this.bookmark };
    const read = (from = {}) => this.inquiry.put(`records?${new URLSearchParams({ ...query, ...from })}`);
    let page = await read();
    while (page && !(page instanceof Error) && page.resume) {
      if (!unasked) this.show(page);
      const rest = await read({ ...page.resume, resumed: '' });
      page = rest && !(rest instanceof Error) ? continued(page, rest, 'backward' in query) : rest;
    }
    if (!page) return;
    this.restsUntil = performance.now() + Math.min(3 * (performance.now() - began), 3000);
    if (unasked && byId('records').matches(':active')) this.outdated = true;
    else this.show(page);
  }

  /** @param {RecordPage | Error} page */
  show(page) {
    const failed = page instanceof Error;
    this.outdated ||= failed;
    this.records = failed ? [] : page.records;
    byId('records').ariaBusy = 'false';
    field('records-first').disabled = field('records-earlier').disabled = failed || !page.earlier;
    field('records-later').disabled = failed || !page.later;
    if (failed) {
      patch('records', [html('p', { class: 'notice grave' }, page.message)]);
      return;
    }
    const none = `${field('records-search').value ? 'No record matches' : 'There is no record'}${page.earlier || page.later ? ' here' : ''}.`;
    patch('records', [sourceNotes(page.sources),
      page.resume && html('p', { class: 'quiet' }, `Still searching, at partition ${page.resume.at}, offset ${page.resume.offset}…`),
      page.records.length > 0 ? listing(['Record', 'Time (UTC)', 'Key', 'Value', 'Headers'], page.records, browsedRow) : !page.resume && html('p', { class: 'quiet' }, none)]);
  }
}
