"""Signatures, amendments and withdrawals, against Medplum's router."""

import json

import pytest

from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import HeldError, TransientError
from embryonode.delivery.settings import FhirSettings, FolderSettings
from embryonode.domain.attachments import Rendered
from embryonode.report.attachments import attachments_of
from embryonode.report.fhir.bundle import bundle
from tests.delivery.test_fhir import KINDS, ehr, intercepting, router  # noqa: F401
from tests.peers.validators import fhir_faults
from tests.report.samples import PATIENT, PATIENT_SYSTEM, analysis_of, found
from tests.report.signatures import (
    ENTRIES,
    GRADED,
    awkward_signatures,
    following,
    graded,
    reassigned,
    signed,
    signed_summary,
    withdrawal_of,
)
from tests.report.summaries import DISH, report_for, summary_of

RESULTS = ("DiagnosticReport", "Observation", "DocumentReference")
WITHDRAWN = {"entered-in-error"}
MACHINE = graded()
SIGNED = signed(MACHINE, ENTRIES)


@pytest.fixture
def server(ehr):  # noqa: F811
    return ehr


def at(url, release="all"):
    settings = FhirSettings(
        name="ehr", kind="fhir", url=url, release=release, issuers={"CLINIC": PATIENT_SYSTEM}
    )
    return open_destination(settings, calling_ae="NODE")


def send(destination, *documents):
    for document in documents:
        destination.deliver(document)
        pages = [Rendered(attachment=each, content=b"page") for each in attachments_of(document)]
        destination.attach(document, pages)


def chart(server):
    return {kind: server.search(kind) for kind in (*KINDS, "DocumentReference")}


def statuses(server, *kinds, **query):
    return {each.get("status") for kind in kinds for each in server.search(kind, **query)}


def results(server):
    return {
        each["code"]["coding"][0]["code"]: (
            each["status"],
            each.get("valueCodeableConcept", {}).get("text"),
        )
        for each in server.search("Observation")
    }


def test_a_signature_makes_the_chart_final_and_its_pages_follow(server):
    send(at(server.url), MACHINE, SIGNED)
    [report] = server.search("DiagnosticReport")
    assert (report["status"], len(report["result"])) == ("final", len(GRADED) - 1)
    assert results(server)["gardner-icm"] == ("final", "D")
    assert results(server)["stage-reversal"] == ("cancelled", None)
    pages = server.search("DocumentReference", status="current")
    assert [each["docStatus"] for each in pages] == ["final", "final"]
    assert all("Signed by Ada Okafor" in each["description"] for each in pages)
    before = chart(server)
    send(at(server.url), SIGNED, MACHINE)
    assert chart(server) == before


def test_amendments_replace_a_signature_in_version_order_and_a_machine_never_does(server):
    second = signed(SIGNED, {"gardner-icm": "C", "stage": None})
    third = signed(second, {"gardner-icm": "A"})
    send(at(server.url), SIGNED, second)
    assert results(server)["stage"] == ("entered-in-error", None)
    send(at(server.url), third, second, SIGNED)
    assert statuses(server, "DiagnosticReport", "Observation") == {"amended"}
    assert (results(server)["gardner-icm"][1], results(server)["stage"][1]) == ("A", "Blastocyst")
    before = chart(server)
    with pytest.raises(HeldError, match="machine result never replaces"):
        at(server.url).deliver(following(third, MACHINE.analysis))
    assert chart(server) == before


@pytest.mark.parametrize("kind", ["DiagnosticReport", "Observation"])
def test_a_signature_does_not_revive_what_the_ehrs_own_user_withdrew(server, kind):
    send(at(server.url), MACHINE)
    server.update(server.search(kind)[0] | {"status": "entered-in-error"})
    with pytest.raises(HeldError, match="never revives"):
        at(server.url).deliver(SIGNED)


def test_the_next_assessment_leaves_the_signed_one_as_it_is(server):
    send(at(server.url), SIGNED)
    before = chart(server)
    send(at(server.url), following(SIGNED, analysis_of(GRADED[:1]), assessment=2))
    after = chart(server)
    assert all(each in after[kind] for kind in before for each in before[kind])
    assert statuses(server, "DiagnosticReport") == {"final", "preliminary"}
    assert (len(after["Specimen"]), len(server.search("Observation", status="preliminary"))) == (
        1,
        1,
    )


