"""Analysis in a warm process of its own, so that no plugin can slow or stop the listener."""

import fcntl
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol

from embryonode import logs
from embryonode.analysis.plugins import Settings, load_plugins
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.errors import EmbryonodeError


class Analyses(Protocol):
    def analyse(self, record: EmbryoRecord) -> Analysis: ...


class WorkerError(EmbryonodeError):
    """The worker crashed, hung or could not start. A fresh one has taken its place."""


class WorkerStoppedError(Exception):
    """The node is shutting down. The analysis is unfinished, and has not failed."""


def warm_runner(models_dir: Path, models: Mapping[str, Path], settings: Settings) -> Analyses:
    """The installed plugins, ready to run. It imports torch, so only the worker calls it."""
    from embryonode.analysis.runner import Runner

    runner = Runner(load_plugins(settings=settings), models_dir, models)
    runner.warm_up()
    return runner


class Worker:
    """Starts a process that calls `make_runner` once, and analyses one embryo at a time in it."""

    def __init__(self, make_runner: Callable[[], Analyses], timeout_seconds: float) -> None:
        self._make_runner = make_runner
        self._timeout_seconds = timeout_seconds
        self._turn = threading.Lock()
        self._stopping = False
        self._start()

    def analyse(self, record: EmbryoRecord) -> Analysis:
        with self._turn:
            if not self._process.is_alive():  # It died while idle, which is no fault of this job.
                self._replace()
            # Sending blocks too while the worker is not reading, so a timer guards both ways.
            expired = threading.Event()
            watchdog = threading.Timer(self._timeout_seconds, self._expire, [expired])
            watchdog.start()
            try:
                self._pipe.send(record)
                answer: Analysis | WorkerError = self._pipe.recv()
            except (EOFError, OSError):
                answer = WorkerError(self._cause_of_death(expired.is_set()))
            finally:
                watchdog.cancel()
            if isinstance(answer, WorkerError):
                self._replace()
                raise answer
            return answer

    def stop(self) -> None:
        self._stopping = True
        self._process.kill()  # Ends an analysis in hand, and with it that caller's turn.
        with self._turn:
            self._bury()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would inherit locks and sockets.
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(self._make_runner, theirs))
        self._process.start()
        theirs.close()

    def _bury(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _replace(self) -> None:
        if self._stopping:
            raise WorkerStoppedError
        self._bury()
        self._start()

    def _expire(self, expired: threading.Event) -> None:
        expired.set()
        self._process.kill()

    def _cause_of_death(self, expired: bool) -> str:
        if expired:
            return (
                f"The analysis was stopped after {self._timeout_seconds:g} s. "
                "If it needs longer, raise analysis.timeout_seconds."
            )
        self._bury()
        code = self._process.exitcode or 0
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"status {code}"
        return f"The analysis worker ended with {how}."


def _work(make_runner: Callable[[], Analyses], pipe: Connection) -> None:
    _end_with_the_node()
    os.dup2(2, 1)  # What a plugin prints belongs in the log, not in a command's output.
    logs.configure()
    try:
        try:
            runner = make_runner()
        except Exception:
            pipe.recv()  # The cause is told to the first job, which records it.
            raise
        while True:
            pipe.send(runner.analyse(pipe.recv()))
    except Exception as error:
        pipe.send(WorkerError(f"The analysis worker failed: {type(error).__name__}: {error}"))


def _end_with_the_node() -> None:
    # A terminal and systemd signal every process of the node, but only the node knows when to stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # When the node dies, this pipe closes and Linux sends SIGIO, which ends a process even in
    # native code that holds the interpreter lock.
    node = multiprocessing.parent_process()
    assert node is not None
    fcntl.fcntl(node.sentinel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(node.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not node.is_alive():
        raise SystemExit
