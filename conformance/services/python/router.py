"""Routes each order to review or approved, at least once, with confluent-kafka and the consumer group protocol.

It writes without waiting, and once a second it flushes and commits.
"""

import argparse
import json
import logging
import os
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

log = logging.getLogger("router")


class Router:
    def __init__(self, mistake: str) -> None:
        self.mistake = mistake
        self.stopping = threading.Event()
        self.failure: KafkaError | None = None
        self.workers = ThreadPoolExecutor(max_workers=4)
        servers = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
        self.producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True, "linger.ms": 1000})
        self.consumer = Consumer(
            {
                "bootstrap.servers": servers,
                "group.id": "router",
                "group.protocol": "consumer",
                "auto.offset.reset": "earliest",
                "enable.auto.commit": mistake == "auto-commit-workers",
            }
        )

    def run(self) -> None:
        self.consumer.subscribe(["orders"], on_revoke=lambda *_: self.checkpoint(), on_lost=lambda *_: None)
        due = time.monotonic() + 1
        while not self.stopping.is_set():
            if (message := self.consumer.poll(0.1)) is not None:
                self.handle(message)
            if time.monotonic() >= due:
                self.checkpoint()
                due = time.monotonic() + 1
        self.workers.shutdown()
        self.checkpoint()

    def handle(self, message: Message) -> None:
        if error := message.error():
            if error.fatal():
                raise KafkaException(error)
            log.warning("consuming: %s", error)
        elif self.mistake == "auto-commit-workers":
            self.workers.submit(self.route_and_wait, message)
        else:
            self.route(message)

    def route(self, message: Message) -> None:
        order = json.loads(message.value() or b"{}")
        event = {
            "meta": {"event_id": str(uuid.uuid4()), "at": datetime.now(UTC).isoformat(timespec="seconds")},
            "order": order,
        }
        self.producer.produce(
            "review" if order["cents"] >= 5000 else "approved",
            key=message.key(),
            value=json.dumps(event),
            headers={"trace-id": uuid.uuid4().hex},
            on_delivery=None if self.mistake == "no-delivery-report" else self.delivered,
        )

    def route_and_wait(self, message: Message) -> None:
        self.route(message)
        self.producer.flush()

    def delivered(self, error: KafkaError | None, _: Message) -> None:
        self.failure = self.failure or error

    def checkpoint(self) -> None:
        if self.mistake == "auto-commit-workers":
            return
        if not (self.mistake == "no-flush-on-exit" and self.stopping.is_set()):
            self.producer.flush()
        if self.failure:
            raise KafkaException(self.failure)
        try:
            log.info("committed %s", self.consumer.commit(asynchronous=False))
        except KafkaException as error:  # the next checkpoint tries again
            if error.args[0].code() != KafkaError._NO_OFFSET:
                log.warning("not committed: %s", error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mistake", default="none", choices=["none", "auto-commit-workers", "no-delivery-report", "no-flush-on-exit"]
    )
    logging.basicConfig(level=logging.INFO)
    router = Router(parser.parse_args().mistake)
    signal.signal(signal.SIGTERM, lambda *_: router.stopping.set())
    try:
        router.run()
    finally:
        router.consumer.close()


if __name__ == "__main__":
    main()
