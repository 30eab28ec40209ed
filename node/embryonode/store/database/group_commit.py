"""Lets threads that write at the same moment share one transaction, and one wait for the disk."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Request(Generic[Item, Result]):
    items: Sequence[Item]
    outcome: list[Result] | Exception | None = None


class GroupCommit(Generic[Item, Result]):
    """Nobody waits for a group to form: it is whoever came during the commit before."""

    def __init__(self, commit: Callable[[Sequence[Item]], list[Result]]) -> None:
        """`commit` does all or nothing, and gives a result for each item."""
        self._commit = commit
        self._waiting: deque[_Request[Item, Result]] = deque()
        self._turn = threading.Lock()

    def submit(self, items: Sequence[Item]) -> list[Result]:
        """Return once they are committed, by this thread or another."""
        request: _Request[Item, Result] = _Request(items)
        self._waiting.append(request)
        with self._turn:
            if request.outcome is None:
                self._settle([self._waiting.popleft() for _ in range(len(self._waiting))])
        if not isinstance(request.outcome, list):
            raise request.outcome or InterruptedError("The commit was interrupted")
        return request.outcome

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
