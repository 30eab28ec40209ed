"""Unlinks the files that the index has given up, and finds those that it never named.

A file is unlinked only within a write transaction that sees no use for it. Whoever adds a row
checks in a transaction of their own that its file is there, so neither can overtake the other.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path

import sqlalchemy as sa

from embryonode.durable import flush_names
from embryonode.store.folder import Store
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.tables import attachments, objects
from embryonode.store.tables.keeping import leftovers

BATCH = 200
"""Files to a transaction. Intake waits for each."""


class Kind(StrEnum):
    """Each file's is the name of its folder."""

    OBJECT = "objects"
    ATTACHMENT = "attachments"
    ERASURE = "erasure"
    """No file: copies made for training, and the index's free space, are still to be cleared."""


def add(connection: sa.Connection, kind: Kind, names: Iterable[str]) -> None:
    known = connection.scalars(sa.select(leftovers.c.name).filter_by(kind=kind))
    if new := set(names) - set(known):
        connection.execute(sa.insert(leftovers), [{"kind": kind, "name": each} for each in new])


def add_objects(connection: sa.Connection, store: Store, fingerprints: Iterable[str]) -> None:
    add(connection, Kind.OBJECT, (store.files.path(each).name for each in fingerprints))


def clear(store: Store) -> None:
    """Safe to repeat, and to cut short."""
    for kind in (Kind.OBJECT, Kind.ATTACHMENT):
        while _unlink_some(store, kind):
            pass
    erasure = leftovers.c.kind == Kind.ERASURE
    with store.index.reading() as connection:
        if connection.execute(sa.select(leftovers).where(erasure)).first() is None:
            return
    for copies in store.place.data_dir.glob("training/reviews-*"):
        shutil.rmtree(copies)
    _compact(store)
    with store.index.writing() as connection:
        connection.execute(sa.delete(leftovers).where(erasure))


def orphans(store: Store, kind: Kind) -> Iterator[Path]:
    """Files that no row needs. One that is arriving at this moment is among them."""
    for folder, _, names in os.walk(store.place.data_dir / kind):
        for start in range(0, len(names), BATCH):
            with store.index.reading() as connection:
                unused = _unused(connection, kind, names[start : start + BATCH])
            paths = (Path(folder, name) for name in unused)
            yield from (each for each in paths if each == _path(store, kind, each.name))


def _unlink_some(store: Store, kind: Kind) -> bool:
    some = sa.select(leftovers.c.name).filter_by(kind=kind).order_by("name").limit(BATCH)
    with store.index.writing() as connection:
        names = connection.scalars(some).all()
        paths = [_path(store, kind, name) for name in _unused(connection, kind, names)]
        for path in paths:
            path.unlink(missing_ok=True)
        for folder in {path.parent for path in paths if path.parent.exists()}:
            flush_names(folder)
        done = sa.delete(leftovers).filter_by(kind=kind).where(leftovers.c.name.in_(names))
        connection.execute(done)
    return bool(names)


def _unused(connection: sa.Connection, kind: Kind, names: Iterable[str]) -> list[str]:
    stems = {name: name.rpartition(".")[0] for name in names}
    column = objects.c.fingerprint if kind is Kind.OBJECT else attachments.c.uid
    query = sa.select(column).where(column.in_(stems.values()))
    used = set(connection.scalars(query.where(~IS_EXPIRED) if kind is Kind.OBJECT else query))
    return [name for name, stem in stems.items() if stem not in used]


def _path(store: Store, kind: Kind, name: str) -> Path:
    if kind is Kind.OBJECT:
        return store.files.path(name.removesuffix(".dcm"))
    return store.place.data_dir / kind / name


def _compact(store: Store) -> None:
    """Deleted rows linger in free pages, in the gaps of pages in use, and in SQLite's log."""
    with store.index.faults(), store.index.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
        if store.place.database_url:
            return
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise TimeoutError(
                f"Something has kept a transaction open in {store.index.name}, so its log still "
                "holds what was erased. Close that program, and erase again."
            )
