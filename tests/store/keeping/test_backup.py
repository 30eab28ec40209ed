import shutil
import stat
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from alembic import command, config

from embryonode.domain.results import Report
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.keeping import tidy
from embryonode.store.database.index import Index
from embryonode.store.folder import join, own
from embryonode.store.keeping import erasure
from embryonode.store.keeping.archive import Archive, Manifest
from embryonode.store.keeping.backup import _seal, back_up
from embryonode.store.keeping.restore import check, restore
from embryonode.store.keeping.turn import turn
from embryonode.store.learnt.candidates import Candidates, folder_of
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.place import Place
from tests.pipeline.images import LONG_AGO
from tests.pipeline.laboratory import ADA
from tests.store.keeping.clinic import ALMA, BEA, Clinic, of

on_sqlite = pytest.mark.parametrize("place", ["sqlite"], indirect=True)


@pytest.fixture
def busy(clinic):
    clinic.photograph("E1", 20, 30, 44)
    clinic.photograph("E2", 30, 44)
    clinic.run()
    clinic.sign()
    clinic.desk.retract(2, ADA, "Debris.")
    clinic.run()
    Accounts(clinic.store.index).add("ada", "Ada Example", [Role("embryologist")], clinic.by)
    candidates, data_dir = Candidates(clinic.store.index), clinic.store.place.data_dir
    number = candidates.begin("quality", clinic.by)
    for file in (folder_of(data_dir, number) / "model.onnx", data_dir / "guidelines/sop.json"):
        file.parent.mkdir(parents=True)
        file.write_text(file.name)
    candidates.finish(number, "0" * 64, [("1.2.3", "pixels")])
    return clinic


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def restored(tmp_path, folder, clinic):
    @contextmanager
    def restored(url=None):
        place = Place(tmp_path / "new/var", url)
        restore(folder, place, clinic.by)
        with own(place) as store:
            yield Clinic(tmp_path / "new", store, clinic.clock)

    return restored


def contents(clinic):
    data_dir = clinic.store.place.data_dir
    kept = ("objects", "attachments", "models", "guidelines")
    return {f.relative_to(data_dir): f.read_bytes() for each in kept for f in clinic.files(each)}


def interrupt(_, done, __):
    if done == 2:
        raise KeyboardInterrupt


@pytest.mark.parametrize("to", ["sqlite", "postgresql"])
def test_a_store_comes_back_whole_on_either_database_and_carries_on(
    busy, folder, restored, to, request
):
    busy.photograph("B1", 44, **of(BEA))
    erasure.erase(busy.store, erasure.plan(busy.store, BEA.id, None), busy.by)
    rows = busy.rows()
    back_up(busy.store, folder, busy.by)
    url = request.getfixturevalue("postgres").new_database() if to == "postgresql" else None
    with restored(url) as new:
        found = new.rows()
        assert found["audit"].pop().action == "restored"
        assert found == rows
        assert contents(new) == contents(busy)
        new.run()
        assert new.pacs.log == []
        new.photograph("E1", 60)
        new.photograph("E3", 44)
        new.run()
        assert [each.version for each in new.pacs.got(Report)] == [3, 1]
        assert new.store.embryos.named("E3") == [4], "The erased embryo's number is not used again."
        for each in (*folder.rglob("*"), folder, *new.store.place.data_dir.rglob("*")):
            assert not stat.S_IMODE(each.stat().st_mode) & 0o077, each


def test_a_backup_is_of_one_moment_while_images_arrive_and_retention_is_due(
    clinic, folder, restored, tmp_path
):
    clinic = Clinic(tmp_path, clinic.store, clinic.clock, storage={"keep_images_days": 1})
    clinic.photograph("old", 20, 30, 44, **of(BEA))
    clinic.run()
    clinic.wait(2)
    stop, began = threading.Event(), threading.Event()

    def send():
        for step in range(500):
            clinic.photograph("E1", 20 + step / 6)
            began.set()
            if stop.is_set():
                return

    sender = threading.Thread(target=send)
    sender.start()
    began.wait()
    with turn(clinic.store.place.data_dir):
        meanwhile = lambda *_: tidy(clinic.config, clinic.store, clinic.clock)  # noqa: E731
        done = back_up(clinic.store, folder, clinic.by, meanwhile)
    stop.set()
    sender.join()
    assert done.missing == []
    with restored() as new:
        rows = new.rows()
        assert new.files() == {new.store.files.path(each.fingerprint) for each in rows["objects"]}
        assert rows["embryos"][1].revision == len(rows["objects"]) - 3 > 0
        new.run()
        assert len(new.pacs.got(Report)) == 1


@on_sqlite
def test_what_was_waiting_is_delivered_after_a_restore_under_the_same_uid(clinic, folder, restored):
    clinic.photograph("E1", 44)
    clinic.assess()
    back_up(clinic.store, folder, clinic.by)
    clinic.run()
    with restored() as new:
        new.run()
        assert [each.uid for each in new.pacs.log] == [each.uid for each in clinic.pacs.log] != []


