"""Finds passages in ChromaDB: a filter says which may be cited, and meaning ranks those."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import uuid4

import chromadb
from chromadb.config import Settings

from embryonode.rationale.corpus import Passage
from embryonode.sdk import Floats

UNKNOWN_STAGE = "unknown"
"""Only a passage that holds at any stage holds at this one."""


class Hit(NamedTuple):
    passage: Passage
    similarity: float
    """The cosine between the passage and the query."""


class Index:
    """The collection is in memory: a persistent one goes stale when another process writes."""

    def __init__(self, passages: Sequence[Passage], embeddings: Floats) -> None:
        self._passages = passages
        # Each of these would otherwise be read from the environment, and could name a server.
        settings = Settings(
            chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
            chroma_otel_granularity=None,
            anonymized_telemetry=False,
        )
        self._client = chromadb.EphemeralClient(settings)
        # A process has one in-memory database, so each index needs a name of its own in it.
        self._collection = self._client.create_collection(
            f"passages-{uuid4().hex}",
            configuration={"hnsw": {"space": "cosine"}},
            embedding_function=None,
        )
        size = self._client.get_max_batch_size()
        for start in range(0, len(passages), size):
            batch = passages[start : start + size]
            self._collection.add(
                ids=[str(start + offset) for offset in range(len(batch))],
                embeddings=embeddings[start : start + size],
                metadatas=[_metadata(each) for each in batch],
            )

    def nearest(
        self, query: Floats, count: int, *, stages: Sequence[str] = (), topics: Sequence[str] = ()
    ) -> list[Hit]:
        """Passages that hold at all of `stages`, and are about one of `topics` if any is given."""
        filters: list[Any] = []
        if stages:
            at_all = _joined("$and", [{"stages": {"$contains": each}} for each in stages])
            filters.append({"$or": [{"at_any_stage": True}, at_all]})
        if topics:
            filters.append(_joined("$or", [{"about": {"$contains": each}} for each in topics]))
        found = self._collection.query(
            query_embeddings=query,
            n_results=count,
            where=_joined("$and", filters) if filters else None,
            include=["distances"],
        )
        pairs = zip(found["ids"][0], (found["distances"] or [[]])[0], strict=True)
        return [Hit(self._passages[int(index)], 1 - distance) for index, distance in pairs]

    def close(self) -> None:
        self._client.delete_collection(self._collection.name)


def _joined(operator: str, filters: list[Any]) -> Any:
    return {operator: filters} if len(filters) > 1 else filters[0]


def _metadata(passage: Passage) -> dict[str, Any]:
    """ChromaDB refuses an empty list."""
    stages: dict[str, Any]
    stages = {"stages": [*passage.stages]} if passage.stages else {"at_any_stage": True}
    return {**stages, "about": [*passage.about]} if passage.about else stages
