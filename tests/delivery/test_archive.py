import pytest
from pydicom import uid

from embryonode.delivery.dicom import DicomDestination
from embryonode.delivery.outcomes import RefusedError, TransientError
from embryonode.delivery.settings import DicomSettings
from embryonode.rendering.documents import render
from embryonode.report.dicom.sr_classes import SR_CLASSES
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.peers.archives import ScriptedPacs
from tests.peers.validators import dciodvfy, sr_faults
from tests.report.samples import awkward_reports, report_of
from tests.report.signatures import ENTRIES, graded, signed, withdrawal_of
from tests.report.summaries import summary_of

THREE_D, COMPREHENSIVE, ENHANCED = SR_CLASSES.values()
OTHERS = (
    uid.SecondaryCaptureImageStorage,
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
)


@pytest.fixture
def to(tmp_path):
    """A new destination each time, as after a restart."""
    known = {"name": "pacs", "kind": "dicom", "ae_title": "ORTHANC", "host": "127.0.0.1"}
    with own(Place(tmp_path / "var")) as store:
        yield lambda pacs: DicomDestination(
            DicomSettings(port=pacs.port, **known), "NODE", store.index
        )


def classes_named(datasets):
    """Every class that is stated for each report, by itself or by another object."""
    named = {}
    for dataset in datasets:
        pairs = [(dataset.SOPInstanceUID, dataset.SOPClassUID)]
        items = (item for each in dataset.iterall() if each.VR == "SQ" for item in each.value)
        pairs += [
            (i.get("ReferencedSOPInstanceUID"), i.get("ReferencedSOPClassUID")) for i in items
        ]
        for instance, sop_class in pairs:
            if sop_class in SR_CLASSES.values():
                named.setdefault(instance, set()).add(sop_class)
    return named


def test_a_report_is_valid_in_each_class_that_it_falls_back_to(to, tmp_path):
    richest = awkward_reports()["outline-weights-entries-and-a-disagreement"]
    documents = {COMPREHENSIVE: [signed(graded(), ENTRIES)], ENHANCED: [richest, summary_of()]}
    paths = []
    for sop_class, these in documents.items():
        with ScriptedPacs(sop_class) as pacs:
            for document in these:
                to(pacs).deliver(document)
        for dataset in pacs.stored:
            assert dataset.SOPClassUID == sop_class
            paths.append(tmp_path / f"{len(paths)}.dcm")
            dataset.save_as(paths[-1], enforce_file_format=True)
    assert (len(paths), sr_faults(*paths)) == (3, [])


def test_a_report_keeps_its_class_in_all_that_names_it_when_the_pacs_is_upgraded(to, tmp_path):
    first = graded()
    second = signed(first, ENTRIES)
    with ScriptedPacs(ENHANCED) as pacs:
        to(pacs).deliver(first)
        pacs.accept_only(THREE_D, ENHANCED, *OTHERS)
        for report in (second, first):
            to(pacs).deliver(report)
        to(pacs).attach(first, render(first))
        to(pacs).withdraw(withdrawal_of(first, second))
    assert classes_named(pacs.stored) == {first.uid: {ENHANCED}, second.uid: {THREE_D}}
    assert classes_named(pacs.stored[1:2]) == classes_named(pacs.stored[-1:])
    pacs.stored[-1].save_as(tmp_path / "note.dcm", enforce_file_format=True)
    assert dciodvfy(tmp_path / "note.dcm") == []


def test_a_report_that_may_have_arrived_is_never_sent_in_another_class(to):
    report = report_of()
    with ScriptedPacs(THREE_D, status=lambda _: 0x0110) as pacs:
        with pytest.raises(TransientError):
            to(pacs).deliver(report)
        pacs.accept_only(ENHANCED)
        pacs.status = lambda _: 0
        with pytest.raises(RefusedError, match="may have this report in that class"):
            to(pacs).deliver(report)
    assert pacs.stored == []


def test_a_class_that_is_agreed_and_then_refused_gives_way_to_the_next(to):
    report = report_of()
    with ScriptedPacs(*SR_CLASSES.values()) as pacs:
        pacs.status = lambda dataset: 0x0122 if dataset.SOPClassUID == THREE_D else 0
        for _ in range(2):
            to(pacs).deliver(report)
    assert [each.SOPClassUID for each in pacs.stored] == [COMPREHENSIVE] * 2
