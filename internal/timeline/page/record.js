// One record of a running cluster, whole.

import { byId, html } from './dom.js';
import { Inquiry } from './endpoint.js';
import { choice, onChoice, patch } from './patch.js';
import { counted } from './words.js';
/** @import {BrowsedRecord, Part} from './endpoint.js' */

/** @param {BrowsedRecord} r */
export const recordTime = ({ timestamp }) => (timestamp < 0 ? 'none' : (new Date(timestamp).toJSON()?.replace('T', ' ').replace('Z', '') ?? String(timestamp)));

/** @param {Part | null} part */
export const previewOf = (part) => (part?.size ? html('bdi', {}, part.preview) : html('i', { class: 'quiet' }, part ? 'empty' : 'null'));

/** What sets a record apart from one that any consumer gets. @param {BrowsedRecord} r */
export function recordMarks(r) {
  const marks = [
    [r.marker && `${r.marker} marker`, ''], [r.transaction === 'aborted' && 'aborted', 'grave'], [r.transaction === 'open' && 'in an open transaction', 'warning'],
    [r.aboveWatermark && 'above the high watermark', 'warning'], [r.corrupt && 'in a corrupt batch; shown as written', 'grave'],
  ];
  return marks.filter(([text]) => text).map(([text, style]) => html('span', { class: `chip ${style}` }, String(text)));
}

/** Indents JSON without parsing its values, as that would round long numbers and drop repeated keys. @param {string} json */
function indentedJSON(json) {
  let depth = 0;
  const lineBreak = () => `\n${'  '.repeat(Math.min(depth, 40))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return (depth++, token + lineBreak());
    if (token === '}' || token === ']') return (depth--, lineBreak() + token);
    return token === ',' ? token + lineBreak() : token === ':' ? ': ' : token.trim();
  });
}

/** @param {string} text */
function isJSON(text) {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

/** @param {Uint8Array} bytes */
function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.')).join('');
    lines.push(`${at.toString(16).padStart(8, '0')}  ${row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ').padEnd(47)}  ${letters}`);
  }
  return lines.join('\n');
}

/** The ways to show a part, the most telling first. @param {Part} part @returns {Map<string, () => string>} */
function formatsOf({ bytes: base64 = '', decoded, binary }) {
  const bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  const formats = new Map();
  if (decoded) formats.set('Decoded', () => indentedJSON(decoded));
  if (!binary && isJSON(text)) formats.set('JSON', () => indentedJSON(text));
  for (const name of binary ? ['Hex', 'Text'] : ['Text', 'Hex']) formats.set(name, () => (name === 'Hex' ? hexDump(bytes) : text));
  return formats;
}

/** @param {BrowsedRecord} r */
const recordIdentity = (r) => `${r.topicId} ${r.epoch}`;

export class RecordDialog {
  element = /** @type {HTMLDialogElement} */ (byId('record'));
  /** @type {Inquiry<BrowsedRecord>} */
  inquiry = new Inquiry();
  query = '';
  /** Of the record that was opened, as another can take its offset. */
  identity = '';
  /** @type {BrowsedRecord | undefined} */
  record;
  /** Why the record cannot be read any more. */
  trouble = '';
  /** The format that was chosen for a part, by its index. @type {Map<string, string>} */
  formats = new Map();

  constructor() {
    byId('record-close').addEventListener('click', () => this.close());
    onChoice('record-parts', (key) => {
      const [index, format] = key.split(' ');
      this.formats.set(index, format);
      this.show();
    });
  }

  /** @param {string} topic @param {BrowsedRecord} listed @param {string} broker */
  open(topic, listed, broker) {
    const where = { topic, partition: String(listed.partition), offset: String(listed.offset), broker };
    this.query = `records?whole&${new URLSearchParams(where)}`;
    [this.identity, this.record, this.trouble] = [recordIdentity(listed), undefined, ''];
    this.formats.clear();
    byId('record-title').textContent = `${where.topic}/${where.partition} offset ${where.offset}`;
    patch('record-parts', [html('p', { class: 'quiet' }, 'Reading…')]);
    this.element.showModal();
    this.load();
  }

  close() {
    this.element.close();
  }

  async load() {
    const answer = this.element.open && (await this.inquiry.put(this.query));
    if (!answer) return;
    const before = JSON.stringify([this.record, this.trouble]);
    if (answer instanceof Error) this.trouble = answer.message;
    else if (recordIdentity(answer) === this.identity) [this.record, this.trouble] = [answer, ''];
    else this.trouble = 'This record is gone, and another has taken its offset.';
    if (JSON.stringify([this.record, this.trouble]) !== before) this.show();
  }

  show() {
    const r = this.record;
    const notice = this.trouble && html('p', { class: 'notice grave', 'data-key': 'trouble' }, this.trouble, r && '\nBelow is what was last read.');
    if (!r) {
      patch('record-parts', [notice]);
      return;
    }
    const parts = r.marker ? [] : [{ name: 'Key', value: r.key }, { name: 'Value', value: r.value }, ...r.headers.map((h) => ({ ...h, name: `Header ${h.name}` }))];
    const facts = `Time (UTC) ${recordTime(r)}, leader epoch ${r.epoch}${r.transaction === 'committed' ? ', committed in a transaction' : ''}`;
    patch('record-parts', [notice, html('p', { class: 'quiet' }, ...recordMarks(r), facts), ...parts.map(({ name, value }, i) => this.section(String(i), name, value))]);
  }

  /** @param {string} index @param {string} name @param {Part | null} part */
  section(index, name, part) {
    const title = html('h3', {}, html('bdi', {}, name));
    if (!part?.size) return html('div', {}, html('div', { class: 'bar' }, title, previewOf(part)));
    const formats = formatsOf(part);
    const names = [...formats.keys()];
    const chosen = names.find((format) => format === this.formats.get(index)) ?? names[0];
    const schema = part.schema ? `, schema ${part.schema.id} (${part.schema.subject}, version ${part.schema.version})` : '';
    return html('div', {},
      html('div', { class: 'bar' }, title, html('p', { class: 'quiet' }, counted(part.size, 'byte') + schema), ...names.map((format) => choice(`${index} ${format}`, format === chosen, format))),
      html('pre', { tabindex: 0, 'data-format': chosen }, formats.get(chosen)?.()));
  }
}
