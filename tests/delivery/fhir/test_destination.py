import json
import logging
import select
import socket
from datetime import timedelta

import pytest

from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.delivery.settings import FhirSettings
from embryonode.rendering.documents import render, render_explanation
from embryonode.report.fhir.bundle import attachment_bundle, bundle
from tests.delivery.charts import KINDS, ZOE, chart, current_values, staged
from tests.peers.answering import answering
from tests.peers.gateway import intercepting
from tests.peers.validators import fhir_faults
from tests.rendering.drawn import EXPLANATION, STAGE
from tests.report.samples import (
    FINDINGS,
    FULL_RECORDING,
    PATIENT,
    PATIENT_SYSTEM,
    analysis_of,
    found,
    report_of,
)
from tests.report.summaries import DISH, report_for, reported, summary_of


def deliver(url, report, **settings):
    known = {"name": "ehr", "kind": "fhir", "release": "all", "issuers": {"CLINIC": PATIENT_SYSTEM}}
    open_destination(FhirSettings(url=url, **known | settings), calling_ae="NODE").deliver(report)


def test_a_whole_recording_lands_in_the_patients_chart_and_a_retry_changes_nothing(ehr):
    report = report_of(analysis_of(FULL_RECORDING))
    deliver(ehr.url, report)
    landed = chart(ehr)
    assert [len(landed[kind]) for kind in KINDS] == [1, len(FULL_RECORDING), 1, 1, 3, 1]
    subjects = {each["subject"]["reference"] for kind in KINDS[:4] for each in landed[kind]}
    assert subjects == {f"Patient/{ehr.patient['id']}"}
    results = {each["reference"] for each in landed["DiagnosticReport"][0]["result"]}
    assert results == {f"Observation/{each['id']}" for each in landed["Observation"]}
    deliver(ehr.url, report)
    assert chart(ehr) == landed
    assert len(ehr.search("Patient")) == 1


def test_what_is_sent_passes_three_validators_and_updates_under_if_match(ehr):
    sent = []
    with intercepting(ehr, sent.append) as url:
        deliver(url, first := report_of())
        deliver(url, report_of(analysis_of(FINDINGS[:2]), after=first))
    assert [fhir_faults(transaction, ehr) for transaction in sent] == [[], []]
    unguarded = [each["resource"] for each in sent[1]["entry"] if "ifMatch" not in each["request"]]
    assert [each["resourceType"] for each in unguarded] == ["Provenance"]


def test_five_days_leave_one_value_for_each_finding_and_old_versions_change_nothing(ehr):
    versions = [None]
    for day, stage in enumerate(["1-cell", "4-cell", "8+-cell", "morula", "blastocyst"]):
        versions.append(staged(stage, *FULL_RECORDING[1 : 1 + 2 * day], after=versions[-1]))
        deliver(ehr.url, versions[-1])
    assert len(current_values(ehr)) == len(ehr.search("Observation")) == 9
    assert current_values(ehr)["stage"] == "Blastocyst"
    landed = chart(ehr)
    assert (len(landed["DiagnosticReport"]), len(landed["Provenance"])) == (1, 5)
    for earlier in versions[1:]:
        deliver(ehr.url, earlier)
    assert chart(ehr) == landed


def test_a_finding_that_goes_is_cancelled_and_can_come_back(ehr):
    flag = found("stage-reversal", "seen")
    deliver(ehr.url, first := staged("2-cell", flag))
    never_delivered = staged("3-cell", after=first)
    deliver(ehr.url, third := staged("4-cell", after=never_delivered))
    assert current_values(ehr) == {"stage": "4 cells"}
    [cancelled] = ehr.search("Observation", status="cancelled")
    assert "valueCodeableConcept" not in cancelled
    deliver(ehr.url, staged("4-cell", flag, after=third))
    assert current_values(ehr) == {"stage": "4 cells", "stage-reversal": "Seen"}
    assert len(ehr.search("Observation")) == 2


def test_two_embryos_of_one_study_keep_their_own_results(ehr):
    deliver(ehr.url, report_of())
    deliver(ehr.url, report_of(uid="2.25.201", identifier="E4"))
    assert [len(ehr.search(kind)) for kind in KINDS] == [2, 2 * len(FINDINGS), 2, 1, 3, 2]


