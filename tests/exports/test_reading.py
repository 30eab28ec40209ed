import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from embryonode.errors import EmbryonodeError
from embryonode.exports.names import read_name
from embryonode.exports.reading import Context, read_embryos
from tests.exports.folders import SLIDE, hours, places, records, write
from tests.intake.objects import image, picture, saved, specimen

SEVEN = [-45, -30, -15, 0, 15, 30, 45]


def test_a_real_recording_gets_its_published_hours(data):
    folder = data / "nantes/sequences/AA83-7"
    [embryo] = read_embryos([folder], Context(start_hours=1.4, interval_minutes=15))
    with (data / "nantes/frames.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["embryo"] == "AA83-7"]
    assert embryo.source == str(folder)
    assert hours(embryo.record) == pytest.approx([float(row["hours"]) for row in rows], abs=0.3)


def test_real_exports_are_sorted_into_their_embryos(data):
    assert [places(each) for each in records(data / "stork")] == [[(None, SEVEN)]] * 14
    assert places(*records(data / "embpred/z-stack")) == [(None, SEVEN)]
    assert [len(each.stacks) for each in records(data / "nantes/sparse")] == [10] * 10
    [cleavage] = records(data / "cleavage", start_hours=24, interval_minutes=12)
    assert hours(cleavage) == [24, 24.2, 27, 27.2, 40, 40.2]
    [stork_v] = records(data / "stork-v")
    assert (hours(stork_v)[0], hours(stork_v)[-1], len(stork_v.stacks)) == (95.2, 113.7, 57)
    assert hours(*records(data / "stork-v", start_hours=100))[-1] == 118.5


def test_a_grade_in_a_name_is_not_taken_into_the_embryos_name(data):
    for each in (False, True):
        names = {
            record.specimen.identifier.split()[0]
            for record in records(data / "stork/test", each=each)
        }
        assert names == {"23765483", "27002081"}


@pytest.mark.parametrize(
    "folder", ["hung-vuong", "sfu", "embpred/sample_images", "nantes/late-crops"]
)
def test_real_folders_of_stills_are_not_taken_for_recordings(folder, data):
    with pytest.raises(EmbryonodeError, match=r"left out (\d+) of \1 images.*--each"):
        records(data / folder)


@pytest.mark.parametrize(
    "pattern",
    [
        f"F{{z}}/{SLIDE}_WELL7_RUN{{run}}.jpeg",
        f"{SLIDE}_P_WELL07_RUN{{run}}_F{{z}}.JPG",
        f"export_F{{z}}/AB12-7/{SLIDE}_WELL7_RUN{{run}}.jpeg",
        f"day {{run}}/{SLIDE}_well7_run{{run}} f{{z}}.jpeg",
        "Zoë well 7/F{z}/Run {run}.png",
        "well7/RUN{run}/F{z}.tif",
        "well7/frame_{run:04}_F{z:+}.bmp",
    ],
)
def test_planes_are_folders_or_suffixes_and_runs_are_in_natural_order(pattern, tmp_path):
    write(tmp_path, *(pattern.format(run=run, z=z) for run in (10, 2, 3) for z in (-15, 0, 15)))
    [record] = records(tmp_path, start_hours=1, interval_minutes=15)
    assert places(record) == [(run, [-15, 0, 15]) for run in (2, 3, 10)]
    assert hours(record) == [1, 1.25, 3]
    assert record.specimen.identifier == "well 7"
    assert len({plane.name for stack in record.stacks for plane in stack.planes}) == 9


@given(
    st.integers(1, 16),
    st.integers(0, 9999),
    st.integers(-75, 75),
    st.sampled_from("_ -"),
    st.booleans(),
)
def test_a_name_gives_back_what_it_was_made_of(tmp_path_factory, well, run, offset, gap, lower):
    name = f"{SLIDE}{gap}WELL{well:02}{gap}RUN{run}{gap}F{offset}.JPG"
    naming = read_name(tmp_path_factory.getbasetemp() / (name.lower() if lower else name))
    assert (naming.dish, naming.well, naming.run, naming.focal_offset_um) == (
        SLIDE,
        str(well),
        run,
        offset,
    )


def test_the_unmarked_folder_is_the_central_plane(tmp_path):
    write(tmp_path, *(f"export{plane}/E/run1.jpg" for plane in ("", "_F-15", "_F15")))
    assert places(*records(tmp_path)) == [(1, [-15, 0, 15])]


def test_wells_and_dishes_are_apart_and_a_dish_has_one_clock(tmp_path):
    other = "D2024.10.20_S01056_I4778"
    runs = [(SLIDE, 2, 1), (SLIDE, 2, 3), (SLIDE, 10, 3), (other, 2, 5)]
    write(tmp_path, *(f"{dish}_WELL{well}_RUN{run}.jpg" for dish, well, run in runs))
    embryos = read_embryos([tmp_path], Context(start_hours=1, interval_minutes=30))
    found = [(each.record.specimen.well, hours(each.record)) for each in embryos]
    assert found == [("2", [1, 2]), ("10", [2]), ("2", [1])]
    assert len({each.source for each in embryos}) == 3
    with pytest.raises(EmbryonodeError, match="holds 3"):
        records(tmp_path, embryo_id="E1")


def test_stray_files_make_no_difference(tmp_path):
    write(tmp_path, *(f"{SLIDE}_WELL1_RUN{run}.jpg" for run in (1, 2)))
    clean = read_embryos([tmp_path], Context(embryo_id="E1"))
    for name in ("Thumbs.db", ".DS_Store", f"._{SLIDE}_WELL1_RUN3.jpg", "notes.txt", "movie.avi"):
        (tmp_path / name).write_text("stray")
    write(tmp_path, "overview.png", f"__MACOSX/{SLIDE}_WELL1_RUN4.jpg")
    shutil.copy(tmp_path / f"{SLIDE}_WELL1_RUN1.jpg", tmp_path / f"{SLIDE}_WELL1_RUN1 (2).jpg")
    (tmp_path / "loop").symlink_to(tmp_path)
    notes = []
    assert read_embryos([tmp_path, tmp_path], Context(embryo_id="E1"), note=notes.append) == clean
    assert "movie.avi" in notes[0]
    assert "overview.png" in notes[1]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["IMG_0001.jpg", "IMG_0002.jpg"], {}),
        (["F1.jpg", "F2.jpg", "F3.jpg"], {}),
        (["20260301_15_a.jpg", "20260301_30_b.jpg"], {}),
        (["run1/embryo.jpg", "run2/embryo.jpg"], {}),
        (["well1.jpg", "well2.jpg"], {"interval_minutes": 10}),
        (["a.jpg", "b.jpg"], {"embryo_id": "E1"}),
    ],
)
def test_a_folder_of_other_images_suggests_each(names, options, tmp_path):
    with pytest.raises(EmbryonodeError, match="--each"):
        records(write(tmp_path, *names), **options)
    found = records(tmp_path, each=True, start_hours=116)
    assert [hours(record) for record in found] == [[116]] * len(names)
    assert len({record.specimen.uid for record in found}) == len(names)


