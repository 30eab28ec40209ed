"""The database behind the store. Only this module knows that it is SQLite."""

import errno
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError

SCHEMA_REVISION = "0009"


def sqlite_engine(path: Path) -> sa.Engine:
    """An engine on an owner-only file whose commits survive a power cut."""
    # SQLite gives its write-ahead log the mode of this file. An existing one is not opened here:
    # closing it would drop the POSIX locks of this process's other connections.
    if not path.exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30},
        max_overflow=-1,
        hide_parameters=True,  # They would bring patients into error messages.
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class Index:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = sqlite_engine(path)
        # SQLite makes a second writer sleep and poll. Threads take turns faster on a lock.
        self._writer = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that sees one moment's state."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that no other writer overlaps, and that is durable once it ends."""
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)  # The driver would wait for the first write.
                yield connection
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DatabaseError as error:  # A full disk, say: a fault of the storage.
            raise OSError(errno.EIO, str(error.orig), str(self._path)) from error

    def revision(self) -> str | None:
        """The last migration that was applied."""
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            found: str = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            return found

    def migrate(self) -> None:
        """Bring the tables up to date, wholly or not at all."""
        if self.revision() == SCHEMA_REVISION:
            return
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "embryonode.store:migrations")
        with self.writing() as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise EmbryonodeError(
                    f"{self._path} was written by a later version of embryonode ({error}). "
                    "Install that version again."
                ) from error

    def close(self) -> None:
        self._engine.dispose()
