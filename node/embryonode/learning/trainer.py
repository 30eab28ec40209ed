"""Starts a training from the console, in a process that runs only when nothing else wants to."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pkgutil import resolve_name

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.learning.attempts import attempt
from embryonode.store.learnt.candidates import Candidates
from embryonode.store.people.audit import Actor
from embryonode.worker import Worker, WorkerStoppedError

LONGEST_SECONDS = 48 * 3600
_JOB = "embryonode.training.reviews.background:train_and_judge"
"""By name, so that torch is imported there and never here."""


class Trainer:
    def __init__(self, config: Config, candidates: Candidates) -> None:
        self._config, self._candidates = config, candidates
        self._running: tuple[Worker[tuple[int, str], None], threading.Thread] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._running and self._running[1].is_alive())

    def start(self, task: str, by: Actor) -> int:
        """Return the candidate's number at once. Raises `BusyError`."""
        job = partial(_job, self._config)
        worker: Worker[tuple[int, str], None] = Worker(
            job, LONGEST_SECONDS, job="training", at_once=False, background=True
        )
        turn = ExitStack()
        number = turn.enter_context(attempt(self._config.data_dir, self._candidates, task, by))

        def wait() -> None:
            # `attempt` has recorded the failure by the time that it is suppressed.
            with suppress(EmbryonodeError, WorkerStoppedError), turn:
                turn.callback(worker.stop)
                worker.ask((number, task))

        thread = threading.Thread(target=wait, name="training", daemon=True)
        thread.start()
        self._running = worker, thread
        return number

    def wait(self) -> None:
        if self._running:
            self._running[1].join()

    def stop(self) -> None:
        if self._running:
            self._running[0].stop()
        self.wait()


def _job(config: Config) -> Callable[[tuple[int, str]], None]:
    return lambda order: resolve_name(_JOB)(config, *order)
