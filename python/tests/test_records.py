from threading import Timer

import pytest

from ksim import Cluster, KsimError, NewRecord, Unmet

pytestmark = pytest.mark.ksim(topics=["orders:2", "prices"])


def test_records_keep_their_bytes(ksim: Cluster) -> None:
    headers = [("é😀", b"\x00"), ("é😀", None)]
    ksim.seed_records("orders", NewRecord(b"\xff\n", key='"$k"', headers=headers, partition=1))
    ksim.seed_records("orders", NewRecord(None, key=b"", headers={"source": "web"}, partition=0))

    tombstone, binary = ksim.records("orders")
    assert (tombstone.key, tombstone.value, tombstone.headers) == (b"", None, [("source", b"web")])
    assert (binary.partition, binary.key, binary.value, binary.headers) == (1, b'"$k"', b"\xff\n", headers)
    with pytest.raises(KsimError, match="order"):
        ksim.records("order")
    with pytest.raises(TypeError, match="not dict"):
        ksim.seed_records("orders", NewRecord({"item": "tea"}))  # type: ignore[arg-type]


def test_a_record_that_was_read_ages_from_when_it_is_seeded_again(ksim: Cluster) -> None:
    ksim.run("topic archive retention.ms=-1")
    ksim.seed_records("archive", NewRecord("old", timestamp=1_700_000_000_000))
    read = ksim.records("archive")
    ksim.seed_records("prices", *read)
    ksim.run("advance 1h")
    assert ksim.records("prices") == read


def test_waits(ksim: Cluster) -> None:
    ksim.seed_records("prices", "a")
    later = Timer(0.05, ksim.seed_records, ["prices", b"b", "c"])
    later.start()
    assert ksim.wait_record("prices", lambda r: r.value == b"b", timeout=180).offset == 1
    assert [r.value for r in ksim.wait_records("prices", 3, timeout=180)] == [b"a", b"b", b"c"]
    later.join()

    with pytest.raises(Unmet, match="prices had only 3 of 4 records"):
        ksim.wait_records("prices", 4, timeout=0.01)
    with pytest.raises(Unmet, match="none of the 0 records of absent matched"):
        ksim.wait_record("absent", lambda _: True, timeout=0)


def test_clear(ksim: Cluster) -> None:
    ksim.seed_records("prices", "a")
    ksim.run("stall followers:orders/0", "produce orders partition=0 acks=1", "kill leader:orders/0", "settle")
    with pytest.raises(AssertionError, match="lost=1"):
        ksim.assert_clean()
    ksim.seed_records("orders", "b", "c")

    ksim.clear(keep="prices")

    ksim.assert_clean()
    assert (len(ksim.records("orders")), len(ksim.records("prices"))) == (0, 1)
    assert {b.state for b in ksim.status().brokers} == {"running"}
