import json
from io import BytesIO

import highdicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import dcmread

from embryonode.domain.attachments import Rendered
from embryonode.domain.editing import edited, verdicts
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.review import Changes, Reviewer
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom.attachments import encode_attachment
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.bundle import attachment_bundle, bundle
from embryonode.report.json_line import cohort_json, json_line
from embryonode.sdk import STANDARD_FINDINGS
from tests.peers.validators import dciodvfy, dsrdump, pixelmed
from tests.report.reading import items, read
from tests.report.samples import analysis_of, found, report_of
from tests.report.signatures import (
    ENTRIES,
    GRADED,
    HOSTILE,
    awkward_signatures,
    following,
    graded,
    signed,
    signed_summary,
)

REPORT, AMENDED, CARRIED_ON = awkward_signatures().values()
REVIEW, SAID = "What the review did to the finding", "What the machine had said"


def resources(document, kind):
    found = (entry["resource"] for entry in bundle(document)["entry"])
    return [each for each in found if each["resourceType"] == kind]


def observations(report):
    return {each["code"]["coding"][0]["code"]: each for each in resources(report, "Observation")}


def security(resource):
    return [label["code"] for label in resource.get("meta", {}).get("security", [])]


def flags(document):
    return document.CompletionFlag, document.PreliminaryFlag, document.VerificationFlag


def test_signed_reports_pass_the_validators(tmp_path):
    for name, report in awkward_signatures().items():
        (path := tmp_path / f"{name}.dcm").write_bytes(encode(report))
        assert dciodvfy(path) + dsrdump(path) == [], name
    assert pixelmed(tmp_path / "usual.dcm") == []


def test_a_signed_sr_is_complete_final_and_verified_and_names_its_signer_and_predecessor():
    document = read(REPORT)
    assert flags(document) == ("COMPLETE", "FINAL", "VERIFIED")
    [signer] = document.VerifyingObserverSequence
    assert signer.VerifyingObserverName == "Ada Okafor^"
    assert signer.VerifyingOrganization == "Riverside Fertility"
    assert signer.VerificationDateTime == "20250305130000+0100"
    [earlier] = document.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert earlier.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == graded().uid
    summary = items(REPORT, "en:assessment")
    assert summary["Comment of the signer"] == ["Collapsed once.\r\nRe-expanded by 120 h."]
    assert summary["Change made in the review"][-1].endswith("The machine had said Seen.")
    assert b"not reviewed" not in encode(REPORT)
    assert encode(REPORT) == encode(type(REPORT).model_validate_json(REPORT.model_dump_json()))


def test_the_sr_says_of_each_finding_who_gave_it_and_what_the_machine_had_said():
    confirmed, corrected, entered, left = (
        items(REPORT, code) for code in ("stage", "gardner-icm", "gardner-te", "quality")
    )
    assert [each[REVIEW][0].split()[0] for each in (confirmed, corrected, entered, left)] == [
        "Confirmed",
        "Corrected",
        "Entered",
        "Left",
    ]
    assert (corrected["Gardner inner cell mass"], corrected[SAID]) == (["D"], ["B"])
    assert entered[SAID] == ["Value unknown"]
    assert items(REPORT, "t2")[SAID] == [25.8]
    for each in (corrected, entered):
        assert each["Person Observer Name"] == ["Ada Okafor^"]
        assert "Algorithm Name" not in each
    assert (confirmed["Algorithm Name"], "Person Observer Name" in confirmed) == (
        ["staging"],
        False,
    )


def test_a_time_signed_earlier_is_not_the_machines_and_does_not_sign_the_next_assessment():
    assert flags(read(CARRIED_ON)) == ("PARTIAL", "PRELIMINARY", "UNVERIFIED")
    assert "Algorithm Name" not in items(CARRIED_ON, "t2")
    [t2] = observations(CARRIED_ON).values()
    assert (t2["status"], security(t2), "device" in t2) == ("preliminary", ["CLINAST"], False)


def test_a_time_signed_twice_never_becomes_the_machines():
    [t2] = observations(signed(CARRIED_ON)).values()
    assert (t2["status"], security(t2)) == ("final", ["CLINAST"])
    assert SAID not in items(signed(CARRIED_ON, {"t2": 27.0}), "t2")


def test_a_settled_doubt_names_its_model_and_a_voided_forecast_is_not_called_removed():
    machine = report_of(analysis_of([*GRADED, found("blastocyst-probability", 0.8)]))
    record = EmbryoRecord(specimen=machine.specimen, stacks=(machine.newest_stack,) * 3)
    changes = Changes(values={"quality": "good", "t2": 26.0})
    analysis = edited(machine.analysis, changes, STANDARD_FINDINGS, record)
    judged = tuple(verdicts(machine.analysis.findings, analysis))
    review = signed(machine).review.model_copy(update={"verdicts": judged})
    report = following(machine, analysis, review=review)
    assert items(report, "quality")["Algorithm Name"] == ["staging"]
    assert security(observations(report)["quality"]) == ["AIAST", "CLINAST"]
    assert items(report, "blastocyst-probability")[REVIEW][0].startswith("From values")
    assert b"removed" not in encode(report)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(name=st.text(min_size=1, max_size=90), comment=st.text())
