"""What has been taken from watched folders, and what could not be."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.received import watch_doubts
from embryonode.store.tables import EmbryoState, embryos
from embryonode.store.tables.watch import files, folders, places, problems, recordings

_AT_ONCE = 500
_TAKEN_BACK = (EmbryoState.RETRACTED, EmbryoState.DISCARDED)


@dataclass(frozen=True)
class WatchProblem:
    """Its export and reason may name a patient."""

    folder: str
    export: str
    reason: str
    since: datetime


@dataclass(frozen=True)
class Recording:
    claim: str
    retaken: int
    is_stored: bool
    entries: str | None
    entered_at: datetime | None
    doubted_at: datetime | None
    embryo: int | None
    """Its number, while the store has it."""
    state: str | None

    @property
    def is_taken_back(self) -> bool:
        return self.state in _TAKEN_BACK


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Watched:
    def __init__(self, index: Index) -> None:
        self._index = index

    def problems(self) -> list[WatchProblem]:
        query = sa.select(*problems.c["folder", "export", "reason", "since"])
        with self._index.reading() as connection:
            rows = connection.execute(query.order_by(problems.c.since, problems.c.export))
            return [WatchProblem(*row) for row in rows]

    def tell(self, folder: str, reasons: Mapping[str, str], now: datetime) -> int:
        """Replace the folder's problems, given by export. Returns how many exports are new."""
        told = {each.export: each for each in self.problems() if each.folder == folder}
        if reasons != {export: each.reason for export, each in told.items()}:
            rows = [
                {"key": digest(folder, export), "folder": folder, "export": export}
                | {"reason": reason, "since": told[export].since if export in told else now}
                for export, reason in reasons.items()
            ]
            with self._index.writing() as connection:
                connection.execute(sa.delete(problems).filter_by(folder=folder))
                _add(connection, problems, rows)
        return len(reasons.keys() - told.keys())

    def drop_problems_but_of(self, names: Collection[str]) -> None:
        if any(each.folder not in names for each in self.problems()):
            with self._index.writing() as connection:
                connection.execute(sa.delete(problems).where(problems.c.folder.not_in(names)))

    def first_watched_at(self, folder: str, now: datetime) -> datetime:
        query = sa.select(folders.c.first_watched_at).filter_by(key=folder)
        with self._index.writing() as connection:
            _add(connection, folders, [{"key": folder, "first_watched_at": now}])
            first: datetime = connection.execute(query).scalar_one()
            return first

    def seen(self, keys: Iterable[str]) -> dict[str, bool]:
        """Of the files that are done with, whether each is an anchor."""
        with self._index.reading() as connection:
            return {row.key: row.is_anchor for row in _having(connection, files, keys)}

    def contents(self, keys: Iterable[str]) -> dict[str, str]:
        """Of the places that are filled."""
        with self._index.reading() as connection:
            return {row.key: row.content for row in _having(connection, places, keys)}

    def recording(self, key: str) -> Recording | None:
        with self._index.reading() as connection:
            return _recording(connection, key)

    def claim(self, key: str, claim: str, retaken: int, embryo_key: str) -> bool:
        """Before its first image is stored. False if it has been claimed otherwise meanwhile."""
        with self._index.writing() as connection:
            held = _recording(connection, key)
            if held and (held.is_stored or held.embryo or held.retaken != retaken):
                return (held.claim, held.retaken) == (claim, retaken)
            connection.execute(sa.delete(recordings).filter_by(key=key))
            row = {"claim": claim, "retaken": retaken, "embryo_key": embryo_key, "is_stored": False}
            connection.execute(sa.insert(recordings).values(key=key, **row))
            return True

    def set_doubt(self, key: str, now: datetime, *, is_doubted: bool) -> None:
        """Hold a recording's embryo, or let it go on."""

        def differs(held: Recording | None) -> bool:
            return held is not None and bool(held.doubted_at) != is_doubted

        if not differs(self.recording(key)):
            return
        with self._index.writing() as connection:
            if differs(_recording(connection, key)):
                (watch_doubts.doubt if is_doubted else watch_doubts.trust)(connection, key, now)

    def release(self, key: str) -> None:
        """Let all of a recording be taken again, if a person has taken its embryo back."""
        with self._index.writing() as connection:
            if (held := _recording(connection, key)) and held.is_taken_back:
                anew = {"retaken": held.retaken + 1, "embryo_key": "", "is_stored": False}
                connection.execute(
                    sa.update(recordings).filter_by(key=key).values(doubted_at=None, **anew)
                )
                connection.execute(sa.delete(files).filter_by(recording=key))

    def entry_time(self, key: str, entries: str, now: datetime) -> datetime:
        """When these entries were first seen, so that every machine makes one object of them."""
        with self._index.writing() as connection:
            held = _recording(connection, key)
            if held and held.entries == entries and held.entered_at:
                return held.entered_at
            update = sa.update(recordings).filter_by(key=key)
            connection.execute(update.values(entries=entries, entered_at=now))
            return now

    def stored(self, key: str, contents: Mapping[str, str]) -> None:
        with self._index.writing() as connection:
            _add(connection, places, [{"key": at, "content": it} for at, it in contents.items()])
            connection.execute(sa.update(recordings).filter_by(key=key).values(is_stored=True))

    def done(self, key: str, are_anchors: Mapping[str, bool]) -> None:
        rows = [{"key": at, "recording": key, "is_anchor": it} for at, it in are_anchors.items()]
        with self._index.writing() as connection:
            _add(connection, files, rows)


def _recording(connection: sa.Connection, key: str) -> Recording | None:
    own = recordings.c["claim", "retaken", "is_stored", "entries", "entered_at", "doubted_at"]
    query = sa.select(*own, embryos.c.id.label("embryo"), embryos.c.state).where(
        recordings.c.key == key
    )
    joined = query.outerjoin_from(recordings, embryos, embryos.c.key == recordings.c.embryo_key)
    row = connection.execute(joined).first()
    return Recording(**row._asdict()) if row else None


def _having(connection: sa.Connection, table: sa.Table, keys: Iterable[str]) -> Iterator[Any]:
    wanted = list(keys)
    for start in range(0, len(wanted), _AT_ONCE):
        some = wanted[start : start + _AT_ONCE]
        yield from connection.execute(sa.select(table).where(table.c.key.in_(some)))


def _add(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    """Another machine may have added some."""
    there = {row.key for row in _having(connection, table, (row["key"] for row in rows))}
    if new := [row for row in rows if row["key"] not in there]:
        connection.execute(sa.insert(table), new)