def test_an_interval_makes_numbered_files_a_recording(tmp_path):
    write(tmp_path, "img_9.png", "img_10.png", "img_12.png")
    assert hours(*records(tmp_path, start_hours=0, interval_minutes=60)) == [0, 1, 3]


def test_time_is_never_guessed(tmp_path):
    write(tmp_path, "run1.jpg", "run400.jpg")
    assert hours(*records(tmp_path, inseminated_at="2026-03-01 14:30")) == [None, None]
    assert hours(*records(tmp_path, interval_minutes=15)) == [None, None]
    with pytest.raises(EmbryonodeError, match="Add --interval-minutes"):
        records(tmp_path, start_hours=2)
    with pytest.raises(EmbryonodeError, match="outside any culture"):
        records(tmp_path, start_hours=2, interval_minutes=900)


def test_what_is_lost_is_told_and_the_rest_is_read(tmp_path):
    write(tmp_path, "a/run1.jpg", "a/run2.jpg", "b/run1.jpg", "b/run1.png")
    saved(image(), tmp_path / "IM0001")
    saved(image(Manufacturer="embryonode"), tmp_path / "result.dcm")
    for patient in "PQ":
        named = specimen("E1", "1.2.9")
        saved(
            image(PatientID=patient, SpecimenDescriptionSequence=named), tmp_path / f"{patient}.dcm"
        )
    (tmp_path / "broken.dcm").write_text("broken")
    problems = []
    embryos = read_embryos([tmp_path, tmp_path / "gone"], Context(), problem=problems.append)
    assert [each.source for each in embryos] == [str(tmp_path / "a"), str(tmp_path / "IM0001")]
    causes = ["does not exist", "not a DICOM file", "Nothing sets", "patient IDs"]
    assert all(cause in told for cause, told in zip(causes, problems, strict=True))


def test_options_supply_what_a_dicom_header_lacks(tmp_path):
    frames = np.stack([picture()] * 3)
    video = saved(image(uid.VideoMicroscopicImageStorage, frames, FrameTime=40), tmp_path / "v.dcm")
    [record] = records(video, start_hours=20, interval_minutes=30, pixel_size_um=0.5, embryo_id="E")
    assert hours(record) == [20, 20.5, 21]
    assert (record.specimen.identifier, record.stacks[0].planes[0].pixel_size_um) == ("E", 0.5)
    still = saved(image(AcquisitionDateTime="202603021200+0000"), tmp_path / "s.dcm")
    assert hours(*records(still, inseminated_at="2026-03-01 12:00Z")) == [24]
