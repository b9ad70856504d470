"""aiokafka in the client matrix. conformance/README.md has the protocol."""

import asyncio
import os
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def setting(name: str) -> str:
    return os.environ[f"CLIENT_{name}"]


def report(partition: int, offset: int, value: str) -> None:
    print(partition, offset, value, flush=True)


async def produce() -> None:
    acks, codec = int(setting("ACKS")), setting("CODEC")
    async with AIOKafkaProducer(
        bootstrap_servers=setting("BOOTSTRAP"),
        acks=acks,
        enable_idempotence=acks == -1,
        compression_type=None if codec == "none" else codec,
    ) as producer:
        while line := await asyncio.to_thread(sys.stdin.readline):
            partition, *values = line.split()
            results = [await producer.send(setting("TOPIC"), v.encode(), partition=int(partition)) for v in values]
            for value, stored in zip(values, await asyncio.gather(*results), strict=True):
                report(stored.partition, stored.offset, value)


async def consume() -> None:
    async with AIOKafkaConsumer(
        setting("TOPIC"),
        bootstrap_servers=setting("BOOTSTRAP"),
        group_id=setting("GROUP"),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    ) as consumer:
        end_of_input = asyncio.create_task(asyncio.to_thread(sys.stdin.read))
        while not end_of_input.done():
            for records in (await consumer.getmany(timeout_ms=100)).values():
                for record in records:
                    report(record.partition, record.offset, record.value.decode())
        await consumer.commit()


if __name__ == "__main__":
    asyncio.run({"produce": produce, "consume": consume}[sys.argv[1]]())
