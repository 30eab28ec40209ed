"""The store: opened by a node that runs on it, or visited by a command."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager

from embryonode.errors import EmbryonodeError
from embryonode.store.assessed.cohorts import Cohorts
from embryonode.store.assessed.embryos import Embryos
from embryonode.store.assessed.reports import Reports
from embryonode.store.assessed.shadows import Shadows
from embryonode.store.assessed.supplements import Supplements
from embryonode.store.database.index import SCHEMA_REVISION, Index
from embryonode.store.files import Files
from embryonode.store.outbox.deliveries import Deliveries
from embryonode.store.place import Place
from embryonode.store.received.objects import Objects
from embryonode.store.reviewed.withdrawals import Withdrawals
from embryonode.store.roles import Role
from embryonode.store.running.nodes import Nodes, RunningNode, lone_node
from embryonode.store.running.presence import Presence, alone, among_others


class Store:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.index = Index(place)
        self.files = Files(place.data_dir)
        self.nodes = Nodes(self.index, place)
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
def join(place: Place, roles: Collection[Role]) -> Iterator[tuple[Store, Presence]]:
    """Create or migrate the store, and run on it. SQLite's admits no other node meanwhile."""
    _check_kind(place)
    check_user(place)
    place.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    node = RunningNode.this_one(roles)
    with ExitStack() as stack:
        if place.database_url:
            store = stack.enter_context(closing(Store(place)))
            store.index.migrate(lambda revision: _before_migrating(store, revision))
            _check_shared(place)
            presence = stack.enter_context(among_others(store.index, node))
        else:
            presence = stack.enter_context(alone(place.data_dir, node))
            store = stack.enter_context(closing(Store(place)))
            store.index.migrate()
        store.files.prepare()
        yield store, presence


@contextmanager
def own(place: Place) -> Iterator[Store]:
    """Join it in no role, as a command does that may have to create it."""
    with join(place, ()) as (store, _):
        yield store


@contextmanager
def visit(place: Place) -> Iterator[Store | None]:
    """The store, whether or not a node runs on it. None if none ever has."""
    _check_kind(place)
    if not (place.database_url or place.sqlite_file.exists()):
        yield None
        return
    with closing(Store(place)) as store:
        revision = store.index.revision()
        if revision not in (None, SCHEMA_REVISION):
            raise EmbryonodeError(
                f"{place.data_dir} was written by another version of embryonode. Use that version "
                "or, after an upgrade, start `embryonode serve` first."
            )
        if revision and place.database_url:
            _check_shared(place)
        yield store if revision else None


def node_is_running(place: Place) -> bool:
    if not place.database_url:
        return bool(lone_node(place.data_dir))
    with closing(Store(place)) as store:
        return bool(store.nodes.alive())


def check_user(place: Place) -> None:
    """What root wrote in another user's store, its node could not read. Others cannot write."""
    index = place.postgresql_mark if place.database_url else place.sqlite_file
    if os.geteuid() == 0 and index.exists() and (owner := index.stat().st_uid):
        raise EmbryonodeError(
            f"{place.data_dir} belongs to user {owner}, who could not read what root wrote there. "
            f"Run this as that user, as with `sudo -u '#{owner}'`."
        )


def _check_kind(place: Place) -> None:
    """A second, empty index would report embryos again from version 1, and erase nobody."""
    if place.database_url and place.sqlite_file.exists():
        raise EmbryonodeError(
            f"{place.data_dir} has its index in SQLite, but `database_url` is set. To move to "
            "PostgreSQL, run `embryonode backup` without it and `restore` into a new data_dir."
        )
    if not place.database_url and place.postgresql_mark.exists():
        raise EmbryonodeError(
            f"{place.data_dir} has its index in PostgreSQL. Set EMBRYONODE_DATABASE_URL or "
            "`database_url_file`."
        )


def _check_shared(place: Place) -> None:
    if not place.postgresql_mark.exists():
        raise EmbryonodeError(
            f"{place.data_dir} is not the data folder of this database. Mount the storage that "
            "all nodes share there, or set data_dir to where it is."
        )


def _before_migrating(store: Store, revision: str | None) -> None:
    if others := store.nodes.alive():
        names = ", ".join(sorted({f"{each.name} ({each.version})" for each in others}))
        raise EmbryonodeError(
            f"This version of embryonode needs other tables than the nodes running on {names}. "
            "Stop those, and start all nodes with the newer version."
        )
    if revision is None:
        if (store.place.data_dir / "objects").exists():
            raise EmbryonodeError(
                f"{store.place.data_dir} is in use, but {store.index.name} is empty. "
                "Check `database_url`."
            )
        store.place.postgresql_mark.touch(mode=0o600)
