"""The database behind the store, which behaves the same on SQLite and on PostgreSQL."""

import errno
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.store.database.engines import postgresql_engine, sqlite_engine
from embryonode.store.place import Place

SCHEMA_REVISION = "0009"

# By reading and writing. SQLite's driver would wait for the first write to begin.
_SQLITE = ("BEGIN", "BEGIN IMMEDIATE")
_POSTGRESQL = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    # A writer whose machine has frozen loses its turn.
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '60s'; "
    "SELECT pg_advisory_xact_lock(0, 0)",
)


class Index:
    def __init__(self, place: Place) -> None:
        url = place.database_url
        self.engine = postgresql_engine(url) if url else sqlite_engine(place.sqlite_file)
        self.name = f"the database {self.engine.url.database}" if url else str(place.sqlite_file)
        self._to_read, self._to_write = _POSTGRESQL if url else _SQLITE
        # SQLite makes a second writer sleep and poll. Threads take turns faster on a lock.
        self._writer = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that sees one moment's state."""
        with self._transaction(self._to_read) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that no other writer overlaps, and that is durable once it ends."""
        with self._writer, self._transaction(self._to_write) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self.faults(), self.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def faults(self) -> Iterator[None]:
        """A full disk, say, or a server that is down, is a fault of the storage: an `OSError`."""
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DatabaseError as error:
            reason = str(error.orig).partition("\n")[0]  # PostgreSQL's details quote values.
            raise OSError(errno.EIO, reason, self.name) from error

    def revision(self) -> str | None:
        """The last migration that was applied."""
        with self.reading() as connection:
            return _revision(connection)

    def migrate(self, before: Callable[[str | None], None] = lambda revision: None) -> None:
        """Bring the tables up to date, wholly or not at all. `before` may object by raising."""
        if self.revision() == SCHEMA_REVISION:
            return
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "embryonode.store:migrations")
        with self.writing() as connection:
            if (revision := _revision(connection)) == SCHEMA_REVISION:
                return  # Another node was first.
            before(revision)
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise EmbryonodeError(
                    f"A later version of embryonode wrote {self.name} ({error}). "
                    "Install that version again."
                ) from error

    def close(self) -> None:
        self.engine.dispose()


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found
