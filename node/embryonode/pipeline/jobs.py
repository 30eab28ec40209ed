"""Runs the work that is due, on DBOS queues: one for each stage, and one for each destination.

The index says what is due, in the same transaction that stores an image or a report. So an image
costs no call to DBOS, and an upgrade, after which DBOS will not resume older jobs, strands nothing.
Each attempt is a job of its own, because a step that DBOS retries keeps its place in the queue
while it waits, and one refused report would hold up the rest.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import structlog
from dbos import DBOS

from embryonode import logs
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.store.folder import Store
from embryonode.store.index import sqlite_engine

log = structlog.get_logger()
BUSY_TICK_SECONDS = 0.02
IDLE_TICK_SECONDS = 0.1
PAUSE_AFTER_ERROR_SECONDS = 5
PRESUMED_LOST = timedelta(hours=1)
"""A job that is still due after this long is enqueued again, which is harmless."""
HISTORY = timedelta(days=1)


class Job(NamedTuple):
    queue: str
    row_id: int
    """What a stage's `due` gave, or a delivery."""


class Stage(NamedTuple):
    due: Callable[[datetime], Sequence[int]]
    do: Callable[[int], None]
    is_urgent: bool = True
    """Whether the next job is looked for often while this one runs."""


class Jobs:
    """DBOS allows one of these in a process at a time."""

    def __init__(
        self,
        store: Store,
        stages: Mapping[str, Stage],
        deliver: Callable[[int], None],
        clock: Clock,
    ) -> None:
        self._store = store
        self._stages = stages
        self._deliver = deliver
        self._clock = clock
        self._queues: set[str] = set()
        self._enqueued_at: dict[Job, datetime] = {}
        self._in_hand = 0
        self._finished = threading.Condition()
        self._stopping = threading.Event()

    @contextmanager
    def running(self, database: Path, destinations: Sequence[str]) -> Iterator[None]:
        """On leaving, jobs in hand finish. The others stay due, for the next start."""

        @DBOS.workflow(name="job")
        def job(queue: str, row_id: int) -> None:
            DBOS.run_step({"name": queue}, self._run, Job(queue, row_id))

        engine = sqlite_engine(database)
        DBOS(
            config={
                "name": "embryonode",
                "application_version": version("embryonode"),
                "system_database_url": str(engine.url),
                "system_database_engine": engine,
                "log_level": "ERROR",
            }
        )
        dispatcher = threading.Thread(target=self._dispatch, args=[job], name="dispatcher")
        try:
            DBOS.launch()
            for queue in (*self._stages, *map(_delivery_queue, destinations)):
                self._register(queue)
            dispatcher.start()
            yield
        finally:
            with self._finished:
                self._stopping.set()
                self._finished.wait_for(lambda: not self._in_hand)
            if dispatcher.is_alive():
                dispatcher.join()
            DBOS.destroy(destroy_registry=True)
            engine.dispose()

    def _register(self, queue: str) -> None:
        if queue not in self._queues:
            DBOS.register_queue(queue, worker_concurrency=1, on_conflict="always_update")
            self._queues.add(queue)

    def _dispatch(self, workflow: Callable[[str, int], None]) -> None:
        pause = 0.0
        pruned_at = system_clock() - HISTORY
        while not self._stopping.wait(pause):
            try:
                busy = self._enqueue_what_is_due(workflow)
                pause = BUSY_TICK_SECONDS if busy else IDLE_TICK_SECONDS
                if not busy and system_clock() - pruned_at >= HISTORY:
                    pruned_at = system_clock()
                    _forget_old_jobs()
            except Exception as error:  # A full disk, say, which a person can mend meanwhile.
                log.error("cannot start jobs", error=logs.origin(error))
                pause = PAUSE_AFTER_ERROR_SECONDS

    def _enqueue_what_is_due(self, workflow: Callable[[str, int], None]) -> bool:
        # Copied first: a job that ends after the index is read would seem due and not enqueued.
        now, enqueued_at = self._clock(), self._enqueued_at.copy()
        due = [Job(name, row) for name, stage in self._stages.items() for row in stage.due(now)]
        due += [Job(_delivery_queue(name), row) for row, name in self._store.deliveries.due(now)]
        for job in due:
            since = enqueued_at.get(job)
            if (since is None or now - since > PRESUMED_LOST) and not self._stopping.is_set():
                self._register(job.queue)
                self._enqueued_at[job] = now
                try:
                    DBOS.enqueue_workflow(job.queue, workflow, *job)
                except Exception:
                    self._enqueued_at.pop(job, None)
                    raise
        # By itself DBOS looks once a second, and looking more often would cost CPU all day.
        queues = {job.queue for job in due}
        for queue in queues:
            DBOS.wake_queue(queue)
        return any(queue not in self._stages or self._stages[queue].is_urgent for queue in queues)

    def _run(self, job: Job) -> None:
        with self._finished:
            if self._stopping.is_set():
                return
            self._in_hand += 1
        try:
            stage = self._stages.get(job.queue)
            (stage.do if stage else self._deliver)(job.row_id)
        except Exception as error:  # Nothing could be recorded, so the job is still due.
            log.error("job crashed", queue=job.queue, row=job.row_id, error=logs.origin(error))
            self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)
        finally:
            self._enqueued_at.pop(job, None)
            with self._finished:
                self._in_hand -= 1
                self._finished.notify_all()


def _delivery_queue(destination: str) -> str:
    return f"deliver:{destination}"


def _forget_old_jobs() -> None:
    before = (system_clock() - HISTORY).isoformat()
    while old := DBOS.list_workflows(end_time=before, limit=500, load_input=False):
        DBOS.delete_workflows([each.workflow_id for each in old])
