from datetime import timedelta
from functools import partial

import pytest
from pydicom import dcmread

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Summary
from embryonode.domain.embryo import Patient
from embryonode.domain.results import Report
from embryonode.domain.review import ChangedError, ReviewError
from embryonode.domain.withdrawal import Withdrawal
from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.report.versions import study_of
from embryonode.sdk import Facts
from tests.pipeline.images import LONG_AGO, entries, image
from tests.pipeline.laboratory import ADA, values

BERTA = Patient(id="MRN-2", name="Example^Berta")
WHY = (ADA, "Checked against the witness log.")


def hours(lab, embryo_id):
    return [each.hours_post_insemination for each in lab.desk.case(embryo_id).record.stacks]


def withdrawn(recipient):
    items = (item for each in recipient.got(Withdrawal) for item in each.items)
    return {each.uid for item in items for each in (item.document, *item.attachments)}


@pytest.fixture
def sent(lab):
    lab.photograph("E1", 44, 68, 116)
    lab.photograph("E2", 116)
    lab.run()
    return lab


def test_a_corrected_insemination_retimes_old_and_new_images_and_can_be_undone(sent):
    sent.sign(values={"t2": 25}, facts=Facts(genetic_test="aneuploid"))
    sent.run()
    token, earlier = sent.desk.case(1).token, LONG_AGO - timedelta(hours=2)
    correction = sent.desk.correct_insemination(1, *WHY, inseminated_at=earlier)
    sent.photograph("E1", 130)
    sent.run()
    report = sent.pacs.got(Report)[-1]
    assert (hours(sent, 1), list(sent.desk.labels())) == ([46, 70, 118, 132], [])
    assert (report.version, report.assessment, report.predecessor) == (3, 2, None)
    assert (values(report.analysis)["t2"], report.specimen.facts.genetic_test) == (26, "aneuploid")
    with pytest.raises(ChangedError, match="corrected"):
        sent.sign(token=token)
    sent.desk.undo(correction.id, *WHY)
    sent.run()
    assert (hours(sent, 1), sent.desk.case(1).assessment) == ([44, 68, 116, 130], 3)


def test_each_destination_is_told_to_withdraw_just_what_it_has_before_the_reissue(sent):
    signed = sent.sign()
    sent.run()
    others = sent.store.reports.latest(2).uid
    had = list(sent.pacs.log)
    sent.pacs.fault = "down"
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7")
    sent.run()
    sent.pacs.fault = None
    sent.photograph("E3", 20, PatientID="MRN-3")
    sent.run()
    assert [each.specimen.identifier for each in sent.pacs.got(Report)[3:]] == ["E3"]
    sent.clock.now += timedelta(minutes=1)
    sent.run()
    assert len({each.uid for each in had} - withdrawn(sent.pacs)) == 2  # E2's, and its picture.
    assert others not in withdrawn(sent.pacs)
    assert withdrawn(sent.ehr) == {signed.uid, sent.ehr.got(Attachment)[0].uid}
    assert sent.pacs.got(Report)[-1].patient == BERTA


def test_what_never_left_is_cancelled_and_not_withdrawn(lab):
    lab.photograph("E1", 116)
    lab.assess()
    lab.desk.retract(1, *WHY)
    lab.run()
    assert lab.pacs.log == []


def test_a_version_that_is_on_its_way_during_the_correction_is_withdrawn(lab):
    lab.photograph("E1", 116)
    deliver = lab.pacs.deliver
    lab.pacs.deliver = lambda report: (lab.desk.retract(1, *WHY), deliver(report))
    lab.run()
    assert [type(each) for each in lab.pacs.log] == [Report, Withdrawal]


def test_a_reassigned_embryo_is_written_without_a_trace_of_the_wrong_patient(sent):
    first = sent.store.reports.latest(1)
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7", later_too=True)
    sent.photograph("E1", 120)
    sent.delivering = Delivering(sent.config, sent.store, sent.clock)
    sent.run()
    report = sent.store.reports.latest(1)
    [written] = sent.out.glob("E1_*_v0002_*.dcm")
    assert (dcmread(written).PatientID, len(hours(sent, 1))) == (BERTA.id, 4)
    content = written.read_bytes() + written.with_suffix(".fhir.json").read_bytes()
    for wrong in (study_of(first).uid, first.specimen.uid, first.patient.id):
        assert wrong.encode() not in content
    assert report.newest_stack.central_plane.dicom  # It can still be decoded.


