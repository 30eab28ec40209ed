"""The data folder: opened by the one node that owns it, or visited by a command."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.store.cohorts import Cohorts
from embryonode.store.deliveries import Deliveries
from embryonode.store.embryos import Embryos
from embryonode.store.files import Files
from embryonode.store.index import SCHEMA_REVISION, Index
from embryonode.store.objects import Objects
from embryonode.store.place import Place
from embryonode.store.reports import Reports
from embryonode.store.shadows import Shadows
from embryonode.store.supplements import Supplements
from embryonode.store.withdrawals import Withdrawals

_INDEX = "index.sqlite"


class Store:
    def __init__(self, place: Place) -> None:
        self.place, data_dir = place, place.data_dir
        self.index = Index(data_dir / _INDEX)
        self.files = Files(data_dir)
        self.objects = Objects(self.index, self.files)
        self.reports = Reports(self.index, self.files)
        self.embryos = Embryos(self.index, self.files)
        self.cohorts = Cohorts(self.index)
        self.supplements = Supplements(self.index, self.files)
        self.shadows = Shadows(self.index)
        self.deliveries = Deliveries(self.index)
        self.withdrawals = Withdrawals(self.index)

    def close(self) -> None:
        self.index.close()


@contextmanager
def own(place: Place) -> Iterator[Store]:
    """Create or migrate the store, and keep every other node out of it."""
    data_dir = place.data_dir
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(data_dir / "node.lock", fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise EmbryonodeError(
                f"Another node is running on {data_dir}. Stop it, or set another data_dir."
            ) from None
        # A second lock is there to be probed, so that a probe never turns a starting node away.
        stack.enter_context(_locked(data_dir / "running.lock", fcntl.LOCK_EX))
        store = stack.enter_context(closing(Store(place)))
        store.index.migrate()
        store.files.prepare()
        yield store


@contextmanager
def visit(place: Place) -> Iterator[Store | None]:
    """The store, whether or not its node runs. None if no node has run there."""
    data_dir = place.data_dir
    if not (data_dir / _INDEX).exists():
        yield None
        return
    with closing(Store(place)) as store:
        revision = store.index.revision()
        if revision not in (None, SCHEMA_REVISION):
            raise EmbryonodeError(
                f"{data_dir} was written by another version of embryonode. Use that version or, "
                "after an upgrade, start `embryonode serve` first."
            )
        yield store if revision else None


def node_is_running(place: Place) -> bool:
    try:
        with _locked(place.data_dir / "running.lock", fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextmanager
def _locked(path: Path, operation: int) -> Iterator[None]:
    """The kernel drops the lock with its process, so a killed node leaves none behind."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
