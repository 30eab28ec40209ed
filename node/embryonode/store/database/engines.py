"""Connections to the two databases: SQLite for one machine, and PostgreSQL for several."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError

# A server that has vanished would otherwise be waited for as long as TCP likes.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
# Debian makes SQL_ASCII databases on a machine with no locale. They keep whatever they are given.
_ENCODINGS = ("UTF8", "SQL_ASCII")


def sqlite_engine(path: Path, *, durable: bool = True) -> sa.Engine:
    """An engine on an owner-only file. Unless `durable`, a power cut may undo its last commits."""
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
    synchronous = "FULL" if durable else "NORMAL"

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        for pragma in ("journal_mode = WAL", f"synchronous = {synchronous}", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def postgresql_engine(url: str) -> sa.Engine:
    from psycopg.types.string import StrDumperUnknown

    class WithoutNul(StrDumperUnknown):
        """PostgreSQL's text cannot hold the NUL that a sender's can."""

        def dump(self, obj: str) -> Any:
            return super().dump(obj.replace("\0", "\N{SYMBOL FOR NULL}"))

    engine = sa.create_engine(
        _parsed(url), max_overflow=-1, pool_pre_ping=True, hide_parameters=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: object) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) not in _ENCODINGS:
            connection.close()
            raise EmbryonodeError(
                f"The database {engine.url.database} is in {encoding}, which cannot hold every "
                "name. Make one with `createdb --encoding UTF8 --template template0`."
            )
        connection.adapters.register_dumper(str, WithoutNul)

    return engine


def _parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not (url and url.get_backend_name() in ("postgresql", "postgres") and url.database):
        raise EmbryonodeError(
            "`database_url` must look like postgresql://USER:PASSWORD@HOST/DATABASE, with any "
            "@, : or / in the password percent-encoded."
        )
    query = {**_LIBPQ_DEFAULTS, **url.query, "client_encoding": "utf8"}
    return url.set(drivername="postgresql+psycopg", query=query)