@pytest.mark.parametrize("kind", ["DiagnosticReport", "Observation"])
@pytest.mark.parametrize("status", ["final", "amended", "corrected", "entered-in-error"])
def test_a_signed_or_withdrawn_result_is_never_overwritten(ehr, kind, status):
    deliver(ehr.url, first := staged("2-cell"))
    ehr.update(ehr.search(kind)[0] | {"status": status})
    signed = chart(ehr)
    with pytest.raises(HeldError, match=status):
        deliver(ehr.url, staged("4-cell", after=first))
    deliver(ehr.url, first)
    assert chart(ehr) == signed


def test_a_signature_between_reading_and_writing_stands(ehr):
    def sign(_):
        ehr.update(ehr.search("DiagnosticReport")[0] | {"status": "final"})

    deliver(ehr.url, first := staged("2-cell"))
    with intercepting(ehr, sign) as url, pytest.raises(TransientError, match="412"):
        deliver(url, staged("4-cell", after=first))
    assert current_values(ehr) == {"stage": "2 cells"}


def test_a_first_version_overtaken_on_its_way_changes_nothing(ehr):
    first = staged("2-cell", found("stage-reversal", "seen"))
    second = staged("4-cell", after=first)
    with (
        intercepting(ehr, lambda _: deliver(ehr.url, second)) as url,
        pytest.raises(TransientError),
    ):
        deliver(url, first)
    deliver(ehr.url, first)
    assert current_values(ehr) == {"stage": "4 cells"}


def test_a_half_applied_transaction_is_completed_by_the_retry(ehr):
    with (
        intercepting(ehr, lambda bundle: bundle | {"entry": bundle["entry"][:2]}) as url,
        pytest.raises(TransientError, match="confirmed 2 of"),
    ):
        deliver(url, report_of())
    deliver(ehr.url, report_of())
    assert [len(ehr.search(kind)) for kind in KINDS] == [1, len(FINDINGS), 1, 1, 3, 1]


def test_a_store_that_started_counting_again_is_held_rather_than_ignored(ehr):
    deliver(ehr.url, second := staged("4-cell", after=staged("2-cell")))
    later = {"issued_at": second.issued_at + timedelta(hours=1)}
    with pytest.raises(HeldError, match="earlier store"):
        deliver(ehr.url, staged("morula").model_copy(update=later))


def test_the_ehrs_own_study_is_referred_to_and_left_alone(ehr):
    study = ehr.create(
        {
            "resourceType": "ImagingStudy",
            "identifier": [{"system": "urn:dicom:uid", "value": "urn:oid:2.25.100"}],
            "status": "available",
            "subject": {"reference": f"Patient/{ehr.patient['id']}"},
        }
    )
    deliver(ehr.url, report_of())
    assert ehr.search("ImagingStudy") == [study]
    [report] = ehr.search("DiagnosticReport")
    assert report["imagingStudy"] == [{"reference": f"ImagingStudy/{study['id']}"}]


def test_an_embryo_is_never_moved_to_another_patient(ehr):
    deliver(ehr.url, first := report_of())
    ehr.add_patient(PATIENT_SYSTEM, "MRN-2")
    with pytest.raises(HeldError, match="another patient"):
        deliver(ehr.url, report_of(after=first, patient=PATIENT.model_copy(update={"id": "MRN-2"})))


@pytest.mark.parametrize(
    ("images_say", "chart_says", "reason"),
    [
        ({"id": "MRN-0"}, {}, "No patients"),
        ({"id": "mrn-4711"}, {}, "No patients"),
        ({"id": "MRN-0,MRN-4711"}, {}, "No patients"),
        ({"id": ""}, {}, "no patient ID"),
        ({"issuer": "OTHER"}, {}, "`issuers`"),
        ({"issuer": ""}, {}, "`patient_id_system`"),
        ({"name": "Müller^Chloë"}, {}, "name there differs"),
        ({}, {"birthDate": "1988-12-04"}, "birth date there differs"),
        ({}, {"active": False}, "inactive"),
        ({}, {"link": [{"type": "replaced-by", "other": {"reference": "Patient/2"}}]}, "merged"),
        ({}, {"identifier": [{"system": "urn:other", "value": PATIENT.id}]}, "No patients"),
    ],
)
def test_any_doubt_about_the_patient_holds_the_delivery(ehr, images_say, chart_says, reason):
    ehr.update(ehr.patient | chart_says)
    with pytest.raises(HeldError, match=reason) as held:
        deliver(ehr.url, report_of(patient=PATIENT.model_copy(update=images_say)))
    assert not any(chart(ehr).values())
    assert not any(secret in str(held.value) for secret in ("4711", "ller", "1988"))


