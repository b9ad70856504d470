// The control endpoint that served the live page, and what it answers.

/**
 * @typedef {{topic: string, partition: number, leader: number, replicas: number[], isr: number[], log_start: number, high_watermark: number, log_end: number}} PartitionStatus
 * @typedef {{id: number, state: string, disk_failed?: boolean}} BrokerStatus
 * @typedef {{brokers: BrokerStatus[], partitions: PartitionStatus[], groups: GroupStatus[]}} Status As in GET /status.
 * @typedef {{life: string, version: string, status: Status}} Present A reset begins another life.
 *
 * @typedef {object} GroupStatus
 * @property {string} group
 * @property {string} state
 * @property {number} coordinator
 * @property {{id: string, client_id: string, assigned: Record<string, number[]>}[]} members
 * @property {{topic: string, partition: number, committed: number, lag: number}[]} offsets
 *
 * @typedef {{size: number, preview: string, binary?: boolean, schema?: {id: number, subject: string, version: number}, bytes?: string, decoded?: string}} Part
 *
 * @typedef {object} BrowsedRecord As in package browse.
 * @property {string} topicId
 * @property {number} partition
 * @property {number} offset
 * @property {number} epoch
 * @property {number} timestamp
 * @property {Part | null} key
 * @property {Part | null} value
 * @property {{name: string, value: Part | null}[]} headers
 * @property {number} headerCount
 * @property {string} [marker]
 * @property {string} [transaction]
 * @property {boolean} [aboveWatermark]
 * @property {boolean} [corrupt]
 *
 * @typedef {{partition: number, broker: number, leaderless: boolean, offline: boolean}} Source
 * @typedef {{records: BrowsedRecord[], earlier: boolean, later: boolean, sources: Source[], resume?: {at: number, offset: number}}} RecordPage
 *
 * @typedef {{name: string, usage: string, summary: string, example?: string, fields?: string}} Term
 * @typedef {{verbs: Term[], subjects: Term[], brokers: string}} Vocabulary
 */

/** Throws what the endpoint says, unless it succeeds. @param {string} url @param {RequestInit} [options] */
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error('The cluster cannot be reached.')));
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** Asks one question at a time, so that an older answer cannot replace a newer one. @template T */
export class Inquiry {
  controller = new AbortController();
  pending = false;

  /** @param {string} url @returns {Promise<T | Error | undefined>} Undefined if another question has taken its place. */
  async put(url) {
    this.cancel();
    const { signal } = (this.controller = new AbortController());
    this.pending = true;
    const answer = await ask(url, { signal }).then((response) => response.json()).catch((error) => new Error(reason(error)));
    if (signal.aborted) return undefined;
    this.pending = false;
    return answer;
  }

  cancel() {
    this.controller.abort();
    this.pending = false;
  }
}