def test_a_later_image_of_a_third_patient_is_held_and_not_reassigned(sent):
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7", later_too=True)
    sent.photograph("E1", 120, PatientID="MRN-3")
    sent.run()
    assert sent.desk.case(1).state == "held"


def test_the_old_patients_own_embryo_of_that_label_is_not_filed_under_the_new(sent):
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7")
    sent.run()
    before = sent.pacs.got(Report)
    sent.photograph("E1", 120)
    sent.run()
    assert (sent.pacs.got(Report), "split them off" in sent.desk.case(1).reason) == (before, True)
    sent.desk.split(1, *WHY, identifier="E1", fingerprints=[sent.desk.objects(1)[-1].fingerprint])
    sent.photograph("E1", 140)
    sent.photograph("E1", 141, PatientID=BERTA.id, PatientName=BERTA.name)
    sent.run()
    assert (hours(sent, 1), hours(sent, 3)) == ([44, 68, 116, 141], [120, 140])
    assert [sent.store.reports.latest(n).patient.id for n in (1, 3)] == [BERTA.id, "MRN-4711"]


@pytest.mark.parametrize("is_another_embryo", [True, False])
def test_a_later_image_with_the_old_name_waits_for_a_person(sent, is_another_embryo):
    specimen = sent.desk.case(1).specimen
    rename = partial(
        sent.desk.reassign, 1, *WHY, patient=specimen.patient, cycle=specimen.cycle, identifier="E9"
    )
    rename()
    sent.photograph("E1", 120)
    sent.run()
    assert sent.desk.case(1).state == "held"
    if is_another_embryo:
        newest = sent.desk.objects(1)[-1].fingerprint
        sent.desk.split(1, *WHY, identifier="E1", fingerprints=[newest])
    else:
        rename(later_too=True)
    sent.photograph("E1", 140)
    sent.run()
    assert hours(sent, 1) == [44, 68, 116, *([] if is_another_embryo else [120, 140])]
    assert sent.store.reports.latest(1).specimen.identifier == "E9"


def test_the_old_patients_genetic_test_does_not_follow_a_reassignment_unasked(sent):
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7")
    sent.receive(entries("E1", sent.clock(), genetic_test="euploid"))
    sent.run()
    assert sent.desk.case(1).state == "held"
    sent.desk.reassign(1, *WHY, patient=BERTA, cycle="7", later_too=True)
    sent.photograph("E1", 140)
    sent.run()
    report = sent.store.reports.latest(1)
    assert (report.patient, report.specimen.facts.genetic_test) == (BERTA, "euploid")
    assert hours(sent, 1) == [44, 68, 116, 140]


def test_a_summary_that_named_it_is_reissued_at_a_new_address(sent):
    sent.photograph("E3", 116)
    sent.run()
    correction = sent.desk.retract(1, *WHY)
    sent.photograph("E1", 140)
    sent.run()
    *old, new = sent.pacs.got(Summary)
    assert {each.uid for each in old} <= withdrawn(sent.pacs)
    assert [each.specimen.identifier for each in new.ranking.places] == ["E2", "E3"]
    assert (new.version, new.assessment, new.predecessor) == (3, 2, None)
    assert (sent.desk.case(1).state, sent.store.reports.latest(1)) == ("retracted", None)
    sent.desk.undo(correction.id, *WHY)
    sent.run()
    assert (len(hours(sent, 1)), len(sent.pacs.got(Summary)[-1].ranking.places)) == (4, 3)


def test_a_split_recording_goes_on_in_the_new_embryo_until_it_is_undone(sent):
    correction = sent.desk.split(1, *WHY, identifier="E1b", from_frame=2)
    sent.photograph("E1", 140)
    sent.run()
    assert (hours(sent, 1), hours(sent, correction.other_id)) == ([44, 68], [116, 140])
    assert sent.desk.case(3).specimen.uid != sent.desk.case(1).specimen.uid
    sent.desk.undo(correction.id, *WHY)
    sent.run()
    assert (hours(sent, 1), sent.desk.case(3).state) == ([44, 68, 116, 140], "merged")


