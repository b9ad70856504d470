/** @import {Finding, Moment, Run, StoredRecord} from './types.js' */

/** @param {number} micros */
export const instant = (micros) => `${(micros / 1e6).toFixed(3)}s`;

/** @param {number} micros */
export function duration(micros) {
  /** @type {[number, string][]} */
  const units = [[86400e6, 'd'], [3600e6, 'h'], [60e6, 'min'], [1e6, 's']];
  const [size, unit] = units.find(([least]) => micros >= least) ?? [1e3, 'ms'];
  return `${Number((micros / size).toFixed(1))}\u00a0${unit}`;
}

/** @param {number} first @param {number} end */
export const offsets = (first, end) => (end === first + 1 ? `offset ${first}` : `offsets ${first}-${end - 1}`);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} text @param {number} most */
export const clipped = (text, most) => (text.length <= most ? text : `${text.slice(0, Math.max(0, most - 1))}…`);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Leaves a user's name at its start as it is. @param {string} text */
export const sentence = (text) => text.replace(/^(a|at|broker|client|each|group|instance|less|more|no|share|subject|the|transaction|holds:|fails:) /, capitalised);

/** @param {string[]} items */
export const inWords = (items) => (items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`);

/** @param {{topic?: string, index?: number}} p */
export const partitionName = (p) => `${p.topic}/${p.index ?? 0}`;

/** A record by its key and the start of its value. @param {StoredRecord} r */
export function recordWords({ key, value, marker }) {
  const start = (/** @type {string | null} */ text) => (text === null ? 'null' : JSON.stringify(clipped(text, 40)));
  return marker ? `${marker} marker` : `${key === null ? 'no key' : `key ${start(key)}`}, value ${start(value)}`;
}

/** What each kind of finding counts, and what became of that. @type {Record<string, [string, string]>} */
const verdicts = {
  lost: ['acknowledged record', 'lost'],
  mismatched: ['record', 'acknowledged but never stored'],
  corrupt: ['record', 'in a corrupt batch'],
  partial_transactions: ['transaction', 'applied in part'],
  hanging_transactions: ['transaction', 'left hanging'],
  misapplied_transactions: ['transaction', 'ended wrongly'],
  duplicated: ['record', 'duplicated'],
  reordered: ['record', 'stored out of order'],
  vanished: ['record', 'read, then lost'],
  lost_commits: ['commit', 'lost'],
  rewound_commits: ['commit', 'below the one before'],
  redelivered: ['accepted record', 'delivered again'],
  archived: ['record', 'given up on'],
  skipped: ['record', 'passed over by a group'],
  unavailable: ['acknowledged record', 'unavailable'],
  single_copy: ['acknowledged record', 'on one replica only'],
  corrupt_copy: ['record', 'corrupt on a follower'],
  aborted: ['record', 'aborted'],
  refused: ['write attempt', 'refused, timed out or unanswered'],
  truncated: ['unacknowledged record', 'truncated'],
  unwritable: ['', 'No write with acks=all'],
  unreadable: ['', 'No leader to read from'],
  skipped_outages: ['', 'An outage that clients did not live through'],
  retry_storms: ['', 'A retry storm'],
};

/** @param {string} kind @returns {[noun: string, fate: string]} The noun is empty for what counts no records. */
export const auditCount = (kind) => (kind === 'acknowledged' ? ['record', kind] : (verdicts[kind] ?? ['', '']));

const harmless = ['unavailable', 'single_copy', 'corrupt_copy', 'aborted', 'refused', 'truncated', 'unwritable', 'unreadable', 'skipped_outages', 'retry_storms'];

/** @param {string} kind */
export const gravity = (kind) => (harmless.includes(kind) ? 'warning' : 'grave');

/** @param {string} kind */
export const kindName = (kind) => kind.replaceAll('_', ' ');

/** @param {Finding} f */
export const isWindow = (f) => verdicts[f.kind]?.[0] === '';

/** The error code of a refusal, unless it got no answer. @param {Finding} f */
export const errorOf = (f) => /[A-Z_]{4,}$/.exec(f.cause)?.[0];

/** Whether an error is one of those that a refusal counts. @param {Moment} m @param {Finding} f */
export const isErrorOf = (m, f) => m.kind === 'error' && m.text.endsWith(`${JSON.stringify(f.client ?? '')} with ${errorOf(f)}`);

/** The audit counts each failed attempt as refused. The page keeps that word for those that left nothing in the log.
 * @param {Finding} f */
export function findingName(f) {
  if (f.kind !== 'refused') return kindName(f.kind);
  if (!errorOf(f)) return 'unanswered';
  if (errorOf(f) === 'REQUEST_TIMED_OUT') return 'timed out';
  return f.cause.startsWith('the write was stored') ? 'failed' : 'refused';
}

/** @param {Finding} f */
export function verdict(f) {
  if (f.kind === 'refused') return `${counted(f.count, 'write attempt')} ${findingName(f)}`;
  if (f.kind === 'lost' && f.acks === '0') return `${counted(f.count, 'record')} lost with acks=0`;
  const [noun, fate] = verdicts[f.kind] ?? ['case', `of ${kindName(f.kind)}`];
  return isWindow(f) ? `${fate} for ${duration((f.duration_ns ?? 0) / 1e3)}` : `${counted(f.count, noun)} ${fate}`;
}

/** @param {Finding} f */
export function place(f) {
  const where = isWindow(f) ? ` from ${instant((f.start_ns ?? 0) / 1e3)}` : f.offset >= 0 ? ` ${offsets(f.offset, f.last_offset + 1)}` : '';
  return `${f.topic ? `${f.topic}/${f.partition}` : `client ${JSON.stringify(f.client ?? '')}`}${where}`;
}
