"""These tests run pytest as a user would."""

import os
import select
import subprocess
import sys

import pytest


def test_a_failed_test_tells_the_story_under_xdist(pytester: pytest.Pytester) -> None:
    pytester.makepyfile("""
        import pytest

        @pytest.mark.ksim(topics=["orders replicas=1,2,3"])
        @pytest.mark.parametrize("acks", ["1", "all"])
        @pytest.mark.parametrize("name", ["a/b", "a:b"])
        def test_write(ksim, acks, name):
            assert ksim.audit().acknowledged == 0
            ksim.run("stall 2 3 for=5s", f"produce orders acks={acks}", "kill 1", "settle")
            assert ksim.audit().lost == 0
    """)
    result = pytester.runpytest_subprocess("-n", "2", "-rA", "--strict-markers", "--ksim-timelines", "pages")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*ksim: the cluster*", "*kill 1*", "lost: *Prevented by acks=all", "timeline: file:*"])
    assert result.stdout.str().count("ksim: the cluster") == 2
    assert len(list(pytester.path.glob("pages/ksim-test_write-*.html"))) == 2


def test_a_cluster_of_the_users_own_fixture_tells_its_story_or_its_end(pytester: pytest.Pytester) -> None:
    pytester.makepyfile("""
        import pytest
        from ksim import Cluster

        @pytest.fixture(scope="module")
        def shared():
            with Cluster() as cluster:
                yield cluster

        def test_unmet(shared):
            shared.run("pause 3", "expect broker 3 state=running")

        def test_closed(shared):
            shared.close()
            assert False

        @pytest.mark.ksim("orders")
        def test_misused_marker(ksim):
            pass
    """)
    blocked = pytester.makefile(".txt", "a file where the folder should be")
    result = pytester.runpytest_subprocess("--ksim-timelines", blocked)
    result.assert_outcomes(failed=2, errors=1)
    result.stdout.fnmatch_lines(["*takes keywords*", "*fixture shared*", "*paused*", "no timeline:*", "*has ended*"])


def test_no_process_outlives_a_killed_test_run() -> None:
    program = "import ksim, time; print(ksim.Cluster()._process.pid, flush=True); time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as tests:
        assert tests.stdout
        cluster = os.pidfd_open(int(tests.stdout.readline()))
        tests.kill()
    assert select.select([cluster], [], [], 30)[0], "ksim still runs"
    os.close(cluster)
