from datetime import UTC, datetime

import pytest

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.manifests.manifest import COLUMNS
from embryonode.exports.reading import read_embryos
from tests.exports.folders import SLIDE, hours, places, records, write
from tests.requirements import ROOT


@pytest.mark.parametrize(
    "typed",
    [
        "2026-03-01T14:30+01:00",
        "2026-03-01 14:30 UTC+1",
        "2026/03/01 13:30:00Z",
        "01.03.2026 14:30 +0100",
        "1 March 2026 1:30 pm UTC",
    ],
)
def test_a_time_is_read_as_people_type_it(typed):
    moment = Context.from_options(inseminated_at=typed).inseminated_at
    assert moment == datetime(2026, 3, 1, 13, 30, tzinfo=UTC)


def test_a_time_without_a_zone_is_local():
    moment = Context.from_options(inseminated_at="25/03/2026 14:30").inseminated_at
    assert moment == datetime(2026, 3, 25, 14, 30).astimezone()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"inseminated_at": "01/03/2026 14:30"}, "--inseminated-at .* day and month are unclear"),
        ({"inseminated_at": "March 2026 14:30"}, "day and month are unclear"),
        ({"inseminated_at": "2026-03-01"}, "time of day"),
        ({"inseminated_at": "2026-03-01 14:30 CST"}, "offset from UTC"),
        ({"method": "iui"}, "--method .* 'icsi' or 'ivf'"),
        ({"pixel_size_um": 0.0005}, "--pixel-size-um"),
        ({"start_hours": float("nan")}, "--start-hours"),
        ({"interval_minutes": 0}, "--interval-minutes"),
        ({"patient_id": "a\\b"}, "backslash"),
    ],
)
def test_an_unclear_option_is_refused_by_name(option, message):
    with pytest.raises(EmbryonodeError, match=message):
        Context.from_options(**option)


def manifest(folder, text):
    (folder / "manifest.csv").write_text(text, encoding="utf-8")
    return folder / "manifest.csv"


@pytest.mark.parametrize("column", ["Start hours", "hours"])
def test_a_manifest_joins_daily_stills_by_embryo_and_cycle(column, tmp_path):
    write(tmp_path / "in", "a.jpg", "b.jpg", "c.jpg", "d.jpg")
    rows = "in\\a.jpg;1;A;116\nB.JPG;1;A;68,5\nc.jpg;2;A;68,5\nd.jpg;1;B;44"
    path = manifest(tmp_path, f"File;Embryo ID;Cycle;{column}\n{rows}")
    found = records(tmp_path / "in", manifest=path, pixel_size_um=0.5)
    assert [(each.specimen.identifier, hours(each)) for each in found] == [
        ("1", [68.5, 116]),
        ("2", [68.5]),
        ("1", [44]),
    ]
    assert len({each.specimen.uid for each in found}) == 3
    assert found[0].stacks[0].central_plane.pixel_size_um == 0.5


def test_a_row_for_a_folder_describes_its_files(tmp_path):
    write(
        tmp_path, *(f"{well}/{SLIDE}_WELL{well}_RUN{run}.jpg" for well in (1, 2) for run in (1, 3))
    )
    path = manifest(tmp_path, "file,patient_id,start_hours,colour\n1,P,2,red\n2,Q,4,blue")
    notes = []
    context = Context(manifest=path, interval_minutes=15)
    one, two = (each.record for each in read_embryos([tmp_path], context, note=notes.append))
    assert (one.specimen.patient.id, hours(one)) == ("P", [2, 2.5])
    assert (two.specimen.patient.id, hours(two)) == ("Q", [4, 4.5])
    assert "ignored colour" in notes[0]


def test_accents_and_spaces_that_look_the_same_are_the_same(tmp_path):
    write(tmp_path, "e\u0301.jpg", "b.jpg")
    rows = "file,embryo_id,hours\né.jpg,Zoë 1,20\nb.jpg,Zoe\u0308\u00a01,44"
    [record] = records(tmp_path, manifest=manifest(tmp_path, rows))
    assert (record.specimen.identifier, hours(record)) == ("Zoë 1", [20, 44])


def test_a_manifest_can_make_a_focal_stack(tmp_path):
    path = manifest(
        write(tmp_path, "a.png", "b.png"), "file,embryo_id,focal_offset_um\na.png,E,10\nb.png,E,0"
    )
    assert places(*records(tmp_path, manifest=path)) == [(None, [0, 10])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,hours\nz.jpg,1", r"line 2: there is no z\.jpg"),
        ("file,hours\na.jpg,1\na.jpg,2", "line 3: an earlier row"),
        ("file,method\na.jpg,natural", "line 2: method"),
        ("file,patient_id\na.jpg,Q", "not the one given with --patient-id"),
        ("file,embryo_id\na.jpg,E\nb.jpg,E", "Nothing sets .* apart"),
        ("file,embryo_id,hours\na.jpg,E,20\nb.jpg,E,", r"b\.jpg has no hours"),
        ("file,embryo_id,hours,method\na.jpg,E,20,ivf\nb.jpg,E,44,icsi", "differ in method"),
    ],
)
def test_a_manifest_that_is_unclear_is_refused(text, message, tmp_path):
    with pytest.raises(EmbryonodeError, match=message):
        records(
            write(tmp_path, "a.jpg", "b.jpg"), manifest=manifest(tmp_path, text), patient_id="P"
        )


def test_the_manual_lists_every_column():
    manual = (ROOT / "docs/reference/files.md").read_text(encoding="utf-8")
    assert [column for column in COLUMNS if f"| `{column}`" not in manual] == []
