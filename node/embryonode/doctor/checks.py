"""A check, its outcome, and running checks so that none can hang the rest."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

from embryonode.errors import in_words
from embryonode.sdk import Frozen

State = Literal["ok", "warning", "fault"]


class Outcome(Frozen):
    subject: str
    state: State
    detail: str
    remedy: str | None = None


class UnwellError(Exception):
    """For a check that knows the remedy better than its general one."""

    def __init__(self, detail: str, remedy: str, state: State = "fault") -> None:
        super().__init__(detail)
        self.remedy, self.state = remedy, state


@dataclass(frozen=True)
class Check:
    subject: str
    look: Callable[[], str | list[Outcome]]
    """Says what it found sound, or raises. One with several subjects gives their outcomes."""
    remedy: str

    def run(self) -> list[Outcome]:
        try:
            found = self.look()
        except UnwellError as error:
            return [self._outcome(error.state, str(error), error.remedy)]
        except Exception as error:
            return [self.fault(in_words(error))]
        return [self._outcome("ok", found, None)] if isinstance(found, str) else found

    def fault(self, detail: str) -> Outcome:
        return self._outcome("fault", detail, self.remedy)

    def _outcome(self, state: State, detail: str, remedy: str | None) -> Outcome:
        return Outcome(subject=self.subject, state=state, detail=detail, remedy=remedy)


def run_together(checks: Sequence[Check], seconds: float) -> list[Outcome]:
    """One that overruns is a fault, and is left behind."""
    results: list[Future[list[Outcome]]] = [Future() for _ in checks]
    for check, result in zip(checks, results, strict=True):
        threading.Thread(target=_settle, args=[check, result], daemon=True).start()
    deadline, outcomes = time.monotonic() + seconds, []
    for check, result in zip(checks, results, strict=True):
        try:
            outcomes += result.result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            outcomes.append(check.fault(f"There was no answer within {seconds:g} s."))
    return outcomes


def _settle(check: Check, result: Future[list[Outcome]]) -> None:
    result.set_result(check.run())
