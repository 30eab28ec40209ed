from base64 import b64decode
from io import BytesIO

import pytest
from pydicom import dcmread

from embryonode.exports.reading import Context, read_embryos
from embryonode.rendering.documents import render, render_explanation
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom.attachments import encode_attachment
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.bundle import attachment_bundle, bundle
from tests.peers.validators import dciodvfy
from tests.rendering.drawn import EXPLANATION, STAGE, pixels_of
from tests.report.samples import RATIONALE, STUDY, analysis_of, awkward_reports, report_of
from tests.report.summaries import summary_of

REPORT = report_of(analysis_of([STAGE]))


@pytest.fixture(scope="module")
def rendered():
    return [*render(REPORT), render_explanation(REPORT, EXPLANATION)]


def decoded(document, each):
    return dcmread(BytesIO(encode_attachment(document, each)))


def test_every_object_passes_dciodvfy(rendered, tmp_path):
    awkward = awkward_reports()
    others = [awkward[name] for name in ("multi-frame", "only-a-failure", "image-files")]
    pairs = [(REPORT, each) for each in rendered]
    pairs += [(other, each) for other in (*others, summary_of()) for each in render(other)]
    for document, each in pairs:
        (path := tmp_path / "object.dcm").write_bytes(encode_attachment(document, each))
        assert dciodvfy(path) == []


def test_the_sr_names_each_object_by_the_series_that_it_will_be_in(rendered):
    [study] = dcmread(BytesIO(encode(REPORT))).CurrentRequestedProcedureEvidenceSequence
    named = {
        (series.SeriesInstanceUID, each.ReferencedSOPClassUID, each.ReferencedSOPInstanceUID)
        for series in study.ReferencedSeriesSequence
        for each in series.ReferencedSOPSequence
    }
    *planned, sheet = (decoded(REPORT, each) for each in rendered)
    assert {(d.SeriesInstanceUID, d.SOPClassUID, d.SOPInstanceUID) for d in planned} <= named
    assert {each.StudyInstanceUID for each in (study, *planned, sheet)} == {STUDY.uid}
    assert sheet.SourceInstanceSequence[0].ReferencedSOPInstanceUID == REPORT.uid


def test_the_objects_hold_the_picture_and_the_pdf_unchanged(rendered):
    _, overlay, pdf, _ = rendered
    assert (decoded(REPORT, overlay).pixel_array == pixels_of(overlay)).all()
    document = decoded(REPORT, pdf)
    assert document.EncapsulatedDocument[: document.EncapsulatedDocumentLength] == pdf.content
    [entry] = attachment_bundle(REPORT, pdf)["entry"]
    assert b64decode(entry["resource"]["content"][0]["attachment"]["data"]) == pdf.content


def test_no_object_is_taken_for_an_embryo(rendered, tmp_path):
    for each in rendered:
        (tmp_path / f"{each.attachment.name}.dcm").write_bytes(encode_attachment(REPORT, each))
    told = []
    assert (
        read_embryos([tmp_path], Context(), each=True, problem=told.append, note=told.append) == []
    )
    assert decoded(REPORT, rendered[0]).ImageType == ["DERIVED", "SECONDARY"]


def test_every_version_and_every_explanation_has_its_own_uids(rendered):
    other = render_explanation(REPORT, EXPLANATION.model_copy(update={"fidelity": 0.8}))
    uids = [each.attachment.uid for each in (*rendered, other)]
    uids += [each.uid for each in attachments_of(report_of(REPORT.analysis, after=REPORT))]
    assert len(set(uids)) == len(uids) == 8


def test_a_bundle_names_its_attachments_without_a_reference_that_must_resolve():
    links = [each["valueReference"] for each in bundle(REPORT)["entry"][0]["resource"]["extension"]]
    uids = [f"urn:oid:{each.uid}" for each in attachments_of(REPORT)]
    assert [each["identifier"]["value"] for each in links] == uids
    assert not any("reference" in each for each in links)


def test_the_sr_and_the_bundle_say_who_wrote_the_rationale():
    assert RATIONALE.written_by.encode() in encode(REPORT)
    assert RATIONALE.written_by in bundle(REPORT)["entry"][0]["resource"]["conclusion"]