@on_sqlite
def test_a_second_backup_copies_what_is_new_and_drops_what_was_erased(busy, folder):
    back_up(busy.store, folder, busy.by)
    busy.photograph("B1", 44, **of(BEA))
    assert back_up(busy.store, folder, busy.by).copied == 1
    erasure.erase(busy.store, erasure.plan(busy.store, ALMA.id, None), busy.by)
    assert back_up(busy.store, folder, busy.by).copied == 0
    assert check(folder).files == 3
    assert not [f for f in folder.rglob("*") if f.is_file() and b"Testerson" in f.read_bytes()]


@on_sqlite
def test_an_interrupted_backup_is_no_backup_and_leaves_the_last_one_whole(busy, folder):
    with pytest.raises(KeyboardInterrupt):
        back_up(busy.store, folder, busy.by, interrupt)
    with pytest.raises(EmbryonodeError, match="no whole backup"):
        check(folder)
    back_up(busy.store, folder, busy.by)
    whole = check(folder)
    erasure.erase(busy.store, erasure.plan(busy.store, ALMA.id, None), busy.by)
    busy.photograph("B1", 20, 30, 44, **of(BEA))
    with pytest.raises(KeyboardInterrupt):
        back_up(busy.store, folder, busy.by, interrupt)
    assert check(folder) == whole


@on_sqlite
@pytest.mark.parametrize("pattern", ["files/*/*", "index-*", "backup.json"])
def test_a_changed_byte_is_found_and_no_store_is_made(busy, folder, tmp_path, pattern):
    back_up(busy.store, folder, busy.by)
    file, place = next(folder.glob(pattern)), Place(tmp_path / "new")
    content = file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    for attempt in (lambda: check(folder), lambda: restore(folder, place, busy.by)):
        with pytest.raises(EmbryonodeError, match="damaged"):
            attempt()
    file.write_bytes(content)
    restore(folder, place, busy.by)


def test_a_store_is_never_overwritten(place, folder, tmp_path):
    with own(place) as store:
        clinic = Clinic(tmp_path, store)
        clinic.photograph("E1", 44)
        back_up(store, folder, clinic.by)
    with pytest.raises(EmbryonodeError, match="never overwritten"):
        restore(folder, place, clinic.by)


def test_a_node_that_starts_during_a_restore_stops_it(tmp_path, folder, postgres):
    by, place = Actor("ada", LONG_AGO), Place(tmp_path / "new", postgres.new_database())
    with own(Place(tmp_path / "var")) as store:
        Clinic(tmp_path, store).photograph("E1", 44)
        back_up(store, folder, by)
    with ExitStack() as nodes, pytest.raises(EmbryonodeError, match="Stop them first"):
        restore(folder, place, by, lambda *_: nodes.enter_context(join(place, ["intake"])))


@on_sqlite
def test_a_backup_overwrites_neither_another_stores_nor_other_files(busy, folder, tmp_path):
    back_up(busy.store, folder, busy.by)
    with own(Place(tmp_path / "new")) as empty, pytest.raises(EmbryonodeError, match="another"):
        back_up(empty, folder, busy.by)
    with pytest.raises(EmbryonodeError, match="other files"):
        back_up(busy.store, tmp_path, busy.by)
    with pytest.raises(EmbryonodeError, match="in the data folder"):
        back_up(busy.store, busy.store.place.data_dir / "backup", busy.by)


@on_sqlite
def test_a_file_that_the_store_has_lost_or_damaged_is_named_and_its_copy_is_kept(
    busy, folder, restored
):
    back_up(busy.store, folder, busy.by)
    before, lost = contents(busy), busy.files("attachments")
    shutil.rmtree(busy.store.place.data_dir / "attachments")
    (emptied := min(busy.files())).write_bytes(b"")
    assert set(back_up(busy.store, folder, busy.by).missing) == {*lost, emptied}
    with restored() as new:
        assert contents(new) == before


def test_a_backup_of_older_tables_is_migrated_as_it_is_restored(place, folder, tmp_path):
    folder.mkdir()
    old, settings = Place(tmp_path), config.Config()
    settings.set_main_option("script_location", "embryonode.store:migrations")
    with closing(Index(old)) as index, index.writing() as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, "0002")
        connection.exec_driver_sql(
            "INSERT INTO embryos (key, identifier, revision, state, attempts, last_received_at) "
            "VALUES ('k', 'E1', 1, 'waiting', 0, '2024-01-01 00:00:00')"
        )
    counts = {"files": 0, "size_bytes": 0, "last_audited": None}
    sha256, archive = _seal(old.sqlite_file, [], Archive(folder)), Archive(folder)
    manifest = Manifest(node_version="0", made_at=LONG_AGO, index_sha256=sha256, **counts)
    archive.manifest_file.write_text(manifest.model_dump_json())
    restore(folder, place, Actor("the command line", LONG_AGO))
    with own(place) as store:
        assert store.embryos.named("E1") == [1]
