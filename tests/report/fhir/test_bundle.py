import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from embryonode.domain.embryo import Patient
from embryonode.domain.results import Report
from embryonode.report.fhir.bundle import bundle
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.peers.validators import fhir_faults
from tests.pipeline.laboratory import Laboratory, StillClock
from tests.report.samples import (
    FINDINGS,
    MODEL,
    OUTLINED,
    PATIENT_SYSTEM,
    RATIONALE,
    WEIGHTED,
    analysis_of,
    awkward_reports,
    found,
    report_of,
    stack_at,
)


def resources(report, kind, **options):
    entries = bundle(report, **options)["entry"]
    return [entry["resource"] for entry in entries if entry["resource"]["resourceType"] == kind]


def observation(report, code):
    [match] = [
        o for o in resources(report, "Observation") if o["code"]["coding"][0]["code"] == code
    ]
    return match


def components(resource):
    return {each["code"]["coding"][0]["code"]: each for each in resource["component"]}


@pytest.mark.parametrize("system", [PATIENT_SYSTEM, None])
@pytest.mark.parametrize("name", awkward_reports())
def test_awkward_reports_pass_three_validators_and_land_once(medplum, name, system):
    transaction = bundle(awkward_reports()[name], patient_system=system)
    assert fhir_faults(transaction, medplum) == []
    medplum.transact(transaction)
    medplum.transact(transaction)
    kinds = {entry["resource"]["resourceType"] for entry in transaction["entry"]}
    stored = [resource for kind in kinds for resource in medplum.search(kind)]
    assert len(stored) == len(transaction["entry"])
    assert "urn:uuid" not in json.dumps(stored)


def test_each_validator_objects_to_a_broken_bundle(medplum):
    transaction = bundle(report_of())
    del transaction["entry"][1]["resource"]["code"]
    judges = {fault.split(":")[0] for fault in fhir_faults(transaction, medplum)}
    assert judges == {"fhir", "@medplum/core", "fhir.resources"}


def test_a_stored_report_gives_the_same_bundle():
    report = report_of()
    stored = Report.model_validate_json(report.model_dump_json())
    assert json.dumps(bundle(stored)) == json.dumps(bundle(report))


def test_an_uncertain_finding_is_preliminary_labelled_and_lists_its_alternatives():
    stage = observation(report_of(), "stage")
    assert stage["status"] == "preliminary"
    assert [label["code"] for label in stage["meta"]["security"]] == ["AIAST"]
    assert stage["valueCodeableConcept"]["coding"][0]["code"] == "stage:4-cell"
    assert stage["interpretation"][0]["text"] == "Indeterminate"
    assert components(stage)["en:alternative"]["valueCodeableConcept"]["text"] == "3 cells"
    assert components(stage)["en:confidence"]["valueQuantity"]["value"] == 0.6
    assert stage["effectiveDateTime"] == "2025-03-05T08:00:00+01:00"
    assert stage["note"][0]["text"].startswith("Embryo E3. Machine result for research use, not")


def test_a_time_has_its_interval_and_a_withheld_finding_its_reason():
    t2, diameter = observation(report_of(), "t2"), observation(report_of(), "diameter")
    assert (t2["valueQuantity"]["value"], t2["valueQuantity"]["code"]) == (25.8, "h")
    interval = components(t2)["en:interval"]["valueRange"]
    assert (interval["low"]["value"], interval["high"]["value"]) == (25.5, 26.0)
    assert "valueQuantity" not in diameter
    assert "The pixel size is unknown." in diameter["dataAbsentReason"]["text"]


def test_each_finding_names_the_device_of_its_own_plugin():
    devices = {f"urn:uuid:{each['id']}": each for each in resources(report_of(), "Device")}
    staging = devices[observation(report_of(), "stage")["device"]["reference"]]
    vendor = devices[observation(report_of(), "symmetry")["device"]["reference"]]
    assert staging["version"][1]["component"]["value"] == MODEL.sha256
    assert vendor["deviceName"][0]["name"] == "acme"


