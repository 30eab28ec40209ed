from datetime import UTC, date, datetime, time

import pytest
from openpyxl import Workbook

from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import Context, read_embryos
from tests.exports.folders import SLIDE, records, write
from tests.exports.incubator import every_quarter_hour, grow_pdb

OTHER = "D2024.10.20_S01056_I4778"


@pytest.fixture
def exports(tmp_path):
    write(tmp_path, *(f"a/{SLIDE}_WELL{well}_RUN{run}.jpg" for well in (1, 2) for run in (1, 2)))
    grow_pdb(tmp_path / f"{OTHER}_P.pdb", every_quarter_hour([1]))
    return tmp_path


def whose(folder, text, **options):
    """Each well's patient, and the problems."""
    (folder / "wells.csv").write_text(text, encoding="utf-8")
    problems, context = [], Context(manifest=folder / "wells.csv", **options)
    found = [it.record.specimen for it in read_embryos([folder], context, problem=problems.append)]
    return {(it.container, it.well): it.patient and it.patient.id for it in found}, " ".join(
        problems
    )


def test_rows_map_the_wells_of_several_dishes(exports):
    rows = f"{SLIDE.lower()};01;P\n{SLIDE}_P;Well 2;Q\n{OTHER};2.0;R\n{OTHER};2;R\n{OTHER};3;"
    patients, problems = whose(exports, f"Export;March\n\nSlide ID;Well no.;Patient ID\n{rows}")
    assert patients == {(SLIDE, "1"): "P", (SLIDE, "2"): "Q", (OTHER, "1"): None, (OTHER, "2"): "R"}
    assert not problems


@pytest.mark.parametrize(
    ("row", "message", "left"),
    [
        (f"{SLIDE},1,Q", "an earlier row says otherwise about well 1", {(OTHER, "1")}),
        (f"{SLIDE},1-2,Q", "well is '1-2'", {(OTHER, "1")}),
        (f"{SLIDE},,Q", "well is ''", {(OTHER, "1")}),
        (",1,Q", "which dish", set()),
        (f"{SLIDE},2,1.23457E+11", "whole ID", {(SLIDE, "1"), (OTHER, "1")}),
        (f"{SLIDE},2,4711.0", "whole ID", {(SLIDE, "1"), (OTHER, "1")}),
        (f"{SLIDE},2,0", "whole ID", {(SLIDE, "1"), (OTHER, "1")}),
        (f"{SLIDE},2,#N/A", "whole ID", {(SLIDE, "1"), (OTHER, "1")}),
    ],
)
def test_a_doubtful_row_gives_no_patient_to_any_well_that_it_may_mean(exports, row, message, left):
    patients, problems = whose(exports, f"dish,well,patient\n{SLIDE},1,P\n{OTHER},1,R\n{row}")
    assert {well for well, patient in patients.items() if patient} == left
    assert message in problems


def test_rows_without_a_dish_map_none_of_several(exports):
    patients, problems = whose(exports, "well,patient\n1,P\n2,P")
    assert (patients, "several dishes" in problems) == ({}, True)


def test_a_dish_name_that_recurs_maps_neither(tmp_path):
    write(tmp_path, *(f"{m}/Dish 1/well1/run{run}.png" for m in ("may", "june") for run in (1, 2)))
    patients, problems = whose(tmp_path, "dish,well,patient\n1,1,P")
    assert (patients, "several dishes of that name" in problems) == ({}, True)
    assert whose(tmp_path, "folder,well,patient\nmay,1,P\njune,1,P")[1] == ""


def test_a_well_without_a_row_does_not_fall_to_the_patient_in_the_options(exports):
    patients, _ = whose(exports, f"dish,well,patient\n{SLIDE},1,P", patient_id="P")
    assert {well for well, patient in patients.items() if patient} == {(SLIDE, "1")}


def test_a_folders_row_and_a_wells_row_must_name_one_patient(exports):
    patients, problems = whose(exports, f"file,dish,well,patient\na,,,P\n,{SLIDE},2,Q")
    assert (patients[SLIDE, "1"], (SLIDE, "2") in patients) == ("P", False)
    assert "says otherwise" in problems


def test_a_row_for_one_well_of_a_folder_does_not_cover_what_names_no_well(tmp_path):
    write(tmp_path, "dish/e1/run1.png", "dish/e1/run2.png")
    assert whose(tmp_path, "folder,well,patient\ndish,1,P")[0] == {("", ""): None}
    assert whose(tmp_path, "folder,well,patient\ndish/e1,1,P")[0] == {("", ""): "P"}


def test_a_patients_name_beside_the_id_is_not_taken_for_it(exports):
    patients, _ = whose(exports, f"Patient,Patient ID,Slide,Well\nJane Doe,P,{SLIDE},1")
    assert patients[SLIDE, "1"] == "P"


def test_a_workbook_is_read_as_a_person_sees_it(exports):
    book = Workbook()
    book.active.append(["Notes on each well"])
    sheet = book.create_sheet("March")
    sheet.append(["Embryos in culture"])
    sheet.append([None, "Slide", "Well", "Patient ID", "Insemination date", "Insemination time"])
    sheet.append([None, SLIDE, 1, 4711, date(2024, 10, 20), time(14, 30)])
    sheet.append([None, None, 2.0, None, None, datetime.fromisoformat("2024-10-20 14:29:59.999")])
    sheet["D3"].number_format = "000000"
    sheet["Z1048576"].number_format = "0"
    sheet.merge_cells("B3:B4")
    sheet.merge_cells("D3:D4")
    hidden = book.copy_worksheet(sheet)
    hidden["D3"], hidden.sheet_state = "somebody else", "hidden"
    book.save(path := exports / "Wells.XLSX")
    found = records(exports / "a", manifest=path, time_zone="Europe/Paris")
    inseminated = datetime(2024, 10, 20, 12, 30, tzinfo=UTC)
    assert [(it.specimen.patient.id, it.specimen.inseminated_at) for it in found] == [
        ("004711", inseminated)
    ] * 2
    sheet["F3"] = None
    book.save(path)
    with pytest.raises(EmbryonodeError, match=r"sheet 'March', row 3: .* time of day"):
        records(exports / "a", manifest=path)


def test_a_workbook_that_is_none_is_refused_with_what_to_do(exports):
    (path := exports / "wells.xlsx").write_text("well,patient")
    with pytest.raises(EmbryonodeError, match=r"Save it as \.xlsx"):
        records(exports, manifest=path)
