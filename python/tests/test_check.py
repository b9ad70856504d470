"""These tests check a service as a user would."""

import sys
from pathlib import Path

import pytest

from ksim import Cluster, KsimError, Unmet

SERVICE = Path(__file__).with_name("ledger.py")


@pytest.fixture
def orders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("PATH", "/usr/bin:/bin")  # for sh and cat
    path = tmp_path / "orders.txt"
    path.write_text("".join(f"o-{100 + i}\n" for i in range(8)))
    return path


@pytest.mark.ksim(topics=["orders:2"])
def test_the_ledger_loses_no_order(ksim: Cluster, orders: Path) -> None:
    report = ksim.check([sys.executable, SERVICE], inputs={"orders": orders}, effects="cat $KSIM_DIR/ledger")
    assert "8 lines of effects" in report


@pytest.mark.ksim(topics=["orders:2"], settings={"min.insync.replicas": 2})
def test_a_failure_comes_with_its_script(ksim: Cluster, orders: Path) -> None:
    script = orders.with_name("bug.ksim")
    with pytest.raises(Unmet, match="repeats its work"):
        ksim.check(
            [sys.executable, SERVICE],
            inputs={"orders": orders},
            effects="cat $KSIM_DIR/ledger",
            once="effects",
            budget=120,
            out=script,
        )
    for part in ("min.insync.replicas=2", "topic orders partitions=2", "check-service once=effects"):
        assert part in script.read_text()


def test_what_cannot_be_judged_is_an_error(ksim: Cluster, orders: Path) -> None:
    with pytest.raises(KsimError, match=r"(?s)never connected.*no database"):
        ksim.check("sh -c 'echo no database; exit 3'", inputs={"orders": orders})
    with pytest.raises(KsimError, match="must run in turn"):
        ksim.check("true", inputs={"orders": orders}, reset="true", parallel=2)


def test_a_failed_check_does_not_tell_of_the_idle_cluster(pytester: pytest.Pytester) -> None:
    pytester.makepyfile("def test_it(ksim): ksim.check('no-such-program')")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*KsimError: *no-such-program*"])
    result.stdout.no_fnmatch_line("*ksim: the cluster*")
