// What the page reads. Times are microseconds of cluster time; seq orders what shares an instant.

/**
 * @typedef {{seq: number, at: number}} Stamp
 * @typedef {Stamp & {kind: string, broker: number, text: string, topic?: string, index?: number, epoch?: number, offset?: number, end?: number, key?: string}} TraceEvent
 *   The key is the group, transactional id or client id that it is about.
 * @typedef {Stamp & {broker: number, state: string, kafka: string, fenced: boolean, diskFailed: boolean}} Condition
 * @typedef {Stamp & {id: number, ended: boolean, text: string, brokers?: number[]}} FaultChange No brokers means any.
 * @typedef {Stamp & {topicId: number, leader: number, epoch: number, replicas?: number[], isr?: number[], elr?: number[]}} Assignment No replicas means deleted.
 * @typedef {Stamp & {group: string, offset: number | null}} Commit
 * @typedef {[seq: number, at: number, start: number, watermark: number, end: number, epoch: number, role: 0 | 1 | 2, topicId: number]} LogChange
 *   The epoch is that of the offsets by which the end grew. The role is follows, leads or gone.
 * @typedef {{topicId?: number, offset: number, epoch: number, timestamp?: number, key: string | null, value: string | null, headers?: string[], marker?: string, aborted?: boolean}} StoredRecord
 * @typedef {{topic: string, index: number, internal: boolean, states: Assignment[], logs: Record<string, LogChange[]>, commits?: Commit[], records?: StoredRecord[]}} Partition
 *
 * @typedef {object} ActFields Which are set depends on the kind, as trace/acts.go says.
 * @property {string} kind
 * @property {number} broker
 * @property {string} [client]
 * @property {string} [group]
 * @property {string} [member]
 * @property {string} [instance]
 * @property {string} [transaction]
 * @property {string} [topic]
 * @property {number} [index]
 * @property {number} offset
 * @property {number} end
 * @property {number} [epoch]
 * @property {number} [producer]
 * @property {number} [count]
 * @property {string} [refusal]
 * @property {string} [note]
 * @property {string[]} [assigned]
 * @property {[first: number, end: number][]} [ranges]
 * @typedef {Stamp & ActFields} Act
 *
 * @typedef {Stamp & {number: number, text: string, comment?: string, check?: boolean, fault?: boolean, failed?: boolean}} Line A step, stamped at its end.
 * @typedef {{headline: string, input: string, facts: [label: string, text: string][], log: string[] | null}} Case What is wrong with a service.
 *
 * @typedef {object} Finding As in GET /audit.
 * @property {string} kind
 * @property {string} topic
 * @property {number} partition
 * @property {number} count
 * @property {number} offset
 * @property {number} last_offset
 * @property {number} [leader_epoch]
 * @property {string} [client]
 * @property {string} [group]
 * @property {string} [acks]
 * @property {string} cause
 * @property {string[]} [saved_by]
 * @property {number} [start_ns]
 * @property {number} [duration_ns]
 *
 * @typedef {object} Run
 * @property {string} title
 * @property {string} failure
 * @property {string} version
 * @property {number} now
 * @property {{acknowledged: number, findings: Finding[], undecided?: {kind: string, why: string}[]} & Record<string, unknown>} audit
 * @property {string[]} dropped
 * @property {number} horizon Before this seq, the state is not known.
 * @property {TraceEvent[]} events
 * @property {Act[]} acts
 * @property {{lesson: string, lines: Line[]}} [script]
 * @property {Case} [case]
 * @property {Condition[]} brokers
 * @property {FaultChange[]} faults
 * @property {Partition[]} partitions
 */

// What the page makes of it.

/**
 * @typedef {{epoch: number, from: number, before: EpochRun | null}} EpochRun
 * @typedef {Stamp & {start: number, watermark: number, end: number, leads: boolean, gone: boolean, topicId: number, runs: EpochRun | null}} Log
 * @typedef {{name: string, detail: string, group?: string, until: number, look: Look | null}} Role Who has a lane, other than a broker.
 * @typedef {Act & {text: string, who: string, role?: Role, look: Look | null}} ActMoment The look is that of its lane from then on.
 * @typedef {TraceEvent & Partial<ActMoment> & {title?: string}} Moment An event, an act, a check, or a change to a log or a commit.
 *   The title is what a story calls it.
 * @typedef {{text: string, brokers: number[], from: Stamp, until: Stamp | null}} FaultSpan
 * @typedef {Stamp & {ranges: [first: number, end: number][]}} Blemish All of a replica's gaps, or all of its corrupt batches.
 * @typedef {{style: string, label: string}} Look
 * @typedef {Look & {from: number, to: number}} Band From one moment up to another.
 *
 * @typedef {object} Past One partition's.
 * @property {Run} run
 * @property {Partition} partition
 * @property {Moment[]} moments
 * @property {Map<number, Log[]>} logs By broker.
 * @property {Map<number, Condition[]>} conditions By broker.
 * @property {Map<string, Commit[]>} commits By group.
 * @property {Map<string, StoredRecord>} records
 * @property {FaultSpan[]} faults
 * @property {Map<string, ActMoment[]>} acts Those on the partition itself, by kind.
 * @property {ActMoment[]} readings Those by which groups read it.
 * @property {Map<string, Blemish[]>} blemishes By the kind of act and the broker.
 * @property {Map<string, ActMoment[]>} transactions Their writes and markers, by topic id and epoch. Each list is in the order of offsets.
 * @property {Map<string, ActMoment[]>} markers By topic id and producer.
 * @property {boolean} mixed Whether brokers have run different releases.
 *
 * @typedef {{index: number, title: string, loss?: boolean}} Chapter A moment in a story.
 * @typedef {{first: number, last: number, epoch?: number}} Records
 * @typedef {{title: string, chapters: Chapter[], focus: number, subject?: Records}} Story
 *
 * @typedef {object} Tale A story that is not of one of the audit's findings.
 * @property {string} label
 * @property {string} gravity
 * @property {string} title
 * @property {string} detail
 * @property {Case['facts']} [facts]
 * @property {Case['log']} [log]
 * @property {Partition} [partition]
 * @property {string} heading
 * @property {Moment[]} moments
 * @property {Moment} moment The one that it opens on.
 * @property {Records} [subject]
 */

/** The broker of a moment that has none, and the leader of a partition without one. */
export const nobody = -1;

/** Stands in the place of a broker. */
export const controller = -2;
