"""A real PostgreSQL: `with running_postgres() as server`, then `server.new_database()`."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg

from tests.peers.waiting import free_port
from tests.requirements import require


def postgres_program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")) or [shutil.which(name)]
    require(found[-1], f"{name} is not installed (Debian package postgresql)")
    return found[-1]


class Postgres:
    def __init__(self, folder, durable):
        self._fsync = "on" if durable else "off"
        self._folder, self._port = folder, free_port()
        self._url = f"postgresql://embryonode@127.0.0.1:{self._port}"
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=embryonode", "--auth=trust", "--no-sync", "--encoding=UTF8")

    def start(self):
        options = f"-p {self._port} -k {self._folder} -c listen_addresses=127.0.0.1"
        options += f" -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)

    def new_database(self, encoding="UTF8"):
        """Its URL."""
        name, locale = f"d{uuid4().hex}", "" if encoding == "UTF8" else "LOCALE 'C'"
        self._execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} {locale}")
        return f"{self._url}/{name}"

    def drop(self, url):
        """Its files are removed many times faster before they have reached the disk."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, name, *arguments, check=True):
        command = [postgres_program(name), "-D", self._folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=check, stdout=subprocess.DEVNULL
        )


@contextmanager
def running_postgres(*, durable=False):
    postgres_program("initdb")
    with TemporaryDirectory() as folder:  # pytest's own folders are closed to other users.
        server = Postgres(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
