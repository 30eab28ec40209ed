"""What an upload asks of the index: whose embryos it could join, and where its objects went."""

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.tables import embryos, objects
from embryonode.store.tables.worklist import worklist


class Uploads:
    def __init__(self, index: Index) -> None:
        self._index = index

    def embryos_under(self, patient_id: str) -> dict[int, str]:
        """Each one's key by its number, newest first, whatever the ID's issuer and letter case."""
        query = (
            sa.select(embryos.c.id, embryos.c.key)
            .join(worklist)
            .where(sa.func.lower(worklist.c.patient_id) == sa.func.lower(patient_id))
            .order_by(embryos.c.id.desc())
        )
        with self._index.reading() as connection:
            return {row.id: row.key for row in connection.execute(query)}

    def has_embryo(self, key: str) -> bool:
        with self._index.reading() as connection:
            return bool(connection.scalar(sa.exists().where(embryos.c.key == key).select()))

    def received(self, sop_instance_uid: str) -> tuple[int | None, str | None]:
        """The embryo of the last object with this UID, and why the object is not in use."""
        query = sa.select(objects.c.embryo_id, objects.c.reason).order_by(objects.c.id.desc())
        with self._index.reading() as connection:
            row = connection.execute(query.filter_by(sop_instance_uid=sop_instance_uid)).first()
        return (row.embryo_id, row.reason) if row else (None, None)
