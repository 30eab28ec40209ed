"""Work in a process of its own, so that its faults cannot slow or stop the node."""

import fcntl
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from ctypes import c_bool
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Generic, TypeVar

import structlog

from embryonode import logs
from embryonode.errors import EmbryonodeError

Request = TypeVar("Request")
Answer = TypeVar("Answer")


class WorkerError(EmbryonodeError):
    """The worker crashed, hung or could not start. The next request goes to a fresh one."""


class WorkerStoppedError(Exception):
    """The node is shutting down. The work is unfinished, and has not failed."""


class Worker(Generic[Request, Answer]):
    """A process that calls `make` once, and gives what that returns one request at a time.

    `job` and `setting` name the work and its time limit in errors. Unless it starts `at_once`, it
    starts with its first request. With `niceness` it gives way to the node's other processes, and
    in the `background` it runs only when nothing else wants to.
    """

    def __init__(
        self,
        make: Callable[[], Callable[[Request], Answer]],
        timeout_seconds: float,
        *,
        job: str = "work",
        setting: str | None = None,
        at_once: bool = True,
        niceness: int = 0,
        background: bool = False,
    ) -> None:
        self._make, self._timeout_seconds = make, timeout_seconds
        self._job, self._setting, self._background = job, setting, background
        self._at_once, self._niceness = at_once, niceness
        self._turn = threading.Lock()
        self._stopping = False
        self._process: BaseProcess | None = None
        if at_once:
            self._start()

    def ask(self, request: Request, timeout_seconds: float | None = None) -> Answer:
        """An `EmbryonodeError` that the work raises is raised here, and costs no restart."""
        seconds = timeout_seconds or self._timeout_seconds
        with self._turn:
            process = self._process
            if not (process and process.is_alive()):  # A death while idle is no fault of this job.
                process = self._start()
            # Sending blocks too while the worker is not reading, so a timer guards both ways.
            expired = threading.Event()
            watchdog = threading.Timer(seconds, _expire, [process, expired])
            watchdog.start()
            try:
                self._pipe.send((structlog.contextvars.get_contextvars(), request))
                answer: Answer | EmbryonodeError = self._pipe.recv()
            except (EOFError, OSError):
                self._bury()
                answer = self._overrun(seconds) if expired.is_set() else self._death(process)
            finally:
                watchdog.cancel()
            if isinstance(answer, WorkerError):
                self._bury()
                if self._stopping or self._at_once:
                    self._start()
            if isinstance(answer, EmbryonodeError):
                raise answer
            return answer

    def is_warm(self) -> bool:
        """Whether `make` has returned. Like a request, this replaces a process that has died."""
        if self._turn.acquire(blocking=False):
            try:
                if not (self._process and self._process.is_alive()):
                    self._start()
            finally:
                self._turn.release()
        return bool(self._process and self._warm.value)

    def rest(self) -> None:
        """Give its memory back until the next request."""
        with self._turn:
            self._bury()

    def stop(self) -> None:
        self._stopping = True
        if process := self._process:
            process.kill()  # Ends the work in hand, and with it that caller's turn.
        self.rest()

    def _start(self) -> BaseProcess:
        self._bury()
        if self._stopping:
            raise WorkerStoppedError
        context = multiprocessing.get_context("spawn")  # A fork would inherit locks and sockets.
        self._pipe, theirs = context.Pipe()
        self._warm = context.RawValue(c_bool, False)
        given = (self._make, self._job, theirs, self._warm, logs.level())
        process = context.Process(target=_work, args=given)
        process.start()
        theirs.close()
        self._process = process
        if self._stopping:  # `stop` came while there was no process for it to end.
            process.kill()
        elif self._background and process.pid:
            _yield_to_all(process.pid)
        elif self._niceness and process.pid:
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + self._niceness)
        return process

    def _bury(self) -> None:
        if process := self._process:
            process.kill()
            process.join()
            self._pipe.close()
            self._process = None

    def _overrun(self, seconds: float) -> WorkerError:
        advice = f" If it needs longer, raise {self._setting}." if self._setting else ""
        return WorkerError(f"The {self._job} was stopped after {seconds:g} s.{advice}")

    def _death(self, process: BaseProcess) -> WorkerError:
        code = process.exitcode or 0
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"status {code}"
        return WorkerError(f"The {self._job} worker ended with {how}.")


def _expire(process: BaseProcess, expired: threading.Event) -> None:
    expired.set()
    process.kill()


def _yield_to_all(pid: int) -> None:
    """Set before its imports, which are slow, and before its threads, which inherit it."""
    os.setpriority(os.PRIO_PROCESS, pid, 19)
    if sys.platform == "linux":
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


def _work(
    make: Callable[[], Callable[[Request], Answer]],
    job: str,
    pipe: Connection,
    warm: c_bool,
    log_level: int,
) -> None:
    settle_in(log_level)
    try:
        try:
            answer = make()
        except Exception:
            pipe.recv()  # The cause is told to the first job, which records it.
            raise
        warm.value = True
        while True:
            subject, request = pipe.recv()
            with logs.about(**subject):
                started = time.monotonic()
                try:
                    result: Answer | EmbryonodeError = answer(request)
                except EmbryonodeError as error:
                    result = EmbryonodeError(str(error))
                if subject:
                    structlog.get_logger().info("worked", job=job, seconds=logs.since(started))
            pipe.send(result)
            del request, result  # Images would stay in memory while it waits.
    except Exception as error:
        pipe.send(WorkerError(f"The {job} worker failed: {type(error).__name__}: {error}"))


def settle_in(log_level: int = logging.INFO) -> None:
    """The first thing that each of the node's processes does."""
    _end_with_the_node()
    os.umask(0o077)  # For what libraries write: uploads, training images and models.
    os.dup2(2, 1)  # What a plugin prints belongs in the log, not in a command's output.
    logs.configure(log_level)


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
