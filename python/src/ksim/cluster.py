"""Runs `ksim serve`, and drives it through its control endpoint."""

import json
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib.metadata import files
from itertools import islice
from os import PathLike, environ, fspath
from pathlib import Path
from typing import Self
from urllib.parse import urlencode, urlsplit

from ksim.records import NewRecord, Record, from_line, to_line
from ksim.views import Audit, Status, decode

_EXIT_SECONDS = 10
_WAIT_SECONDS = 30


class KsimError(Exception):
    """The cluster did not start or answer, or a step is wrong or cannot be done."""


class Unmet(AssertionError):
    """An `expect`, `wait` or `settle` did not hold, or `check` found a failure."""


def _binary() -> str:
    for file in files("ksim") or []:
        if file.name in ("ksim", "ksim.exe"):
            return str(file.locate())
    raise KsimError("this installation of ksim lacks its binary; install the wheel again")


def _each(values: str | Iterable[str]) -> Iterable[str]:
    return [values] if isinstance(values, str) else values


class Cluster:
    """A cluster in a process of its own, on free ports. Close it, or use it in a `with` statement.

    Args:
        topics: Each is `NAME`, `NAME:PARTITIONS`, or `NAME KEY=VALUE...` as in the step `topic`.
        brokers: How many; their ids count from 1. The default is 3, or as many as were saved.
        settings: Kafka's broker settings.
        load_balancer: Makes `bootstrap` one address that stays, and leads to some running broker.
        snapshot: A file from `save` to start from. The step `reset` returns to it.
        data_dir: A folder that keeps the cluster, so that a later one with the same folder carries on.
        registry: Whether to serve a schema registry.
        schemas: A `.avsc`, `.proto` or `.json` file to register for each subject. It starts the registry too.
        flags: Further arguments of `ksim serve`, such as `["--tls"]`.
    """

    bootstrap: str
    """The value for a client's `bootstrap.servers`."""
    control: str
    """The URL of the control endpoint."""
    registry: str
    """The value for a client's `schema.registry.url`. It is empty without a registry."""
    tls: Mapping[str, str]
    """With TLS, the paths of the PEM files `ca`, `cert`, `key` and `keystore`."""

    def __init__(
        self,
        *,
        topics: str | Iterable[str] = (),
        brokers: int | None = None,
        settings: Mapping[str, str | int | float | bool] | None = None,
        load_balancer: bool = False,
        snapshot: str | PathLike[str] | None = None,
        data_dir: str | PathLike[str] | None = None,
        registry: bool = False,
        schemas: Mapping[str, str | PathLike[str]] | None = None,
        flags: str | Iterable[str] = (),
    ) -> None:
        self._shape = ["--exit-with-parent", *(f"--topic={topic}" for topic in _each(topics))]
        if brokers is not None:
            self._shape.append(f"--brokers={brokers}")
        if snapshot is not None:
            self._shape.append(f"--from={Path(snapshot).absolute()}")
        serve = [_binary(), "serve", "--port=0", *([] if data_dir is None else [f"--data-dir={fspath(data_dir)}"])]
        for name, value in (settings or {}).items():
            self._shape.append(f"--set={name}={json.dumps(value) if isinstance(value, bool) else value}")
        if load_balancer:
            self._shape.append("--load-balancer")
        self._shape += ["--registry=0"] if registry else []
        self._shape += [f"--schema={subject}={Path(path).absolute()}" for subject, path in (schemas or {}).items()]
        self._shape += _each(flags)
        with ExitStack() as undo:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="ksim-")))
            self._log = folder / "log"
            with self._log.open("wb") as log:
                # In a session of its own, it outlasts a Ctrl-C for as long as the tests take to clean up.
                self._process = subprocess.Popen(
                    [*serve, *self._shape, f"--ready-file={folder / 'ready.json'}"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
            undo.callback(self._end_process)
            self._await_ready(folder / "ready.json")
            self._undo = undo.pop_all()

    def _await_ready(self, ready_file: Path) -> None:
        assert self._process.stdout
        self._process.stdout.readline()  # it prints its addresses once the file is there
        if not ready_file.exists():
            raise KsimError(f"the cluster did not start: {self.log().strip()}")
        ready = json.loads(ready_file.read_bytes())
        self.bootstrap, self.control = ready["bootstrap"], ready["control"]
        self.registry = ready.get("registry", "")
        self.tls = {name: path for name, path in ready.get("tls", {}).items() if isinstance(path, str)}

    def _end_process(self) -> None:
        self._process.terminate()
        try:
            self._process.communicate(timeout=_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ksim.Cluster {self.bootstrap}>"

    def close(self) -> None:
        """Ends the cluster, and waits until its process is gone. It can be called more than once."""
        self._undo.close()

    def run(self, *steps: str) -> str:
        """Does steps, such as `"kill leader:orders/0"`, and returns what they print. Each may hold several lines."""
        __tracebackhide__ = True
        return self._request("POST", "/steps", "\n".join(steps)).decode(errors="replace")

    def seed(self, topic: str, path: str | PathLike[str], *options: str) -> None:
        """Appends a file's records to a topic. `run` cannot, since the cluster reads no files.

        The options are those of the step `seed`, such as `"value-schema=orders-value"`.
        """
        self._command("ctl", "seed", topic, str(Path(path).absolute()), *options)

    def seed_records(self, topic: str, *records: NewRecord | Record | bytes | str) -> None:
        """Appends records to a topic, all or none. A `bytes` or `str` is a value."""
        lines = (to_line(r if isinstance(r, NewRecord | Record) else NewRecord(r)) for r in records)
        self.run(" ".join(["seed", json.dumps(topic), *(f"record={json.dumps(json.dumps(line))}" for line in lines)]))

    def records(self, topic: str) -> list[Record]:
        """Returns what a `read_committed` consumer gets from a topic, partition by partition."""
        return list(self._dump(topic, 0))

    def wait_records(self, topic: str, count: int, timeout: float = _WAIT_SECONDS) -> list[Record]:
        """Returns the first `count` of a topic's `records`, or raises Unmet after `timeout` seconds."""
        __tracebackhide__ = True
        if count < 1:
            raise ValueError(f"cannot wait for {count} records; `records` tells that there are none")
        with closing(self._follow(topic, timeout)) as arriving:
            records = list(islice(arriving, count))
        if len(records) < count:
            raise Unmet(f"{topic} had only {len(records)} of {count} records within {timeout:g} s")
        return records

    def wait_record(self, topic: str, match: Callable[[Record], object], timeout: float = _WAIT_SECONDS) -> Record:
        """Returns the first of a topic's `records` that matches, or raises Unmet after `timeout` seconds."""
        __tracebackhide__ = True
        seen = 0
        with closing(self._follow(topic, timeout)) as arriving:
            for record in arriving:
                if match(record):
                    return record
                seen += 1
        raise Unmet(f"none of the {seen} records of {topic} matched within {timeout:g} s")

    def _follow(self, topic: str, seconds: float) -> Generator[Record, None, None]:
        return self._dump(topic, max(seconds, 1e-6))  # only a dump that waits allows for a missing topic

    def _dump(self, topic: str, seconds: float) -> Generator[Record, None, None]:
        with closing(self._lines("GET", "/dump?" + urlencode({"topic": topic, "wait": f"{seconds:f}s"}))) as lines:
            for text in lines:
                if "error" in (line := json.loads(text)):
                    raise KsimError(line["error"])
                yield from_line(line)

    def assert_clean(self, *kinds: str) -> None:
        """Is short for `audit().assert_clean(*kinds)`."""
        __tracebackhide__ = True
        self.audit().assert_clean(*kinds)

    def clear(self, *, keep: str | Iterable[str] = ()) -> None:
        """Ends faults, empties all topics but those to keep and clears the audit, while clients carry on."""
        topics = ",".join(_each(keep))
        self.run(f"clear keep={json.dumps(topics)}" if topics else "clear")

    def schema(self, subject: str, path: str | PathLike[str], *options: str) -> None:
        """Registers a schema's file, with the options of the step `schema`."""
        self._command("ctl", "schema", subject, f"file={Path(path).absolute()}", *options)

    def save(self, path: str | PathLike[str]) -> Path:
        """Writes a snapshot, for `Cluster(snapshot=...)`, and returns its absolute path."""
        file = Path(path).absolute()
        self._command("save", str(file))
        return file

    def _command(self, *arguments: str) -> None:
        command = [_binary(), *arguments]
        self._check_running()
        env = {**environ, "KSIM_CONTROL": self.control}  # other users can read arguments, and it may hold a secret
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if done.returncode:
            raise KsimError(done.stderr.strip())

    def check(
        self,
        command: str | Sequence[str | PathLike[str]],
        *,
        inputs: Mapping[str, str | PathLike[str]] | None = None,
        effects: str | None = None,
        reset: str | None = None,
        once: str | Iterable[str] = (),
        ordered: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        dead_letter: str | None = None,
        budget: float | None = None,
        parallel: int | None = None,
        out: str | PathLike[str] | None = None,
        html: str | PathLike[str] | None = None,
    ) -> str:
        """Runs `ksim check` on a service, with clusters that start like this one, and returns its report.

        The arguments are its flags. `inputs` has a seed file for each topic, and `budget` is in seconds.
        It raises Unmet if it finds a failure, and KsimError if it cannot judge.
        """
        __tracebackhide__ = True
        single: dict[str, object] = {"effects": effects, "reset": reset, "dead-letter": dead_letter}
        single |= {"parallel": parallel, "out": out and fspath(out), "html": html and fspath(html)}
        single["budget"] = None if budget is None else f"{budget:f}s"
        flags = [f"--{name}={value}" for name, value in single.items() if value is not None]
        flags += [f"--input={topic}={fspath(path)}" for topic, path in (inputs or {}).items()]
        for name, values in (("once", once), ("ordered", ordered), ("ignore", ignore)):
            flags += [f"--{name}={value}" for value in _each(values)]
        words = shlex.split(command) if isinstance(command, str) else [fspath(word) for word in command]
        done = subprocess.run(
            [_binary(), "check", *self._shape, *flags, "--", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            failure = Unmet if done.returncode == 1 else KsimError
            raise failure((done.stdout + done.stderr).strip())
        return done.stdout

    def status(self) -> Status:
        """Describes the brokers, partitions, groups, faults and parked requests."""
        return decode(Status, json.loads(self._request("GET", "/status")))

    def audit(self) -> Audit:
        """Tells what has become of the clients' records. After a fault, run `settle` first for a last word."""
        return decode(Audit, json.loads(self._request("GET", "/audit")))

    def timeline(self, path: str | PathLike[str]) -> Path:
        """Writes what has happened so far as a self-contained HTML page, and returns its absolute path."""
        page = Path(path).absolute()
        page.write_bytes(self._request("GET", "/timeline.html"))
        return page

    def log(self) -> str:
        """Returns the cluster's notices, such as why a client failed to authenticate. They end with the cluster."""
        return self._log.read_text(encoding="utf-8", errors="replace") if self._log.exists() else ""

    def _check_running(self) -> None:
        if self._process.poll() is not None:  # its port may be another cluster's by now
            raise KsimError(f"the cluster has ended with status {self._process.returncode}\n{self.log()}".strip())

    def _request(self, method: str, path: str, body: str = "") -> bytes:
        __tracebackhide__ = True
        return b"".join(self._lines(method, path, body))

    def _lines(self, method: str, path: str, body: str = "") -> Generator[bytes, None, None]:
        __tracebackhide__ = True
        self._check_running()
        try:
            url = urlsplit(self.control)
            # Unlike urllib, this ignores HTTP_PROXY.
            with closing(HTTPConnection(url.netloc)) as connection:
                connection.request(method, url.path + path, body.encode())
                response = connection.getresponse()
                if response.status != HTTPStatus.OK:
                    failure = Unmet if response.status == HTTPStatus.EXPECTATION_FAILED else KsimError
                    raise failure(response.read().decode(errors="replace").strip())
                # Unlike readline, read1 raises if the answer is cut short.
                rest = b""
                while chunk := response.read1():
                    *whole, rest = (rest + chunk).split(b"\n")
                    yield from (line + b"\n" for line in whole)
                if rest:
                    yield rest
        except (OSError, HTTPException) as error:
            raise KsimError(f"the cluster did not answer: {error}\n{self.log()}".strip()) from error
