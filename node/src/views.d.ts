// The control endpoint's JSON, under its own names.

export type AuditKind =
  | "lost"
  | "mismatched"
  | "corrupt"
  | "duplicated"
  | "reordered"
  | "unavailable"
  | "single_copy"
  | "corrupt_copy"
  | "aborted"
  | "refused"
  | "truncated"
  | "vanished"
  | "skipped"
  | "redelivered"
  | "archived"
  | "partial_transactions"
  | "hanging_transactions"
  | "misapplied_transactions"
  | "lost_commits"
  | "rewound_commits"
  | "unwritable"
  | "unreadable"
  | "skipped_outages"
  | "retry_storms";

/** What has become of the clients' records and commits. Each count adds up the findings of its kind. */
export interface Audit extends Record<AuditKind, number> {
  acknowledged: number;
  findings: Finding[];
  undecided?: Doubt[];
  dropped?: string[];
}

/** One thing that happened to a partition. */
export interface Finding {
  kind: AuditKind;
  topic: string;
  partition: number;
  count: number;
  offset: number;
  last_offset: number;
  cause: string;
  leader_epoch?: number;
  client?: string;
  group?: string;
  acks?: string;
  replicas?: number[];
  saved_by?: string[];
  start_ns?: number;
  duration_ns?: number;
  ongoing?: boolean;
}

/** The true count of a kind may be higher by up to `count`, or by any number if that is -1. */
export interface Doubt {
  kind: AuditKind;
  topic: string;
  partition: number;
  count: number;
  why: string;
  pending?: boolean;
}

/** The cluster at one instant. */
export interface Status {
  /** Its date, in RFC 3339. */
  time: string;
  elapsed_ms: number;
  skipped_ms: number;
  controller: { state: "running" | "paused" | "down"; features: Record<string, number> };
  brokers: Broker[];
  partitions: Partition[];
  groups: Group[];
  /** The faults in force. `hits` counts the times that one has changed something. */
  faults: { step: string; name: string; hits: number }[];
  /** The clients' requests that a broker has taken and not answered. */
  parked: { broker: number; api: string; client_id: string; partitions: string[] }[];
  quotas: (QuotaEntity & { limit: number })[];
  throttles: (QuotaEntity & { broker: number; count: number; throttled_ms: number })[];
}

export interface Broker {
  id: number;
  state: "running" | "starting" | "paused" | "down";
  fenced: boolean;
  address: string;
  disk_failed?: boolean;
  kafka_version?: string;
}

/** A partition as the controller has decided it. Without a leader, `leader` and the offsets are -1. */
export interface Partition {
  topic: string;
  partition: number;
  leader: number;
  leader_epoch: number;
  replicas: number[];
  isr: number[];
  elr: number[];
  log_start: number;
  high_watermark: number;
  log_end: number;
  /** Each broker's log. `flushed` is the end of what would survive a power loss. */
  logs: { broker: number; log_start: number; high_watermark: number; log_end: number; flushed: number }[];
}

/** A consumer group, with its state as Kafka spells it. */
export interface Group {
  group: string;
  state: string;
  generation: number;
  coordinator: number;
  protocol: string;
  members: Member[];
  /** What is not known is -1. */
  offsets: { topic: string; partition: number; committed: number; metadata: string; lag: number }[];
}

/** A member of a group, with its partitions by topic. Only a static one has an `instance_id`. */
export interface Member {
  id: string;
  instance_id: string;
  client_id: string;
  host: string;
  leader: boolean;
  assigned: Record<string, number[]>;
}

/** A quota's name, such as `producer_byte_rate`, and whom it binds. The parts that are not given are empty. */
export interface QuotaEntity {
  quota: string;
  user: string;
  client_id: string;
  ip: string;
}
