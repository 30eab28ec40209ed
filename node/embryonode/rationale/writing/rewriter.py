"""Rewords statements one sentence at a time, within a budget, and remembers each pattern."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog
from cachetools import LRUCache

from embryonode.domain.results import Analysis, Rationale
from embryonode.domain.wording import listed
from embryonode.errors import EmbryonodeError
from embryonode.rationale.statements import Prose, Statement
from embryonode.rationale.writing.llama import NOTHING, Request
from embryonode.rationale.writing.reading import parted, read
from embryonode.rationale.writing.slots import slot
from embryonode.rationale.writing.verifier import fault
from embryonode.worker import WorkerStoppedError

PATTERNS_KEPT = 10_000
LOADING_SECONDS = 300
LEAST_SECONDS = 3
"""The model stops by itself this long before it would be killed, as it cannot while reading."""

Ask = Callable[[Request, float], str | None]
_FAILURES = (EmbryonodeError, WorkerStoppedError, OSError)
log = structlog.get_logger(__name__)


class Rewriter:
    def __init__(self, ask: Ask, model: str, budget_seconds: float) -> None:
        self._ask, self._model, self._budget_seconds = ask, model, budget_seconds
        self._drafts: LRUCache[str, str] = LRUCache(PATTERNS_KEPT)
        self._drafts_lock = threading.Lock()
        self._turn = threading.Lock()

    def write(self, statements: Sequence[Statement], analysis: Analysis) -> Prose:
        deadline = time.monotonic() + self._budget_seconds
        sentences = []
        for statement in statements:
            draft = self.draft(statement, deadline)
            verified = draft and not fault(draft, statement, analysis)
            sentences.append(draft if draft and verified else statement.text)
        pairs = enumerate(zip(sentences, statements, strict=True), start=1)
        reworded = [number for number, (sentence, composed) in pairs if sentence != composed.text]
        return Prose(tuple(sentences), self._written_by(reworded))

    def draft(self, statement: Statement, deadline: float) -> str | None:
        """The model's text with this embryo's measurements in it, not yet verified."""
        # A prompt holds only what the verifier can read, and so nothing that an outsider wrote.
        if not statement.may_be_reworded or read(statement.text) is None:
            return None
        words, citations = parted(statement.text)
        slotted = slot(f"{words}.")
        written = self._remembered(slotted.pattern)
        if written is None:
            written = self._generate(slotted.pattern, deadline)
        return written and re.sub(r"\.\Z", f"{citations}.", slotted.fill(written))

    def _remembered(self, pattern: str) -> str | None:
        with self._drafts_lock:
            return self._drafts.get(pattern)

    def _generate(self, pattern: str, deadline: float) -> str | None:
        if not self._turn.acquire(timeout=max(deadline - time.monotonic(), 0)):
            return None
        # Another report may have had it written while this one waited.
        written, started = self._remembered(pattern), time.monotonic()
        seconds = deadline - started
        if written is not None or seconds <= LEAST_SECONDS:
            self._turn.release()
            return written
        end_turn = self._turn.release
        try:
            written = self._ask(Request(pattern, seconds - LEAST_SECONDS), seconds)
        except _FAILURES as error:
            log.warning("language model failed", cause=str(error))
            end_turn = threading.Thread(target=self._reload, daemon=True).start
        finally:
            # A sentence too long for the budget would otherwise delay every report that has it.
            if written is not None or time.monotonic() - started > self._budget_seconds / 2:
                with self._drafts_lock:
                    self._drafts[pattern] = written or ""
            end_turn()
        return written

    def _reload(self) -> None:
        """Keeps the failed call's turn: a report's budget would kill the model as it loads."""
        try:
            with suppress(*_FAILURES):  # The next call meets it again.
                self._ask(NOTHING, LOADING_SECONDS)
        finally:
            self._turn.release()

    def _written_by(self, reworded: list[int]) -> str:
        composed = Rationale(text="").written_by
        if not reworded:
            return composed
        which = f"statement{'s' * (len(reworded) > 1)} {listed([*map(str, reworded)], 'and')}"
        return (
            f"{composed} The language model {self._model} then reworded {which}, and the node "
            "verified its wording."
        )
