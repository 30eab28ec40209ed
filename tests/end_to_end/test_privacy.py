"""One real `serve`, watched from outside while work succeeds and fails, under umask 000."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from pydicom.uid import UltrasoundImageStorage

from embryonode.errors import EmbryonodeError
from embryonode.simulator import Simulation
from embryonode.transport.dimse import store_files
from tests.end_to_end.commands import ID_SYSTEM, PATIENT_ID, serving, write_config
from tests.monitoring.scraping import samples_in
from tests.peers.tracing import reached, traced
from tests.peers.waiting import wait_for
from tests.pipeline.images import LONG_AGO, encoded, entries, image

STRANGER = "MRN-0815"
PRIVATE = (PATIENT_ID, STRANGER, "Testerson", "Otherson", "ACC-2024", "19880229", "hunter2")
# glibc looks for this cache when asked who the user is. Were it there, it could ask DNS unseen.
NO_CACHE = {path for path in ["/var/run/nscd/socket"] if not Path(path).exists()}


def write_objects(folder):
    planes = Simulation(1).stack(44)
    pixels = planes[len(planes) // 2]
    usual = {"Rows": pixels.shape[0], "Columns": pixels.shape[1], "PixelData": pixels.tobytes()}
    usual |= {"AccessionNumber": "ACC-2024", "PatientBirthDate": "19880229"}
    other = {"PatientID": STRANGER, "PatientName": "Otherson^Bea"}
    scan = {"Manufacturer": "Acme", "Modality": "US", "SOPClassUID": UltrasoundImageStorage}

    def photograph(embryo, **attributes):
        return encoded(image(embryo, **usual | attributes))

    undated = photograph("undated", AcquisitionDateTime="20240101000000.0")
    mistyped = entries("mistyped", LONG_AGO, pronuclei=2)
    mistyped.ContentSequence[-1].TextValue = "Testerson"
    objects = [
        photograph("Testerson 1"),
        photograph("uncharted", **other),
        photograph("disputed"),
        photograph("disputed", **other),
        photograph("scan", **scan),
        undated.replace(b"20240101000000.0", b"Testerson^Alma  "),
        photograph("cut short", Rows=4000),
        encoded(mistyped),
    ]
    files = [folder / f"{number}.dcm" for number in range(len(objects))]
    for file, content in zip(files, objects, strict=True):
        file.write_bytes(content)
    return files


def provoke(node, files):
    def send(called_ae):
        peer = {"host": "127.0.0.1", "port": node.port, "timeout_seconds": 60}
        return list(store_files(files, called_ae=called_ae, calling_ae="INCUBATOR", **peer))

    send("EMBRYONODE")
    with pytest.raises(EmbryonodeError, match="rejected"):
        send("ANOTHER")
    with httpx.Client(base_url=node.events("console ready")[0]["address"], trust_env=False) as web:
        web.get("/", params={"search": "Testerson"}, timeout=60)
        web.post("/login", data={"name": "Testerson", "password": "hunter2"}, timeout=60)
    node.ask(f"/{PATIENT_ID}")


def only_the_pacs_is_left(node):
    found = node.status().backlog
    others = [each for name, each in found.destinations.items() if name != "pacs"]
    return not any(each.waiting for each in (found.analyses, found.pictures, *others))


@pytest.fixture(scope="module")
def watched(tmp_path_factory, models_dir, router):
    folder = tmp_path_factory.mktemp("watched")
    router.clear()
    router.add_patient(ID_SYSTEM, PATIENT_ID)
    ehr = {"url": router.url, "release": "all", "patient_id_system": ID_SYSTEM}
    with socket.socket() as down, socket.socket() as proxy:
        down.bind(("127.0.0.1", 0))
        proxy.bind(("127.0.0.1", 0))
        host, port = down.getsockname()
        pacs = {"name": "pacs", "kind": "dicom", "ae_title": "PACS", "host": host, "port": port}
        config = write_config(folder, models_dir, pacs, {"name": "ehr", "kind": "fhir", **ehr})
        variables = os.environ | {"EMBRYONODE_DESTINATIONS__EHR__TOKEN": "hunter2", "no_proxy": ""}
        for name in ("http_proxy", "https_proxy"):
            variables[name] = f"http://{host}:{proxy.getsockname()[1]}"
        with serving(config, under=traced(folder / "trace"), umask=0, env=variables) as node:
            wait_for(lambda: node.ask("/readyz").is_success, "readiness", seconds=180)
            provoke(node, write_objects(folder))
            wait_for(lambda: only_the_pacs_is_left(node), "the work", seconds=180)
            seen = SimpleNamespace(node=node, status=node.status(), readiness=node.ask("/readyz"))
            seen.metrics = node.ask("/metrics").text
            seen.modes = {path: path.stat().st_mode for path in folder.glob("var/**/*")}
            node.process.send_signal(signal.SIGTERM)
            assert node.process.wait(60) == 0
    seen.reached = reached(folder / "trace")
    seen.named = {(host, port), (host, httpx.URL(router.url).port)}
    return seen


def test_serve_connects_to_its_destinations_and_to_nothing_else(watched):
    assert watched.reached - NO_CACHE == watched.named
    assert watched.status.reports >= 2


def test_the_trace_shows_what_native_code_in_a_grandchild_connects_and_sends_to(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as stream,
        socket.socket(type=socket.SOCK_DGRAM) as like_dns,
    ):
        like_dns.bind(("127.0.0.1", 0))
        tcp, udp = stream.getsockname(), like_dns.getsockname()
        script = f"""
