import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import ImplicitVRLittleEndian

from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from embryonode.store.assessed.embryos import Outcome
from embryonode.store.folder import own
from embryonode.store.place import Place
from embryonode.store.received.arrivals import Arrival, ToKeep, ToQuarantine
from embryonode.store.received.content import fingerprint_of
from embryonode.store.running.overview import overview
from embryonode.store.tables import EmbryoState
from tests.pipeline.images import LONG_AGO, encoded, image

PROFILES = load_profiles()
NOW = LONG_AGO


def parcel(dataset, due_at=NOW):
    part10 = encoded(dataset)
    instance = read_instance(part10, PROFILES, calling_ae="PACS", site_zone=UTC)
    return ToKeep(Arrival(part10, "PACS", NOW), instance, due_at)


def keep(store, dataset, due_at=NOW):
    return store.objects.take_one(parcel(dataset, due_at)).state


def files(data_dir):
    return sorted(path.read_bytes() for path in data_dir.rglob("*.dcm"))


def settle(store):
    assert store.embryos.conclude(
        store.embryos.load_if_due(1, NOW), Outcome(EmbryoState.REPORTED), [], NOW
    )


def test_an_image_is_kept_byte_for_byte_and_found_after_reopening(data_dir):
    with own(Place(data_dir)) as store:
        assert keep(store, image()) == "stored"
    moved = data_dir.rename(data_dir.with_name("moved"))
    with own(Place(moved)) as store:
        (stored,) = store.embryos.load_if_due(1, NOW).holding.after(0)
    assert stored.path.read_bytes() == encoded(image())
    assert stored.instance.sop_instance_uid == image().SOPInstanceUID


def test_the_file_and_its_name_reach_the_disk_before_the_index_knows(store, data_dir, monkeypatch):
    flushed = []

    def fsync(descriptor):
        flushed.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), store.embryos.due(NOW)))

    monkeypatch.setattr(os, "fsync", fsync)
    keep(store, image())
    assert flushed == [(False, []), (True, [])]
    assert store.embryos.due(NOW) == [1]


def test_no_writer_waits_while_a_file_or_its_name_is_flushed(store, monkeypatch):
    events, writing = [], store.index.writing
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append("flush"))
    monkeypatch.setattr(store.index, "writing", lambda: events.append("turn") or writing())
    keep(store, image())
    assert events == ["flush", "flush", "turn"]


@pytest.mark.parametrize("meanwhile", ["swept", "replaced", "no links"])
def test_a_name_that_was_not_had_in_advance_is_given_and_flushed_before_the_commit(
    meanwhile, store, data_dir, monkeypatch
):
    path, writing = store.files.path(fingerprint_of(encoded(image()))), store.index.writing
    flushed = []

    def refuse(*names):
        raise OSError(errno.EPERM, "Operation not permitted")

    def interfere():
        path.unlink(missing_ok=True)
        if meanwhile == "replaced":
            path.write_bytes(b"another's")
        flushed.clear()
        return writing()

    def fsync(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, files(data_dir), store.embryos.due(NOW)))

    if meanwhile == "no links":
        monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(store.index, "writing", interfere)
    assert keep(store, image()) == "stored"
    assert flushed == [(path.parent.stat().st_ino, [encoded(image())], [])]
    assert list(store.files.incoming.iterdir()) == []


def test_a_lost_file_is_put_back_by_a_resend(store, data_dir):
    keep(store, image())
    store.files.path(fingerprint_of(encoded(image()))).unlink()
    assert keep(store, image()) is None
    assert files(data_dir) == [encoded(image())]


