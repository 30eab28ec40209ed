"""Everything that can be cited: the built-in passages, plugins' and the clinic's documents."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from embryonode.rationale import vectors
from embryonode.rationale.corpus import Passage, load_passages
from embryonode.rationale.encoder import SentenceEncoder
from embryonode.rationale.library import Library
from embryonode.rationale.questions import by_meaning_and_words, spelt_out
from embryonode.rationale.retrieval import Hit, Index

CANDIDATES = 100


class Guidelines:
    def __init__(
        self,
        models_dir: Path,
        guidelines_dir: Path | None,
        problem: Callable[[str], None],
        passages: Sequence[Passage] = (),
    ) -> None:
        """`problem` is told of each of the clinic's documents that cannot be used."""
        self._embed = lru_cache(maxsize=1024)(SentenceEncoder(models_dir))
        self._passages = (*load_passages(), *passages)
        self._index = Index(self._passages, vectors.embeddings(self._passages, self._embed))
        self._library = Library(guidelines_dir) if guidelines_dir else None
        self._problem, self._lock = problem, Lock()
        self._own: Index | None = None
        self._state: object = frozenset()
        self._remembered = lru_cache(maxsize=1024)(self._own_nearest)
        self._refresh()
        self.about = lru_cache(maxsize=1024)(self._about)

    def _about(self, query: str, topics: tuple[str, ...], stages: tuple[str, ...]) -> list[Passage]:
        """Every passage on the topics that holds at those stages, the nearest first."""
        count = len(self._passages)
        hits = self._index.nearest(self._embed(query), count, stages=stages, topics=topics)
        return [hit.passage for hit in hits]

    def own(self, query: str, count: int, stages: Sequence[str] = ()) -> list[Hit]:
        """From the clinic's documents as they are now."""
        with self._lock:
            self._refresh()
            return self._remembered(query, count, tuple(stages))

    def _own_nearest(self, query: str, count: int, stages: tuple[str, ...]) -> list[Hit]:
        return self._own.nearest(self._embed(query), count, stages=stages) if self._own else []

    def search(self, query: str, count: int, stages: Sequence[str] = ()) -> list[Hit]:
        """For a person's question."""
        query = spelt_out(query)
        hits = self._index.nearest(self._embed(query), CANDIDATES, stages=stages)
        return by_meaning_and_words(query, hits + self.own(query, CANDIDATES, stages))[:count]

    def _refresh(self) -> None:
        # The state is taken first, so that a change made while reading is seen the next time.
        if not self._library or (state := self._library.state()) == self._state:
            return
        self._remembered.cache_clear()
        if self._own:
            self._own.close()
            self._own = None
        if documents := list(self._library.documents(self._problem)):
            passages = [passage for each in documents for passage in each.passages()]
            self._own = Index(passages, np.concatenate([each.embeddings for each in documents]))
        self._state = state
