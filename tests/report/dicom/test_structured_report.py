from datetime import datetime, timedelta, timezone
from io import BytesIO

import pytest
from pydicom import dcmread

from embryonode.domain.embryo import Patient, Study
from embryonode.domain.results import Report
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom.structured_report import encode
from tests.peers.validators import dciodvfy, dsrdump, pixelmed, sr_faults
from tests.report.reading import items, read
from tests.report.samples import (
    BROKEN,
    FINDINGS,
    MODEL,
    OUTLINED,
    RATIONALE,
    STAGING,
    STUDY,
    WEIGHTED,
    analysis_of,
    awkward_reports,
    found,
    report_of,
    stack_at,
)


def referenced(sequence):
    return {
        (study.StudyInstanceUID, instance.ReferencedSOPInstanceUID)
        for study in sequence
        for series in study.ReferencedSeriesSequence
        for instance in series.ReferencedSOPSequence
    }


def test_awkward_reports_pass_pixelmed_dciodvfy_and_dsrdump(tmp_path):
    for name, report in awkward_reports().items():
        (tmp_path / f"{name}.dcm").write_bytes(encode(report))
    assert sr_faults(*tmp_path.iterdir()) == []


@pytest.mark.parametrize(("hours", "written"), [(0, "20240304120000"), (1, "20240304120000+0100")])
def test_dsrdump_accepts_the_time_of_issue_in_and_out_of_utc(hours, written, tmp_path):
    issued_at = datetime(2024, 3, 4, 12, tzinfo=timezone(timedelta(hours=hours)))
    path = tmp_path / "report.dcm"
    path.write_bytes(encode(report_of().model_copy(update={"issued_at": issued_at})))
    assert (dcmread(path).ObservationDateTime, dsrdump(path)) == (written, [])


def test_the_validators_object_to_a_broken_report(tmp_path):
    document = dcmread(BytesIO(encode(report_of(analysis_of([])))))
    del document.CompletionFlag
    del document.ContentSequence[2]  # The device observer's UID.
    document.save_as(path := tmp_path / "broken.dcm")
    assert any(fault.startswith("Error") for fault in pixelmed(path))
    assert dciodvfy(path)
    assert dsrdump(path)


def test_a_stored_report_encodes_to_the_same_bytes_with_no_trace_of_the_clock():
    report = report_of()
    encoded = encode(report)
    assert encode(Report.model_validate_json(report.model_dump_json())) == encoded
    dates = {str(e.value)[:8] for e in dcmread(BytesIO(encoded)).iterall() if e.VR in ("DA", "DT")}
    assert dates == {"19880412", STUDY.date, "20250305"}