def test_a_full_disk_leaves_nothing_and_the_resend_is_taken(store, data_dir, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            keep(store, image())
    assert (list((data_dir / "incoming").iterdir()), overview(Place(data_dir)).instances) == ([], 0)
    assert keep(store, image()) == "stored"


def test_a_crash_between_file_and_index_does_not_swallow_the_resend(data_dir):
    with own(Place(data_dir)) as store:
        store.files.path(fingerprint_of(encoded(image()))).write_bytes(encoded(image()))
    with own(Place(data_dir)) as store:
        assert keep(store, image()) == "stored"


def test_a_start_drops_stale_spools_and_leaves_those_that_others_are_writing(store):
    incoming = store.files.incoming
    for name in ("stale", "fresh", "abandoned/part", "busy/part"):
        (incoming / name).parent.mkdir(exist_ok=True)
        (incoming / name).write_bytes(b"half")
    for name in ("stale", "abandoned/part", "abandoned", "busy"):
        os.utime(incoming / name, (0, 0))
    store.files.prepare()
    assert sorted(each.name for each in incoming.rglob("*")) == ["busy", "fresh", "part"]


def test_everything_is_for_the_owner_alone(data_dir):
    umask = os.umask(0)
    try:
        with own(Place(data_dir)) as store:
            keep(store, image())
            modes = {path: path.stat().st_mode for path in (data_dir, *data_dir.rglob("*"))}
    finally:
        os.umask(umask)
    assert data_dir / "index.sqlite-wal" in modes
    assert [path for path, mode in modes.items() if mode & 0o077] == []


def other_meta_header(dataset):
    dataset.file_meta.SourceApplicationEntityTitle = "ANOTHER"


def implicit_vr(dataset):
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian


def undefined_lengths(dataset):
    dataset["SpecimenDescriptionSequence"].is_undefined_length = True


@pytest.mark.parametrize("recode", [id, other_meta_header, implicit_vr, undefined_lengths])
def test_the_same_content_again_changes_nothing(store, data_dir, recode):
    keep(store, image())
    settle(store)
    again = image()
    recode(again)
    assert (encoded(again) == encoded(image())) == (recode is id)
    assert keep(store, again) is None
    assert files(data_dir) == [encoded(image())]
    assert store.embryos.due(NOW) == []


def test_other_pixels_under_one_uid_are_kept_and_flagged_once(store, data_dir):
    keep(store, image())
    settle(store)
    other = image(PixelData=bytes(64))
    assert [keep(store, other), keep(store, other)] == ["conflicting", None]
    found = overview(Place(data_dir))
    assert (found.instances, found.conflicting, store.embryos.due(NOW)) == (1, 1, [])
    assert found.object_problems[0].path.read_bytes() == encoded(other)
    assert files(data_dir) == sorted([encoded(image()), encoded(other)])


@pytest.mark.parametrize(
    "other",
    [image(PatientID="MRN-0815"), image("E2", SOPInstanceUID=image().SOPInstanceUID)],
    ids=["patient", "embryo"],
)
def test_one_uid_under_another_identity_puts_the_embryo_in_doubt(store, other):
    keep(store, image())
    settle(store)
    assert keep(store, other) == "disputed"
    embryo = store.embryos.load_if_due(1, NOW)
    assert "another patient or embryo" in embryo.dispute
    assert len(embryo.holding.after(0)) == 1


def test_an_object_is_quarantined_once_and_taken_when_it_can_be_read(store, data_dir):
    unread = ToQuarantine(Arrival(encoded(image()), "PACS", NOW), "No profile.")
    assert [store.objects.take_one(unread).state for _ in "12"] == ["quarantined", None]
    assert [each.reason for each in overview(Place(data_dir)).object_problems] == ["No profile."]
    assert keep(store, image()) == "stored"
    assert (overview(Place(data_dir)).instances, overview(Place(data_dir)).quarantined) == (1, 0)


def test_a_damaged_meta_header_cannot_replace_a_stored_file(store, data_dir):
    keep(store, image())
    damaged = encoded(image()).replace(b"1.2.840.10008.1.2.1", b"1.2.840.10008.1.2.9")
    unread = ToQuarantine(Arrival(damaged, "PACS", NOW), "No decoder.")
    assert not store.objects.take_one(unread).state
    assert files(data_dir) == [encoded(image())]
    store.files.path(unread.arrival.fingerprint).unlink()
    assert not store.objects.take_one(unread).state
    assert files(data_dir) == []


def test_senders_that_race_store_each_image_once(store, data_dir):
    with ThreadPoolExecutor(8) as pool:
        states = list(pool.map(lambda n: keep(store, image(hours=n // 4)), range(80)))
    assert (states.count("stored"), len(files(data_dir))) == (20, 20)
    assert len(store.embryos.load_if_due(1, NOW).holding.after(0)) == 20


def test_each_image_puts_off_its_own_embryo(store):
    later = NOW + timedelta(seconds=5)
    for dataset, due_at in [(image("A", 1), NOW), (image("B", 1), NOW), (image("A", 2), later)]:
        keep(store, dataset, due_at)
    assert (store.embryos.due(NOW), store.embryos.due(later)) == ([2], [2, 1])
    assert store.embryos.load_if_due(1, NOW) is None


def test_an_outcome_is_dropped_if_an_image_came_during_the_analysis(store):
    keep(store, image(hours=1))
    embryo = store.embryos.load_if_due(1, NOW)
    keep(store, image(hours=2))
    assert not store.embryos.conclude(embryo, Outcome(EmbryoState.REPORTED), [], NOW)
    assert store.embryos.due(NOW) == [1]


@given(meta=st.binary(max_size=40), first=st.binary(min_size=1), second=st.binary(min_size=1))
def test_a_fingerprint_depends_on_the_data_set_alone(meta, first, second):
    def part10(meta, data_set):
        length = len(meta).to_bytes(4, "little")
        return bytes(128) + b"DICM\x02\x00\x00\x00UL\x04\x00" + length + meta + data_set

    same = fingerprint_of(part10(meta, first)) == fingerprint_of(part10(b"", second))
    assert same == (first == second)
    assert fingerprint_of(part10(meta, first)) == fingerprint_of(part10(b"", first))
