"""Keeps each report under one SOP class at a PACS, whatever that PACS accepts later."""

from collections.abc import Collection

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.tables.peers import filings


class Filings:
    def __init__(self, index: Index, destination: str) -> None:
        self._index = index
        self._destination = destination

    def settle(self, uids: Collection[str], sop_class_uid: str) -> dict[str, str]:
        """Give this class to the reports that have none. Returns those that had one."""
        with self._index.writing() as connection:
            rows = connection.execute(sa.select(filings).where(self._those(uids)))
            known = {row.uid: row.sop_class_uid for row in rows}
            filing = {"destination": self._destination, "sop_class_uid": sop_class_uid}
            if new := [filing | {"uid": uid} for uid in uids if uid not in known]:
                connection.execute(sa.insert(filings), new)
        return known

    def forget(self, uids: Collection[str]) -> None:
        """Only for reports that the destination is known not to have."""
        with self._index.writing() as connection:
            connection.execute(sa.delete(filings).where(self._those(uids)))

    def _those(self, uids: Collection[str]) -> sa.ColumnElement[bool]:
        return (filings.c.destination == self._destination) & filings.c.uid.in_(uids)
