"""aiokafka in the client matrix. conformance/README.md has the protocol."""

import asyncio
import os
import ssl
import sys
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.abc import AbstractTokenProvider


@dataclass
class Token(AbstractTokenProvider):  # type: ignore[misc]
    value: str

    async def token(self) -> str:
        return self.value


@dataclass
class Job:
    settings: dict[str, str]
    lines: asyncio.StreamReader
    output: asyncio.StreamWriter

    def report(self, partition: int, offset: int, value: bytes) -> None:
        self.output.write(b"%d %d %s\n" % (partition, offset, value))

    def connection(self) -> dict[str, object]:
        mechanism, secret, ca = (self.settings[name] for name in ("mechanism", "secret", "ca"))
        config: dict[str, object] = {"bootstrap_servers": self.settings["bootstrap"]}
        if mechanism:
            config.update(
                security_protocol="SASL_SSL" if ca else "SASL_PLAINTEXT",
                ssl_context=ssl.create_default_context(cafile=ca) if ca else None,
                sasl_mechanism=mechanism,
                sasl_plain_username="alice",
                sasl_plain_password=secret,
                sasl_oauth_token_provider=Token(secret),
            )
        return config

    def member(self) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            self.settings["topic"],
            group_id=self.settings["group"],
            isolation_level=self.settings["isolation"],
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            **self.connection(),
        )

    async def send(self, producer: AIOKafkaProducer, topic: str, records: list[tuple[int, bytes]]) -> None:
        results = [await producer.send(topic, value, partition=partition) for partition, value in records]
        for (_, value), stored in zip(records, await asyncio.gather(*results), strict=True):
            self.report(stored.partition, stored.offset, value)


async def produce(job: Job) -> None:
    acks, codec = int(job.settings["acks"]), job.settings["codec"]
    async with AIOKafkaProducer(
        acks=acks,
        enable_idempotence=acks == -1,
        compression_type=None if codec == "none" else codec,
        **job.connection(),
    ) as producer:
        await producer.client.fetch_all_metadata()  # its start overlooks a refused token
        async for line in job.lines:
            partition, *values = line.split()
            await job.send(producer, job.settings["topic"], [(int(partition), value) for value in values])


async def consume(job: Job) -> None:
    in_group = job.settings["group"] != ""
    async with job.member() if in_group else AIOKafkaConsumer(**job.connection()) as consumer:
        if not in_group:
            partition = TopicPartition(job.settings["topic"], 0)
            consumer.assign([partition])
            consumer.seek(partition, 0)
        while not job.lines.at_eof():
            for records in (await consumer.getmany(timeout_ms=100)).values():
                for record in records:
                    job.report(record.partition, record.offset, record.value)
        if in_group:
            await consumer.commit()


async def transact(job: Job) -> None:
    async with AIOKafkaProducer(transactional_id="billing", **job.connection()) as producer, job.member() as consumer:
        async for line in job.lines:
            match line.split():
                case [b"copy", count]:
                    records = [await consumer.getone() for _ in range(int(count))]
                    positions = {p: await consumer.position(p) for p in consumer.assignment()}
                    await producer.begin_transaction()
                    await producer.send_offsets_to_transaction(positions, job.settings["group"])
                    await job.send(producer, "invoices", [(r.partition, r.value) for r in records])
                case [b"commit"]:
                    await producer.commit_transaction()
                case [b"abort"]:
                    await producer.abort_transaction()


async def run(lines: asyncio.StreamReader, output: asyncio.StreamWriter) -> None:
    first = (await lines.readline()).decode().removesuffix("\n")
    settings = dict(setting.split("=", 1) for setting in first.split("\t"))
    role = {"produce": produce, "consume": consume, "transact": transact}[settings["role"]]
    try:
        await role(Job(settings, lines, output))
        output.write(b"done\n")
    except Exception as error:  # noqa: BLE001 - the test judges it
        output.write(f"failed: {error!r}\n".encode())
    output.close()


async def main() -> None:
    server = await asyncio.start_server(run, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)  # a job of a failed test may never end


if __name__ == "__main__":
    asyncio.run(main())