def test_a_merge_takes_later_images_and_entered_facts_too(lab):
    lab.photograph("E1", 44)
    lab.photograph("E01", 116)
    lab.run()
    lab.sign(2, facts=Facts(fate="transferred"))
    correction = lab.desk.merge(2, *WHY, into=1)
    lab.photograph("E01", 140)
    lab.run()
    assert (hours(lab, 1), lab.desk.case(2).state) == ([44, 116, 140], "merged")
    assert lab.desk.case(1).specimen.facts.fate == "transferred"
    later = lab.desk.retract(1, *WHY)
    with pytest.raises(ReviewError, match="later retraction"):
        lab.desk.undo(correction.id, *WHY)
    for each in (later, correction):
        lab.desk.undo(each.id, *WHY)
    lab.run()
    assert (hours(lab, 1), hours(lab, 2)) == ([44], [116, 140])
    assert lab.desk.case(1).specimen.facts.fate is None


def test_two_patients_in_one_embryo_are_parted_by_a_split_and_stay_so(lab):
    lab.photograph("E1", 44)
    lab.photograph("E1", 45, PatientID="MRN-2", StudyInstanceUID="1.2")
    lab.run()
    theirs = [e.fingerprint for e in lab.desk.objects(1) if e.instance.patient.id == "MRN-2"]
    lab.desk.split(1, *WHY, identifier="E1", fingerprints=theirs)
    lab.photograph("E1", 68)
    lab.photograph("E1", 69, PatientID="MRN-2", StudyInstanceUID="1.2")
    lab.run()
    assert (hours(lab, 1), hours(lab, 2)) == ([44, 68], [45, 69])
    assert study_of(lab.store.reports.latest(2)).uid == "1.2"


def test_a_dispute_is_settled_by_reassigning(lab):
    lab.receive(image("E1", 44), image("E1", 44, PatientID=BERTA.id))
    lab.run()
    lab.desk.reassign(1, *WHY, patient=BERTA, cycle="")
    lab.run()
    assert [each.patient for each in lab.pacs.got(Report)] == [BERTA]


def test_two_insemination_times_are_settled_by_correcting(lab):
    lab.receive(image("E1", 44), image("E1", 67, inseminated_at=LONG_AGO + timedelta(hours=1)))
    lab.run()
    lab.desk.correct_insemination(1, *WHY, inseminated_at=LONG_AGO)
    lab.run()
    assert (lab.desk.case(1).state, hours(lab, 1)) == ("reported", [44, 68])


YEAR_OUT = LONG_AGO.replace(year=2023)


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("correct_insemination", {"inseminated_at": YEAR_OUT}, "outside any culture"),
        ("correct_insemination", {"inseminated_at": LONG_AGO}, "already"),
        ("correct_insemination", {"inseminated_at": LONG_AGO.replace(tzinfo=None)}, "time zone"),
        ("reassign", {"patient": Patient(id=" "), "cycle": "1"}, "Give the patient's ID"),
        ("reassign", {"patient": Patient(id="a\\b"), "cycle": "1"}, "backslash"),
        (
            "reassign",
            {"patient": Patient(id="MRN-3", name="Else^Eve"), "cycle": ""},
            "Check the ID",
        ),
        ("split", {"identifier": "e2", "from_frame": 1}, "embryo of that name"),
        ("split", {"identifier": "E9", "from_frame": 0}, "after the first"),
        ("split", {"identifier": "E9"}, "some of its images"),
        ("split", {"identifier": "E9", "fingerprints": ["f"]}, "not this embryo's"),
        ("merge", {"into": 1}, "itself"),
        ("merge", {"into": 3}, "different patients"),
        ("merge", {"into": 9}, "no embryo numbered 9"),
        ("merge", {"into": 2}, "same time"),
    ],
)
def test_a_correction_that_cannot_be_right_changes_nothing(sent, action, arguments, cause):
    sent.photograph("E3", 116, PatientID="MRN-3")
    sent.run()
    before, received = sent.desk.case(1), list(sent.pacs.log)
    with pytest.raises(ReviewError, match=cause):
        getattr(sent.desk, action)(1, *WHY, **arguments)
    sent.run()
    assert (sent.desk.case(1), sent.pacs.log) == (before, received)
