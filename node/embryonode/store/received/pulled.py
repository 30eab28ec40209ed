"""Which of an archive's objects the node has."""

from collections.abc import Collection

import sqlalchemy as sa

from embryonode.store.folder import Store
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.received.holdings import IN_USE
from embryonode.store.tables import objects

_AT_ONCE = 500


def embryos_holding(store: Store, sop_instance_uids: Collection[str]) -> dict[str, int]:
    """The embryo of each that is in use. One whose file retention has removed is not had."""
    uids, found = list(sop_instance_uids), dict[str, int]()
    query = sa.select(*objects.c["sop_instance_uid", "embryo_id", "fingerprint"])
    with store.index.reading() as connection:
        for start in range(0, len(uids), _AT_ONCE):
            those = objects.c.sop_instance_uid.in_(uids[start : start + _AT_ONCE])
            rows = connection.execute(query.where(those, objects.c.state.in_(IN_USE), ~IS_EXPIRED))
            found |= {uid: embryo for uid, embryo, name in rows if store.files.has(name)}
    return found
