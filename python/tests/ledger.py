"""A service for test_check.py. It books each order in a file, and books it again if it is delivered again."""

import os
from pathlib import Path

from confluent_kafka import Consumer

consumer = Consumer(
    {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        "group.id": "ledger",
        "group.protocol": "consumer",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
)
consumer.subscribe(["orders"])
with Path(os.environ["KSIM_DIR"], "ledger").open("ab", buffering=0) as ledger:
    while order := consumer.poll():
        ledger.write(b"booked %b\n" % order.value())
        consumer.commit(order, asynchronous=False)
