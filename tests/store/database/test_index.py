import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from embryonode.errors import EmbryonodeError
from embryonode.store.database.index import SCHEMA_REVISION
from embryonode.store.folder import node_is_running, own, visit
from embryonode.store.keeping.schema import all_tables
from embryonode.store.place import Place
from embryonode.store.tables import embryos, metadata
from tests.requirements import ROOT
from tests.store.rows import ROW


def test_the_migrations_give_exactly_the_tables(store):
    all_tables()  # A backup copies these, so none may be defined elsewhere.
    assert store.index.revision() == SCHEMA_REVISION
    with store.index.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_migrations_can_be_spelt_for_postgresql():
    sql = io.StringIO()
    options = {"as_sql": True, "output_buffer": sql}
    scripts = ScriptDirectory(ROOT / "node/embryonode/store/migrations")
    with Operations.context(MigrationContext.configure(dialect_name="postgresql", opts=options)):
        for script in reversed(list(scripts.walk_revisions())):
            script.module.upgrade()
    assert "id BIGSERIAL" in sql.getvalue()
    assert "due_at TIMESTAMP WITH TIME ZONE" in sql.getvalue()


def test_a_migration_that_fails_half_way_leaves_nothing(data_dir):
    data_dir.mkdir()
    with closing(sqlite3.connect(data_dir / "index.sqlite")) as database:
        database.execute("CREATE TABLE deliveries (x)")
    with pytest.raises(OSError, match="already exists"), own(Place(data_dir)):
        pass
    with closing(sqlite3.connect(data_dir / "index.sqlite")) as database:
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("deliveries",)]


@pytest.mark.parametrize("opening", [own, visit])
def test_a_later_versions_store_is_refused(data_dir, opening):
    with own(Place(data_dir)) as store, store.index.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(EmbryonodeError, match="version of embryonode"), opening(Place(data_dir)):
        pass


def test_commits_wait_for_the_disk(store):
    with store.index.writing() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_a_time_comes_back_as_the_same_instant(store):
    repeated_hour = datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris"))
    with store.index.writing() as connection:
        connection.execute(sa.insert(embryos).values(**ROW, last_received_at=repeated_hour))
        found = connection.scalar(sa.select(embryos.c.last_received_at))
    assert found == datetime(2025, 10, 26, 1, 30, tzinfo=UTC)


def test_a_second_node_is_refused_until_the_first_has_gone(data_dir):
    with own(Place(data_dir)):
        assert node_is_running(Place(data_dir))
        with pytest.raises(EmbryonodeError, match="Another node"), own(Place(data_dir)):
            pass
    assert not node_is_running(Place(data_dir))
    with own(Place(data_dir)):
        assert node_is_running(Place(data_dir))


def test_a_visit_creates_no_store(data_dir):
    with visit(Place(data_dir)) as store:
        assert store is None
    assert not data_dir.exists()
