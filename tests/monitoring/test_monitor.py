import json
import re
import socket
import struct
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from embryonode.config import Config
from embryonode.config.monitoring import MonitoringSettings
from embryonode.errors import EmbryonodeError
from embryonode.monitoring import endpoints
from embryonode.monitoring.endpoints import answering
from embryonode.monitoring.events import COUNTERS, HISTOGRAMS
from embryonode.monitoring.monitor import monitored
from embryonode.store.folder import join
from embryonode.store.received.watched import Watched
from embryonode.store.roles import Role
from tests.monitoring.scraping import samples_in
from tests.peers.certificates import Authority
from tests.peers.waiting import wait_for
from tests.requirements import ROOT


@pytest.fixture
def watch(tmp_path, capfd):
    @contextmanager
    def watch(**settings):
        config = Config(data_dir=tmp_path / "var", monitoring={"port": 0}, **settings)
        with monitored(config) as monitor:
            port = json.loads(capfd.readouterr().err.splitlines()[-1])["port"]
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                yield monitor, client

    return watch


@pytest.fixture
def store(place):
    with join(place, [Role.WORKER]) as (store, _):
        yield store


def failing(client):
    answer = client.get("/readyz")
    names = [name for name, passes in answer.json()["checks"].items() if not passes]
    assert answer.status_code == (503 if names else 200)
    return names


def samples(client):
    return samples_in(client.get("/metrics").text)


def test_it_is_alive_throughout_and_ready_only_while_all_is_sound(watch, store):
    sound = threading.Event()
    Watched(store.index).tell("scope", {"Testerson": "It has no spreadsheet."}, datetime.now(UTC))
    folders = [{"name": "scope", "path": "share"}]
    with watch(storage={"min_free_megabytes": 1}, watch=folders) as (monitor, client):
        assert (client.get("/healthz").status_code, failing(client)) == (200, ["serving"])
        with monitor.ready_while(store, listener=sound.is_set, odd=lambda: 1 / sound.is_set() > 0):
            assert failing(client) == ["listener", "odd"]
            sound.set()
            assert failing(client) == []
            assert client.head("/readyz").status_code == 200
            found = samples(client)
        assert failing(client) == ["serving"]
    assert (found["ready",], found["nodes", "worker"], found["nodes", "intake"]) == (1, 1, 0)
    assert found["watch_problems", "scope"] == 1
    assert "Testerson" not in str(found)


def test_a_full_disk_and_a_lost_index_are_named_and_the_other_metrics_stay(watch, store):
    full = watch(storage={"min_free_megabytes": 1 << 40})
    with full as (monitor, client), monitor.ready_while(store):
        assert failing(client) == ["disk"]
        store.index._to_read = "SELECT * FROM gone"
        assert failing(client) == ["index", "disk"]
        found = samples(client)
    assert found["disk_free_bytes",] < found["disk_floor_bytes",]
    assert (found["check", "index"], ("nodes", "worker") in found) == (0, False)


def test_a_certificates_expiry_is_a_gauge_and_an_unreadable_one_is_zero(watch, tmp_path):
    keys = Authority(tmp_path).keys_for("node", days=3) | {"tls_ca_file": tmp_path / "none"}
    pacs = {"name": "pacs", "kind": "dicomweb", "url": "https://127.0.0.1", **keys}
    with watch(destinations=[pacs]) as (_, client):
        found = samples(client)
    name, expected = "certificate_expiry_timestamp_seconds", datetime.now(UTC) + timedelta(days=3)
    assert abs(found[name, "destinations.pacs.tls_certificate"] - expected.timestamp()) < 600
    assert found[name, "destinations.pacs.tls_ca_file"] == 0


def test_bare_connections_and_nonsense_leave_no_thread_and_no_line(watch, capfd):
    with watch() as (_, client):
        threads = threading.active_count()
        for number in range(300):
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as bare:
                if number % 3 == 1:
                    bare.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                if number % 3 == 2:
                    bare.sendall(b"\x01\x00Testerson\r\n\r\n")
            if number % 50 == 49:
                assert client.get("/healthz", timeout=60).json() == {"alive": True}
        wait_for(lambda: threading.active_count() <= threads, "the threads to end")
    assert capfd.readouterr().err == ""


def test_only_a_port_that_was_asked_for_can_keep_a_node_from_starting(monkeypatch):
    with answering(MonitoringSettings(port=0), dict, bytes) as taken:
        monkeypatch.setattr(endpoints, "USUAL_PORT", taken)
        with answering(MonitoringSettings(), dict, bytes) as other:
            assert other != taken
        with pytest.raises(EmbryonodeError, match=r"in use. Set another `monitoring\.port`"):
            answering(MonitoringSettings(port=taken), dict, bytes).__enter__()


def test_the_manual_and_its_alerts_name_exactly_the_metrics_that_there_are(watch, store):
    with watch() as (monitor, client), monitor.ready_while(store):
        served = set(re.findall(r"# TYPE embryonode_(\w+)", client.get("/metrics").text))
    served = {name for name in served if not name.endswith("_created")}
    manual = (ROOT / "docs/reference/monitoring.md").read_text()
    table = manual.partition("\n## Metrics")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `([a-z_]+)", table, re.M)) == served
    assert set(re.findall(r"embryonode_([a-z_]+)", manual)) <= served
    assert all(f"`{event}`" in manual for event, *_ in (*COUNTERS, *HISTOGRAMS))