def test_a_destination_for_signed_results_never_learns_of_the_others(server):
    destination = at(server.url, "signed")
    for unsigned in (MACHINE, signed_summary(3)[0]):
        with pytest.raises(HeldError, match="Nobody has signed"):
            destination.deliver(unsigned)
    destination.withdraw(withdrawal_of(MACHINE))
    assert not any(chart(server).values())
    send(destination, SIGNED)
    assert statuses(server, "DiagnosticReport", "Observation") == {"final"}
    assert "stage-reversal" not in results(server)
    assert len(server.search("DocumentReference")) == 2
    send(destination, signed_summary(4)[0])
    assert len(server.search("DiagnosticReport")) == 2


def test_all_that_is_sent_passes_three_validators(server):
    reports, sent = awkward_signatures().values(), []
    with intercepting(server, sent.append) as url:
        send(at(url), MACHINE, *reports, signed_summary(4)[0])
        at(url).withdraw(withdrawal_of(MACHINE, *reports))
    assert [
        fault for each in (*sent, *map(bundle, reports)) for fault in fhir_faults(each, server)
    ] == []


def test_a_withdrawal_leaves_no_value_standing_spares_a_sibling_and_can_be_repeated(server):
    day_5 = following(SIGNED, analysis_of([found("stage", "morula")]), assessment=2)
    send(at(server.url), report_for(DISH[0]))
    sibling = chart(server)
    send(at(server.url), MACHINE, SIGNED, day_5)
    server.update(server.patient | {"active": False})
    at(server.url).withdraw(withdrawal := withdrawal_of(MACHINE, SIGNED, day_5))
    after = chart(server)
    assert all(each in after[kind] for kind in sibling for each in sibling[kind])
    theirs = [e for kind in (*RESULTS, "Specimen") for e in after[kind] if e not in sibling[kind]]
    assert ({each["status"] for each in theirs}, len(theirs)) == (WITHDRAWN, 2 + 7 + 6 + 1)
    for claim in ("Morula", "stage:blastocyst", "valueQuantity", '"data"', "Lindqvist"):
        assert claim not in json.dumps(theirs)
    [provenance] = (each for each in after["Provenance"] if "activity" in each)
    assert (provenance["agent"][0]["who"]["display"], len(provenance["target"])) == (
        "Ada Okafor",
        16,
    )
    at(server.url).withdraw(withdrawal)
    assert chart(server) == after


def test_a_delivery_that_a_withdrawal_overtakes_revives_nothing(server):
    send(at(server.url), MACHINE)
    withdrawal = withdrawal_of(MACHINE, SIGNED)
    with (
        intercepting(server, lambda _: at(server.url).withdraw(withdrawal)) as url,
        pytest.raises(TransientError),
    ):
        at(url).deliver(SIGNED)
    with pytest.raises(HeldError, match="entered-in-error"):
        at(server.url).deliver(SIGNED)
    assert statuses(server, *RESULTS) == WITHDRAWN


def test_a_half_applied_withdrawal_is_completed_by_the_retry(server):
    send(at(server.url), MACHINE, SIGNED)
    with (
        intercepting(server, lambda bundle: bundle | {"entry": bundle["entry"][:2]}) as url,
        pytest.raises(TransientError, match="confirmed 2 of"),
    ):
        at(url).withdraw(withdrawal_of(MACHINE, SIGNED))
    at(server.url).withdraw(withdrawal_of(MACHINE, SIGNED))
    assert statuses(server, *RESULTS, "Specimen") == WITHDRAWN


def test_more_than_one_transaction_holds_is_withdrawn(server):
    versions = [MACHINE]
    while len(versions) < 24:
        versions.append(following(versions[-1]))
    send(at(server.url), *versions)
    at(server.url).withdraw(withdrawal_of(*versions))
    assert (len(server.search("DocumentReference")), statuses(server, *RESULTS)) == (48, WITHDRAWN)


