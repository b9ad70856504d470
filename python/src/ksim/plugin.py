"""The pytest plug-in: the fixture `ksim`, its marker, and the cluster's story in the report of a failed test."""

import re
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ksim.cluster import Cluster, KsimError

_SHOWN_EVENTS = 40


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ksim").addoption(
        "--ksim-timelines",
        metavar="DIR",
        type=Path,
        help="write the timeline of each failed test's cluster to DIR, instead of the temporary directory",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "ksim(topics, brokers, settings, snapshot, ...): the cluster of the fixture ksim"
    )


@pytest.fixture
def ksim(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A Kafka cluster for this test alone. `@pytest.mark.ksim(...)` takes the arguments of `ksim.Cluster`."""
    options: dict[str, Any] = {}
    for marker in request.node.iter_markers("ksim"):  # the closest comes first, and wins
        if marker.args:
            pytest.fail('the marker ksim takes keywords, as in ksim(topics=["orders"])', pytrace=False)
        settings = {**(marker.kwargs.get("settings") or {}), **options.get("settings", {})}
        options = {**marker.kwargs, **options, "settings": settings}
    with Cluster(**options) as cluster:
        yield cluster


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and call.excinfo.traceback[-1].frame.code.raw is Cluster.check.__code__:
        return report  # its trials had clusters of their own
    if report.failed and report.when != "teardown" and isinstance(item, pytest.Function):
        for name, value in (item.funcargs or {}).items():
            if isinstance(value, Cluster):
                report.sections.append((f"ksim: the cluster of the fixture {name}", _story(item, value)))
    return report


def _story(item: pytest.Item, cluster: Cluster) -> str:
    try:
        parts = [cluster.run(step) for step in (f"trace last={_SHOWN_EVENTS}", "status", "audit")]
    except KsimError as error:
        return str(error)
    try:
        page = f"timeline: {cluster.timeline(_new_page(item)).as_uri()}"
    except (KsimError, OSError) as error:  # the test's own failure must still be reported
        page = f"no timeline: {error}"
    return "\n".join(part for part in (*parts, cluster.log(), page) if part)


def _new_page(item: pytest.Item) -> Path:
    """Names a file after the test, that no other test or worker takes."""
    folder: Path | None = item.config.getoption("ksim_timelines")
    if folder:
        folder = item.config.invocation_params.dir / folder
        folder.mkdir(parents=True, exist_ok=True)
    prefix = re.sub(r"[^\w.-]+", "-", item.name, flags=re.ASCII)[:100]
    with tempfile.NamedTemporaryFile(prefix=f"ksim-{prefix}-", suffix=".html", dir=folder, delete=False) as page:
        return Path(page.name)
