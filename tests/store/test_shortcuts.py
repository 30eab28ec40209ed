import sqlite3
from contextlib import closing

from alembic import command

from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.store.shortcuts import replaying


def test_a_replayed_store_is_the_one_that_alembic_makes(tmp_path, monkeypatch):
    runs, dumps, upgrade = [], [], command.upgrade.__wrapped__
    monkeypatch.setattr(command, "upgrade", replaying(lambda *given: runs.append(upgrade(*given))))
    for place in (Place(tmp_path / "migrated"), Place(tmp_path / "replayed")):
        with own(place), closing(sqlite3.connect(place.sqlite_file)) as database:
            dumps.append(list(database.iterdump()))
    assert (len(runs), dumps[0]) == (1, dumps[1])