def test_two_matching_patients_hold_the_delivery(ehr):
    ehr.add_patient(PATIENT_SYSTEM, PATIENT.id, **ZOE)
    with pytest.raises(HeldError, match="2 patients"):
        deliver(ehr.url, report_of())


def test_an_unreviewed_report_is_not_released_where_only_signed_ones_are(ehr):
    with pytest.raises(HeldError, match="signed"):
        deliver(ehr.url, report_of(), release="signed")
    assert not any(chart(ehr).values())


def test_the_patient_id_reaches_no_log(ehr, caplog):
    caplog.set_level(logging.DEBUG)
    deliver(ehr.url, report_of())
    assert "Patient/_search" in caplog.text
    assert PATIENT.id not in caplog.text


@pytest.mark.parametrize(
    ("status", "outcome"),
    [(503, TransientError), (429, TransientError), (401, RefusedError), (404, RefusedError)],
)
def test_only_a_passing_fault_is_worth_a_retry(status, outcome):
    body = {"resourceType": "OperationOutcome", "issue": [{"diagnostics": f"for {PATIENT.id}"}]}
    with (
        answering(lambda _: (status, {}, [json.dumps(body).encode()])) as url,
        pytest.raises(outcome, match=str(status)) as failure,
    ):
        deliver(url, report_of())
    assert PATIENT.id not in str(failure.value)


def test_a_refused_transaction_gives_the_servers_reason(ehr):
    with (
        intercepting(ehr, lambda bundle: bundle | {"type": "document"}) as url,
        pytest.raises(RefusedError, match=r"the transaction with HTTP 400 \(.+\)"),
    ):
        deliver(url, report_of())


@pytest.mark.parametrize(
    ("chunks", "reason"),
    [([b"<html>Log in</html>"], "not a FHIR"), ([bytes(1 << 20)] * 17, "16 MB")],
)
def test_an_answer_that_is_not_fhir_is_refused(chunks, reason):
    with answering(lambda _: (200, {}, chunks)) as url, pytest.raises(RefusedError, match=reason):
        deliver(url, report_of())


def test_a_server_that_is_down_silent_or_endlessly_slow_times_out():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(TransientError, match="refused"):
            deliver(url, report_of())
        server.listen()
        with pytest.raises(TransientError, match="timed out"):
            deliver(url, report_of(), timeout_seconds=0.2)
    endless = iter(lambda: b" ", None)
    with (
        answering(lambda _: (200, {}, endless)) as url,
        pytest.raises(TransientError, match="slow"),
    ):
        deliver(url, report_of(), timeout_seconds=0.2)


def test_neither_a_redirect_nor_an_ambient_proxy_is_followed(ehr, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        address = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, address)
        monkeypatch.setenv("no_proxy", "")
        deliver(ehr.url, report_of())
        with (
            answering(lambda _: (307, {"Location": address}, [])) as url,
            pytest.raises(RefusedError, match="Redirects are not followed"),
        ):
            deliver(url, report_of())
        assert select.select([elsewhere], [], [], 0)[0] == []


def charted_ranks(ehr):
    names = {
        f"Specimen/{each['id']}": each["identifier"][1]["value"] for each in ehr.search("Specimen")
    }
    current = ehr.search("Observation", code="en:rank", status="preliminary")
    return sorted(
        (names[each["specimen"]["reference"]], each.get("valueInteger")) for each in current
    )


def test_the_chart_holds_one_current_rank_for_each_embryo(ehr):
    deliver(ehr.url, report_for(DISH[0]))
    deliver(ehr.url, first := summary_of())
    assert charted_ranks(ehr) == [("E1", 1), ("E2", 1), ("E3", 3), ("E4", None)]
    deliver(ehr.url, report_for(DISH[1]))
    deliver(ehr.url, second := summary_of(map(reported, DISH[1:]), after=first))
    assert charted_ranks(ehr) == [("E2", 1), ("E3", 2), ("E4", None)]
    assert [len(ehr.search(kind)) for kind in ("Specimen", "DiagnosticReport")] == [4, 3]
    [withdrawn] = ehr.search("Observation", status="cancelled")
    assert "valueInteger" not in withdrawn
    before = chart(ehr)
    deliver(ehr.url, second)
    deliver(ehr.url, first)
    assert chart(ehr) == before