@pytest.mark.parametrize(("cause", "specimens"), [("insemination", 1), ("retraction", 3)])
def test_each_reissue_stands_beside_what_was_withdrawn(server, cause, specimens):
    report = SIGNED
    for assessment in (2, 3):
        send(at(server.url), report)
        at(server.url).withdraw(withdrawal_of(report, cause=cause))
        withdrawn = [e for kind in RESULTS for e in server.search(kind)]
        report = following(report, MACHINE.analysis, assessment=assessment, predecessor=None)
    send(at(server.url), report, signed(report))
    assert all(each in server.search(each["resourceType"]) for each in withdrawn)
    [standing] = (each for each in server.search("Specimen") if "status" not in each)
    [current] = server.search("DiagnosticReport", status="final")
    assert current["specimen"] == [{"reference": f"Specimen/{standing['id']}"}]
    assert len(server.search("Specimen")) == specimens


def test_a_reissue_that_overtakes_its_withdrawal_keeps_its_specimen(server):
    send(at(server.url), MACHINE, following(MACHINE, assessment=2))
    at(server.url).withdraw(withdrawal_of(MACHINE, cause="split"))
    assert statuses(server, "Specimen") == {None}
    assert statuses(server, "DiagnosticReport") == {"preliminary", *WITHDRAWN}


def test_a_failed_withdrawal_retried_after_a_later_signature_leaves_that_whole(server):
    reissue = signed(following(SIGNED, MACHINE.analysis, assessment=3, predecessor=None))
    send(at(server.url, "signed"), SIGNED, reissue)
    [current] = (e for e in server.search("DiagnosticReport") if reissue.uid in json.dumps(e))
    at(server.url).withdraw(withdrawal_of(SIGNED, cause="split"))
    assert server.search("DiagnosticReport", status="final") == [current]
    assert statuses(server, "Specimen") == {None}
    standing = {f"Observation/{e['id']}" for e in server.search("Observation", status="final")}
    assert standing == {each["reference"] for each in current["result"]}


def test_a_withdrawn_embryo_can_be_reissued_under_another_patient(server):
    other = server.add_patient(PATIENT_SYSTEM, "MRN-2")
    moved = reassigned("MRN-2")
    send(at(server.url), MACHINE)
    at(server.url).withdraw(withdrawal := withdrawal_of(MACHINE, cause="reassignment"))
    send(at(server.url), following(moved, assessment=2, predecessor=None))
    at(server.url).withdraw(withdrawal)
    wrong, right = (f"Patient/{each['id']}" for each in (server.patient, other))
    assert statuses(server, *RESULTS, "Specimen", subject=wrong) == WITHDRAWN
    assert statuses(server, *RESULTS, "Specimen", subject=right) == {"preliminary", "current", None}


def test_another_patients_report_under_a_reused_specimen_uid_is_not_withdrawn(server):
    send(at(server.url), MACHINE)
    before = chart(server)
    at(server.url).withdraw(
        withdrawal_of(graded(patient=PATIENT.model_copy(update={"id": "MRN-2"})))
    )
    assert chart(server) == before


def test_a_withdrawn_summary_leaves_the_embryos_and_makes_room_for_the_next(server):
    send(at(server.url), first := summary_of())
    at(server.url).withdraw(withdrawal_of(first))
    assert (statuses(server, *RESULTS), statuses(server, "Specimen")) == (WITHDRAWN, {None})
    send(at(server.url), summary_of(after=first).model_copy(update={"assessment": 2}))
    assert len(server.search("Observation", status="preliminary")) == len(DISH)


def test_a_folders_bundles_posted_in_name_order_end_withdrawn(server, tmp_path):
    folder = open_destination(
        FolderSettings(name="out", kind="folder", path=tmp_path), calling_ae="N"
    )
    for report in (MACHINE, SIGNED):
        folder.deliver(report)
    for _ in range(2):
        folder.withdraw(withdrawal_of(MACHINE, SIGNED))
    bundles = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("*.fhir.json"))]
    for each in bundles:
        assert fhir_faults(each, server) == []
        server.transact(each)
    assert (len(bundles), len([*tmp_path.glob("*_withdrawn.dcm")])) == (3, 1)
    assert statuses(server, *RESULTS, "Specimen") == WITHDRAWN
    assert len(server.search("Observation")) == len(GRADED)
