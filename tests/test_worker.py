import os

import pytest

from embryonode.worker import Worker
from tests.peers.waiting import wait_for


@pytest.fixture
def yielded():
    """Here a worker in the background does give way."""


def umasks():
    return os.umask


def test_a_worker_is_warm_once_it_has_loaded_and_is_replaced_if_it_dies_idle():
    worker = Worker(umasks, 60)
    try:
        wait_for(worker.is_warm, "the worker", seconds=60)
        worker._process.kill()
        worker._process.join()
        assert not worker.is_warm()
        wait_for(worker.is_warm, "another worker", seconds=60)
    finally:
        worker.stop()


def test_a_worker_in_the_background_runs_only_on_an_idle_core():
    worker = Worker(umasks, 60, background=True)
    try:
        assert os.sched_getscheduler(worker._process.pid) == os.SCHED_IDLE
    finally:
        worker.stop()


def test_what_a_worker_writes_is_private_whatever_the_nodes_umask():
    before = os.umask(0)
    try:
        worker = Worker(umasks, 60)
    finally:
        os.umask(before)
    try:
        assert worker.ask(0) == 0o077
    finally:
        worker.stop()
