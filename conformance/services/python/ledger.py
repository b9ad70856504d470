"""Books each paid order in SQLite exactly once, in batches, with confluent-kafka."""

import argparse
import json
import logging
import os
import signal
import sqlite3
import threading
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (order_id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS entries (order_id TEXT, customer TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS balances (customer TEXT PRIMARY KEY, cents INTEGER);
"""

# After these the partitions are assigned anew, and read again from their commits.
REBALANCED = {
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError._ASSIGNMENT_LOST,
    KafkaError._NO_OFFSET,
}

log = logging.getLogger("ledger")


class Ledger:
    def __init__(self, consumer: Consumer, mistake: str) -> None:
        self.consumer = consumer
        self.mistake = mistake
        self.db = sqlite3.connect(Path(os.environ["KSIM_DIR"], "ledger.db"))
        self.db.executescript(SCHEMA)
        self.seen: set[str] = set()
        self.positions: dict[int, int] = {}

    def handle(self, batch: list[Message]) -> None:
        with self.db:
            for message in batch:
                self.book(message)
            if self.mistake == "commit-first":
                self.commit_offsets()
        log.info("booked a batch of %d", len(batch))
        if self.mistake != "commit-first":
            self.commit_offsets()

    def book(self, message: Message) -> None:
        if message.error():
            raise KafkaException(message.error())
        self.positions[message.partition() or 0] = (message.offset() or 0) + 1
        order = json.loads(message.value() or b"{}")
        if order.get("status") != "paid" or not self.is_new(order["id"]):
            return
        self.db.execute("INSERT INTO entries VALUES (:id, :customer, :cents)", order)
        self.db.execute(
            "INSERT INTO balances VALUES (:customer, :cents) ON CONFLICT (customer) DO UPDATE SET cents = cents + :cents",
            order,
        )

    def is_new(self, order_id: str) -> bool:
        if self.mistake == "no-dedupe":
            return True
        if self.mistake == "memory-dedupe":
            new = order_id not in self.seen
            self.seen.add(order_id)
            return new
        return self.db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [order_id]).rowcount == 1

    def commit_offsets(self) -> None:
        try:
            if self.mistake == "stale-offsets":  # the positions of revoked partitions are never dropped
                offsets = [TopicPartition("orders", *position) for position in self.positions.items()]
                results = self.consumer.commit(offsets=offsets, asynchronous=False)
            else:
                results = self.consumer.commit(asynchronous=False)
            for result in results:
                if result.error:
                    raise KafkaException(result.error)
        except KafkaException as error:
            if error.args[0].code() not in REBALANCED:
                raise
            log.warning("not committed: %s", error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--static", action="store_true", help="be a static member")
    parser.add_argument(
        "--mistake", default="none", choices=["none", "no-dedupe", "memory-dedupe", "commit-first", "stale-offsets"]
    )
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    settings = {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        "group.id": "ledger",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": "false",
    }
    if arguments.static:
        settings["group.instance.id"] = "ledger-" + os.environ["KSIM_INSTANCE"]
    consumer = Consumer(settings)
    try:
        ledger = Ledger(consumer, arguments.mistake)
        consumer.subscribe(["orders"])
        while not stopping.is_set():
            if batch := consumer.consume(num_messages=50, timeout=0.2):
                ledger.handle(batch)
    finally:
        consumer.close()


if __name__ == "__main__":
    main()
