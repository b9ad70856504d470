"""A Kafka cluster for tests that fails the way Kafka fails. The pytest fixture `ksim` is a `Cluster`."""

from ksim.cluster import Cluster, KsimError, Unmet
from ksim.records import NewRecord, Record
from ksim.views import (
    Audit,
    Broker,
    Controller,
    Doubt,
    Fault,
    Finding,
    Group,
    GroupOffset,
    Member,
    Parked,
    Partition,
    Quota,
    Replica,
    Status,
    Throttles,
)

__all__ = [
    "Audit",
    "Broker",
    "Cluster",
    "Controller",
    "Doubt",
    "Fault",
    "Finding",
    "Group",
    "GroupOffset",
    "KsimError",
    "Member",
    "NewRecord",
    "Parked",
    "Partition",
    "Quota",
    "Record",
    "Replica",
    "Status",
    "Throttles",
    "Unmet",
]
