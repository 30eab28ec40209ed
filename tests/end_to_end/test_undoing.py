"""Signatures and corrections, as a real PACS and a real FHIR server end up holding them."""

from collections import Counter

from pydicom.uid import KeyObjectSelectionDocumentStorage

from embryonode.domain.embryo import Patient
from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.store.folder import own
from embryonode.store.place import Place
from embryonode.store.running.overview import overview
from tests.end_to_end.commands import ID_SYSTEM, PATIENT_ID, destinations
from tests.pipeline.laboratory import ADA, Laboratory, StillClock


def test_each_chart_holds_only_what_is_true_after_every_step(tmp_path, orthanc, medplum):
    other = Patient(id="MRN-2")
    medplum.add_patient(ID_SYSTEM, other.id)
    owners = {f"Patient/{e['id']}": e["identifier"][0]["value"] for e in medplum.search("Patient")}

    def charted():
        lab.assess()
        lab.summarise()
        lab.deliver()
        assert overview(lab.config.place).delivery_problems == ()
        reports = medplum.search("DiagnosticReport")
        return Counter((owners[each["subject"]["reference"]], each["status"]) for each in reports)

    with own(Place(tmp_path / "var")) as store:
        lab = Laboratory(tmp_path, store, StillClock(), destinations=destinations(orthanc, medplum))
        lab.delivering = Delivering(lab.config, store, lab.clock)
        lab.photograph("E1", 30)
        lab.photograph("E2", 30)
        assert charted() == {(PATIENT_ID, "preliminary"): 3}
        lab.sign(values={"t2": 25}, removed=["acme-score"])
        lab.sign(values={"t2": 24})
        lab.photograph("E1", 37)
        assert charted() == {(PATIENT_ID, "preliminary"): 3, (PATIENT_ID, "amended"): 1}
        correction = lab.desk.reassign(1, ADA, "Wrong dish.", patient=other, cycle="1")
        wrong = {(PATIENT_ID, "entered-in-error"): 3}
        assert charted() == wrong | {(PATIENT_ID, "preliminary"): 1, (other.id, "preliminary"): 1}
        lab.desk.undo(correction.id, ADA, "It was right after all.")
        assert charted() == wrong | {
            (PATIENT_ID, "preliminary"): 3,
            (other.id, "entered-in-error"): 1,
        }
        standing = {each.uid for each in (*store.reports.current(), *store.cohorts.current())}

    in_pacs = list(map(orthanc.dataset, orthanc.instances()))
    assert len({(each.StudyInstanceUID, each.PatientID) for each in in_pacs}) == 2
    notes = [each for each in in_pacs if each.SOPClassUID == KeyObjectSelectionDocumentStorage]
    rejected = {
        instance.ReferencedSOPInstanceUID
        for note in notes
        for study in note.CurrentRequestedProcedureEvidenceSequence
        for series in study.ReferencedSeriesSequence
        for instance in series.ReferencedSOPSequence
    }
    assert {each.SOPInstanceUID for each in in_pacs if each not in notes} - rejected == standing
