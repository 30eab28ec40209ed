"""Runs the work that is due, on DBOS queues: one for each stage, and one for each destination.

The index says what is due, in the same transaction that stores an image or a report. So an image
costs no call to DBOS, and neither a worker's death nor an upgrade, after which DBOS will not resume
its jobs, strands anything: the work is still due, and is now another worker's share.
Each attempt is a job of its own, because a step that DBOS retries keeps its place in the queue
while it waits, and one refused report would hold up the rest.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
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
_UNKNOWN_DESTINATIONS = "deliver:"


class Stage(NamedTuple):
    due: Callable[[datetime], Sequence[int]]
    do: Callable[[int], None]


class _Lane:
    """One stage, or one destination. It has at most one job enqueued or running."""

    def __init__(self, name: str, stage: Stage, *, is_serial: bool = False) -> None:
        self.name, self.stage, self._is_serial = name, stage, is_serial
        self.row: int | None = None
        self.enqueued_at: float | None = None
        self.resting_until: dict[int, float] = {}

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
        for name in (_UNKNOWN_DESTINATIONS, *(f"deliver:{each}" for each in destinations)):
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
                    self._finished.wait_for(lambda: not self._in_hand)
                dispatcher.join()

    def _dispatch(self, queues: Queues) -> None:
        while not self._stopping.is_set():
            try:
                self._changed.clear()
                self._enqueue_what_is_due(queues)
                self._await_a_change(queues)
            except Exception as error:  # A full disk, say, which a person can mend meanwhile.
                log.error("cannot start jobs", error=logs.origin(error))
                self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)

    def _enqueue_what_is_due(self, queues: Queues) -> None:
        # Taken first: a job that ends after the index is read would seem to be due still.
        idle = [lane for lane in self._lanes.values() if _is_idle(lane)]
        now = self._clock()
        outbox: dict[str, list[int]] = {}
        for delivery, destination in self._store.deliveries.due(now):
            name = f"deliver:{destination}"
            name = name if name in self._lanes else _UNKNOWN_DESTINATIONS
            outbox.setdefault(name, []).append(delivery)
        for lane in idle:
            row = self._first(lane, outbox.get(lane.name) or lane.stage.due(now))
            if lane.enqueued_at:  # Lost. Others delete the queues of a worker that is cut off.
                queues.register(lane.name)
                lane.row = lane.enqueued_at = None
            if row is not None:
                lane.row, lane.enqueued_at = row, time.monotonic()
                try:
                    queues.enqueue(lane.name, row)
                except Exception:
                    lane.row = lane.enqueued_at = None
                    raise

    def _first(self, lane: _Lane, due: Sequence[int]) -> int | None:
        now = time.monotonic()
        lane.resting_until = {row: end for row, end in lane.resting_until.items() if end > now}
        rested = (row for row in due if row not in lane.resting_until)
        return next((row for row in rested if self._presence.has_share(lane.work(row))), None)

    def _await_a_change(self, queues: Queues) -> None:
        """By itself DBOS looks once a second, and looking more often would cost CPU all day."""
        for _ in range(round(TICK_SECONDS / NUDGE_SECONDS)):
            unbegun = [lane.name for lane in self._lanes.values() if lane.enqueued_at]
            for name in unbegun:
                queues.wake(name)
            if self._changed.wait(NUDGE_SECONDS if unbegun else TICK_SECONDS) or not unbegun:
                return

    def _run(self, name: str, row: int) -> None:
        lane, pause = self._lanes[name], 0.0
        with self._finished:
            if self._stopping.is_set():
                return
            self._in_hand += 1
        lane.row, lane.enqueued_at = row, None
        try:
            with self._presence.claiming(lane.work(row)) as is_granted:
                if is_granted:
                    lane.stage.do(row)
                else:
                    pause = PAUSE_WHILE_CLAIMED_SECONDS
        except Exception as error:  # Nothing could be recorded, so the job is still due.
            log.error("job crashed", queue=name, row=row, error=logs.origin(error))
            pause = PAUSE_AFTER_ERROR_SECONDS
        finally:
            if pause:
                lane.resting_until[row] = time.monotonic() + pause
            lane.row = None
            self._changed.set()
            with self._finished:
                self._in_hand -= 1
                self._finished.notify_all()


def _is_idle(lane: _Lane) -> bool:
    since = lane.enqueued_at
    return lane.row is None or bool(since and time.monotonic() - since > PRESUMED_LOST_SECONDS)
