from collections.abc import Callable

import pytest
from confluent_kafka import KafkaError, Producer

from ksim import Cluster

pytestmark = pytest.mark.ksim(topics=["orders"], settings={"min.insync.replicas": 2})

Write = Callable[[str], None]


@pytest.fixture
def write(ksim: Cluster) -> Write:
    """Writes as your application does."""
    producer = Producer({"bootstrap.servers": ksim.bootstrap, "enable.idempotence": True})

    def write(value: str) -> None:
        errors: list[KafkaError | None] = []
        producer.produce("orders", value, on_delivery=lambda error, _: errors.append(error))
        producer.flush(60)
        assert errors == [None]

    return write


def test_skip_the_outage(ksim: Cluster, write: Write) -> None:
    write("a")
    ksim.run("wipe leader:orders/0", "settle")  # the election, in no real time

    audit = ksim.audit()
    audit.assert_clean()
    assert audit.acknowledged == 1


def test_live_through_the_outage(ksim: Cluster, write: Write) -> None:
    write("a")
    ksim.run("kill leader:orders/0")
    write("b")  # the client retries for the 9 s until the election

    ksim.run("expect partition orders/0 values=a,b", "expect audit skipped-outages=0")
