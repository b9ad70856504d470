"""Books each order in SQLite exactly once, with confluent-kafka. It keeps its offsets there too, and commits none."""

import argparse
import json
import os
import sqlite3
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (order_id TEXT, customer TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS offsets (part INTEGER PRIMARY KEY, next INTEGER);
"""


class Journal:
    def __init__(self, mistake: str) -> None:
        self.mistake = mistake
        self.db = sqlite3.connect(Path(os.environ["KSIM_DIR"], "ledger.db"), timeout=60)
        self.db.executescript(SCHEMA)

    def next_offset(self, partition: int) -> int:
        row = self.db.execute("SELECT next FROM offsets WHERE part = ?", [partition]).fetchone()
        return int(row[0]) if row else OFFSET_BEGINNING

    def resume(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([TopicPartition(p.topic, p.partition, self.next_offset(p.partition)) for p in partitions])

    def book(self, message: Message) -> None:
        if message.error():
            raise KafkaException(message.error())
        partition, offset = message.partition() or 0, message.offset() or 0
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if self.mistake != "no-fence" and offset < self.next_offset(partition):
                return  # the partition's next owner has booked it
            self.db.execute("INSERT INTO entries VALUES (:id, :customer, :cents)", json.loads(message.value() or b"{}"))
            self.db.execute("REPLACE INTO offsets VALUES (?, ?)", [partition, offset + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mistake", default="none", choices=["none", "no-fence"])
    journal = Journal(parser.parse_args().mistake)
    consumer = Consumer(
        {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "group.id": "journal", "enable.auto.commit": False}
    )
    consumer.subscribe(["orders"], on_assign=journal.resume)
    while True:
        if (message := consumer.poll(1)) is not None:
            journal.book(message)


if __name__ == "__main__":
    main()
