"""A check, its finding, and running checks so that none can hang the rest."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

from embryonode.errors import in_words
from embryonode.sdk import Frozen

State = Literal["ok", "warning", "fault"]


class Finding(Frozen):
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
    look: Callable[[], str | list[Finding]]
    """Says what it found sound, or raises. One with several subjects gives their findings."""
    remedy: str

    def run(self) -> list[Finding]:
        try:
            found = self.look()
        except UnwellError as error:
            return [self._finding(error.state, str(error), error.remedy)]
        except Exception as error:
            return [self.fault(in_words(error))]
        return [self._finding("ok", found, None)] if isinstance(found, str) else found

    def fault(self, detail: str) -> Finding:
        return self._finding("fault", detail, self.remedy)

    def _finding(self, state: State, detail: str, remedy: str | None) -> Finding:
        return Finding(subject=self.subject, state=state, detail=detail, remedy=remedy)


def run_together(checks: Sequence[Check], seconds: float) -> list[Finding]:
    """One that overruns is a fault, and is left behind."""
    results: list[Future[list[Finding]]] = [Future() for _ in checks]
    for check, result in zip(checks, results, strict=True):
        threading.Thread(target=_settle, args=[check, result], daemon=True).start()
    deadline, findings = time.monotonic() + seconds, []
    for check, result in zip(checks, results, strict=True):
        try:
            findings += result.result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            findings.append(check.fault(f"There was no answer within {seconds:g} s."))
    return findings


def _settle(check: Check, result: Future[list[Finding]]) -> None:
    result.set_result(check.run())
