from io import BytesIO

import pytest
from pydicom import dcmread
from pydicom.uid import KeyObjectSelectionDocumentStorage

from embryonode.rendering.documents import render
from embryonode.report.dicom.attachments import encode_attachment
from embryonode.report.dicom.rejection_note import encode_rejection
from embryonode.report.dicom.structured_report import encode
from tests.peers.validators import dciodvfy, dsrdump, pixelmed
from tests.report.samples import STUDY
from tests.report.signatures import HOSTILE, graded, reassigned, signed, withdrawal_of
from tests.report.summaries import summary_of

FIRST = graded()
BOTH = withdrawal_of(FIRST, signed(FIRST))


def test_notes_pass_the_validators(tmp_path):
    for name, each in {"report": BOTH, "summary": withdrawal_of(summary_of(), by=HOSTILE)}.items():
        (path := tmp_path / f"{name}.dcm").write_bytes(encode_rejection(each))
        # DCMTK says so of any Key Object Selection. PixelMed does check the template.
        assert dciodvfy(path) + dsrdump(path) == [
            "W: Check for template constraints not yet supported"
        ], name
    assert pixelmed(tmp_path / "report.dcm", "TID_2010") == []


def test_it_names_exactly_the_objects_that_the_node_stored_and_none_of_the_senders():
    files = [encode(FIRST), *(encode_attachment(FIRST, each) for each in render(FIRST))]
    stored = [dcmread(BytesIO(each)) for each in files]
    note = dcmread(BytesIO(encode_rejection(withdrawal_of(FIRST))))
    [study] = note.CurrentRequestedProcedureEvidenceSequence
    assert {
        (
            study.StudyInstanceUID,
            series.SeriesInstanceUID,
            each.ReferencedSOPClassUID,
            each.ReferencedSOPInstanceUID,
        )
        for series in study.ReferencedSeriesSequence
        for each in series.ReferencedSOPSequence
    } == {
        (e.StudyInstanceUID, e.SeriesInstanceUID, e.SOPClassUID, e.SOPInstanceUID) for e in stored
    }
    named = [each.ValueType for each in note.ContentSequence if "ReferencedSOPSequence" in each]
    assert named == ["COMPOSITE", "IMAGE", "COMPOSITE"]
    assert note.SOPClassUID == KeyObjectSelectionDocumentStorage
    assert (note.PatientID, note.StudyInstanceUID) == (stored[0].PatientID, study.StudyInstanceUID)


@pytest.mark.parametrize(
    ("cause", "title"),
    [
        ("reassignment", "113038"),
        *((each, "113037") for each in ("insemination", "split", "merge", "retraction")),
    ],
)
def test_its_title_is_one_that_makes_an_archive_hide_them(cause, title):
    note = dcmread(BytesIO(encode_rejection(withdrawal_of(FIRST, cause=cause))))
    assert note.ConceptNameCodeSequence[0].CodeValue == title


def test_a_reissue_under_another_patient_points_into_no_study_of_the_first():
    report = reassigned("MRN-2")
    files = [encode(report), *(encode_attachment(report, each) for each in render(report))]
    for content in files:
        uids = {each.value for each in dcmread(BytesIO(content)).iterall() if each.VR == "UI"}
        assert not [uid for uid in uids if uid == STUDY.uid or uid.startswith("2.25.300.")]


def test_it_depends_on_the_withdrawal_alone_and_keeps_the_typed_reason_at_home():
    content = encode_rejection(BOTH)
    note = dcmread(BytesIO(content))
    assert content == encode_rejection(BOTH)
    assert (note.ContentDate, note.ContentTime) == ("20250305", "133000")
    assert b"Ada Okafor" in content
    assert b"Lindqvist" not in content