def test_a_summary_never_replaces_a_signed_one_or_enters_another_patients_chart(ehr):
    deliver(ehr.url, first := summary_of())
    second = summary_of(map(reported, DISH[1:]), after=first)
    [summary] = ehr.search("DiagnosticReport", code="en:cohort")
    ehr.update(summary | {"status": "final"})
    with pytest.raises(HeldError, match="signed"):
        deliver(ehr.url, second)
    for specimen in ehr.search("Specimen"):
        ehr.update(specimen | {"subject": {"reference": "Patient/someone-else"}})
    with pytest.raises(HeldError, match="another patient"):
        deliver(ehr.url, second)


def attach(url, document, rendered):
    known = {"name": "ehr", "kind": "fhir", "release": "all", "issuers": {"CLINIC": PATIENT_SYSTEM}}
    open_destination(FhirSettings(url=url, **known), calling_ae="NODE").attach(document, rendered)


def current_documents(ehr):
    found = ehr.search("DocumentReference", status="current")
    return sorted(each["content"][0]["attachment"]["title"] for each in found)


@pytest.fixture(scope="module")
def versions():
    first = report_of(analysis_of([STAGE]))
    second = report_of(after=first)
    return (first, render(first)), (second, render(second))


def test_pages_and_a_later_lime_sheet_are_charted_once_and_linked_both_ways(ehr, versions):
    report, rendered = versions[0]
    sheet, sent = [render_explanation(report, EXPLANATION)], []
    deliver(ehr.url, report)
    with intercepting(ehr, sent.append) as url:
        for each in (rendered, rendered, sheet, rendered, sheet):
            attach(url, report, each)
    deliver(ehr.url, report)
    assert [fhir_faults(each, ehr) for each in sent] == [[], []]
    [charted], documents = ehr.search("DiagnosticReport"), ehr.search("DocumentReference")
    links = {each["valueReference"]["reference"] for each in charted["extension"]}
    assert links == {f"DocumentReference/{each['id']}" for each in documents}
    assert (len(links), len(charted["identifier"])) == (4, 3)
    for each in documents:
        assert each["context"]["related"] == [{"reference": f"DiagnosticReport/{charted['id']}"}]
        assert each["subject"] == charted["subject"]


def test_a_new_version_supersedes_the_old_pages_before_its_own_arrive(ehr, versions):
    (first, old), (second, new) = versions
    deliver(ehr.url, first)
    attach(ehr.url, first, old)
    with intercepting(ehr, (sent := []).append) as url:
        deliver(url, second)
    assert (current_documents(ehr), fhir_faults(sent[0], ehr)) == ([], [])
    attach(ehr.url, second, new)
    attach(ehr.url, first, [*old, render_explanation(first, EXPLANATION)])
    assert current_documents(ehr) == [f"{each.attachment.title}, E3, version 2" for each in new]


def test_pages_overtaken_by_a_new_version_do_not_undo_it(ehr, versions):
    (first, old), (second, _) = versions
    deliver(ehr.url, first)
    with (
        intercepting(ehr, lambda _: deliver(ehr.url, second)) as url,
        pytest.raises(TransientError),
    ):
        attach(url, first, old)
    attach(ehr.url, first, old)
    assert (current_documents(ehr), current_values(ehr)["stage"]) == ([], "4 cells")


def test_pages_wait_for_their_report_and_leave_a_signed_one_alone(ehr, versions):
    report, rendered = versions[0]
    with pytest.raises(TransientError, match="does not show the report"):
        attach(ehr.url, report, rendered)
    deliver(ehr.url, report)
    ehr.update(ehr.search("DiagnosticReport")[0] | {"status": "final"})
    with pytest.raises(HeldError, match="'final'"):
        attach(ehr.url, report, rendered)
    assert current_documents(ehr) == []


def test_a_pdf_too_large_to_be_read_back_is_never_charted(ehr, versions):
    report, rendered = versions[0]
    deliver(ehr.url, report)
    with pytest.raises(RefusedError, match="over 10 MB"):
        attach(ehr.url, report, [rendered[-1].model_copy(update={"content": bytes(11 << 20)})])
    assert current_documents(ehr) == []


def test_a_folders_attachments_can_be_posted_after_its_report(ehr, versions):
    report, rendered = versions[0]
    ehr.transact(bundle(report))
    for each in (*rendered, *rendered):
        transaction = attachment_bundle(report, each)
        assert fhir_faults(transaction, ehr) == []
        ehr.transact(transaction)
    assert len(current_documents(ehr)) == 3
