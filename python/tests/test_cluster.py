"""These tests run against the installed wheel."""

import json
import socket
import subprocess
import sysconfig
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ksim import Audit, Cluster, Fault, KsimError, Parked, Unmet

COMMAND = Path(sysconfig.get_path("scripts"), "ksim")
LOSE_A_RECORD = ("stall 2 3", "produce orders acks=1 value=a", "kill 1", "heal", "settle")

pytestmark = pytest.mark.ksim(topics="orders replicas=1,2,3", settings={"default.replication.factor": 2})


def test_the_audit_tells_of_a_loss(ksim: Cluster) -> None:
    ksim.run(*LOSE_A_RECORD)
    audit = ksim.audit()
    assert (audit.acknowledged, audit.lost) == (1, 1)
    assert (audit.findings[0].kind, audit.findings[0].saved_by) == ("lost", ["acks=all"])


def test_an_audit_is_clean_only_if_it_is_sure() -> None:
    with Cluster(topics="orders replicas=1,2,3", flags="--manual-clock") as cluster:
        cluster.run("produce orders")
        cluster.audit().assert_clean()
        cluster.run(*LOSE_A_RECORD[:-1])
        with pytest.raises(AssertionError, match="settle first"):
            cluster.audit().assert_clean()
        cluster.run("settle")
        with pytest.raises(AssertionError, match="found lost=1"):
            cluster.audit().assert_clean()
        cluster.audit().assert_clean("duplicated", "lost-commits")
        with pytest.raises(ValueError, match="lsot"):
            cluster.audit().assert_clean("lsot")


def test_the_audit_has_every_count_of_the_binary(ksim: Cluster) -> None:
    printed = subprocess.check_output([COMMAND, "ctl", "--control", ksim.control, "--json", "audit"])
    assert set(json.loads(printed)) <= {field.name for field in fields(Audit)}


def test_the_status_shows_each_replica_and_group(ksim: Cluster) -> None:
    ksim.run("produce orders/0 count=3", "commit group=billing orders/0 offset=1")
    ksim.run("stall 3", "produce orders/0 acks=1", "kill 2")
    status = ksim.status()
    assert [log.log_end for log in status.partition("orders").logs] == [4, 4, 3]
    assert [broker.state for broker in status.brokers] == ["running", "down", "running"]
    assert [(group.group, group.offsets[0].committed) for group in status.groups] == [("billing", 1)]
    with pytest.raises(KeyError, match="orders/7"):
        status.partition("orders", 7)


def test_the_status_shows_the_controller_and_each_release() -> None:
    with Cluster(flags="--kafka-version=3.9") as cluster:
        cluster.run("upgrade 2 4.4", "pause controller")
        status = cluster.status()
    assert [broker.kafka_version for broker in status.brokers] == ["3.9", "4.4", "3.9"]
    assert (status.controller.state, status.controller.features) == ("paused", {"metadata.version": 21})


def test_the_status_shows_faults_and_parked_requests(ksim: Cluster) -> None:
    ksim.run("inject produce hold name=slow", "produce orders/0 client=shop background", "wait parked produce")
    status = ksim.status()
    assert status.faults == [Fault(step="inject produce hold name=slow", name="slow", hits=1)]
    assert status.parked == [Parked(broker=1, api="Produce", client_id="shop", partitions=["orders/0"])]
    ksim.run("heal", "end")
    assert (ksim.status().faults, ksim.status().parked) == ([], [])


def test_the_status_has_every_field_of_the_binary() -> None:
    with Cluster(topics="orders", flags="--manual-clock") as cluster:
        cluster.run("produce orders", "consume orders group=billing background", "advance 1s", "commit", "stall 3")
        cluster.run("quota client=producer producer_byte_rate=1", "produce orders")
        printed = json.loads(
            subprocess.check_output([COMMAND, "ctl", "--control", cluster.control, "--json", "status"])
        )
        assert asdict(cluster.status()) == printed
    assert printed["groups"][0]["members"][0]["assigned"] == {"orders": [0]}


