import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from embryonode.analysis.allowance import ALLOWANCE
from embryonode.analysis.worker import AnalysisWorker
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.worker import WorkerError, WorkerStoppedError
from tests.peers.waiting import has_ended, wait_for
from tests.pipeline.scripted import ScriptedRunner
from tests.requirements import ROOT


def record(script, stacks=1):
    plane = Image(path=Path("unread"), name="unread", fingerprint="0")
    return EmbryoRecord(
        specimen=Specimen(uid="1.2", identifier=script),
        stacks=[FocalStack(planes=[plane], hours_post_insemination=44) for _ in range(stacks)],
    )


def stage(worker, script="fine"):
    return worker.analyse(record(script)).finding("stage").value


def worker_pid(folder):
    wait_for((folder / "began").exists, "the analysis to begin")
    return int((folder / "began").read_text())


@pytest.fixture
def start(tmp_path):
    workers = []

    def start(make_runner=None, timeout_seconds=60):
        workers.append(
            AnalysisWorker(make_runner or partial(ScriptedRunner, tmp_path), timeout_seconds)
        )
        return workers[-1]

    yield start
    for worker in workers:
        worker.stop()


def test_one_other_process_serves_job_after_job_and_prints_to_the_log(tmp_path, capfd, start):
    worker = start()
    assert stage(worker) == "4-cell"
    first = worker_pid(tmp_path)
    assert stage(worker, "chatter") == "4-cell"
    assert worker_pid(tmp_path) == first != os.getpid()
    assert capfd.readouterr() == ("", "loading weights\n")


@pytest.mark.parametrize(
    ("script", "reason"), [("crash", r"signal 9 \(Killed\)"), ("raise", "ValueError: no such")]
)
def test_a_fault_is_named_and_the_next_job_runs(start, script, reason):
    worker = start()
    with pytest.raises(WorkerError, match=reason):
        stage(worker, script)
    assert stage(worker) == "4-cell"


def test_a_hang_is_killed_and_the_next_job_runs(tmp_path, start):
    worker = start(timeout_seconds=2)
    wait_for(worker.is_warm, "the worker")
    with pytest.raises(WorkerError, match="stopped after 2 s"):
        stage(worker, "hang-in-c")
    assert has_ended(worker_pid(tmp_path))
    wait_for(worker.is_warm, "another worker")
    assert stage(worker) == "4-cell"


def test_a_hang_while_starting_cannot_block_a_large_job(start):
    with pytest.raises(WorkerError, match="stopped after"):
        start(signal.pause, timeout_seconds=0.5).analyse(record("fine", stacks=50_000))


class Echo:
    def analyse(self, record, only=None):
        return only, ALLOWANCE.get().seconds_for(1000)

    def shadow(self, record, live, plugin):
        return live, plugin


def test_the_route_the_shadow_and_the_time_left_reach_the_runner(start):
    worker = start(Echo, timeout_seconds=600)
    only, seconds = worker.analyse(record("fine"), only=["acme"])
    assert (only, 0 < seconds <= 300) == (("acme",), True)
    assert worker.shadow(record("fine"), "live", "acme") == ("live", "acme")


def test_a_death_while_idle_fails_no_job(tmp_path, start):
    worker = start()
    stage(worker)
    os.kill(pid := worker_pid(tmp_path), signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert stage(worker) == "4-cell"


def test_the_first_job_learns_why_the_worker_could_not_start(start):
    with pytest.raises(WorkerError, match=r"FileNotFoundError.*no-such-weights"):
        stage(start(partial(open, "no-such-weights")))


def test_stopping_interrupts_a_job_without_failing_it(tmp_path, start):
    worker = start()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(stage, worker, "hang")
        pid = worker_pid(tmp_path)
        worker.stop()
        assert isinstance(job.exception(), WorkerStoppedError)
    assert has_ended(pid)
    with pytest.raises(WorkerStoppedError):
        stage(worker)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it ends after the job in hand")
def test_a_worker_stuck_in_native_code_dies_with_its_node(tmp_path):
    node = (
        "import sys; from tests.analysis.test_worker import *; "
        "stage(AnalysisWorker(partial(ScriptedRunner, Path(sys.argv[1])), 60), 'hang-in-c')"
    )
    with subprocess.Popen([sys.executable, "-c", node, tmp_path], cwd=ROOT) as process:
        try:
            pid = worker_pid(tmp_path)
        finally:
            process.kill()
    wait_for(lambda: has_ended(pid), "the worker to end")


def test_analysis_gives_way_to_intake(tmp_path, start):
    stage(start())
    assert os.getpriority(os.PRIO_PROCESS, worker_pid(tmp_path)) == min(os.nice(0) + 5, 19)
