"""The whole node in this process, with real sockets, queues and worker, and scripted plugins."""

import socket
import subprocess
import sys
from datetime import timedelta
from functools import partial

import pytest
from dbos import DBOS

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.jobs import dispatching, queues
from embryonode.pipeline.node import running_node
from embryonode.store.place import Place
from embryonode.store.running.overview import overview
from tests.peers.orthanc import running_orthanc
from tests.peers.waiting import free_port, wait_for
from tests.pipeline.images import image, send
from tests.pipeline.scripted import ScriptedRunner


@pytest.fixture
def start(tmp_path, models_dir, clock):
    def start(*destinations, **dicom):
        config = Config(
            data_dir=tmp_path / "var",
            models_dir=models_dir,
            dicom={"port": 0, "quiet_seconds": 0, **dicom},
            cohort={"quiet_seconds": 86400},  # A slow run would count a summary among its reports.
            destinations=[*destinations, {"name": "f", "kind": "folder", "path": tmp_path / "out"}],
        )
        return running_node(config, make_runner=partial(ScriptedRunner, tmp_path), clock=clock)

    return start


@pytest.fixture
def status(tmp_path):
    return partial(overview, Place(tmp_path / "var"))


def pacs(port, **settings):
    where = {"ae_title": "ORTHANC", "host": "127.0.0.1", "port": port}
    return {"name": "pacs", "kind": "dicom", **where, **settings}


def test_images_over_many_associations_make_one_report_from_one_job(start, status, clock):
    with start(quiet_seconds=600) as node:
        for hours in range(40, 46):
            send(node.port, [image(hours=hours)])
            clock.advance(seconds=500)
        clock.advance(seconds=100)
        wait_for(lambda: status().deliveries["delivered"], "the delivery")
        assert sum(job.queue_name.startswith("analysis") for job in DBOS.list_workflows()) == 1
        assert node.store.reports.latest(1).analysis.finding("stage").at_hours == 45
    assert (status().instances, status().reports, status().running) == (6, 1, False)


def test_a_stalled_destination_holds_up_no_other(start, status):
    with (
        socket.create_server(("127.0.0.1", 0)) as stalled,
        start(pacs(stalled.getsockname()[1], timeout_seconds=60)) as node,
    ):
        send(node.port, [image(name) for name in "ABC"])
        wait_for(lambda: status().deliveries["delivered"] == 3, "the folder's deliveries")
        assert (status().deliveries["pending"], status().delivery_problems) == (3, ())
        stalled.close()  # Stopping waits for the attempt in hand.


def test_deliveries_resume_by_themselves_when_the_pacs_is_back(start, status, clock, tmp_path):
    port = free_port()
    with start(pacs(port)) as node:
        send(node.port, [image()])
        wait_for(lambda: status().delivery_problems, "the first attempt")
    with running_orthanc(tmp_path / "orthanc", dicom_port=port) as orthanc:
        orthanc.add_modality("EMBRYONODE")
        with start(pacs(port)):
            clock.advance(minutes=15)
            wait_for(lambda: status().deliveries["delivered"] == 2, "both deliveries")
        assert len(orthanc.instances(Modality="SR")) == 1


def test_an_embryo_that_kills_the_worker_blocks_no_other(start, status, clock):
    def given_up():
        clock.advance(seconds=1)
        return status().embryos["failed"] and status().deliveries["delivered"]

    with start() as node:
        send(node.port, [image("crash"), image("fine")])
        wait_for(given_up, "one failure and one delivery")
    (problem,) = status().embryo_problems
    assert (problem.identifier, "signal 9" in problem.reason) == ("crash", True)


def test_work_that_a_stop_interrupted_is_finished_after_an_upgrade(
    start, status, tmp_path, monkeypatch
):
    with start() as node:
        send(node.port, [image("hang"), image("queued")])
        wait_for((tmp_path / "began").exists, "the analysis to begin")
    assert (status().embryos["waiting"], status().embryo_problems) == (2, ())
    (tmp_path / "mended").touch()
    monkeypatch.setattr(queues, "version", lambda name: "99.0")
    monkeypatch.setattr(queues, "HISTORY", timedelta(seconds=1))
    with start():
        wait_for(lambda: status().deliveries["delivered"] == 2, "both deliveries")
        wait_for(lambda: not DBOS.list_workflows(), "old jobs to be forgotten")
    assert status().reports == 2


def test_a_job_that_the_queue_lost_is_enqueued_again(start, status, monkeypatch):
    lost = []
    with start() as node:
        with monkeypatch.context() as patch:
            patch.setattr(DBOS, "enqueue_workflow", lambda *job: lost.append(job))
            send(node.port, [image()])
            wait_for(lambda: lost, "the job")
        monkeypatch.setattr(dispatching, "PRESUMED_LOST_SECONDS", 0.5)
        wait_for(lambda: status().deliveries["delivered"], "the delivery")
    assert len(lost) == 1


def test_a_port_in_use_is_named_and_nothing_is_left_running(start, status):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(EmbryonodeError, match="Cannot listen"),
        start(port=taken.getsockname()[1]),
    ):
        pass
    assert not status().running


def test_an_explanation_runs_at_idle_priority_and_delays_no_report(
    start, status, clock, tmp_path, yielded
):
    with start() as node:
        send(node.port, [image("slow")])
        wait_for(lambda: status().reports, "the report")
        node.store.supplements.request(node.store.reports.latest(1).uid, "stage", clock())
        pid = tmp_path / "explaining"
        wait_for(lambda: pid.exists() and pid.read_text(), "the explanation to begin")
        send(node.port, [image("next")])
        wait_for(lambda: status().supplement_deliveries["delivered"] == 2, "both sets of pictures")
    assert yielded == [int(pid.read_text())]
    assert (status().supplements["waiting"], status().supplement_problems) == (1, ())


def test_the_explain_command_waits_for_the_node_and_saves_the_picture(start, status, tmp_path):
    (tmp_path / "node.toml").touch()
    command = [sys.executable, "-m", "embryonode", "explain", "--config", tmp_path / "node.toml"]
    run = partial(subprocess.run, capture_output=True, text=True)
    with start() as node:
        send(node.port, [image("E1")])
        wait_for(lambda: status().reports, "the report")
        done = run([*command, "E1", "--out", tmp_path / "saved"])
    assert "MRN-4711, version 1\nExplained stage = 4-cell, with a fidelity of 0.90." in done.stdout
    assert len(list((tmp_path / "saved").glob("*.png"))) == 1
    assert "one that can be explained: stage." in run([*command, "#1", "--finding", "t2"]).stderr
    assert "No embryo is named 'E2'" in run([*command, "E2"]).stderr
