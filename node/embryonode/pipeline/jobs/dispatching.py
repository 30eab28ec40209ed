"""Runs the work that is due, on DBOS queues: one for each stage, and one for each destination.

The index says what is due, in the same transaction that stores an image or a report. So an image
costs no call to DBOS, and neither a worker's death nor an upgrade, after which DBOS will not resume
its jobs, strands anything: the work is still due, and is now another worker's share.
A job attempts each of its rows once, because a step that DBOS retries keeps its place in the queue
while it waits, and one refused report would hold up the rest.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import structlog

from embryonode import logs
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.jobs.queues import Queues, running_queues
from embryonode.store.folder import Store
from embryonode.store.running.presence import Presence

log = structlog.get_logger()
TICK_SECONDS = 0.05
NUDGE_SECONDS = 0.005
PAUSE_AFTER_ERROR_SECONDS = 5
PAUSE_WHILE_CLAIMED_SECONDS = 0.5
PRESUMED_LOST_SECONDS = 20
"""A job that an idle queue has not begun for this long is enqueued again, which is harmless."""
ROWS_IN_A_JOB = 16
"""So that a backlog is not read, and handed to DBOS, once for each of its rows."""
_UNKNOWN_DESTINATIONS = "deliver:"


class Stage(NamedTuple):
    due: Callable[[datetime], Sequence[int]]
    do: Callable[[int], None]
    """It does nothing for a row that is no longer due."""
    next_due: Callable[[datetime], datetime | None] = lambda now: None
    """The next time at which a row falls due, where that should not wait for a tick."""


class _Lane:
    """One stage, or one destination. It has at most one job enqueued or running."""

    def __init__(self, name: str, stage: Stage, *, is_serial: bool = False) -> None:
        self.name, self.stage, self._is_serial = name, stage, is_serial
        self.has_a_job = False
        self.enqueued_at: float | None = None
        """Until the job begins."""
        self.resting_until: dict[int, float] = {}

    @property
    def is_idle(self) -> bool:
        since = self.enqueued_at
        is_lost = since is not None and time.monotonic() - since > PRESUMED_LOST_SECONDS
        return is_lost or not self.has_a_job

    def work(self, row: int) -> str:
        """A destination is one worker's as a whole, so that its versions go in order."""
        return self.name if self._is_serial else f"{self.name} {row}"


class Jobs:
    """DBOS allows one of these in a process at a time."""

    def __init__(
        self,
        store: Store,
        presence: Presence,
        stages: Mapping[str, Stage],
        deliver: Callable[[int], None],
        destinations: Sequence[str],
        clock: Clock,
    ) -> None:
        self._store, self._presence, self._clock = store, presence, clock
        self._lanes = {name: _Lane(name, stage) for name, stage in stages.items()}
        self._lane_of = {each: f"deliver:{each}" for each in destinations}
        for name in (_UNKNOWN_DESTINATIONS, *self._lane_of.values()):
            self._lanes[name] = _Lane(name, Stage(lambda now: (), deliver), is_serial=True)
        self._in_hand = 0
        self._finished = threading.Condition()
        self._changed = threading.Event()
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, jobs in hand finish. The others stay due."""
        with running_queues(self._store, self._presence.node.id, self._lanes, self._run) as queues:
            dispatcher = threading.Thread(target=self._dispatch, args=[queues], name="dispatcher")
            dispatcher.start()
            try:
                yield
            finally:
                with self._finished:
                    self._stopping.set()
                    self.look_again()
                    self._finished.wait_for(lambda: not self._in_hand)
                dispatcher.join()

    def look_again(self) -> None:
        """Something may have fallen due, and is not to wait for the next tick."""
        self._changed.set()

    def _dispatch(self, queues: Queues) -> None:
        while not self._stopping.is_set():
            try:
                self._await_a_change(queues, self._enqueue_what_is_due(queues))
                self._changed.clear()
            except Exception as error:  # A full disk, say, which a person can mend meanwhile.
                log.error("cannot start jobs", error=logs.origin(error))
                self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)

    def _enqueue_what_is_due(self, queues: Queues) -> float:
        """Returns the seconds until it should look again."""
        # Taken first: a job that ends after the index is read would seem to be due still.
        idle = {name: lane for name, lane in self._lanes.items() if lane.is_idle}
        now = self._clock()
        outbox = self._outbox(now, idle)
        for name, lane in idle.items():
            rows = self._next_rows(lane, outbox.get(name) or lane.stage.due(now))
            if lane.enqueued_at:  # Lost. Others delete the queues of a worker that is cut off.
                queues.register(name)
            lane.has_a_job, lane.enqueued_at = bool(rows), time.monotonic() if rows else None
            try:
                if rows:
                    queues.enqueue(name, rows)
            except Exception:
                lane.has_a_job, lane.enqueued_at = False, None
                raise
        coming = filter(None, (lane.stage.next_due(now) for lane in idle.values()))
        return min([TICK_SECONDS, *((each - self._clock()).total_seconds() for each in coming)])

    def _outbox(self, now: datetime, idle: Collection[str]) -> dict[str, list[int]]:
        """By lane. A busy destination's backlog, which may be days long, is not read."""
        busy = [each for each, lane in self._lane_of.items() if lane not in idle]
        outbox: dict[str, list[int]] = {}
        for delivery, destination in self._store.deliveries.due(now, but_for=busy):
            lane = self._lane_of.get(destination, _UNKNOWN_DESTINATIONS)
            outbox.setdefault(lane, []).append(delivery)
        return outbox

    def _next_rows(self, lane: _Lane, due: Sequence[int]) -> list[int]:
        now = time.monotonic()
        lane.resting_until = {row: end for row, end in lane.resting_until.items() if end > now}
        rested = (row for row in due if row not in lane.resting_until)
        ours = (row for row in rested if self._presence.has_share(lane.work(row)))
        return list(islice(ours, ROWS_IN_A_JOB))

    def _await_a_change(self, queues: Queues, seconds: float) -> None:
        """By itself DBOS looks once a second, and looking more often would cost CPU all day."""
        end = time.monotonic() + seconds
        while True:
            unbegun = [lane.name for lane in self._lanes.values() if lane.enqueued_at]
            for name in unbegun:
                queues.wake(name)
            left = end - time.monotonic()
            if left <= 0 or self._changed.wait(min(NUDGE_SECONDS, left) if unbegun else left):
                return

    def _run(self, name: str, rows: Sequence[int]) -> None:
        lane = self._lanes[name]
        with self._finished:
            if self._stopping.is_set():
                return
            self._in_hand += 1
        lane.has_a_job, lane.enqueued_at = True, None
        try:
            for row in rows:
                if not self._stopping.is_set() and (pause := self._attempt(lane, row)):
                    lane.resting_until[row] = time.monotonic() + pause
        finally:
            lane.has_a_job = False
            self.look_again()
            with self._finished:
                self._in_hand -= 1
                self._finished.notify_all()

    def _attempt(self, lane: _Lane, row: int) -> float:
        """Returns the seconds for which the row is to be left alone."""
        try:
            with self._presence.claiming(lane.work(row)) as is_granted:
                if not is_granted:
                    return PAUSE_WHILE_CLAIMED_SECONDS
                lane.stage.do(row)
        except Exception as error:  # Nothing could be recorded, so the row is still due.
            log.error("job crashed", queue=lane.name, row=row, error=logs.origin(error))
            return PAUSE_AFTER_ERROR_SECONDS
        return 0
