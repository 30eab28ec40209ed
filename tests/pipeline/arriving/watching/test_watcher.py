import errno
import os
import shutil
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from structlog.testing import capture_logs

from embryonode.exports import pdb, records
from embryonode.exports.watching import share
from embryonode.pipeline.arriving.watching import running as threads
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from embryonode.store.keeping import erasure
from embryonode.store.people.audit import Actor
from embryonode.store.place import Place
from embryonode.store.received.objects import Objects
from embryonode.store.received.watched import Watched
from embryonode.store.tables import embryos
from embryonode.worker import WorkerError
from tests.exports.folders import SLIDE, write
from tests.exports.incubator import AUTUMN, every_quarter_hour, grow_pdb, recording
from tests.imaging.videos import numbered, write_video
from tests.pipeline.arriving.watching.folder import Folder


@pytest.fixture
def folder(tmp_path):
    with own(Place(tmp_path / "var")) as store:
        yield Folder(tmp_path / "share", store)


def snapshot(path):
    return {it: (it.stat().st_mtime_ns, it.is_file() and it.read_bytes()) for it in path.rglob("*")}


def test_a_growing_export_is_taken_once_by_two_machines_and_across_restarts(tmp_path, place):
    with own(place) as store, capture_logs() as logged:
        one, two = Folder(tmp_path / "share", store), Folder(tmp_path / "share", store)
        one.frames([10])  # A copy goes in the order of names.
        (one.path / "Jane Doe/Thumbs.db").write_text("stray")
        write(one.path, "Jane Doe/overview.png")
        one.look()
        assert not one.hours()
        assert list(one.problems()) == [f"{SLIDE}, well 1", f"{SLIDE}, well 2"]
        one.sheet("P-77", "Q-77")
        for runs in ([], [1], [2]):
            one.frames(runs)
            before = snapshot(one.path)
            for _ in range(3):
                one.look(1), two.look(1)
            two.restart()
            assert snapshot(one.path) == before
        expected = [2, 2.5, 6.5]
        assert one.hours() == {("P-77", "well 1"): expected, ("Q-77", "well 2"): expected}
        assert not one.problems()
    assert "watch problem" in str(logged)
    assert not any(word in str(logged) for word in ("Jane", "-77", SLIDE))


def test_a_file_is_read_only_once_it_has_settled_and_is_whole(folder):
    folder.sheet("P")
    folder.frames([1, 2], [1])
    slow = next(folder.path.rglob("*RUN2.jpg"))
    content = slow.read_bytes()
    for size in range(400, 435):
        assert size > 425 or not folder.hours()  # The rest waits for it, but not for ever.
        slow.write_bytes(content[:size])
        folder.look(1)
    assert (folder.hours(), folder.problems()) == ({("P", "well 1"): [2]}, {})
    folder.look()
    assert "cut short" in folder.problems()[f"{SLIDE}, well 1"]
    slow.write_bytes(content)
    folder.look()
    assert (folder.hours(), folder.problems()) == ({("P", "well 1"): [2, 2.5]}, {})


def test_no_part_of_an_export_is_taken_while_it_is_being_copied(folder):
    folder.sheet("P")
    for run in (1, 10, 100, 2, 20, 3):
        folder.frames([run], [1], folder=f"part {run}")
        folder.look(1)
        assert not folder.hours()
    folder.look()
    assert (folder.hours(), folder.problems()) == (
        {("P", "well 1"): [2, 2.5, 3, 6.5, 11.5, 51.5]},
        {},
    )


def test_only_what_is_new_is_read_of_a_growing_pdb_file_or_folder(folder, monkeypatch):
    other = "D2024.10.20_S01056_I4778"
    path = grow_pdb(folder.path / f"{other}.pdb", every_quarter_hour(range(1, 21)), [1], [0])
    (folder.path / f"{other}.csv").write_text("Well,Patient\n1,Q")
    folder.sheet("P")
    folder.frames(range(1, 21), [1])
    folder.look()
    read, rows, fingerprint, query = [], [], records.fingerprint, pdb._rows
    monkeypatch.setattr(records, "fingerprint", lambda *it: read.append(it) or fingerprint(*it))
    monkeypatch.setattr(pdb, "_rows", lambda *it: rows.extend(query(*it)) or query(*it))
    grow_pdb(path, every_quarter_hour([21]), [1], [0])
    folder.frames([21], [1])
    folder.look()
    assert (len(read), len(rows)) == (4, 2)
    folder.restart()
    folder.look()
    assert len(read) == 4
    assert [(len(each), each[-1]) for each in folder.hours().values()] == [(21, 12), (21, 6.25)]


