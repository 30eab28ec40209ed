import sqlite3
from contextlib import closing

import numpy as np
import PIL.Image
import pytest
from pydicom import dcmread
from pydicom.encaps import get_frame

from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert
from embryonode.imaging.pixels import decode
from tests.exports.folders import SLIDE, hours, places, records, write
from tests.exports.incubator import every_quarter_hour, grow_pdb, jpeg
from tests.imaging.videos import number_in, numbered, write_video

FRAMES = [numbered(number) for number in range(14)]


def shown(record):
    return [number_in(decode(plane)) for stack in record.stacks for plane in stack.planes]


def tiff(path, frames=FRAMES[:3], **options):
    first, *others = map(PIL.Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, **options)
    return path


@pytest.mark.parametrize("has_runs", [True, False])
def test_a_pdb_file_gives_each_well_its_planes_and_hours(tmp_path, has_runs):
    times = every_quarter_hour([10, 1, 2])
    path = grow_pdb(tmp_path / f"{SLIDE}_P #1?.PDB", times, (10, 2), has_runs=has_runs)
    found = read_embryos([tmp_path], Context(patient_id="P"))
    assert [each.source for each in found] == [f"{path}/well 2", f"{path}/well 10"]
    record = found[0].record
    assert hours(record) == [1.25, 1.5, 3.5]
    assert places(record)[1] == (2, [-15, 0, 15])
    assert (record.specimen.container, record.specimen.well) == (SLIDE, "2")
    stream = get_frame(dcmread(convert(record, tmp_path / "out")[5]).PixelData, 0)
    assert stream.removesuffix(b"\0") == jpeg(2, 2, 15)
    assert decode(record.stacks[0].central_plane).shape == (16, 24)


def test_a_pdb_file_and_its_folder_are_left_as_they_were(tmp_path):
    path = grow_pdb(tmp_path / "a.pdb", every_quarter_hour([1]))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    before = path.read_bytes(), tmp_path.stat().st_mtime_ns
    assert len(records(path)) == 2
    assert (path.read_bytes(), tmp_path.stat().st_mtime_ns) == before
    with closing(sqlite3.connect(path)) as database:
        database.execute("DELETE FROM IMAGES WHERE Well = 2")
        database.commit()
        with pytest.raises(EmbryonodeError, match="Let the export finish"):
            records(path)


def test_a_pdb_file_is_timed_by_its_own_fertilisation_or_else_by_the_one_given(tmp_path):
    times = every_quarter_hour([4])
    own = grow_pdb(tmp_path / "a.pdb", times, [1])
    assert hours(*records(own, inseminated_at="2024-10-20 14:30")) == [2]
    with pytest.raises(EmbryonodeError, match=r"inseminated at 2024-10-20 14:30, 2\.0 h from"):
        records(own, inseminated_at="2024-10-20 12:30")
    without = grow_pdb(tmp_path / "b.pdb", times, [1], began=None)
    assert hours(*records(without)) == [None]
    assert hours(*records(without, inseminated_at="2024-10-20 12:30")) == [4]


@pytest.mark.parametrize("name", ["a.pdb", "a.mp4", "a.avi"])
def test_a_file_that_is_not_what_its_name_says_is_refused_by_name(tmp_path, name):
    (tmp_path / name).write_text("ATOM      1  N   MET A   1" * 20)
    with pytest.raises(EmbryonodeError, match=f"{name} cannot be read: it is damaged"):
        records(tmp_path)


@pytest.mark.parametrize(("name", "rate"), [("Well 3.MP4", 25), ("well_03.avi", 1)])
def test_a_videos_playback_rate_is_never_its_time(tmp_path, name, rate):
    write_video(tmp_path / name, FRAMES, rate=rate)
    assert hours(*records(tmp_path, inseminated_at="2026-03-01 14:30")) == [None] * 14
    [record] = records(tmp_path, patient_id="P", start_hours=2, interval_minutes=30)
    assert (record.specimen.well, hours(record)[:3]) == ("3", [2, 2.5, 3])
    assert shown(record) == list(range(14))
    written = [dcmread(path) for path in convert(record, tmp_path / "out")]
    assert [number_in(each.pixel_array) for each in written] == list(range(14))
    assert written[0].LossyImageCompression == "01"


def test_numbered_videos_are_embryos_and_videos_of_planes_are_one(tmp_path):
    for at, name in enumerate(["e_1", "e_2", "well7_F-15", "well7_F0"]):
        write_video(tmp_path / f"{name}.mp4", FRAMES[at : at + 2])
    one, two, stacked = records(tmp_path, interval_minutes=10)
    assert (shown(one), shown(two)) == ([0, 1], [1, 2])
    assert places(stacked) == [(1, [-15, 0]), (2, [-15, 0])]


def test_a_video_beside_the_frames_of_its_well_is_passed_over(tmp_path):
    write(tmp_path, f"{SLIDE}_WELL1_RUN1.jpg", f"{SLIDE}_WELL1_RUN2.jpg")
    for well in (1, 2):
        write_video(tmp_path / f"{SLIDE}_WELL{well}.mp4", FRAMES)
    assert [len(record.stacks) for record in records(tmp_path)] == [2, 14]


def test_a_tiffs_pages_are_what_a_person_says_and_never_guessed(tmp_path):
    path = tiff(tmp_path / "e.tif", description="ImageJ=1.54\nimages=3\nslices=3")
    with pytest.raises(EmbryonodeError, match="3 pages may be focal planes or times"):
        records(path, start_hours=1, interval_minutes=60)
    with pytest.raises(EmbryonodeError, match="--plane-step-um"):
        records(path, pages="planes")
    [times] = records(path, pages="Times", start_hours=1, interval_minutes=60)
    [planes] = records(path, pages="planes", plane_step_um=15)
    assert (hours(times), shown(times)) == ([1, 2, 3], [0, 1, 2])
    assert (places(planes), shown(planes)) == ([(None, [-15, 0, 15])], [0, 1, 2])


def test_a_tiff_for_each_run_is_a_recording_of_stacks(tmp_path):
    for run in (10, 2):
        tiff(tmp_path / f"e_run{run}.tiff", FRAMES[run : run + 2])
    assert shown(*records(tmp_path, pages="planes", plane_step_um=20)) == [2, 3, 10, 11]
    with pytest.raises(EmbryonodeError, match="cannot be times"):
        records(tmp_path, pages="times")


def test_a_hyperstack_is_refused(tmp_path):
    path = tiff(tmp_path / "e.tif", FRAMES[:4], description="ImageJ=1.54\nslices=2\nframes=2")
    with pytest.raises(EmbryonodeError, match="frames and slices"):
        records(path, pages="times")


def test_a_deep_tiffs_pages_keep_their_samples(tmp_path):
    deep = [frame.astype(np.uint16) * 16 for frame in FRAMES[:2]]
    [record] = records(tiff(tmp_path / "e.tif", deep), pages="times", patient_id="P")
    assert np.array_equal(dcmread(convert(record, tmp_path)[1]).pixel_array, deep[1])


def test_case_spaces_and_accents_in_names_make_no_difference(tmp_path):
    write(tmp_path, "Zoe\u0308 RUN 10.JPG", "zoë_run2.png", "ZOË - Run - 3.bmp")
    [record] = records(tmp_path)
    assert [stack.run for stack in record.stacks] == [2, 3, 10]
    assert record.specimen.identifier.casefold() == "zoë"