def test_a_control_endpoint_with_a_secret_is_driven(tmp_path: Path) -> None:
    (tmp_path / "orders.txt").write_text("a\n")
    with Cluster(topics="orders", flags="--control-secret=s3cret") as cluster:
        assert cluster.control.endswith("/s3cret")
        cluster.seed("orders", tmp_path / "orders.txt")
        cluster.run("expect partition orders/0 values=a")
        assert len(cluster.status().brokers) == 3


def test_a_file_is_seeded_and_a_group_shows_its_members(ksim: Cluster, tmp_path: Path) -> None:
    (tmp_path / "my orders.txt").write_text("a\nb\n")
    ksim.seed("orders", tmp_path / "my orders.txt")
    ksim.run("expect partition orders/0 values=a,b", "consume orders group=billing client=reader background")
    ksim.run("wait group billing members=1")
    assert [member.client_id for member in ksim.status().groups[0].members] == ["reader"]
    with pytest.raises(KsimError, match="absent"):
        ksim.seed("orders", tmp_path / "absent")


def test_a_snapshot_and_a_folder_outlast_their_cluster(tmp_path: Path) -> None:
    with Cluster(topics="orders", brokers=1, data_dir=tmp_path / "my data") as first:
        first.run("seed orders value=a")
        snapshot = first.save(tmp_path / "shop.snapshot")
        first.run("seed orders value=b")
    with Cluster(snapshot=snapshot) as copy, Cluster(data_dir=tmp_path / "my data") as second:
        copy.run("seed orders value=c", "reset", "expect partition orders/0 values=a isr=1")
        second.run("expect partition orders/0 values=a,b isr=1")


def test_the_timeline_is_a_page_that_holds_the_story(ksim: Cluster, tmp_path: Path) -> None:
    ksim.run(*LOSE_A_RECORD)
    page = ksim.timeline(tmp_path / "lost.html").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html>")
    assert "stall 2 3" in page


def test_an_unmet_check_is_an_assertion_and_a_wrong_step_is_not(ksim: Cluster) -> None:
    with pytest.raises(Unmet, match=r"(?s)line 2.*actual leader=1"):
        ksim.run("heal", "expect partition orders/0 leader=2")
    with pytest.raises(KsimError, match='did you mean "kill"'):
        ksim.run("kil 1")


def test_steps_carry_any_text_past_a_proxy_setting(ksim: Cluster, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("http_proxy", ksim.control + "/not-a-proxy")
    with pytest.raises(Unmet, match="thé☕"):
        ksim.run("seed orders value=thé☕ partition=0", "expect partition orders/0 values=tea")


@pytest.mark.ksim(brokers=4, settings={"unclean.leader.election.enable": True})
def test_the_closest_marker_adds_to_the_others(ksim: Cluster) -> None:
    assert len(ksim.bootstrap.split(",")) == 4
    ksim.run("topic other")
    assert len(ksim.status().partition("other").replicas) == 2
    ksim.run("stall 2 3", "produce orders/0", "kill 1", "heal", "settle", "expect audit lost=1")


@pytest.mark.ksim(flags=["--tls"])
def test_tls_files_are_named(ksim: Cluster) -> None:
    assert "BEGIN CERTIFICATE" in Path(ksim.tls["ca"]).read_text()


def test_a_cluster_that_cannot_start_says_why() -> None:
    with pytest.raises(KsimError, match=r'did you mean "min\.insync\.replicas"'):
        Cluster(settings={"min.insync.replica": 2})


def test_close_frees_the_ports() -> None:
    with Cluster() as cluster:
        address = urlsplit(cluster.control)
    cluster.close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port or 0))
    with pytest.raises(KsimError, match="has ended"):
        cluster.audit()


def test_the_command_has_the_version_of_the_wheel_and_needs_no_path() -> None:
    printed = subprocess.check_output([COMMAND, "version", "--json"], env={})
    assert json.loads(printed)["version"] == version("ksim")


@pytest.mark.ksim(load_balancer=True)
def test_a_load_balancer_outlasts_the_addresses_of_the_brokers(ksim: Cluster) -> None:
    ksim.run("readdress all")
    host, port = ksim.bootstrap.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(bytes.fromhex("0000000a 0012 0000 00000001 0000"))  # ApiVersions
        ksim.run("wait requests api-versions error=none")
