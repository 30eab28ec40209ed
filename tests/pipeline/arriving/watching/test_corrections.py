from datetime import timedelta

import pytest

from embryonode.domain.cohort import Summary
from embryonode.domain.embryo import Patient
from embryonode.domain.results import Report
from embryonode.domain.review import ReviewError
from embryonode.domain.withdrawal import Withdrawal
from tests.exports.folders import SLIDE
from tests.pipeline.arriving.watching.folder import Folder
from tests.pipeline.laboratory import ADA, Laboratory

WHY = (ADA, "Checked against the witness log.")


@pytest.fixture
def folder(tmp_path, store):
    folder = Folder(tmp_path / "share", store)
    folder.sheet("WRONG", "WRONG")
    folder.frames([1, 2])
    folder.look()
    folder.now += timedelta(minutes=10)
    return folder


@pytest.fixture
def lab(tmp_path, store, folder):
    return Laboratory(tmp_path, store, lambda: folder.now)


def reported(lab):
    specimens = (each.specimen for each in lab.pacs.got(Report))
    return sorted((each.patient.id, each.identifier) for each in specimens)


def test_nothing_queued_goes_to_the_old_patient_once_the_row_is_corrected(folder, lab):
    lab.assess()
    lab.summarise()
    folder.restart()
    folder.sheet("P", "WRONG")
    folder.look()
    lab.deliver()
    assert (reported(lab), lab.pacs.got(Summary)) == ([("WRONG", "well 2")], [])
    lab.store.embryos.retry(folder.now)
    lab.store.deliveries.retry(folder.now)
    lab.run()
    assert reported(lab) == [("WRONG", "well 2")]
    assert "spreadsheet" in lab.desk.case(1).reason
    with pytest.raises(ReviewError, match="held"):
        lab.sign()


def test_retracting_it_withdraws_its_report_and_takes_all_of_it_again(folder, lab):
    lab.run()
    folder.sheet("P", "WRONG")
    folder.frames([3])
    folder.look()
    assert "since it became embryo 1" in folder.problems()[f"{SLIDE}, well 1"]
    taken = {("WRONG", "well 1"): [2, 2.5], ("WRONG", "well 2"): [2, 2.5, 3]}
    assert folder.hours() == taken
    lab.desk.retract(1, *WHY)
    folder.look(8)
    assert (folder.hours(), folder.problems()) == (taken | {("P", "well 1"): [2, 2.5, 3]}, {})
    folder.now += timedelta(minutes=10)
    lab.run()
    assert lab.pacs.got(Withdrawal)
    assert ("P", "well 1") in reported(lab)


def test_a_second_patient_holds_it_until_the_row_is_as_it_was(folder, lab):
    folder.sheet("P", "WRONG", name="corrected.csv")
    folder.look()
    lab.run()
    assert reported(lab) == [("WRONG", "well 2")]
    (folder.path / "corrected.csv").unlink()
    folder.look()
    lab.run()
    assert (reported(lab), folder.problems()) == ([("WRONG", "well 1"), ("WRONG", "well 2")], {})


def test_a_recording_that_goes_on_without_its_row_is_held_and_a_finished_one_is_not(folder, lab):
    folder.sheet()
    folder.frames([3], [1])
    folder.look()
    lab.run()
    assert reported(lab) == [("WRONG", "well 2")]


def test_another_time_holds_what_was_split_off_too_and_a_reassignment_settles_it(folder, lab):
    lab.run()
    lab.desk.split(1, *WHY, identifier="other", from_frame=1)
    sheet = folder.path / "wells.csv"
    sheet.write_text(sheet.read_text().replace("1,WRONG,2,", "1,WRONG,14,"))
    folder.look()
    lab.run()
    assert [lab.desk.case(number).state for number in (1, 2, 3)] == ["held", "reported", "held"]
    lab.desk.reassign(1, *WHY, patient=Patient(id="P"), cycle="C")
    folder.restart()
    folder.look()
    lab.run()
    assert [lab.desk.case(number).state for number in (1, 3)] == ["reported", "held"]
