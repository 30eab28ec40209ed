import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain import wording
from embryonode.domain.cohort import Member
from embryonode.domain.embryo import Patient
from embryonode.domain.results import Rationale
from embryonode.rendering.documents import render
from embryonode.rendering.style import legible
from embryonode.report.attachments import attachments_of
from embryonode.report.versions import reference_to
from tests.ranking.members import blastocyst
from tests.rendering.drawn import STAGE, by_name, pages, pictured
from tests.report.samples import FINDINGS, FULL_RECORDING, awkward_reports, found, specimen_of
from tests.report.summaries import DISH, awkward_summaries, report_for, summary_of
from tests.requirements import ROOT


def cohort_of(reports, *others):
    members = [
        Member(specimen=each.specimen, analysis=each.analysis, report=reference_to(each))
        for each in reports
    ]
    return summary_of([*members, *others])


@pytest.mark.parametrize("document", [*awkward_reports().values(), *awkward_summaries().values()])
def test_what_was_promised_is_drawn_even_without_its_images(document):
    assert tuple(each.attachment for each in render(document)) == attachments_of(document)


def test_another_process_draws_the_same_bytes_without_torch(tmp_path):
    report = pictured(tmp_path, [STAGE, *FULL_RECORDING[1:]])
    program = """if True:
        import sys
        from embryonode.domain.results import Report
        from embryonode.rendering.documents import render
        drawn = render(Report.model_validate_json(sys.stdin.read()))
        assert not {"torch", "monai"} & set(sys.modules)
        sys.stdout.buffer.write(b"".join(each.content for each in drawn))"""
    command, given = [sys.executable, "-c", program], report.model_dump_json().encode()
    done = subprocess.run(command, input=given, capture_output=True, cwd=ROOT, check=True)
    assert done.stdout == b"".join(by_name(report).values())


def test_a_page_names_its_patient_and_shows_what_is_uncertain_and_withheld(tmp_path):
    rationale = Rationale(text="Four cells.", written_by="Written by a small model.")
    [page] = pages(pictured(tmp_path, FINDINGS, rationale=rationale))
    for expected in (
        "Müller, Zoë Patient ID MRN-4711 (CLINIC) · born 1988-04-12",
        "4 cells 60% Uncertain: could also be 3 cells",
        "Withheld. The pixel size is unknown.",
        "Halo width 0.333",
        "Symmetry class Class 0",
        "Four cells. Written by a small model.",
    ):
        assert expected in page


def test_a_whole_recording_with_every_grade_is_one_page(tmp_path):
    grades = {"gardner-expansion": 4, "gardner-icm": "A", "gardner-te": "B", "quality": "good"}
    graded = [STAGE.model_copy(update={"code": c, "value": v}) for c, v in grades.items()]
    rationale = Rationale(text="\n".join(["A sentence of a rationale, about this long. " * 2] * 12))
    [page] = pages(pictured(tmp_path, [STAGE, *graded, *FULL_RECORDING[1:]], rationale=rationale))
    assert "Key frames" in page
    assert "[istanbul-2025] Coticchio" in page


@pytest.mark.parametrize(("method", "median"), [("icsi", "89"), ("ivf", "91"), (None, "89 or 91")])
def test_the_timeline_has_the_median_of_the_method_and_invents_none(tmp_path, method, median):
    [page] = pages(pictured(tmp_path, FULL_RECORDING, method=method))
    assert "t5 50 49.5 to 50.5 80% none t8" in page
    assert f"tM 89 88.5 to 89.5 80% {median} tSB" in page


def test_long_text_goes_on_to_more_pages_and_none_is_lost(tmp_path):
    numbered = [f"w{n}x" for n in range(6000)]
    withheld = found("halo", withheld=" ".join(numbered[:3000]), plugin="acme")
    rationale = Rationale(text=" ".join(numbered[3000:]))
    report = pictured(tmp_path, [STAGE, withheld], rationale=rationale, simulated=True)
    read = pages(report)
    assert re.findall(r"w\d+x", " ".join(read)) == numbered
    assert len(read) > 2
    for page in read:
        assert all(each in page for each in ("Embryo E3", "MRN-4711", *wording.notices(report)))


def test_markup_is_text_and_no_letter_is_dropped(tmp_path):
    markup = '<img src="x"/> &amp; <b>'
    patient = Patient(id=markup, name="Иванова^Hương=山田")
    report = pictured(
        tmp_path, identifier=markup, patient=patient, rationale=Rationale(text=markup)
    )
    [page] = pages(report)
    assert page.count(markup) == 3
    assert "Иванова, Hương Patient ID" in page
    [page] = pages(pictured(tmp_path, patient=Patient(id="7", name="山田")))
    assert "cannot print: [U+5C71 U+7530]" in page


@given(st.text())
def test_any_text_becomes_text_that_the_typeface_has(text):
    assert legible(legible(text)).split() == legible(text).split()


def test_a_summary_is_the_cohort_and_then_its_own_embryos_by_rank():
    reports = [report_for(each) for each in DISH]
    stranger = report_for(blastocyst("E9"))
    failed = Member(specimen=specimen_of(identifier="E5"), obstacle="Its analysis failed.")
    summary = cohort_of(reports, failed)
    cohort, *embryos = pages(summary, [stranger, *reversed(reports[1:])])
    order = [each.specimen.identifier for each in summary.ranking.reported]
    assert [page.split()[1] for page in embryos] == [each for each in order if each != "E1"]
    assert "Unranked" in embryos[-1]
    assert all(each in cohort for each in ("Its page is missing", "Its analysis failed."))


def test_forty_embryos_all_have_a_row_and_a_page():
    reports = [report_for(blastocyst(f"E{n:02d}", "4AA", 100 + n)) for n in range(40)]
    read = pages(cohort_of(reports), reports)
    assert all(page.startswith("Cohort summary") for page in read[:-40])
    assert all(f"E{n:02d} " in " ".join(read[:-40]) for n in range(40))
    assert len({page.split()[1] for page in read[-40:]}) == 40