def test_a_look_costs_the_same_however_many_old_exports_there_are(tmp_path, monkeypatch):
    for number in range(30):
        os.utime(write(tmp_path, f"{number}/run1.jpg") / str(number), (0, 0))
    monkeypatch.setattr(share, "QUIET_AT_ONCE", 5)
    polled, now = share.Share(tmp_path, 1), datetime.now(UTC).timestamp()
    assert [len(polled.look(now + second)) for second in range(2)] == [0, 30]
    write(tmp_path, "17/run2.jpg")
    asked, stamp_of = [], share.stamp_of
    monkeypatch.setattr(share, "stamp_of", lambda path: asked.append(path) or stamp_of(path))
    found = [file for second in range(2, 10) for file in polled.look(now + second)]
    assert found == [tmp_path / "17/run2.jpg"]
    assert len(asked) <= 8 * 8


def test_nothing_more_is_taken_of_an_embryo_that_was_erased(folder):
    folder.sheet("P", "P", pn="2PN")
    folder.frames([1, 2])
    folder.look()
    assert len(folder.instances()) == 6
    by = Actor("the command line", folder.now)
    erasure.erase(folder.store, erasure.plan(folder.store, "P", None), by)
    shutil.copytree(folder.path / "Jane Doe", folder.path / "archive", copy_function=shutil.copy)
    shutil.rmtree(folder.path / "Jane Doe")
    folder.frames([3])
    folder.look()
    folder.restart()
    folder.look()
    assert (folder.instances(), folder.problems()) == ([], {})


def test_later_images_do_not_pass_for_the_whole_of_a_discarded_recording(folder):
    folder.sheet("P")
    folder.frames([1, 2], [1])
    folder.look()
    folder.change(sa.update(embryos).values(state="held"))
    folder.store.embryos.discard(1, folder.now)
    folder.frames([3], [1])
    folder.look(6)
    again = [each for each in folder.instances()[2:] for each in each.frames]
    assert [each.hours_post_insemination for each in again] == [2, 2.5, 3]


def age(path):
    for each in path.rglob("*"):
        os.utime(each, (1.6e9, 1.6e9))


def test_what_was_old_at_the_first_start_is_taken_only_if_asked_for(folder):
    folder.sheet("P")
    folder.frames([1, 2], [1])
    age(folder.path)
    folder.look()
    folder.restart()
    folder.look()
    assert not folder.hours()
    assert "Passed over: 1," in folder.problems()["old exports"]
    for since, hours in (("2021-01-01", {}), ("2020-01-01", {("P", "well 1"): [2, 2.5]})):
        folder = Folder(folder.path, folder.store, since=since)
        folder.look()
        assert (folder.hours(), folder.problems()) == (hours, {})


def test_an_old_export_that_grows_is_taken_whole(folder):
    folder.sheet("P")
    folder.frames([1, 2], [1])
    age(folder.path)
    folder.look()
    folder.frames([3], [1])
    folder.look(6)
    assert (folder.hours(), folder.problems()) == ({("P", "well 1"): [2, 2.5, 3]}, {})


def test_an_old_export_that_is_copied_in_later_is_taken(folder):
    folder.now -= timedelta(hours=1)
    folder.look()
    folder.sheet("P")
    folder.frames([1], [1])
    age(folder.path)
    folder.look()
    assert (folder.hours(), folder.problems()) == ({("P", "well 1"): [2]}, {})


def test_dicom_in_the_folder_is_shown_until_it_is_removed(folder):
    (folder.path / "IM0001").write_bytes(bytes(128) + b"DICM")
    folder.look()
    assert "embryonode send" in folder.problems()["IM0001"]
    (folder.path / "IM0001").unlink()
    folder.look()
    assert not folder.problems()


