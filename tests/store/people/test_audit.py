from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from embryonode.store.people.audit import Actor, AuditTrail

ENTRY = Actor("erin", datetime(2026, 1, 1, tzinfo=UTC)).did("signed", embryo=7)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit SET actor = 'another'",
        "DELETE FROM audit",
        "INSERT OR REPLACE INTO audit SELECT id, at, 'another', action, 1, 1, '', '' FROM audit",
    ],
)
def test_the_database_refuses_to_change_the_trail(store, statement):
    trail = AuditTrail(store.index)
    trail.add(ENTRY)
    refused = pytest.raises(sa.exc.IntegrityError, match="append-only")
    with refused, store.index.writing() as connection:
        connection.exec_driver_sql(statement)
    trail.add(ENTRY)
    assert trail.find() == {2: ENTRY, 1: ENTRY}
