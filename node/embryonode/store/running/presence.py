"""A running node's place among the others: its share of the work, and its claim on a job."""

import fcntl
import hashlib
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
import structlog

from embryonode.errors import EmbryonodeError, in_words
from embryonode.store.database.index import SCHEMA_REVISION, Index
from embryonode.store.roles import Role
from embryonode.store.running.nodes import SESSIONS, RunningNode, locked

log = structlog.get_logger()
PULSE_SECONDS = 0.5
PRESUMED_DEAD_SECONDS = 30
"""PostgreSQL ends the session of a node that has been silent for so long, frozen or cut off."""

_ANNOUNCE = sa.text(
    "SELECT set_config('application_name', :label, false), "
    "set_config('idle_session_timeout', :patience, false)"
)
_CLAIM = sa.text("SELECT pg_try_advisory_lock(:key)")
_RELEASE = sa.text("SELECT pg_advisory_unlock(:key)")
_REVISION = sa.text("SELECT version_num FROM alembic_version")


class Presence:
    """That of a lone node, which does everything."""

    def __init__(self, node: RunningNode) -> None:
        self.node = node

    def has_share(self, work: str) -> bool:
        return True

    @contextmanager
    def claiming(self, work: str) -> Iterator[bool]:
        """Whether it was granted. While nodes come and go, two may see it as their share."""
        yield True


@contextmanager
def alone(data_dir: Path, node: RunningNode) -> Iterator[Presence]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(data_dir / "node.lock", fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise EmbryonodeError(
                f"Another node is running on {data_dir}. Stop it, or set another data_dir."
            ) from None
        # A second lock is there to be probed, so that a probe never turns a starting node away.
        stack.enter_context(locked(data_dir / "running.lock", fcntl.LOCK_EX))
        with suppress(OSError):  # A node must be able to start on a full disk, to make room.
            (data_dir / "running.lock").write_text(node.label)
        yield Presence(node)


@contextmanager
def among_others(index: Index, node: RunningNode) -> Iterator[Presence]:
    session = _Session(index, node)
    with index.writing():  # No migration can begin between this node's look and its arrival.
        session.pulse()
    stopping = threading.Event()
    pulses = threading.Thread(target=session.keep_alive, args=[stopping], name="presence")
    pulses.start()
    try:
        yield session
    finally:
        stopping.set()
        pulses.join()
        session.close()


class _Session(Presence):
    """Claims are locks of this one session, so they end when the node is presumed dead."""

    def __init__(self, index: Index, node: RunningNode) -> None:
        super().__init__(node)
        self._index = index
        self._connection: sa.Connection | None = None
        self._turn = threading.RLock()
        self._workers: list[str] = []

    def has_share(self, work: str) -> bool:
        """Rendezvous hashing: an embryo stays with the worker that has its past in the cache."""
        chosen = max(self._workers, key=lambda worker: _hash(f"{worker} {work}"), default=None)
        return chosen == self.node.id

    @contextmanager
    def claiming(self, work: str) -> Iterator[bool]:
        is_granted = self._lock(_CLAIM, work)
        try:
            yield is_granted
        finally:
            if is_granted:
                self._lock(_RELEASE, work)

    def keep_alive(self, stopping: threading.Event) -> None:
        was_cut_off = False
        while not stopping.wait(PULSE_SECONDS):
            try:
                self.pulse()
                if was_cut_off:
                    log.info("database regained")
                was_cut_off = False
            except (OSError, EmbryonodeError) as error:
                self.close()
                if not was_cut_off:
                    log.error("database lost", error=in_words(error))
                was_cut_off = True

    def pulse(self) -> None:
        with self._turn, self._index.faults():
            connection = self._connection or self._connect()
            nodes = map(RunningNode.from_label, connection.scalars(SESSIONS))
            self._workers = [each.id for each in nodes if Role.WORKER in each.roles]

    def close(self) -> None:
        with self._turn:
            self._workers = []
            if self._connection:
                self._connection.invalidate()  # Or the pool would keep the session alive.
                self._connection.close()
                self._connection = None

    def _connect(self) -> sa.Connection:
        connection = self._index.engine.execution_options(isolation_level="AUTOCOMMIT").connect()
        self._connection = connection
        if connection.scalar(_REVISION) != SCHEMA_REVISION:
            raise EmbryonodeError("The database has been upgraded. Upgrade this node too.")
        patience = f"{PRESUMED_DEAD_SECONDS}s"
        connection.execute(_ANNOUNCE, {"label": self.node.label, "patience": patience})
        return connection

    def _lock(self, statement: sa.TextClause, work: str) -> bool:
        with self._turn:
            try:
                key = {"key": _hash(work)}
                return bool(self._connection and self._connection.scalar(statement, key))
            except sa.exc.DBAPIError:
                self.close()
                return False


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
