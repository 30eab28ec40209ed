import csv
from datetime import timedelta
from io import StringIO

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.web.exporting.spreadsheet import as_text
from tests.pipeline.images import image


@pytest.fixture
def client(graded, log_in):
    patient = {
        "PatientID": "004711",
        "PatientName": "Müller^Zoë",
        "SpecificCharacterSet": "ISO_IR 192",
    }
    graded.receive(*(image(name, 116.0, **patient) for name in ("1-2", "=1+1")))
    graded.run()
    client = log_in()
    token = client.get("/api/embryos/1/review").json()["token"]
    entered = {"values": {"gardner": "4AA"}, "facts": {"fate": "frozen"}, "comment": "@SUM(A1)"}
    client.post("/api/embryos/1/review", json={"token": token} | entered).raise_for_status()
    return client


def text_of(pdf):
    pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf))
    return " ".join(" ".join(pages).split())


def test_the_csv_has_each_embryo_with_its_signed_state(client, trail):
    answer = client.get("/cohorts/1/export.csv")
    rows = {
        row["embryo"]: row for row in csv.DictReader(StringIO(answer.content.decode("utf-8-sig")))
    }
    signed, unsigned = rows["'1-2"], rows["'=1+1"]
    assert (signed["state"], signed["signed_by"], signed["gardner"]) == (
        "signed",
        "Erin Okafor",
        "4AA",
    )
    assert (signed["patient_id"], signed["patient_name"]) == ("'004711", "Müller, Zoë")
    assert (signed["fate"], signed["comment"], signed["t2"]) == ("frozen", "'@SUM(A1)", "27.5")
    assert (unsigned["gardner-te"], unsigned["gardner-icm"]) == ("uncertain: B or C", "withheld")
    assert "not reviewed" in unsigned["notice"]
    assert [(each.cohort, each.detail) for each in trail(action="exported")] == [(1, "CSV")]
    assert "4711" not in answer.headers["content-disposition"]


def test_the_pdf_has_a_signature_that_no_summary_has_yet(client):
    text = text_of(client.get("/api/cohorts/1/export.pdf").content)
    assert all(each in text for each in ("Signed: 1 of 2", "Signed by Erin Okafor", "4AA", "=1+1"))


def test_the_pdf_of_a_live_recording_is_newer_than_its_last_report(graded, log_in):
    start = graded.clock() - timedelta(hours=45)
    for hours in (44.2, 44.9):
        graded.receive(image("E1", hours, inseminated_at=start))
        graded.run()
    client = log_in()
    assert client.get("/api/embryos/1").json()["version"] == 1
    text = text_of(client.get("/cohorts/1/export.pdf").content)
    assert "44.9 h" in text
    assert "44.2 h" not in text


def test_blind_mode_and_unknown_cohorts_get_no_export(client, log_in):
    blind = log_in(name="blind", blind=True)
    assert {blind.get(f"/cohorts/1/export.{form}").status_code for form in ("pdf", "csv")} == {403}
    assert client.get("/cohorts/9/export.csv").status_code == 404


@pytest.mark.parametrize(
    "text", ["007", "3/4", "1E5", "12345678901234567", "MAR1", "TRUE", "\t=A1"]
)
def test_what_a_spreadsheet_would_change_stays_text(text):
    assert as_text(text) == f"'{text.strip()}"


@pytest.mark.parametrize("text", ["7", "E1", "4AA", "4-cell", "Müller", "2PN", "Marta", ""])
def test_plain_text_is_left_alone(text):
    assert as_text(text) == text


@given(st.text('=+-@;," \t\r\na1', max_size=8))
def test_no_cell_begins_a_formula_whatever_the_separator(text):
    assert not any(cell.lstrip(' "').startswith((*"=+-@",)) for cell in as_text(text).split(";"))
