"""Taking in received objects. Each method returns only once files and index are durable."""

from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from embryonode.durable import flush, write_hidden
from embryonode.store.database.group_commit import GroupCommit
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.received.arrivals import Arrival, Parcel, Taken, ToKeep, ToQuarantine
from embryonode.store.received.indexing import SET_ASIDE, index_batch
from embryonode.store.tables import objects

_STATE = sa.select(objects.c.state).where(
    objects.c.fingerprint == sa.bindparam("fingerprint"), ~IS_EXPIRED
)


class Objects:
    def __init__(self, index: Index, files: Files) -> None:
        self._index = index
        self._files = files
        self._commits = GroupCommit(self._commit)

    def take_one(self, parcel: Parcel, floor_bytes: int = 0) -> Taken:
        [taken] = self.take([parcel], floor_bytes)
        if isinstance(taken, OSError):
            raise taken
        return taken

    def take(self, parcels: Sequence[Parcel], floor_bytes: int = 0) -> list[Taken | OSError]:
        """In one commit. What would leave less room on the disk than the floor is not stored."""
        outcomes: list[Taken | OSError] = [Taken()] * len(parcels)
        files: dict[int, Path] = {}
        is_alone = len(parcels) == 1

        def write() -> list[tuple[Parcel, Path]]:
            for number, parcel in enumerate(parcels):
                try:
                    if not self._has(parcel):
                        files[number] = self._spool(parcel.arrival, floor_bytes, wait=is_alone)
                except OSError as error:
                    outcomes[number] = error
            if not is_alone:
                for file in files.values():
                    flush(file)
            batch = [(parcels[number], file) for number, file in files.items()]
            # Not what is set aside: with a damaged meta header, it could take a lost file's name.
            kept = (each for each in batch if isinstance(each[0], ToKeep))
            self._files.link({parcel.arrival.fingerprint: file for parcel, file in kept})
            return batch

        try:
            committed = self._commits.submit(write)
            for number, taken in zip(files, committed, strict=True):
                outcomes[number] = taken
        except OSError as error:
            for number in files:
                outcomes[number] = error
        finally:
            for file in files.values():
                file.unlink(missing_ok=True)
        return outcomes

    def _has(self, parcel: Parcel) -> bool:
        """A first look, which spares a resend from writing. Only a writer's look is final."""
        fingerprint = parcel.arrival.fingerprint
        if not self._files.has(fingerprint):
            return False
        with self._index.reading() as connection:
            state = connection.scalar(_STATE, {"fingerprint": fingerprint})
        return state is not None and (isinstance(parcel, ToQuarantine) or state not in SET_ASIDE)

    def _spool(self, arrival: Arrival, floor_bytes: int, *, wait: bool) -> Path:
        if isinstance(arrival.source, Path):
            self._files.check_room(0, floor_bytes)
            arrival.source.chmod(0o600)
            if wait:
                flush(arrival.source)
            return arrival.source
        self._files.check_room(arrival.size_bytes, floor_bytes)
        return write_hidden(self._files.incoming, arrival.source, wait=wait)

    def _commit(self, batch: Sequence[tuple[Parcel, Path]]) -> list[Taken]:
        with self._index.writing() as connection:
            return index_batch(connection, self._files, batch)
