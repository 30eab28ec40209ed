import errno
import multiprocessing
import os
import stat
import subprocess
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from random import Random

import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from embryonode.config import Config
from embryonode.intake.listener import Listener
from embryonode.intake.profiles import load_profiles
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.store.folder import Store, own
from embryonode.store.people.audit import AuditTrail
from embryonode.store.place import Place
from embryonode.store.running.overview import overview
from tests.intake.objects import dcmtk, saved, without
from tests.pipeline.images import LONG_AGO, encoded, entries, image
from tests.pipeline.stages import settle

PROFILES = load_profiles()
SAMPLES = Path(pydicom.__file__).with_name("data")
TITLES = ("PACS", "EMBRYONODE")


def receiver(store, floor=0, seconds=0):
    config = Config(data_dir=store.place.data_dir, storage={"min_free_megabytes": floor})
    return Receiving(config, store, PROFILES, lambda: LONG_AGO + timedelta(seconds=seconds))


def kept(store):
    """Every file that holds a received object, spools included."""
    folder = store.place.data_dir
    return [*folder.glob("objects/*/*"), *folder.glob("incoming/*")]


def instances(store, embryo=1):
    return store.embryos.load_if_due(embryo, LONG_AGO + timedelta(days=9)).holding.after(0)


def test_a_spooled_object_is_moved_and_never_read_whole(store):
    large = image(Rows=2000, Columns=2000, NumberOfFrames=8, PixelData=bytes(32_000_000))
    first = saved(large, store.files.incoming / "first")
    large.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    recoded, inode = saved(large, store.files.incoming / "recoded"), first.stat().st_ino
    receiving = receiver(store)
    tracemalloc.start()
    for spooled in (first, recoded):
        receiving.receive(spooled, *TITLES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    [stored] = instances(store)
    assert (kept(store), stored.path.stat().st_ino) == ([stored.path], inode)
    assert stat.S_IMODE(stored.path.stat().st_mode) == 0o600
    assert peak < 8_000_000


def test_a_batch_gives_each_object_its_outcome_in_one_commit(place, monkeypatch):
    ultrasound = image("U", SOPClassUID=pydicom.uid.UltrasoundImageStorage, Manufacturer="Other")
    ultrasound.ManufacturerModelName = "Other"
    sources = [
        *map(encoded, (image(), image(), image(PixelData=bytes(64)), image(hours=45), ultrasound)),
        encoded(image(hours=46))[:-9],
        b"junk",
    ]
    with own(place) as store:
        commits, writing = [], store.index.writing
        monkeypatch.setattr(store.index, "writing", lambda: commits.append(1) or writing())
        receipts = receiver(store).receive_many([*sources, store.files.incoming / "gone"], *TITLES)
        assert (len(commits), len(instances(store)), len(kept(store))) == (1, 2, 6)
    errors = [type(each.error) for each in receipts]
    assert errors == [type(None)] * 5 + [UnreadableObjectError] * 2 + [FileNotFoundError]
    assert [number for number, each in enumerate(receipts) if each.ignored] == [4]
    assert [each.sop_instance_uid for each in receipts[4:7]] == [
        ultrasound.SOPInstanceUID,
        image(hours=46).SOPInstanceUID,
        "",
    ]
    found = overview(place)
    assert (found.instances, found.conflicting, found.quarantined) == (2, 1, 3)


@pytest.fixture(scope="module")
def assorted():
    later = LONG_AGO + timedelta(hours=1)
    datasets = [image(), image(hours=45), image("E2"), image(PixelData=bytes(64))]
    datasets += [image(PatientID="other"), entries("E1", LONG_AGO, pronuclei=2)]
    return [*map(encoded, [*datasets, entries("E1", later, pronuclei=2)]), b"junk"]


@settings(max_examples=5, suppress_health_check=list(HealthCheck))
@given(picks=st.lists(st.integers(0, 7), min_size=6, max_size=12))
def test_a_batch_leaves_what_its_objects_would_leave_one_by_one(picks, assorted, tmp_path_factory):
    def left_by(batches):
        with own(Place(tmp_path_factory.mktemp("store"))) as store:
            for batch in batches:
                receiver(store).receive_many(batch, *TITLES)
            with store.index.reading() as connection:
                tables = ("objects", "embryos", "members", "audit")
                rows = [connection.exec_driver_sql(f"SELECT * FROM {it}").all() for it in tables]
            return rows, sorted(each.name for each in kept(store))

    sources = [assorted[each] for each in picks]
    assert left_by([sources]) == left_by([[each] for each in sources])


@pytest.mark.parametrize("is_spooled", [False, True])
@pytest.mark.parametrize("count", [1, 5])
def test_every_file_and_its_name_are_flushed_before_the_index_knows(
    count, is_spooled, store, monkeypatch
):
    datasets = [image(hours=each) for each in range(count)]
    sources = [
        saved(each, store.files.incoming / str(number)) if is_spooled else encoded(each)
        for number, each in enumerate(datasets)
    ]
    flushed = set()

    def fsync(descriptor):
        assert not store.embryos.due(LONG_AGO + timedelta(days=1))
        flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    receiver(store).receive_many(sources, *TITLES)
    paths = [path for each in instances(store) for path in (each.path, each.path.parent)]
    assert (len(paths), flushed) == (2 * count, {each.stat().st_ino for each in paths})


def receive_in_any_order(place, seed):
    sources = [encoded(image(hours=each)) for each in range(20)]
    Random(seed).shuffle(sources)
    with closing(Store(place)) as store:
        for each in sources:
            receiver(store).receive(each, *TITLES)


def test_processes_that_race_store_each_image_once(place):
    with own(place):
        pass
    with ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
        list(pool.map(receive_in_any_order, [place] * 3, range(3)))
    with own(place) as store:
        assert sorted(each.path for each in instances(store)) == sorted(kept(store))
        assert (len(kept(store)), len(AuditTrail(store.index).find(action="received"))) == (20, 1)


def test_receipt_is_audited_and_logged_once_for_each_embryo_burst_and_sender(place):
    arrivals = [(0, "E1", "A"), (1, "E2", "A"), (50, "E1", "A"), (100, "E1", "A")]
    arrivals += [(700, "E1", "A"), (701, "E1", "B")]
    with own(place) as store, capture_logs() as events:
        for seconds, embryo, sender in arrivals:
            content = encoded(image(embryo, seconds / 100))
            receiver(store, seconds=seconds).receive(content, sender, "EMBRYONODE")
        receiver(store, seconds=9000).receive(content, sender, "EMBRYONODE")  # A resend.
        trail = [*reversed(AuditTrail(store.index).find(action="received").values())]
    expected = [(1, "A"), (2, "A"), (1, "A"), (1, "B")]
    assert [(each.embryo, each.origin) for each in trail] == expected
    assert [(it["embryo"], it["sender"]) for it in events if it["event"] == "received"] == expected
    assert not any(each in repr((trail, events)) for each in ("MRN-4711", "Testerson"))


def test_below_the_floor_nothing_is_stored_but_a_resend_is_still_acknowledged(store):
    receiver(store).receive(encoded(image()), *TITLES)
    spooled = saved(image(hours=46), store.files.incoming / "spooled")
    sources = [encoded(image()), encoded(image(hours=45)), spooled, b"junk"]
    receipts = receiver(store, floor=10**12).receive_many(sources, *TITLES)
    assert [each.error and each.error.errno for each in receipts] == [None, *[errno.ENOSPC] * 3]
    assert len(kept(store)) == 1


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("floor", [4, 0], ids=["nearly", "wholly"])
def test_a_full_disk_answers_a700_and_recovers_by_itself(floor, tmp_path):
    with small_disk(tmp_path / "disk", 8) as disk, own(Place(disk / "var")) as store:
        listener = Listener("EMBRYONODE", "127.0.0.1", 0, receiver(store, floor).receive)
        listener.start()

        def answer(hours):
            file = saved(image(hours=hours), tmp_path / "image.dcm")
            peer = ("-d", "-aec", "EMBRYONODE", "127.0.0.1", listener.port)
            said = dcmtk("storescu", *peer, file, check=False)
            return (said.stdout + said.stderr).split("DIMSE Status")[1].split(":")[1].strip()

        try:
            assert answer(44) == "0x0000"
            free = os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize
            (disk / "other").write_bytes(bytes(free - (floor << 19)))
            assert (answer(45), len(kept(store))) == ("0xa700", 1)
            (disk / "other").unlink()
            assert (answer(45), len(instances(store))) == ("0x0000", 2)
        finally:
            listener.stop()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_value_of_a_peers_becomes_a_path(store, tmp_path):
    path = "../../../escaped"
    values = ("SOPInstanceUID", "StudyInstanceUID", "PatientID", "SeriesDescription")
    sources = [encoded(image(hours=n, **{keyword: path})) for n, keyword in enumerate(values)]
    receipts = receiver(store).receive_many(sources, path, path)
    assert [bool(each.error) for each in receipts] == [True, True, False, False]
    assert [len(each.stem) for each in tmp_path.rglob("*.dcm")] == [64] * 4
    assert not list(tmp_path.parent.glob("escaped*")) + list(tmp_path.rglob("escaped*"))


def test_a_dicomdir_among_the_images_is_acknowledged_and_never_analysed(store):
    directory = (SAMPLES / "test_files/dicomdirtests/DICOMDIR").read_bytes()
    receipts = receiver(store).receive_many([directory, encoded(image())], *TITLES)
    assert [each.error for each in receipts] == [None, None]
    assert "not an image" in receipts[0].ignored
    assert (len(instances(store)), overview(store.place).quarantined) == (1, 1)


@pytest.mark.parametrize("name", ["chrH31", "chrH32", "chrI2", "chrX2", "chrRuss", "chrArab"])
def test_a_name_in_a_legacy_character_set_is_stored_as_written(name, store):
    path = SAMPLES / f"charset_files/{name}.dcm"
    receiver(store).receive(path.read_bytes(), *TITLES)
    assert instances(store)[0].instance.patient.name == str(pydicom.dcmread(path).PatientName)


def test_absent_type_2_attributes_are_empty_in_the_report_and_the_image_is_untouched(stages):
    bare = without(image(), "PatientName", "StudyDate", "StudyTime")
    stages.receive(bare)
    stages.run()
    report = pydicom.dcmread(stages.sent()[0])
    absent = ("PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID")
    assert [each for each in (*absent, "StudyDate", "StudyTime") if report[each].value] == []
    assert report.PatientID == bare.PatientID
    assert [each.read_bytes() for each in kept(stages.store)] == [encoded(bare)]


def test_our_own_pictures_coming_back_are_dropped_and_another_nodes_set_aside(stages, tmp_path):
    stages.receive(image())
    before = settle(stages)
    results = [each.read_bytes() for each in stages.sent()]
    assert any("PixelData" in pydicom.dcmread(each) for each in stages.sent())
    assert all(each.ignored for each in stages.receiving.receive_many(results, *TITLES))
    assert stages.run() == before
    with own(Place(tmp_path / "another")) as another:
        receiver(another).receive_many(results, *TITLES)
    found = overview(another.place)
    assert (found.instances, found.quarantined) == (0, len(results))


def test_each_sender_has_its_own_quiet_period(store):
    senders = ["SCOPE", {"ae_title": "PACS", "quiet_seconds": 120}]
    config = Config(data_dir=store.place.data_dir, dicom={"allowed_senders": senders})
    receiving = Receiving(config, store, PROFILES, lambda: LONG_AGO)
    for embryo, sender in (("E1", "PACS"), ("E2", "SCOPE")):
        receiving.receive(encoded(image(embryo)), sender, "EMBRYONODE")
    due = [store.embryos.due(LONG_AGO + timedelta(seconds=each)) for each in (4, 119, 120)]
    assert due == [[], [2], [2, 1]]