def test_a_well_that_two_spreadsheets_give_to_two_patients_waits_alone(folder):
    folder.sheet("P", "Q")
    folder.sheet("R", "Q", name="wells - Copy.csv")
    folder.frames([1])
    folder.look()
    assert list(folder.hours()) == [("Q", "well 2")]
    assert "says otherwise" in folder.problems()[f"{SLIDE}, well 1"]
    (folder.path / "wells - Copy.csv").unlink()
    folder.look()
    assert (set(folder.hours()), folder.problems()) == ({("P", "well 1"), ("Q", "well 2")}, {})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"well,patient,start_hours,interval_minutes\n1,P,2,30", "which dish"),
        (f"dish,well,patient\n{SLIDE},1,P".encode(), "how many hours"),
        (f"dish,well,patient,start_hours\n{SLIDE},1,P,2".encode(), "needs run numbers and"),
        ("dish,well,patient\né".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_row_that_says_too_little_takes_nothing_and_says_why(folder, text, reason):
    (folder.path / "wells.csv").write_bytes(text)
    folder.frames([7], [1])
    folder.look()
    assert not folder.hours()
    assert reason in "".join(folder.problems().values())
    shutil.rmtree(folder.path / "Jane Doe")
    folder.look()
    assert not folder.problems()


def test_a_folder_that_is_reused_under_an_old_spreadsheet_adds_nothing(folder):
    columns = "dish,well,patient,embryo,cycle,start_hours,interval_minutes"
    (folder.path / "wells.csv").write_text(f"{columns}\nDish 1,1,P,E1,C,2,30")
    write(folder.path, "dish1/well1/run1.png", "dish1/well1/run2.png")
    folder.look()
    write(folder.path, *(f"dish1/well1/run{run}.png" for run in (1, 2, 3)), seed="another")
    folder.look(6)
    assert folder.hours() == {("P", "E1"): [2, 2.5]}
    assert "not the image that was taken" in folder.problems()["dish1, well 1"]


def test_videos_and_daily_stills_are_taken_by_a_spreadsheet_kept_elsewhere(tmp_path, folder):
    folder = Folder(folder.path, folder.store, spreadsheet_file=tmp_path / "list.csv")
    write_video(folder.path / "a.mp4", [numbered(number) for number in range(3)])
    write(folder.path, "IMG_1.jpg", "IMG_2.jpg")
    folder.look()
    assert "list.csv" in "".join(folder.problems().values())
    (tmp_path / "list.csv").write_text(
        "file,patient,embryo,cycle,hours,start_hours,interval_minutes\n"
        "share/a.mp4,P,E1,C,,2,30\nshare/IMG_1.jpg,P,E2,C,68\nshare/IMG_2.jpg,P,E2,C,116"
    )
    folder.look()
    assert folder.hours() == {("P", "E1"): [2, 2.5, 3], ("P", "E2"): [68, 116]}
    assert len({each.embryo_key for each in folder.instances()}) == 2


def test_changed_entries_are_stored_and_no_image_with_them(folder):
    folder.frames([1], [1])
    for pronuclei in ("", "2PN", "3PN", "2PN", "2PN"):
        folder.sheet("P", pn=pronuclei)
        folder.look()
    assert [each.specimen.facts.pronuclei for each in folder.instances()] == [None, 2, 3, 2]


@pytest.mark.parametrize("follows", [True, False])
def test_a_recording_that_grows_through_a_clock_change_keeps_its_hours(folder, follows):
    _, shown = recording(AUTUMN, follows=follows, minutes=30, before=12, runs=24)
    (folder.path / "wells.csv").write_text(f"slide,well,patient\n{SLIDE},1,P")
    for run, at in enumerate(shown):
        grow_pdb(folder.path / f"{SLIDE}.pdb", {run: at}, [1], [0], began=shown[0])
        if run % 5 == 0:
            folder.restart()
        folder.look(2)
    assert folder.hours() == {("P", "well 1"): pytest.approx([run / 2 for run in range(24)])}
    assert not folder.problems()


def test_a_full_disk_and_a_lost_share_are_shown_and_lose_nothing(folder, monkeypatch):
    folder.sheet("P")
    folder.frames([1], [1])
    full = OSError(errno.ENOSPC, "The disk is full")
    with monkeypatch.context() as patch:
        patch.setattr(Objects, "take", lambda self, parcels, floor: [full] * len(parcels))
        folder.look()
    assert "disk is full" in folder.problems()[f"{SLIDE}, well 1"]
    away = folder.path.rename(folder.path.with_name("away"))
    folder.look()
    assert "Is the share mounted?" in folder.problems()[str(folder.path)]
    away.rename(folder.path)
    folder.look()
    assert (folder.hours(), folder.problems()) == ({("P", "well 1"): [2]}, {})


def test_an_export_that_ends_the_worker_is_set_aside_and_shown(folder):
    folder.sheet("P")
    folder.frames([1], [1])
    stopping, steps = threading.Event(), []

    def ask(step):
        steps.append(step)
        if len(steps) == 2:
            raise WorkerError("The watching worker ended with signal 11.")
        if len(steps) == 3:
            stopping.set()
        return SLIDE

    settings = SimpleNamespace(name="incubator", path=folder.path, poll_seconds=0)
    threads._watch(settings, ask, Watched(folder.store.index), system_clock, stopping)
    folder.look(set_aside=steps[-1].set_aside)
    assert (folder.hours(), list(folder.problems())) == ({}, [SLIDE])


def test_a_process_of_its_own_takes_the_export(folder):
    folder = Folder(folder.path, folder.store, settle_seconds=0.05, poll_seconds=0.05)
    folder.sheet("P")
    folder.frames([1, 2], [1])
    taken = threading.Event()

    def clock():
        if len(folder.instances()) == 2:
            taken.set()
        return system_clock()

    with threads.watching(folder.config, folder.store, clock):
        assert taken.wait(120)
    assert folder.hours() == {("P", "well 1"): [2, 2.5]}
