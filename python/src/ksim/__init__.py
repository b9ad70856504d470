"""A Kafka cluster for tests that fails the way Kafka fails. The pytest fixture `ksim` is a `Cluster`."""

from ksim.cluster import Cluster, KsimError, Unmet
from ksim.views import Audit, Broker, Finding, Group, GroupOffset, Member, Partition, Replica, Status

__all__ = [
    "Audit",
    "Broker",
    "Cluster",
    "Finding",
    "Group",
    "GroupOffset",
    "KsimError",
    "Member",
    "Partition",
    "Replica",
    "Status",
    "Unmet",
]
