import threading
from datetime import timedelta

import pytest
from dbos import DBOS

from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.jobs import dispatching
from embryonode.pipeline.jobs.dispatching import Jobs, Stage
from embryonode.store.folder import join
from embryonode.store.place import Place
from embryonode.store.roles import Role
from tests.peers.waiting import wait_for


class Rows:
    def __init__(self, due_at):
        self.due_at, self.done, self.fault = due_at, [], lambda row: None

    def due(self, now):
        return [row for row, at in self.due_at.items() if at <= now and row not in self.done]

    def next_due(self, now):
        return min((at for at in self.due_at.values() if at > now), default=None)

    def do(self, row):
        self.fault(row)
        self.done.append(row)


@pytest.fixture
def running(tmp_path):
    with join(Place(tmp_path / "var"), tuple(Role)) as (store, presence):

        def running(rows):
            stages = {"rows": Stage(rows.due, rows.do, rows.next_due)}
            return Jobs(store, presence, stages, print, [], system_clock).running()

        yield running


def test_a_backlog_is_done_in_order_by_few_jobs_and_past_a_row_that_crashes(running):
    rows = Rows(dict.fromkeys(range(2 * dispatching.ROWS_IN_A_JOB), system_clock()))
    rows.fault = lambda row: 1 / (row - 3)
    with running(rows):
        wait_for(lambda: len(rows.done) >= len(rows.due_at) - 1, "the backlog")
        assert len(DBOS.list_workflows()) == 2
    assert rows.done == [row for row in rows.due_at if row != 3]


def test_a_row_whose_time_is_known_waits_for_no_tick(running, monkeypatch):
    monkeypatch.setattr(dispatching, "TICK_SECONDS", 3600)
    rows = Rows({1: system_clock()})
    rows.fault = lambda row: rows.due_at.setdefault(2, system_clock() + timedelta(seconds=0.3))
    with running(rows):
        wait_for(lambda: rows.done == [1, 2], "the second row")


def test_a_stop_waits_for_the_row_in_hand_and_leaves_the_rest_due(running):
    rows, begun = Rows(dict.fromkeys(range(5), system_clock())), threading.Event()

    def until_the_dispatcher_has_gone(row):
        begun.set()
        wait_for(lambda: "dispatcher" not in [t.name for t in threading.enumerate()], "the stop")

    rows.fault = until_the_dispatcher_has_gone
    with running(rows):
        assert begun.wait(30)
    assert rows.done == [0]
