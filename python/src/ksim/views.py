"""The control endpoint's JSON as plain values."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin

View = TypeVar("View")


def decode(kind: type[View], value: Any) -> View:  # noqa: ANN401
    """Fills a view from JSON, leaving out the keys that it has no field for."""
    item: Any = kind
    if get_origin(kind) is list:
        return item(decode(get_args(kind)[0], element) for element in value or [])  # type: ignore[no-any-return]
    if get_origin(kind) is dict:
        return item(value or {})  # type: ignore[no-any-return]
    if is_dataclass(kind):
        known: dict[str, Any] = {f.name: f.type for f in fields(kind)}
        return kind(**{name: decode(known[name], value[name]) for name in known if name in value})
    return item(value)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Finding:
    """One thing that happened to a partition. Fields that do not apply to its kind are empty."""

    kind: str
    topic: str
    partition: int
    count: int
    offset: int
    last_offset: int
    cause: str
    leader_epoch: int = 0
    client: str = ""
    group: str = ""
    acks: str = ""
    replicas: list[int] = field(default_factory=list)
    saved_by: list[str] = field(default_factory=list)
    start_ns: int = 0
    duration_ns: int = 0
    ongoing: bool = False


@dataclass(frozen=True)
class Doubt:
    """The true count of a kind may be higher by up to `count`, or by any number if that is -1."""

    kind: str
    topic: str
    partition: int
    count: int
    why: str
    pending: bool = False


_HARMS = (
    "lost",
    "mismatched",
    "corrupt",
    "partial_transactions",
    "hanging_transactions",
    "misapplied_transactions",
    "duplicated",
    "reordered",
    "vanished",
    "lost_commits",
    "redelivered",
    "archived",
    "skipped",
)


@dataclass(frozen=True)
class Audit:
    """What has become of the clients' records and commits. Each count adds up the findings of its kind."""

    acknowledged: int
    lost: int
    duplicated: int
    reordered: int
    mismatched: int
    corrupt: int
    unavailable: int
    single_copy: int
    corrupt_copy: int
    aborted: int
    refused: int
    truncated: int
    vanished: int
    skipped: int
    redelivered: int
    archived: int
    partial_transactions: int
    hanging_transactions: int
    misapplied_transactions: int
    lost_commits: int
    rewound_commits: int
    unwritable: int
    unreadable: int
    skipped_outages: int
    retry_storms: int
    findings: list[Finding]
    undecided: list[Doubt] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def assert_clean(self, *kinds: str) -> None:
        """Raises AssertionError if one of the kinds is found or undecided. The default is all that do harm."""
        __tracebackhide__ = True
        kinds = tuple(kind.replace("-", "_") for kind in kinds) or _HARMS
        known = [f.name for f in fields(self) if f.type is int and f.name != "acknowledged"]
        if unknown := [kind for kind in kinds if kind not in known]:
            message = f"the audit has no kind {unknown[0]!r}; the kinds are {', '.join(known)}"
            raise ValueError(message)
        counts = [f"{kind}={getattr(self, kind)}" for kind in kinds if getattr(self, kind) > 0]
        lines = [f"{f.kind}: {_place(f)}: {f.cause}" for f in self.findings if f.kind in kinds]
        lines += [f"undecided: {d.kind}: {d.why}" for d in self.undecided if d.kind in kinds]
        if counts or lines:
            headline = f"the audit found {' '.join(counts)}" if counts else "the audit is undecided"
            raise AssertionError("\n".join([headline, *lines]))


def _place(finding: Finding) -> str:
    return f"{finding.topic}/{finding.partition}" if finding.topic else f"client {finding.client!r}"


@dataclass(frozen=True)
class Broker:
    """A broker, whose state is running, starting, paused or down."""

    id: int
    state: str
    fenced: bool
    address: str
    disk_failed: bool = False
    kafka_version: str = ""


@dataclass(frozen=True)
class Controller:
    """The controller, which is running, paused or down, and the level of each feature that is on."""

    state: str
    features: dict[str, int]


@dataclass(frozen=True)
class Replica:
    """One broker's log of a partition. `flushed` is the end of what would survive a power loss."""

    broker: int
    log_start: int
    high_watermark: int
    log_end: int
    flushed: int


@dataclass(frozen=True)
class Partition:
    """A partition as the controller has decided it. Without a leader, `leader` and the offsets are -1."""

    topic: str
    partition: int
    leader: int
    leader_epoch: int
    replicas: list[int]
    isr: list[int]
    elr: list[int]
    log_start: int
    high_watermark: int
    log_end: int
    logs: list[Replica]


@dataclass(frozen=True)
class GroupOffset:
    """A group's progress on a partition. What is not known is -1."""

    topic: str
    partition: int
    committed: int
    metadata: str
    lag: int


@dataclass(frozen=True)
class Member:
    """A member of a group, with its partitions by topic. Only a static one has an `instance_id`."""

    id: str
    instance_id: str
    client_id: str
    host: str
    leader: bool
    assigned: dict[str, list[int]]


@dataclass(frozen=True)
class Group:
    """A consumer group, with its state as Kafka spells it."""

    group: str
    state: str
    generation: int
    coordinator: int
    protocol: str
    members: list[Member]
    offsets: list[GroupOffset]


@dataclass(frozen=True)
class Fault:
    """A fault in force, with the step that applied it. `hits` counts the times that it has changed something."""

    step: str
    name: str
    hits: int


@dataclass(frozen=True)
class Parked:
    """A client's request that a broker has taken and not answered. It waits on `partitions`, such as `orders/0`."""

    broker: int
    api: str
    client_id: str
    partitions: list[str]


@dataclass(frozen=True)
class Quota:
    """A limit that is set, such as `producer_byte_rate`. The parts of its entity that are not given are empty."""

    user: str
    client_id: str
    ip: str
    quota: str
    limit: float


@dataclass(frozen=True)
class Throttles:
    """How often, and for how long in all, a broker has throttled a client over one quota."""

    broker: int
    quota: str
    user: str
    client_id: str
    ip: str
    count: int
    throttled_ms: int


@dataclass(frozen=True)
class Status:
    """The cluster at one instant. `time` is its date in RFC 3339."""

    time: str
    elapsed_ms: int
    skipped_ms: int
    controller: Controller
    brokers: list[Broker]
    partitions: list[Partition]
    groups: list[Group]
    faults: list[Fault]
    parked: list[Parked]
    quotas: list[Quota]
    throttles: list[Throttles]

    def partition(self, topic: str, index: int = 0) -> Partition:
        """Returns one partition, or raises KeyError."""
        return {f"{p.topic}/{p.partition}": p for p in self.partitions}[f"{topic}/{index}"]
