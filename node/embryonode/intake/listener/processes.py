"""Listeners in processes of their own, on one socket. One that dies or hangs is replaced.

An interpreter receives on one core at most, and the node's own would share it with deliveries.
"""

import multiprocessing
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import structlog

from embryonode import logs
from embryonode.errors import EmbryonodeError
from embryonode.intake.listener.server import Listener
from embryonode.transport.tally import Tally
from embryonode.worker import settle_in

log = structlog.get_logger()
_LONGEST_PAUSE_SECONDS = 30
_PULSE_SECONDS = 1
MISSED_PULSES = 60
"""Counted and not timed, so that a machine that was suspended does not lose its listeners."""
_spawning = multiprocessing.get_context("spawn")  # A fork would inherit locks and sockets.

Make = Callable[[], AbstractContextManager[Listener]]


class Processes:
    """Each calls `make`. `ready` is set while any listens, and `bury` is told who has ended."""

    def __init__(
        self, make: Make, port: socket.socket, ready: threading.Event, bury: Callable[[int], None]
    ) -> None:
        self._make, self._port, self._ready, self._bury = make, port, ready, bury
        self._stopped, self._stop = _spawning.Pipe(duplex=False)
        self._change = threading.Condition()
        self._listening = 0
        self._failure: str | None = None

    @contextmanager
    def running(self, count: int, stop_seconds: float) -> Iterator[None]:
        """Entered once the first one listens."""
        cells: list[Any] = [_spawning.RawArray("i", count) for _ in range(2)]
        keepers = [
            threading.Thread(target=self._keep, args=[Tally(cells[0], cells[1], own), stop_seconds])
            for own in range(count)
        ]
        try:
            for keeper in keepers:
                keeper.start()
            with self._change:
                self._change.wait_for(lambda: self._listening or self._failure)
                if not self._listening:
                    raise EmbryonodeError(f"The DICOM listener cannot start. {self._failure}")
            yield
        finally:
            with self._change:
                self._ready.clear()  # Before any caller is refused.
                self._stop.close()
                self._port.close()  # Callers are refused once each process has closed it too.
            for keeper in keepers:
                keeper.join()
            self._stopped.close()

    def _keep(self, tally: Tally, stop_seconds: float) -> None:
        pause = 0
        while not self._stopped.poll(pause):
            try:
                failure = self._run_one(tally, stop_seconds)
            except OSError as error:
                failure = f"{error.strerror}."
            with self._change:
                self._failure = failure
                self._change.notify_all()
            pause = min(2 * pause + 1, _LONGEST_PAUSE_SECONDS) if failure else 0
            if failure:
                log.error("listener cannot start", detail=failure)

    def _run_one(self, tally: Tally, stop_seconds: float) -> str | None:
        """Until it ends. Says why, if it never listened."""
        news, theirs = _spawning.Pipe(duplex=False)
        arguments = (self._make, self._port, tally, theirs, self._stopped)
        process = _spawning.Process(target=_listen, args=arguments, name="listener")
        with news:
            with theirs, self._change:
                if self._stop.closed:
                    return None
                process.start()
            failure: str | None = None
            if news in wait([news, self._stopped]):
                try:
                    failure = news.recv()
                except EOFError:
                    failure = "Its process ended as it started."
                if not failure:
                    self._count(+1)
                    if self._hangs(news):
                        log.error("listener hung")
                        process.kill()
                    self._count(-1)
                process.join(stop_seconds)
        process.kill()
        process.join()
        tally.clear()
        self._bury(process.pid or 0)
        if not (failure or self._stop.closed):
            log.error("listener died", status=process.exitcode)
        return failure

    def _hangs(self, pulses: Connection) -> bool:
        """Waits for that, for its end or for the stop."""
        missed = 0
        while missed < MISSED_PULSES:
            if self._stopped in (ready := wait([pulses, self._stopped], _PULSE_SECONDS)):
                return False
            missed = 0 if ready else missed + 1
            try:
                if ready:
                    pulses.recv()
            except EOFError:
                return False
        return True

    def _count(self, change: int) -> None:
        with self._change:
            self._listening += change
            is_ready = self._listening and not self._stop.closed
            (self._ready.set if is_ready else self._ready.clear)()
            self._change.notify_all()


def _listen(
    make: Make, port: socket.socket, tally: Tally, news: Connection, stopped: Connection
) -> None:
    settle_in()
    try:
        with make() as listener:
            listener.start(port, tally)
            news.send(None)
            while not stopped.poll(_PULSE_SECONDS) and listener.is_accepting:
                news.send(None)
            listener.stop()
    except Exception as error:
        with suppress(OSError):
            news.send(str(error) if isinstance(error, EmbryonodeError) else logs.origin(error))
