"""The laboratory's entries, from a manifest into DICOM and back."""

from datetime import UTC, datetime, timedelta

import pytest
from pydicom import dcmread

from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert, convert_entries
from embryonode.sdk import Facts
from tests.exports.folders import SLIDE, hours, records, write
from tests.peers.validators import dciodvfy, dsrdump

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
HEADINGS = "Folder;PN;PGT-A result;Fate;Fragmentation (%);Cell size;Multinucleation"
ALL = Facts(
    pronuclei=2,
    genetic_test="euploid",
    fate="frozen",
    fragmentation_percent=12.5,
    stage_specific_cell_size=True,
    multinucleation=False,
)


@pytest.fixture
def described(tmp_path):
    write(tmp_path, "well1/run1.jpg", "well1/run2.jpg")

    def read(*lines, path="well1", **options):
        (tmp_path / "manifest.csv").write_text("\n".join(lines))
        [record] = records(tmp_path / path, manifest=tmp_path / "manifest.csv", **options)
        return record

    return read


@pytest.fixture
def converted(described, tmp_path):
    def run(row, days=0):
        record = described(HEADINGS, row, patient_id="P-1")
        now = MONDAY + timedelta(days=days)
        out = tmp_path / "dicom"
        return convert(record, out), convert_entries(record.specimen, out, now=now)

    return run


def test_a_worksheet_survives_conversion_as_valid_dicom(converted, tmp_path):
    _, [entries] = converted("well1;2 PN;Euploid;Vitrified;12,5%;yes;No")
    assert dciodvfy(entries) + dsrdump(entries) == []
    [record] = records(tmp_path / "dicom")
    assert (record.specimen.facts, len(record.stacks)) == (ALL, 2)
    assert [each.specimen.facts for each in records(tmp_path / "dicom", each=True)] == [ALL, ALL]


def test_a_later_entry_updates_an_earlier_one_and_changes_no_image(converted, tmp_path):
    images, _ = converted("well1;3PN;;culture")
    before = [path.read_bytes() for path in images]
    converted("well1;;;frozen", days=1)
    assert records(tmp_path / "dicom")[0].specimen.facts == Facts(pronuclei=3, fate="frozen")
    images, _ = converted("well1;3PN;;culture", days=2)
    assert records(tmp_path / "dicom")[0].specimen.facts == Facts(pronuclei=3, fate="culture")
    assert [path.read_bytes() for path in images] == before


def test_converting_the_same_entries_again_or_none_writes_nothing_new(converted):
    assert converted("well1")[1] == []
    assert converted("well1;2PN") == converted("well1;2PN", days=1)


def test_a_manifest_updates_and_renames_what_dicom_files_say(converted, described):
    converted("well1;2PN;;culture")
    specimen = described("file,embryo,fate", "dicom,E9,ET", path="dicom").specimen
    assert (specimen.identifier, specimen.facts) == ("E9", Facts(pronuclei=2, fate="transferred"))


def test_a_later_images_row_updates_an_earlier_ones(described):
    record = described("file,pn,fate", "run2.jpg,,frozen", "run1.jpg,2PN,culture")
    assert record.specimen.facts == Facts(pronuclei=2, fate="frozen")


def test_rows_for_one_time_point_must_agree(described, tmp_path):
    write(tmp_path, "stack/F-15.jpg", "stack/F0.jpg")
    with pytest.raises(EmbryonodeError, match="one time point differ in pronuclei"):
        described("file,pn", "F-15.jpg,2PN", "F0.jpg,3PN", path="stack")


def test_an_unclear_entry_is_refused_with_its_line(described):
    with pytest.raises(EmbryonodeError, match=r"line 2: fate is 'maybe'\. Write culture"):
        described("file,fate", "well1,maybe")


def test_entries_without_their_images_are_passed_over(converted):
    notes = []
    assert read_embryos(converted("well1;2PN")[1], Context(), note=notes.append) == []
    assert "No image of its embryo" in notes[0]


def test_entries_for_another_patient_hold_the_embryo(converted, tmp_path):
    _, [entries] = converted("well1;2PN")
    document = dcmread(entries)
    document.PatientID = "P-2"
    document.save_as(entries)
    with pytest.raises(EmbryonodeError, match="different patient IDs"):
        records(tmp_path / "dicom")


def test_a_worksheet_by_well_describes_a_flat_export_and_shifts_no_time(tmp_path):
    runs = {"01": (1, 2), "02": (2, 3), "10": (1,)}
    export = write(tmp_path / "a", *(f"{SLIDE}_WELL{w}_RUN{r}.jpg" for w in runs for r in runs[w]))
    (manifest := tmp_path / "m.csv").write_text("Well,Fertilisation\n1,2PN\nWell 02,3PN\n4,0PN")
    options, notes = {"start_hours": 20, "interval_minutes": 60}, []
    dish = read_embryos([export], Context(manifest=manifest, **options), note=notes.append)
    assert [each.record.specimen.facts.pronuclei for each in dish] == [2, 3, None]
    assert [hours(each.record) for each in dish] == list(map(hours, records(export, **options)))
    assert "line 4: no input's name or folder says that it shows well 4" in notes[0]
    with pytest.raises(EmbryonodeError, match="several dishes"):
        records(export, write(tmp_path / "b", "well7/run1.jpg"), manifest=manifest)
