"""One worker's DBOS queues, beside those of any other worker in the same database."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from importlib.metadata import version

from dbos import DBOS

from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.jobs.chores import repeating
from embryonode.store.database.engines import postgresql_engine, sqlite_engine
from embryonode.store.folder import Store

HISTORY = timedelta(hours=1)
Run = Callable[[str, Sequence[int]], None]
"""Works on these rows of a lane."""


class Queues:
    def __init__(self, worker: str, workflow: Run) -> None:
        self._worker, self._workflow = worker, workflow

    def name_of(self, lane: str) -> str:
        return f"{lane}@{self._worker}"

    def register(self, lane: str) -> None:
        DBOS.register_queue(self.name_of(lane), worker_concurrency=1, on_conflict="always_update")

    def enqueue(self, lane: str, rows: Sequence[int]) -> None:
        DBOS.enqueue_workflow(self.name_of(lane), self._workflow, lane, rows)

    def wake(self, lane: str) -> None:
        DBOS.wake_queue(self.name_of(lane))


@contextmanager
def running_queues(store: Store, worker: str, lanes: Collection[str], run: Run) -> Iterator[Queues]:
    @DBOS.workflow(name="job")
    def job(lane: str, rows: Sequence[int]) -> None:
        DBOS.run_step({"name": lane}, run, lane, rows)

    queues, place = Queues(worker, job), store.place
    with ExitStack() as stack:
        if place.database_url:
            engine = postgresql_engine(place.database_url)
        else:  # A job that a power cut undoes is still due in the index.
            engine = sqlite_engine(place.data_dir / "jobs.sqlite", durable=False)
        stack.callback(engine.dispose)
        DBOS(
            config={
                "name": "embryonode",
                "application_version": version("embryonode"),
                "executor_id": worker,
                "system_database_url": str(engine.url),  # With its password masked.
                "system_database_engine": engine,
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )
        stack.callback(DBOS.destroy, destroy_registry=True)
        DBOS.listen_queues([*map(queues.name_of, lanes)])
        DBOS.launch()
        for lane in lanes:
            queues.register(lane)
        stack.enter_context(repeating("old jobs", partial(_forget_old_jobs, store), HISTORY))
        yield queues


def _forget_old_jobs(store: Store) -> None:
    queues = [each.name for each in DBOS.list_queues()]
    alive = {each.id for each in store.nodes.alive()}
    for queue in queues:
        if queue.rpartition("@")[2] not in alive:
            DBOS.delete_queue(queue)
    before = (system_clock() - HISTORY).isoformat()
    while old := DBOS.list_workflows(end_time=before, limit=500, load_input=False):
        DBOS.delete_workflows([each.workflow_id for each in old])
