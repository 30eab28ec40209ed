"""A plugin's process: calls to it within its limits, and a fresh one after a fault."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from embryonode.analysis.allowance import ALLOWANCE
from embryonode.analysis.isolation.host import Host
from embryonode.analysis.isolation.launch import Launched
from embryonode.analysis.isolation.pause import Pause
from embryonode.analysis.loading.settings import PluginSettings
from embryonode.analysis.loading.sources import Source
from embryonode.sdk.hosting.wire import BrokenWireError, HungUpError, OverdueError
from embryonode.sdk.offers import Offered, PluginError

_START_SECONDS = 60
"""For Python and the SDK, before any of the plugin's code."""


@dataclass(frozen=True)
class CallCost:
    method: str
    seconds: float
    """With the shared work that it asked for, as its time limit counts it."""
    peak_megabytes: float
    """As its memory limit counts it."""


class PluginProcess:
    """The objects that `load` returns outlive the process: each new one must offer the same."""

    def __init__(self, name: str, source: Source, table: PluginSettings) -> None:
        self.name, self._source, self._table = name, source, table
        # It starts while other threads import, and for a moment OpenCV's import puts a folder on
        # the path whose `typing` hides the standard library's.
        self._path = sys.path.copy()
        self.pause = Pause()
        self._running: tuple[Launched, Host] | None = None
        self._first_offer: object = None
        self._costs: list[CallCost] | None = None
        self._turn = threading.RLock()
        self._in_call: Host | None = None

    def load(self) -> Offered:
        """Starts it, and gives stand-ins for what its hooks return."""
        self.stop()
        table, source = self._table, self._source
        launched = Launched(self.name, source, table, self._path)
        host = Host(launched.wire, self.name)
        self._running = launched, host
        values = table.own
        if table.model:
            values |= {"model": str(table.model.absolute()), "name": self.name}
        folders, node_keys = list(map(str, source.folders)), list(PluginSettings.model_fields)
        try:
            with self._limited(
                launched, max(_START_SECONDS, table.timeout_seconds), " while starting"
            ):
                host.receive()  # Its greeting lends the one function that loads the plugin.
            with self._limited(launched, table.timeout_seconds, " while loading"):
                arguments = (self.name, source.module, folders, values, node_keys)
                reply = host.exchange(0, "__call__", arguments, {})
            offered: Offered = host.outcome(reply, self)
            self._first_offer = self._first_offer or reply.body
            if reply.body != self._first_offer:
                raise PluginError("It has changed since it was loaded. Restart the node.")
        except BaseException:
            self.stop()
            raise
        return offered

    def call(self, handle: int, member: str, /, *args: Any, **keywords: Any) -> Any:
        with self._turn:
            if self._in_call:  # From within a call that the plugin made, and on that call's time.
                return self._in_call.call(handle, member, *args, **keywords)
            self.pause.check()
            began = time.monotonic()
            try:
                launched, host = self._ready()
                with self._counted(launched, member), self._occupied(launched, host):
                    result = host.call(handle, member, *args, **keywords)
            except Exception as error:
                if self._running:
                    self.pause.note_answer()
                else:
                    self.pause.note_fault(str(error), time.monotonic() - began)
                raise
            self.pause.note_answer()
            return result

    def release(self, handle: int) -> None:
        """What it offered when it loaded is kept for good."""

    @contextmanager
    def measured(self) -> Iterator[list[CallCost]]:
        """The list gains the cost of each call that is made meanwhile."""
        self._costs = []
        try:
            yield self._costs
        finally:
            self._costs = None

    def stop(self) -> None:
        if self._running:
            self._running[0].stop()
            self._running = None

    def _ready(self) -> tuple[Launched, Host]:
        if not (self._running and self._running[0].is_alive):  # No fault of this embryo's.
            self.load()
        assert self._running is not None
        return self._running

    @contextmanager
    def _occupied(self, launched: Launched, host: Host) -> Iterator[None]:
        self._in_call = host
        try:
            with self._limited(launched, self._table.timeout_seconds, ""):
                yield
        finally:
            self._in_call = None
            host.lent.objects.clear()

    @contextmanager
    def _limited(self, launched: Launched, limit_seconds: float, when: str) -> Iterator[None]:
        seconds = ALLOWANCE.get().seconds_for(limit_seconds)
        launched.wire.deadline = time.monotonic() + seconds
        try:
            yield
        except BrokenWireError as error:
            if isinstance(error, HungUpError):
                cause = launched.ending()
            elif not isinstance(error, OverdueError):
                cause = "It wrote to the node's channel something that is no message."
            elif seconds < limit_seconds:
                cause = (
                    f"It was stopped{when}, to leave time for the other plugins. If it needs "
                    "longer, raise analysis.timeout_seconds."
                )
            else:
                cause = (
                    f"It was stopped after {seconds:g} s{when}. If it needs longer, raise "
                    f"plugins.{self.name}.timeout_seconds."
                )
            self.stop()
            raise PluginError(cause) from None
        except KeyboardInterrupt:
            self.stop()  # Its late answer would be taken for that of the next call.
            raise

    @contextmanager
    def _counted(self, launched: Launched, method: str) -> Iterator[None]:
        if self._costs is None:
            yield
            return
        launched.peak_megabytes()
        began = time.monotonic()
        try:
            yield
        finally:
            seconds = time.monotonic() - began
            self._costs.append(CallCost(method, seconds, launched.peak_megabytes()))
