from io import BytesIO

import highdicom
import pytest

from embryonode.domain.cohort import Summary
from embryonode.intake.refusals import HeldError
from embryonode.report.dicom.structured_report import encode
from embryonode.report.fhir.bundle import bundle
from tests.peers.validators import fhir_faults, sr_faults
from tests.report.samples import PATIENT, PATIENT_SYSTEM, STUDY
from tests.report.summaries import DISH, awkward_summaries, report_for, reported, summary_of


def read(summary):
    return highdicom.sr.srread(BytesIO(encode(summary)))


def test_awkward_summaries_pass_pixelmed_dciodvfy_and_dsrdump(tmp_path):
    for name, summary in awkward_summaries().items():
        (tmp_path / f"{name}.dcm").write_bytes(encode(summary))
    assert sr_faults(*tmp_path.iterdir()) == []


def test_awkward_summaries_pass_three_fhir_validators_and_land_once(medplum):
    for summary in awkward_summaries().values():
        transaction = bundle(summary, patient_system=PATIENT_SYSTEM)
        assert fhir_faults(transaction, medplum) == []
        medplum.clear()
        medplum.transact(transaction)
        medplum.transact(transaction)
        kinds = {entry["resource"]["resourceType"] for entry in transaction["entry"]}
        assert sum(len(medplum.search(kind)) for kind in kinds) == len(transaction["entry"])


def test_the_sr_has_each_embryos_rank_reason_flags_and_report():
    document = read(summary_of())
    assert (document.PatientID, document.StudyInstanceUID) == (PATIENT.id, STUDY.uid)
    assert (document.PreliminaryFlag, document.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    overview, *embryos = (
        {
            item.name.value: getattr(item.value, "meaning", item.value)
            for item in each[0].ContentSequence
        }
        for each in document.content.get_image_measurement_groups()
    )
    assert "day of blastulation" in overview["en:order"]
    assert "not reviewed" in overview["121106"]
    assert [(each["121041"], each["en:rank"], each.get("en:tied")) for each in embryos] == [
        ("E1", 1, "Yes"),
        ("E2", 1, "Yes"),
        ("E3", 3, "No"),
        ("E4", "Value unknown", None),
    ]
    assert "Above E3 by day of blastulation" in embryos[0]["en:rank-reason"]
    assert "3PN" in embryos[3]["en:rank-reason"]
    assert [each.get("en:flag", "")[:13] for each in embryos] == [
        "",
        "Fertilisation",
        "Plugins disag",
        "",
    ]
    assert [each["en:assessment"][1] for each in embryos] == [report_for(one).uid for one in DISH]


def test_a_stored_summary_encodes_to_the_same_bytes_and_the_next_names_it():
    first = summary_of()
    assert encode(Summary.model_validate_json(first.model_dump_json())) == encode(first)
    second = read(summary_of(map(reported, DISH[1:]), after=first))
    [series] = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.uid
    assert (second.InstanceNumber, second.SeriesInstanceUID) == (2, read(first).SeriesInstanceUID)


def test_embryos_of_two_people_with_one_id_get_no_summary():
    namesake = reported(DISH[1], patient=PATIENT.model_copy(update={"name": "Other^Person"}))
    with pytest.raises(HeldError, match="one cohort have different patient names"):
        summary_of([reported(DISH[0]), namesake])
