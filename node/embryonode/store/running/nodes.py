"""The running nodes of a store, and which of them does what.

No clock decides who is alive. A lone node holds a lock on a file, and one of several holds a
session with PostgreSQL. Either ends with its process.
"""

import fcntl
import os
import secrets
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.place import Place
from embryonode.store.roles import Role

SESSIONS = sa.text(
    "SELECT application_name FROM pg_stat_activity "
    "WHERE datname = current_database() AND application_name LIKE 'embryonode/%'"
)
_LONGEST_LABEL = 63  # PostgreSQL's limit on an application's name.


@dataclass(frozen=True)
class RunningNode:
    id: str
    """New at each start."""
    roles: tuple[Role, ...]
    version: str
    name: str
    """Its machine's."""

    @classmethod
    def this_one(cls, roles: Collection[Role]) -> Self:
        ordered = tuple(role for role in Role if role in roles)
        return cls(secrets.token_hex(4), ordered, version("embryonode"), socket.gethostname())

    @classmethod
    def from_label(cls, label: str) -> Self:
        _, id, roles, version, name = (label + "/" * 4).split("/")[:5]
        return cls(id, tuple(role for role in Role if role in roles.split("+")), version, name)

    @property
    def label(self) -> str:
        parts = ("embryonode", self.id, "+".join(self.roles), self.version, self.name)
        return "/".join(parts)[:_LONGEST_LABEL]


class Nodes:
    def __init__(self, index: Index, place: Place) -> None:
        self._index = index
        self._place = place

    def alive(self) -> list[RunningNode]:
        if not self._place.database_url:
            return lone_node(self._place.data_dir)
        with self._index.reading() as connection:
            return [*map(RunningNode.from_label, sorted(connection.scalars(SESSIONS)))]


def lone_node(data_dir: Path) -> list[RunningNode]:
    path = data_dir / "running.lock"
    try:
        with suppress(FileNotFoundError), locked(path, fcntl.LOCK_SH | fcntl.LOCK_NB):
            pass
    except BlockingIOError:
        return [RunningNode.from_label(path.read_text())]
    return []


@contextmanager
def locked(path: Path, operation: int) -> Iterator[None]:
    """The kernel drops the lock with its process, so a killed node leaves none behind."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