def test_any_name_and_comment_can_be_signed(name, comment):
    by = Reviewer(account=name, name=name, organisation=name)
    report = signed(report_of(analysis_of(GRADED[:1])), by=by, comment=comment)
    [signer] = read(report).VerifyingObserverSequence
    assert signer.VerifyingObserverName.family_name.strip()
    assert len(str(signer.VerifyingObserverName).encode()) <= 64
    assert 0 < len(signer.VerifyingOrganization.encode()) <= 64
    assert resources(report, "DiagnosticReport")[0]["performer"][0]["display"].strip()


def test_aiast_stays_only_on_what_a_model_gave():
    assert {
        code: (each["status"], security(each), "device" in each, "performer" in each)
        for code, each in observations(REPORT).items()
    } == {
        "stage": ("final", ["AIAST", "CLINAST"], True, True),
        "gardner-icm": ("final", ["CLINAST"], False, True),
        "gardner-te": ("final", ["CLINAST"], False, True),
        "t2": ("final", ["CLINAST"], False, True),
        "quality": ("final", ["AIAST"], True, False),
        "stage-reversal": ("cancelled", ["CLINAST"], True, False),
    }
    assert security(*resources(REPORT, "DiagnosticReport")) == ["AIAST", "CLINAST"]
    all_theirs = signed(report_of(analysis_of(GRADED[1:2])), {"gardner-icm": "D"})
    assert "AIAST" not in json.dumps(bundle(all_theirs))


def test_provenance_names_the_signer_and_the_devices():
    [provenance] = resources(REPORT, "Provenance")
    verifier, author, *devices = provenance["agent"]
    assert [each["type"]["coding"][0]["code"] for each in (verifier, author)] == [
        "verifier",
        "author",
    ]
    assert verifier["who"]["display"] == "Ada Okafor"
    assert {each["who"]["reference"] for each in devices} == {
        f"urn:uuid:{each['id']}" for each in resources(REPORT, "Device")
    }
    assert len(provenance["target"]) == 1 + len(GRADED)
    assert "not reviewed" not in json.dumps(bundle(REPORT))


def test_a_name_is_neither_markdown_in_fhir_nor_components_in_dicom():
    [note] = observations(AMENDED)["stage"]["note"]
    assert r"\<b>x^y=z\\ !\[](u)" in note["text"]
    name = read(AMENDED).VerifyingObserverSequence[0].VerifyingObserverName
    assert name.family_name.startswith("<b>x y z/ ![](u) é")
    assert not name.given_name
    assert HOSTILE.name.strip() in resources(AMENDED, "DiagnosticReport")[0]["conclusion"]


@pytest.mark.parametrize(("report", "status"), [(REPORT, "final"), (AMENDED, "amended")])
def test_the_pdf_of_a_signed_report_is_verified_in_dicom_and_fhir(report, status, tmp_path):
    rendered = Rendered(attachment=attachments_of(report)[-1], content=b"%PDF-1.4")
    (path := tmp_path / "pdf.dcm").write_bytes(encode_attachment(report, rendered))
    assert (dcmread(path).VerificationFlag, dciodvfy(path)) == ("VERIFIED", [])
    [entry] = attachment_bundle(report, rendered)["entry"]
    assert entry["resource"]["docStatus"] == status
    assert entry["resource"]["authenticator"]["type"] == "Practitioner"


def test_json_carries_the_signature_and_each_verdict():
    report = signed(graded(), ENTRIES, comment="Fine")
    parts = report.analysis, report.rationale, report.specimen
    line = json.loads(json_line("E3", *parts, review=report.review))
    assert line["notice"].startswith("Signed by Ada Okafor, Riverside Fertility, on 2025-03-05")
    assert line["review"]["findings"] == {
        "stage": "confirmed",
        "gardner-icm": "corrected",
        "gardner-te": "entered",
        "quality": "left",
        "t2": "corrected",
        "stage-reversal": "removed",
    }
    assert (line["review"]["machine"][1]["value"], line["review"]["comment"]) == ("B", "Fine")
    assert json.loads(json_line("E3", *parts))["review"] is None


@pytest.mark.parametrize(("count", "notice"), [(1, "Signed: 1 of 4"), (4, "Each embryo's report")])
def test_a_summary_says_which_embryos_are_signed_and_is_never_signed_itself(count, notice):
    summary, _ = signed_summary(count)
    document = highdicom.sr.srread(BytesIO(encode(summary)))
    [report] = resources(summary, "DiagnosticReport")
    assert (document.VerificationFlag, report["status"]) == ("UNVERIFIED", "preliminary")
    assert ("AIAST" in security(report)) == (count < 4)
    for text in (encode(summary).decode(errors="ignore"), report["conclusion"]):
        assert notice in text
        assert (text.count("Signed by Ada Okafor"), text.count("Not reviewed")) == (
            count,
            4 - count,
        )
        assert ("not reviewed" in text) == (count < 4)
    line = json.loads(cohort_json(summary.ranking))
    assert line["notice"].startswith(notice)
    assert sum(each["signed"] for each in line["embryos"]) == count
