"""Records, and their form on the control endpoint."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Data = bytes | str | None


@dataclass(frozen=True)
class NewRecord:
    """A record to seed. A `str` is stored as UTF-8, and `None` as null.

    Without a partition, a key goes where the Java client would send it. The timestamp is in milliseconds.
    """

    value: Data
    key: Data = None
    headers: Mapping[str, Data] | Sequence[tuple[str, Data]] = ()
    partition: int | None = None
    timestamp: int | None = None


@dataclass(frozen=True)
class Record:
    """A record of a topic. The timestamp is in milliseconds."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


def _spell(name: str, data: Data) -> dict[str, object]:
    if data is None:
        return {name: None}
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise TypeError(f"a record's {name} is bytes, str or None, not {type(data).__name__}")
    raw = data.encode() if isinstance(data, str) else data
    return {name: b64encode(raw).decode(), f"{name}_encoding": "base64"}


def to_line(record: NewRecord | Record) -> dict[str, object]:
    """Gives the JSON that the step `seed` takes."""
    headers = record.headers.items() if isinstance(record.headers, Mapping) else record.headers
    line = _spell("key", record.key) | _spell("value", record.value)
    line["headers"] = [_spell("key", key) | _spell("value", value) for key, value in headers]
    place = {"partition": record.partition, "timestamp": record.timestamp}
    if isinstance(record, Record):  # it was read, so it ages from now on
        line["dumped"] = True
    return line | {name: number for name, number in place.items() if number is not None}


def _read(pair: Mapping[str, Any], name: str) -> bytes | None:
    text: str | None = pair[name]
    if text is None:
        return None
    return b64decode(text) if pair.get(f"{name}_encoding") else text.encode()


def from_line(line: Mapping[str, Any]) -> Record:
    """Reads a line of a dump."""
    headers = [((_read(h, "key") or b"").decode(errors="replace"), _read(h, "value")) for h in line.get("headers", [])]
    return Record(
        line["partition"], line["offset"], line["timestamp"], _read(line, "key"), _read(line, "value"), headers
    )
