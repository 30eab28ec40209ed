from datetime import timedelta

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import IFD, Base

from embryonode.errors import EmbryonodeError
from embryonode.exports.clocks import moments
from embryonode.exports.reading import Context, read_embryos
from tests.exports.folders import hours, records, write
from tests.exports.incubator import AUTUMN, PARIS, SPRING, grow_pdb, recording


@given(
    change=st.sampled_from([SPRING, AUTUMN]),
    follows=st.booleans(),
    presume_local=st.booleans(),
    minutes=st.integers(5, 30),
    so_far=st.integers(1, 60),
)
def test_a_growing_recording_is_never_mistimed_and_is_all_timed_in_the_end(
    change, follows, presume_local, minutes, so_far
):
    true, shown = recording(change, follows=follows, minutes=minutes, before=30, runs=60)
    readings = list(enumerate(shown))
    assert moments(readings, PARIS, presume_local=presume_local) == true
    early = moments(readings[:so_far], PARIS, presume_local=presume_local)
    assert all(found in (None, right) for found, right in zip(early, true, strict=False))


@pytest.mark.parametrize("change", [SPRING, AUTUMN])
@pytest.mark.parametrize("follows", [True, False])
def test_a_clock_change_shifts_no_hours_in_names_or_in_a_pdb_file(tmp_path, change, follows):
    _, shown = recording(change, follows=follows)
    began = shown[0] - timedelta(hours=10)
    write(tmp_path / "a", *(f"well1_run{n}_{at:%Y%m%d_%H%M%S}.jpg" for n, at in enumerate(shown)))
    grow_pdb(tmp_path / "b.pdb", dict(enumerate(shown)), [1], began=began)
    grow_pdb(tmp_path / "c.pdb", dict(enumerate(shown)), [1], began=began, has_runs=False)
    found = records(tmp_path, time_zone="Europe/Paris", inseminated_at=str(began))
    assert [hours(each) for each in found] == [pytest.approx([10 + n / 3 for n in range(14)])] * 3


def test_an_hour_that_came_twice_is_left_out_where_nothing_resolves_it(tmp_path):
    write(tmp_path, *(f"well1/2026-10-25 {time}.jpg" for time in ("01.30", "02.30", "03.30")))
    context = Context(time_zone="Europe/Paris", inseminated_at="2026-10-24 01:30")
    problems = []
    [embryo] = read_embryos([tmp_path], context, problem=problems.append)
    assert hours(embryo.record) == [24, 27]
    assert "02.30.jpg. The clocks went back" in problems[0]


def test_planes_seconds_apart_are_one_time_point(tmp_path):
    times = ("143001_F-15", "143004_F0", "144001_F-15", "144005_F0")
    [record] = records(write(tmp_path, *(f"well1_20260301_{time}.png" for time in times)))
    assert [len(stack.planes) for stack in record.stacks] == [2, 2]
    assert hours(record) == [None, None]


def test_a_phones_times_do_not_join_its_photographs(tmp_path):
    write(tmp_path, "IMG_20260306_091501.jpg", "IMG_20260306_091733.jpg")
    with pytest.raises(EmbryonodeError, match="--each"):
        records(tmp_path)


def photograph(path, taken, offset=None):
    exif = PIL.Image.Exif()
    tags = {Base.DateTimeOriginal: taken} | ({Base.OffsetTimeOriginal: offset} if offset else {})
    exif.get_ifd(IFD.Exif).update(tags)
    PIL.Image.effect_noise((16, 16), 50).save(path, exif=exif)
    return path


def test_a_cameras_time_is_local_unless_it_states_its_offset(tmp_path):
    context = {"time_zone": "Europe/Paris", "inseminated_at": "2026-10-24 02:30"}
    path = tmp_path / "a.jpg"
    assert hours(*records(photograph(path, "2026:10:26 02:30:00"), **context)) == [49]
    assert hours(*records(photograph(path, "2026:10:25 02:30:00", "+01:00"), **context)) == [25]
    assert hours(*records(photograph(path, "0000:00:00 00:00:00"), **context)) == [None]
    with pytest.raises(EmbryonodeError, match="clocks went back"):
        records(photograph(path, "2026:10:25 02:30:00"), **context)
    with pytest.raises(EmbryonodeError, match="outside any culture"):
        records(photograph(path, "2001:01:01 00:00:00"), **context)


def test_the_time_of_an_export_is_not_taken_for_that_of_its_runs(tmp_path):
    for run in (1, 2):
        photograph(tmp_path / f"run{run}.jpg", f"2026:03:06 09:00:0{run}")
    assert hours(*records(tmp_path, inseminated_at="2026-03-01 14:30")) == [None, None]