import socket, subprocess
subprocess.run(["bash", "-c", "(: > /dev/tcp/{tcp[0]}/{tcp[1]})"], check=True)
socket.socket(type=socket.SOCK_DGRAM).sendto(b"?", {udp})"""
        subprocess.run([*traced(tmp_path / "trace"), sys.executable, "-c", script], check=True)
    assert reached(tmp_path / "trace") - NO_CACHE == {tcp, udp}


def test_no_patient_or_secret_is_in_the_log_or_the_metrics_even_where_work_fails(watched):
    status = watched.status
    assert (status.embryos["held"], status.backlog.destinations["ehr"].held) == (1, 1)
    assert status.quarantined >= 2
    assert "Testerson" in status.object_problems[0].reason
    shown = (watched.node.log + watched.metrics + watched.readiness.text).lower()
    assert [text for text in PRIVATE if text.lower() in shown] == []


def test_every_data_file_and_folder_is_its_owners_alone(watched):
    data_dir = watched.node.folder / "var"
    modes = watched.modes | {data_dir: data_dir.stat().st_mode}
    assert {".dcm", ".pdf", ".sqlite", ".sqlite-wal"} <= {path.suffix for path in modes}
    assert [path for path, mode in modes.items() if mode & 0o077] == []


def test_each_line_is_json_and_one_id_follows_an_embryo_from_receipt_to_delivery(watched):
    lines = [json.loads(line) for line in watched.node.log.splitlines()]
    assert [line for line in lines if line["level"] == "error"] == []
    story = [
        (line["event"], line.get("job") or line.get("destination"))
        for line in lines
        if line.get("correlation_id") == "embryo-1"
    ]
    assert story[0] == ("received", None)
    steps = [("worked", "analysis"), ("assessed", None), ("worked", "drawing")]
    assert {*steps, ("delivery attempted", "ehr"), ("delivery attempted", "pacs")} <= set(story)


def test_metrics_add_up_what_every_process_did_and_show_what_is_stuck(watched):
    samples = samples_in(watched.metrics)
    status = watched.status
    kept = status.instances + status.conflicting + status.quarantined
    assert samples["objects_received_total",] == kept == 7  # The scan's class is not accepted.
    assert samples["arrivals_total",] == len(watched.node.events("received")) >= 3
    assert samples["objects_refused_total", "unreadable", "C000"] >= 1
    assert sum(n for key, n in samples.items() if key[0] == "associations_rejected_total") == 1
    assert samples["worker_seconds_count", "analysis"] >= 2
    assert samples["assessment_seconds_count",] >= 3
    assert samples["delivery_seconds_count", "ehr"] >= 2
    assert samples["delivery_attempts_total", "ehr", "held"] == 1
    assert samples["work", "analyses", "held"] == 1
    assert [samples["destination_failing", name] for name in ("pacs", "ehr")] == [1, 0]
    assert samples["deliveries_oldest_waiting_seconds", "pacs"] > 0


def test_a_destination_that_is_down_leaves_the_node_ready(watched):
    checks = ("serving", "index", "disk", "analysis", "reports", "listener", "console")
    assert watched.readiness.json() == {"ready": True, "checks": dict.fromkeys(checks, True)}
