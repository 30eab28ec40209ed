"""Signatures, amendments and withdrawals, against Medplum's router."""

import json

import pytest

from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import HeldError, TransientError
from embryonode.delivery.settings import FhirSettings, FolderSettings
from embryonode.report.fhir.bundle import bundle
from tests.delivery.charts import (
    MACHINE,
    RESULTS,
    SIGNED,
    WITHDRAWN,
    chart,
    results,
    send,
    statuses,
)
from tests.peers.gateway import intercepting
from tests.peers.validators import fhir_faults
from tests.report.samples import PATIENT, PATIENT_SYSTEM, analysis_of, found
from tests.report.signatures import (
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


def at(url, release="all"):
    settings = FhirSettings(
        name="ehr", kind="fhir", url=url, release=release, issuers={"CLINIC": PATIENT_SYSTEM}
    )
    return open_destination(settings, calling_ae="NODE")


def test_a_signature_makes_the_chart_final_and_its_pages_follow(ehr):
    send(at(ehr.url), MACHINE, SIGNED)
    [report] = ehr.search("DiagnosticReport")
    assert (report["status"], len(report["result"])) == ("final", len(GRADED) - 1)
    assert results(ehr)["gardner-icm"] == ("final", "D")
    assert results(ehr)["stage-reversal"] == ("cancelled", None)
    pages = ehr.search("DocumentReference", status="current")
    assert [each["docStatus"] for each in pages] == ["final", "final"]
    assert all("Signed by Ada Okafor" in each["description"] for each in pages)
    before = chart(ehr)
    send(at(ehr.url), SIGNED, MACHINE)
    assert chart(ehr) == before


def test_amendments_replace_a_signature_in_version_order_and_a_machine_never_does(ehr):
    second = signed(SIGNED, {"gardner-icm": "C", "stage": None})
    third = signed(second, {"gardner-icm": "A"})
    send(at(ehr.url), SIGNED, second)
    assert results(ehr)["stage"] == ("entered-in-error", None)
    send(at(ehr.url), third, second, SIGNED)
    assert statuses(ehr, "DiagnosticReport", "Observation") == {"amended"}
    assert (results(ehr)["gardner-icm"][1], results(ehr)["stage"][1]) == ("A", "Blastocyst")
    before = chart(ehr)
    with pytest.raises(HeldError, match="machine result never replaces"):
        at(ehr.url).deliver(following(third, MACHINE.analysis))
    assert chart(ehr) == before


@pytest.mark.parametrize("kind", ["DiagnosticReport", "Observation"])
def test_a_signature_does_not_revive_what_the_ehrs_own_user_withdrew(ehr, kind):
    send(at(ehr.url), MACHINE)
    ehr.update(ehr.search(kind)[0] | {"status": "entered-in-error"})
    with pytest.raises(HeldError, match="never revives"):
        at(ehr.url).deliver(SIGNED)


def test_the_next_assessment_leaves_the_signed_one_as_it_is(ehr):
    send(at(ehr.url), SIGNED)
    before = chart(ehr)
    send(at(ehr.url), following(SIGNED, analysis_of(GRADED[:1]), assessment=2))
    after = chart(ehr)
    assert all(each in after[kind] for kind in before for each in before[kind])
    assert statuses(ehr, "DiagnosticReport") == {"final", "preliminary"}
    assert len(after["Specimen"]) == len(ehr.search("Observation", status="preliminary")) == 1


def test_a_destination_for_signed_results_never_learns_of_the_others(ehr):
    destination = at(ehr.url, "signed")
    for unsigned in (MACHINE, signed_summary(3)[0]):
        with pytest.raises(HeldError, match="Nobody has signed"):
            destination.deliver(unsigned)
    destination.withdraw(withdrawal_of(MACHINE))
    assert not any(chart(ehr).values())
    send(destination, SIGNED)
    assert statuses(ehr, "DiagnosticReport", "Observation") == {"final"}
    assert "stage-reversal" not in results(ehr)
    assert len(ehr.search("DocumentReference")) == 2
    send(destination, signed_summary(4)[0])
    assert len(ehr.search("DiagnosticReport")) == 2


def test_all_that_is_sent_passes_three_validators(ehr):
    reports, sent = awkward_signatures().values(), []
    with intercepting(ehr, sent.append) as url:
        send(at(url), MACHINE, *reports, signed_summary(4)[0])
        at(url).withdraw(withdrawal_of(MACHINE, *reports))
    assert [
        fault for each in (*sent, *map(bundle, reports)) for fault in fhir_faults(each, ehr)
    ] == []


def test_a_withdrawal_leaves_no_value_standing_spares_a_sibling_and_can_be_repeated(ehr):
    day_5 = following(SIGNED, analysis_of([found("stage", "morula")]), assessment=2)
    send(at(ehr.url), report_for(DISH[0]))
    sibling = chart(ehr)
    send(at(ehr.url), MACHINE, SIGNED, day_5)
    ehr.update(ehr.patient | {"active": False})
    at(ehr.url).withdraw(withdrawal := withdrawal_of(MACHINE, SIGNED, day_5))
    after = chart(ehr)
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
    at(ehr.url).withdraw(withdrawal)
    assert chart(ehr) == after


def test_a_delivery_that_a_withdrawal_overtakes_revives_nothing(ehr):
    send(at(ehr.url), MACHINE)
    withdrawal = withdrawal_of(MACHINE, SIGNED)
    with (
        intercepting(ehr, lambda _: at(ehr.url).withdraw(withdrawal)) as url,
        pytest.raises(TransientError),
    ):
        at(url).deliver(SIGNED)
    with pytest.raises(HeldError, match="entered-in-error"):
        at(ehr.url).deliver(SIGNED)
    assert statuses(ehr, *RESULTS) == WITHDRAWN


def test_a_half_applied_withdrawal_is_completed_by_the_retry(ehr):
    send(at(ehr.url), MACHINE, SIGNED)
    with (
        intercepting(ehr, lambda bundle: bundle | {"entry": bundle["entry"][:2]}) as url,
        pytest.raises(TransientError, match="confirmed 2 of"),
    ):
        at(url).withdraw(withdrawal_of(MACHINE, SIGNED))
    at(ehr.url).withdraw(withdrawal_of(MACHINE, SIGNED))
    assert statuses(ehr, *RESULTS, "Specimen") == WITHDRAWN


def test_more_than_one_transaction_holds_is_withdrawn(ehr):
    versions = [MACHINE]
    while len(versions) < 24:
        versions.append(following(versions[-1]))
    send(at(ehr.url), *versions)
    at(ehr.url).withdraw(withdrawal_of(*versions))
    assert (len(ehr.search("DocumentReference")), statuses(ehr, *RESULTS)) == (48, WITHDRAWN)


@pytest.mark.parametrize(("cause", "specimens"), [("insemination", 1), ("retraction", 3)])
def test_each_reissue_stands_beside_what_was_withdrawn(ehr, cause, specimens):
    report = SIGNED
    for assessment in (2, 3):
        send(at(ehr.url), report)
        at(ehr.url).withdraw(withdrawal_of(report, cause=cause))
        withdrawn = [e for kind in RESULTS for e in ehr.search(kind)]
        report = following(report, MACHINE.analysis, assessment=assessment, predecessor=None)
    send(at(ehr.url), report, signed(report))
    assert all(each in ehr.search(each["resourceType"]) for each in withdrawn)
    [standing] = (each for each in ehr.search("Specimen") if "status" not in each)
    [current] = ehr.search("DiagnosticReport", status="final")
    assert current["specimen"] == [{"reference": f"Specimen/{standing['id']}"}]
    assert len(ehr.search("Specimen")) == specimens


def test_a_reissue_that_overtakes_its_withdrawal_keeps_its_specimen(ehr):
    send(at(ehr.url), MACHINE, following(MACHINE, assessment=2))
    at(ehr.url).withdraw(withdrawal_of(MACHINE, cause="split"))
    assert statuses(ehr, "Specimen") == {None}
    assert statuses(ehr, "DiagnosticReport") == {"preliminary", *WITHDRAWN}


def test_a_failed_withdrawal_retried_after_a_later_signature_leaves_that_whole(ehr):
    reissue = signed(following(SIGNED, MACHINE.analysis, assessment=3, predecessor=None))
    send(at(ehr.url, "signed"), SIGNED, reissue)
    [current] = (e for e in ehr.search("DiagnosticReport") if reissue.uid in json.dumps(e))
    at(ehr.url).withdraw(withdrawal_of(SIGNED, cause="split"))
    assert ehr.search("DiagnosticReport", status="final") == [current]
    assert statuses(ehr, "Specimen") == {None}
    standing = {f"Observation/{e['id']}" for e in ehr.search("Observation", status="final")}
    assert standing == {each["reference"] for each in current["result"]}


def test_a_withdrawn_embryo_can_be_reissued_under_another_patient(ehr):
    other = ehr.add_patient(PATIENT_SYSTEM, "MRN-2")
    moved = reassigned("MRN-2")
    send(at(ehr.url), MACHINE)
    at(ehr.url).withdraw(withdrawal := withdrawal_of(MACHINE, cause="reassignment"))
    send(at(ehr.url), following(moved, assessment=2, predecessor=None))
    at(ehr.url).withdraw(withdrawal)
    wrong, right = (f"Patient/{each['id']}" for each in (ehr.patient, other))
    assert statuses(ehr, *RESULTS, "Specimen", subject=wrong) == WITHDRAWN
    assert statuses(ehr, *RESULTS, "Specimen", subject=right) == {"preliminary", "current", None}


def test_another_patients_report_under_a_reused_specimen_uid_is_not_withdrawn(ehr):
    send(at(ehr.url), MACHINE)
    before = chart(ehr)
    at(ehr.url).withdraw(withdrawal_of(graded(patient=PATIENT.model_copy(update={"id": "MRN-2"}))))
    assert chart(ehr) == before


def test_a_withdrawn_summary_leaves_the_embryos_and_makes_room_for_the_next(ehr):
    send(at(ehr.url), first := summary_of())
    at(ehr.url).withdraw(withdrawal_of(first))
    assert (statuses(ehr, *RESULTS), statuses(ehr, "Specimen")) == (WITHDRAWN, {None})
    send(at(ehr.url), summary_of(after=first).model_copy(update={"assessment": 2}))
    assert len(ehr.search("Observation", status="preliminary")) == len(DISH)


def test_a_folders_bundles_posted_in_name_order_end_withdrawn(ehr, tmp_path):
    folder = open_destination(
        FolderSettings(name="out", kind="folder", path=tmp_path), calling_ae="N"
    )
    for report in (MACHINE, SIGNED):
        folder.deliver(report)
    for _ in range(2):
        folder.withdraw(withdrawal_of(MACHINE, SIGNED))
    bundles = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("*.fhir.json"))]
    for each in bundles:
        assert fhir_faults(each, ehr) == []
        ehr.transact(each)
    assert (len(bundles), len([*tmp_path.glob("*_withdrawn.dcm")])) == (3, 1)
    assert statuses(ehr, *RESULTS, "Specimen") == WITHDRAWN
    assert len(ehr.search("Observation")) == len(GRADED)