def test_it_is_an_unverified_report_on_the_specimen_in_the_patients_study():
    document = read(report_of())
    assert (document.PreliminaryFlag, document.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert (document.PatientName, document.PatientID) == ("Müller^Zoë", "MRN-4711")
    assert document.IssuerOfPatientID == "CLINIC"
    assert (document.StudyInstanceUID, document.AccessionNumber) == (STUDY.uid, "A-1")
    context = {item.name.meaning: item.value for item in document.content[0].ContentSequence[:-1]}
    assert (context["Specimen UID"], context["Specimen Identifier"]) == ("2.25.200", "E3")
    assert context["Observer Type"].meaning == "Device"


def test_an_uncertain_finding_has_its_alternatives_confidence_hour_and_model():
    stage = items(report_of(), "stage")
    assert stage["Developmental stage"] == ["4 cells"]
    assert stage["Alternative that cannot be excluded"] == ["3 cells"]
    assert stage["Confidence"] == [0.6]
    assert stage["Hours post insemination of the assessed image"] == [44.0]
    assert stage["Algorithm Name"] == ["staging"]
    assert MODEL.sha256 in stage["Algorithm Parameters"][0]


def test_a_time_has_its_interval():
    t2 = items(report_of(), "t2")
    assert t2["Time to 2 cells (t2)"] == [25.8]
    assert (t2["Lower end of the interval"], t2["Upper end of the interval"]) == ([25.5], [26.0])


def test_a_withheld_finding_has_a_reason_and_no_number():
    diameter = items(report_of(), "diameter")
    assert diameter["Embryo diameter, zona excluded"] == ["Value unknown"]
    assert diameter["Reason for withholding"] == ["The pixel size is unknown."]


def test_a_plugins_own_findings_need_only_their_definitions():
    assert items(report_of(), "halo")["Halo width"] == [1 / 3]
    assert items(report_of(), "symmetry")["Symmetry class"] == ["Class 0"]


def test_an_outline_is_a_closed_region_on_the_first_evidence_image():
    document = read(report_of(analysis_of([OUTLINED])))
    group = document.content.get_image_measurement_groups()[1][0]
    [region] = (each for each in group.ContentSequence if each.ValueType == "SCOORD")
    assert region.value.tolist() == [[10.5, 20.5], [31, 20.5], [0, 40.5], [10.5, 20.5]]
    [image] = region.ContentSequence
    assert (image.RelationshipType, image.value[1]) == ("SELECTED FROM", "2.25.300.2.1")


def test_each_weight_names_its_image_and_hour():
    stacks = [stack_at(day, 24 * day) for day in range(7)]
    weights = (0.3, 0.25, 0.2, 0.1, 0.1, 0.05, 0)
    finding = WEIGHTED.model_copy(update={"evidence": (6, 5, 4, 3, 2, 1, 0), "weights": weights})
    document = read(report_of(analysis_of([finding]), stacks=stacks))
    group = document.content.get_image_measurement_groups()[1][0]
    shares = [each for each in group.ContentSequence if each.name.value == "en:weight"]
    assert [
        (each.value, each.ContentSequence[0].value, each.ContentSequence[1].value[1])
        for each in shares
    ] == [(weights[6 - day], 24 * day, f"2.25.300.{day}.1") for day in range(6, -1, -1)]
    assert (
        len(referenced(document.CurrentRequestedProcedureEvidenceSequence)) == 7 + 2
    )  # attachments


def test_the_summary_has_the_entries_and_any_disagreement():
    summary = items(
        awkward_reports()["outline-weights-entries-and-a-disagreement"], "en:assessment"
    )
    assert summary["Entries of the laboratory"] == ["Entered by the laboratory: 2PN, frozen."]
    assert summary["To be checked"][0].startswith("Plugins disagree. Developmental stage")


def test_the_summary_says_what_a_reader_must_know():
    analysis = analysis_of(plugins=(STAGING, BROKEN), skipped=[f"2.25.{n}" for n in range(3000)])
    summary = items(report_of(analysis, simulated=True), "en:assessment")
    assert summary["Rationale"] == [RATIONALE.text]
    assert summary["Reference"] == ["[istanbul] Ahlström A, et al."]
    comments = " ".join(summary["Comment"])
    for words in ("research use, not reviewed", "Simulated", "broken failed: Zero", "3000 images"):
        assert words in comments
    assert len(comments) < 1000


def test_a_long_recording_is_cited_by_a_few_key_images():
    stacks = [stack_at(index, index / 4) for index in range(480)]
    analysis = analysis_of([found("stage", "morula", evidence=tuple(range(400, 480)))])
    report = report_of(analysis, stacks=stacks)
    evidence = read(report).CurrentRequestedProcedureEvidenceSequence
    expected = {(STUDY.uid, f"2.25.300.{index}.1") for index in (400, 401, 402, 479)}
    assert referenced(evidence) == expected | {
        (STUDY.uid, each.uid) for each in attachments_of(report)
    }


def test_a_skipped_plane_is_not_cited_as_a_source():
    report = report_of(analysis_of(FINDINGS[:1], skipped=["2.25.300.2.1"]))
    [(_, uid)] = items(report, "stage")["Source of Measurement"]
    assert uid == "2.25.300.2.2"


def test_frames_are_counted_from_one():
    document = read(awkward_reports()["multi-frame"])
    frames = [int(e.value) for e in document.iterall() if e.keyword == "ReferencedFrameNumber"]
    assert frames == [8, 5, 2]


def test_a_later_version_is_filed_with_the_newest_image_and_names_its_predecessor():
    first = report_of()
    stacks = [stack_at(0, 25.5), stack_at(1, 26.0), stack_at(2, 44, study=Study(uid="2.25.101"))]
    second = read(report_of(after=first, stacks=stacks))
    assert (second.StudyInstanceUID, second.InstanceNumber) == ("2.25.101", 2)
    assert referenced(second.PredecessorDocumentsSequence) == {(STUDY.uid, first.uid)}
    [series] = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.SeriesInstanceUID == read(first).SeriesInstanceUID != second.SeriesInstanceUID
    assert {study for study, _ in referenced(second.PertinentOtherEvidenceSequence)} == {STUDY.uid}


@pytest.mark.filterwarnings("error")
def test_a_senders_irregular_identity_is_repeated_without_being_logged(caplog):
    study = Study(uid="2.25.5", date="2025.03.03", accession="A" * 20)
    patient = Patient(id="4711", name="Jane Doe", sex="female")
    report = report_of(analysis_of([]), stacks=[stack_at(0, 1, study=study)], patient=patient)
    encoded = encode(report)
    assert all(value in encoded for value in (b"Jane Doe", b"2025.03.03", b"A" * 20))
    assert caplog.text == ""


def test_every_object_that_the_content_refers_to_is_listed_as_evidence():
    dataset = dcmread(BytesIO(encode(report_of(analysis_of([WEIGHTED, OUTLINED])))))
    cited = {
        each.value
        for item in dataset.ContentSequence
        for each in item.iterall()
        if each.keyword == "ReferencedSOPInstanceUID"
    }
    listed = {uid for _, uid in referenced(dataset.CurrentRequestedProcedureEvidenceSequence)}
    assert len(cited) > 3
    assert cited <= listed
