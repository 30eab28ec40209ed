"""Finds passages in ChromaDB: a filter says which may be cited, and meaning ranks those."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

import chromadb
import numpy as np
from chromadb.config import Settings

from embryonode.rationale.corpus import Passage
from embryonode.sdk import Floats

CANDIDATES = 8


class Retriever:
    """The collection is in memory: a persistent one goes stale when another process writes."""

    def __init__(self, passages: Sequence[Passage], embed: Callable[[str], Floats]) -> None:
        self._passages = passages
        self._embed = embed
        # Each of these would otherwise be read from the environment, and could name a server.
        settings = Settings(
            chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
            chroma_otel_granularity=None,
            anonymized_telemetry=False,
        )
        # A process has one in-memory database, so each retriever needs a name of its own in it.
        self._collection = chromadb.EphemeralClient(settings).create_collection(
            f"passages-{uuid4().hex}", embedding_function=None
        )
        self._collection.add(
            ids=[str(index) for index in range(len(passages))],
            embeddings=np.stack([embed(passage.text) for passage in passages]),
            metadatas=[{"about": list(passage.about)} for passage in passages],
        )
        self.nearest = lru_cache(maxsize=1024)(self._nearest)

    def _nearest(self, query: str, topics: tuple[str, ...]) -> tuple[Passage, ...]:
        """Passages about any of the topics, the nearest to the query first."""
        filters: list[Any] = [{"about": {"$contains": topic}} for topic in topics]
        found = self._collection.query(
            query_embeddings=self._embed(query),
            n_results=CANDIDATES,
            where={"$or": filters} if len(filters) > 1 else filters[0],
            include=[],
        )
        return tuple(self._passages[int(index)] for index in found["ids"][0])