def test_the_conclusion_has_the_rationale_and_all_that_went_wrong():
    [report] = resources(awkward_reports()["usual"], "DiagnosticReport")
    for words in (
        RATIONALE.text,
        "Ahlström",
        "broken failed",
        "Skipped image 2.25.9",
        "not review",
    ):
        assert words in report["conclusion"]


def test_a_simulated_embryo_is_marked_as_test_data_and_in_words():
    for kind in ("DiagnosticReport", "Observation", "Specimen"):
        for resource in resources(report_of(simulated=True), kind):
            assert "HTEST" in [label["code"] for label in resource["meta"]["security"]]
            assert "Simulated images" in json.dumps(resource)


def test_hours_are_elapsed_hours_across_a_change_to_summer_time():
    report = report_of(
        analysis_of([found("stage", "4-cell", at_hours=44.0)]),
        stacks=[stack_at(0, None)],
        inseminated_at=datetime(2025, 3, 29, 12, tzinfo=ZoneInfo("Europe/Paris")),
    )
    assert observation(report, "stage")["effectiveDateTime"] == "2025-03-31T07:00:00+00:00"


def test_an_unknown_time_is_left_out():
    report = awkward_reports()["secondary-capture-unknown-hours"]
    assert "effectiveDateTime" not in json.dumps(bundle(report))


def test_the_patient_is_searched_for_only_within_a_system_and_never_named():
    report = report_of(patient=Patient(id="1,2&x", name="Doe^Jane"))
    [searched] = resources(report, "Specimen", patient_system="urn:s")
    assert searched["subject"] == {"reference": "Patient?identifier=urn%3As%7C1%5C%2C2%26x"}
    [unmapped] = resources(report, "Specimen")
    assert unmapped["subject"] == {"type": "Patient", "identifier": {"value": "1,2&x"}}
    assert "Doe" not in json.dumps(bundle(report))


def test_posting_the_next_version_cancels_the_findings_that_it_lacks(medplum):
    medplum.transact(bundle(first := report_of()))
    medplum.transact(bundle(report_of(analysis_of(FINDINGS[:1]), after=first)))
    assert len(medplum.search("Observation", status="preliminary")) == 1
    assert len(medplum.search("Observation", status="cancelled")) == len(FINDINGS) - 1


def test_two_patients_results_never_share_an_id_even_with_one_specimen_uid():
    ours, theirs = (
        {entry["request"]["url"] for entry in bundle(report_of(patient=Patient(id=id_)))["entry"]}
        for id_ in "12"
    )
    assert {url.split("/")[0] for url in ours & theirs} == {"Device"}


def test_an_outline_and_each_weight_name_their_image():
    report = report_of(analysis_of([OUTLINED, WEIGHTED]))
    graded = observation(report, "gardner-icm")
    outline = components(graded)["en:outline"]
    assert outline["valueString"] == "10.0,20.0 30.5,20.0 -1.0,40.0"
    assert outline["code"]["text"].endswith(": 2.25.300.2.1, at 44 h")
    assert OUTLINED.note in graded["note"][0]["text"]
    assert [
        (each["code"]["text"].partition(": ")[2], each["valueQuantity"]["value"])
        for each in observation(report, "halo")["component"]
    ] == [
        ("2.25.300.2.1, at 44 h", 0.7),
        ("2.25.300.0.1, at 25.5 h", 0.2),
        ("2.25.300.1.1, at 26 h", 0.1),
    ]


def test_an_image_time_without_a_zone_is_read_in_the_sites_and_charted_with_one(tmp_path):
    with own(Place(tmp_path / "var")) as store:
        lab = Laboratory(tmp_path, store, StillClock(), time_zone="Asia/Kolkata")
        lab.photograph("E1", 44, AcquisitionDateTime="20240306080000")
        lab.assess()
        [report, *_] = (each["resource"] for each in bundle(store.reports.latest(1))["entry"])
    assert report["effectiveDateTime"] == "2024-03-06T02:30:00+00:00"
    assert report["issued"].endswith("+05:30")
