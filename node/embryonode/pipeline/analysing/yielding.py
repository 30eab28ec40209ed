"""Explanations that nobody has asked for give their memory to the analysis of a whole recording."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from embryonode.analysis.worker import ExplanationWorker
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.sdk import Explanation
from embryonode.worker import WorkerError, WorkerStoppedError

PATIENCE_SECONDS = 1.0
"""Then its lane is free again, for one that a person has asked for meanwhile."""


class Yielding:
    def __init__(self, explainer: ExplanationWorker) -> None:
        self._explainer = explainer
        self._has_room = threading.Event()
        self._has_room.set()
        self._is_explaining = self._was_ended = False

    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation:
        """Raises `WorkerStoppedError` if it has given way, which leaves it due."""
        if not self._has_room.wait(PATIENCE_SECONDS):
            self._explainer.rest()
            raise WorkerStoppedError
        self._was_ended, self._is_explaining = False, True
        try:
            return self._explainer.explain(record, analysis, code)
        except WorkerError:
            if self._was_ended:
                raise WorkerStoppedError from None
            raise
        finally:
            self._is_explaining = False

    @contextmanager
    def making_room(self) -> Iterator[None]:
        self._has_room.clear()
        if self._is_explaining:
            self._was_ended = True
            self._explainer.interrupt()
        try:
            yield
        finally:
            self._has_room.set()
