/// <reference types="node" />

import type { Audit, AuditKind, Status } from "./views";

export type * from "./views";

/** Starts a cluster in a process of its own, on free ports. It ends with `stop`, or else with Node. */
export function start(options?: Options): Promise<Cluster>;

/** The path of the `ksim` command in this package. */
export function binaryPath(): string;

/** The cluster did not start or answer, or a step is wrong or cannot be done. */
export class KsimError extends Error {}

/** An `expect`, `wait` or `settle` did not hold, records did not arrive, or the audit is not clean. */
export class Unmet extends Error {}

export interface Options {
  /** Each is `NAME`, `NAME:PARTITIONS`, or `NAME KEY=VALUE...` as in the step `topic`. */
  topics?: readonly string[];
  /** How many; their ids count from 1. The default is 3, or as many as were saved. */
  brokers?: number;
  /** Kafka's broker settings. */
  settings?: Readonly<Record<string, string | number | boolean>>;
  /** Makes `bootstrap` one address that stays, and leads to some running broker. */
  loadBalancer?: boolean;
  /** A file from `save` to start from. */
  snapshot?: string;
  /** A folder that keeps the cluster, so that a later one with the same folder carries on. */
  dataDir?: string;
  /** Whether to serve a schema registry. */
  registry?: boolean;
  /** A `.avsc`, `.proto` or `.json` file to register for each subject. It starts the registry too. */
  schemas?: Readonly<Record<string, string>>;
  /** Further arguments of `ksim serve`, such as `["--tls"]`. */
  flags?: readonly string[];
}

export interface Cluster extends AsyncDisposable {
  /** The brokers' addresses, separated by commas: the value for `bootstrap.servers`. */
  readonly bootstrap: string;
  /** The same addresses as a list, as kafkajs takes them. */
  readonly brokers: string[];
  /** The URL of the control endpoint. */
  readonly control: string;
  /** The URL of the schema registry. It is empty without one. */
  readonly registry: string;
  /** With TLS, the paths of its files. */
  readonly tls: TlsFiles | undefined;

  /** Does steps, such as `"kill leader:orders/0"`, and gives what they print. */
  run(...steps: string[]): Promise<string>;
  /**
   * Appends all of the records, or none. A string or bytes is a record's value.
   * The options are those of the step `seed`, such as `"value-schema=orders-value"`.
   */
  seedRecords(
    topic: string,
    records: readonly (string | Uint8Array | NewRecord)[],
    ...options: string[]
  ): Promise<void>;
  /** Gives what a `read_committed` consumer would get, partition by partition. */
  records(topic: string): Promise<StoredRecord[]>;
  /** Waits until the topic has `count` committed records, and gives that many. Those already there count. */
  waitRecords(topic: string, count: number, options?: WaitOptions): Promise<StoredRecord[]>;
  /** Waits for a committed record that matches, and gives it. Those already there count. */
  waitRecord(topic: string, matches: (record: StoredRecord) => unknown, options?: WaitOptions): Promise<StoredRecord>;
  /** Rejects with `Unmet` if one of the kinds is found or undecided. The default is all that do harm. */
  assertClean(...kinds: AuditKind[]): Promise<void>;
  /** Ends faults, and empties the audit and every topic but those to keep. Clients stay connected; offsets go on. */
  clear(options?: { keep?: readonly string[] }): Promise<void>;
  /** Tells what has become of the clients' records. After a fault, run `settle` first for a last word. */
  audit(): Promise<Audit>;
  /** Describes the brokers, partitions, groups, faults and parked requests. */
  status(): Promise<Status>;
  /** Writes what has happened so far as a self-contained HTML page, and gives its absolute path. */
  timeline(path: string): Promise<string>;
  /** Writes a snapshot, for the option `snapshot`, and gives its absolute path. */
  save(path: string): Promise<string>;
  /** The cluster's notices, such as why a client failed to authenticate. */
  log(): string;
  /** Ends the cluster, and waits until its process is gone. It can be called more than once. */
  stop(): Promise<void>;
}

export interface WaitOptions {
  /** In milliseconds of real time. The default is 30,000. */
  timeout?: number;
}

/** A string is stored as UTF-8. */
export type Data = string | Uint8Array | null;

export interface NewRecord {
  key?: Data;
  /** It is null for a tombstone. */
  value: Data;
  /** A list can repeat a key. */
  headers?: Readonly<Record<string, Data>> | Iterable<{ key: string; value: Data } | [string, Data]>;
  /** By default, a key goes where the Java client would send it. */
  partition?: number;
  /** A number is in milliseconds since 1970. */
  timestamp?: number | Date;
}

export interface StoredRecord {
  topic: string;
  partition: number;
  offset: number;
  /** In milliseconds since 1970. */
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: { key: string; value: Buffer | null }[];
}

/** Paths of PEM files. A key store has a certificate and its key. */
export interface TlsFiles {
  ca?: string;
  cert?: string;
  key?: string;
  keystore?: string;
  clients?: Record<string, { cert: string; key: string; keystore: string }>;
}
