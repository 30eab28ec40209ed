"""Lets threads that write at the same moment share one transaction, and one wait for the disk."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
PATIENCE_SECONDS = 0.01
"""The most that a commit waits for threads that are preparing. A lone sender never waits."""


@dataclass
class _Request(Generic[Item, Result]):
    items: Sequence[Item]
    outcome: list[Result] | Exception | None = None


class GroupCommit(Generic[Item, Result]):
    """A group is whoever came during the commit before, or was about to."""

    def __init__(self, commit: Callable[[Sequence[Item]], list[Result]]) -> None:
        """`commit` does all or nothing, and gives a result for each item."""
        self._commit = commit
        self._waiting: list[_Request[Item, Result]] = []
        self._preparing, self._has_leader = 0, False
        self._lock = threading.Lock()
        self._all_prepared = threading.Condition(self._lock)
        self._settled = threading.Condition(self._lock)

    def submit(self, prepare: Callable[[], Sequence[Item]]) -> list[Result]:
        """Return once what `prepare` gives is committed, by this thread or another."""
        request: _Request[Item, Result] = _Request(())
        with self._lock:
            self._preparing += 1
        try:
            request.items = prepare()
        finally:
            with self._lock:
                self._waiting += [request] if request.items else []
                self._preparing -= 1
                if not self._preparing:
                    self._all_prepared.notify()
        if not request.items:
            return []
        with self._lock:
            self._settled.wait_for(lambda: request.outcome is not None or not self._has_leader)
            leads = request.outcome is None
            self._has_leader |= leads
        if leads:
            self._lead()
        if not isinstance(request.outcome, list):
            raise request.outcome or InterruptedError("The commit was interrupted")
        return request.outcome

    def _lead(self) -> None:
        try:
            with self._lock:
                self._all_prepared.wait_for(lambda: not self._preparing, PATIENCE_SECONDS)
                group, self._waiting = self._waiting, []
            if group:
                self._settle(group)
        finally:
            with self._lock:
                self._has_leader = False
                self._settled.notify_all()

    def _settle(self, group: list[_Request[Item, Result]]) -> None:
        try:
            results = iter(self._commit([item for each in group for item in each.items]))
        except Exception as error:
            for each in group:
                # The storage fails for all alike. Any other fault is one sender's alone.
                if len(group) == 1 or isinstance(error, OSError):
                    each.outcome = error
                else:
                    self._settle([each])
        else:
            for each in group:
                each.outcome = list(islice(results, len(each.items)))
