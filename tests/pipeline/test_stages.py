"""Receiving, assessing and delivering, run by hand so that each step can be looked at."""

from datetime import timedelta

import pydicom
import pytest

from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.reporting import delivering
from embryonode.store.folder import own
from embryonode.store.place import Place
from tests.pipeline.images import LONG_AGO, encoded, image
from tests.pipeline.stages import Stages


@pytest.fixture
def destination_raises(monkeypatch):
    class Failing(list):
        def deliver(self, report):
            if self:
                raise self.pop(0)

    errors = Failing()
    monkeypatch.setattr(delivering, "open_destination", lambda *_, **__: errors)
    return errors


def test_a_late_image_makes_a_version_that_names_the_one_before(stages):
    stages.receive(image(hours=30))
    stages.run()
    first = stages.store.reports.latest(1)
    stages.receive(image(hours=50))
    stages.run()
    second = stages.store.reports.latest(1)
    assert (second.version, second.predecessor.uid) == (2, first.uid)
    assert second.issued_at.utcoffset() == timedelta(hours=9)
    assert stages.store.reports.get(first.uid) == first
    assert {pydicom.dcmread(path).SOPInstanceUID for path in stages.sent()} == {
        first.uid,
        second.uid,
    }


def test_a_job_that_runs_twice_issues_and_delivers_once(stages):
    stages.receive(image())
    stages.run()
    stages.sent()[0].unlink()
    stages.assessing.assess(1)
    delivering.Delivering(stages.config, stages.store, stages.clock).attempt(1)
    assert (stages.run().reports, stages.sent()) == (1, [])


def test_nothing_is_queued_for_a_destination_that_wants_signed_results(stages):
    stages.receive(image())
    stages.assess()
    assert stages.store.deliveries.due(stages.clock()) == [(1, "export")]


def test_a_stored_report_finds_its_images_after_the_folder_has_moved(tmp_path, composer, clock):
    with own(Place(tmp_path / "var")) as store:
        stages = Stages(tmp_path, store, composer, clock)
        stages.receive(image())
        stages.assess()
    with own(Place((tmp_path / "var").rename(tmp_path / "moved"))) as store:
        plane = store.reports.latest(1).key_stacks[0].central_plane
    assert plane.path.read_bytes() == encoded(image())


@pytest.mark.parametrize(("script", "reason"), [("empty", "is empty"), ("thumb", "is no embryo")])
def test_what_shows_no_embryo_is_listed_and_sent_nowhere(stages, script, reason):
    stages.receive(image(script))
    found = stages.run()
    assert (found.embryos["no-embryo"], found.reports, stages.sent()) == (1, 0, [])
    assert reason in found.embryo_problems[0].reason


def test_one_plugins_failure_is_listed_and_the_rest_is_sent(stages):
    stages.receive(image("half"))
    assert "grader failed: out of memory" in stages.run().embryo_problems[0].reason
    assert len(stages.sent()) == 1


@pytest.mark.parametrize(
    ("script", "reason"), [("none", "no weights"), ("raise", "no such tensor")]
)
def test_an_analysis_is_tried_three_times_and_then_waits_for_a_person(
    stages, tmp_path, script, reason
):
    stages.receive(image(script))
    states = []
    for _ in range(4):
        (problem,) = stages.run().embryo_problems
        states.append(problem.state)
        stages.clock.advance(hours=1)
    assert states == ["waiting", "waiting", "failed", "failed"]
    assert (reason in problem.reason, stages.sent()) == (True, [])
    (tmp_path / "mended").touch()
    assert stages.store.embryos.retry(stages.clock()) == 1
    assert (stages.run().embryo_problems, len(stages.sent())) == ((), 1)


@pytest.mark.parametrize(
    ("hours", "reason"), [(45, "different patient IDs"), (44, "another patient")]
)
def test_a_second_patient_holds_the_embryo_and_its_unsent_report(stages, hours, reason):
    stages.receive(image(hours=44))
    stages.assess()
    stages.receive(image(hours=hours, PatientID="MRN-0815"))
    found = stages.run()
    assert (found.embryos["held"], found.deliveries["held"], stages.sent()) == (1, 1, [])
    assert reason in found.embryo_problems[0].reason
    stages.store.embryos.retry(stages.clock())
    stages.store.deliveries.retry(stages.clock())
    stages.run()
    assert stages.sent() == []


def hold_with_an_unsent_report(stages, hours=45):
    stages.receive(image(hours=44, PatientID="WRONG"))
    stages.assess()
    stages.receive(image(hours=hours))
    assert stages.assess().embryos["held"] == 1


@pytest.mark.parametrize("nudge", ["retry", "image"])
def test_a_held_report_stays_in_while_its_embryo_waits_to_be_assessed_again(stages, nudge):
    hold_with_an_unsent_report(stages)
    if nudge == "retry":
        stages.store.embryos.retry(stages.clock())
    else:
        stages.receive(image(hours=46))
    assert stages.store.embryos.due(stages.clock()) == [1]
    delivering.Delivering(stages.config, stages.store, stages.clock).attempt(1)
    assert stages.sent() == []


@pytest.mark.parametrize("hours", [44, 45], ids=["same-uid", "another-image"])
def test_after_a_discard_only_what_is_sent_again_is_reported(stages, hours):
    hold_with_an_unsent_report(stages, hours)
    assert stages.store.embryos.discard(1, stages.clock()) == 2
    # An attempt that was under way fails, and a person retries everything.
    stages.store.deliveries.record_attempt(1, "pending", "Timed out.", LONG_AGO, LONG_AGO)
    stages.store.deliveries.retry(stages.clock())
    found = stages.run()
    assert (found.embryos["discarded"], found.instances, found.object_problems) == (1, 0, ())
    stages.receive(image(hours=44), image(hours=45))
    found = stages.run()
    assert (found.embryos["reported"], found.deliveries["cancelled"], found.instances) == (1, 1, 2)
    assert [pydicom.dcmread(path).PatientID for path in stages.sent()] == ["MRN-4711"]


def test_the_same_contradiction_sent_after_a_discard_is_held_again(stages):
    hold_with_an_unsent_report(stages)
    stages.store.embryos.discard(1, stages.clock())
    stages.receive(image(hours=44, PatientID="WRONG"), image(hours=45))
    assert (stages.run().embryos["held"], stages.sent()) == (1, [])


def test_a_discard_keeps_the_record_of_what_was_delivered(stages):
    stages.receive(image(hours=44, PatientID="WRONG"))
    stages.run()
    stages.receive(image(hours=44))
    stages.run()
    stages.store.embryos.discard(1, stages.clock())
    assert stages.store.deliveries.delivered(1) == [(1, "export")]


def test_a_live_recording_is_reported_at_its_end(stages):
    stages.clock.set(LONG_AGO + timedelta(hours=30.5))
    stages.receive(image(hours=30), image(hours=30.25))
    assert (stages.run().embryos["live"], stages.sent()) == (1, [])
    stages.clock.advance(hours=1.7)
    assert stages.run().reports == 0
    stages.clock.advance(hours=0.1)
    assert (stages.run().embryos["reported"], len(stages.sent())) == (1, 1)


def test_what_cannot_be_analysed_is_quarantined_once_with_its_reason(stages):
    ultrasound = image(SOPClassUID=pydicom.uid.UltrasoundImageStorage, Modality="US")
    ultrasound.Manufacturer = ultrasound.ManufacturerModelName = "Other"
    for _ in "12":
        stages.receive(ultrasound)
        with pytest.raises(UnreadableObjectError):
            stages.receiving.receive(encoded(image())[:-20], "PACS", "EMBRYONODE")
    found = stages.run()
    assert (found.instances, found.quarantined) == (0, 2)
    assert [
        "cut short" in found.object_problems[0].reason,
        found.object_problems[1].reason[:10],
    ] == [
        True,
        "No profile",
    ]
    stages.receive(image())
    assert stages.run().deliveries["delivered"] == 1


def test_our_own_report_coming_back_is_dropped(stages):
    stages.receive(image())
    before = stages.run()
    stages.receiving.receive(stages.sent()[0].read_bytes(), "PACS", "EMBRYONODE")
    assert stages.run() == before


def test_an_outage_is_retried_ever_more_slowly_and_then_given_up(stages, destination_raises):
    destination_raises += [TransientError("It is down.")] * 3
    stages.receive(image())
    waits = []
    while due_at := stages.run().delivery_problems[0].next_attempt_at:
        waits.append(round((due_at - stages.clock()).total_seconds()))
        stages.clock.set(due_at)
    (problem,) = stages.run().delivery_problems
    assert (waits, problem.state, problem.attempts) == ([1, 3], "failed", 3)
    assert problem.reason == "It is down."


@pytest.mark.parametrize(
    ("error", "state"), [(HeldError, "held"), (RefusedError, "failed"), (KeyError, "failed")]
)
def test_other_faults_wait_for_a_person(stages, destination_raises, error, state):
    destination_raises.append(error("the cause"))
    stages.receive(image())
    stages.run()
    stages.clock.advance(days=1)
    (problem,) = stages.run().delivery_problems
    assert (problem.state, problem.attempts, "the cause" in problem.reason) == (state, 1, True)
    retry = stages.store.deliveries.retry
    assert [retry(stages.clock(), 2), retry(stages.clock(), None, "ehr")] == [0, 0]
    assert retry(stages.clock(), 1, "export") == 1
    found = stages.run()
    assert (found.deliveries["delivered"], found.delivery_problems) == (1, ())
    assert retry(stages.clock()) == 0


def test_a_delivery_to_a_removed_destination_is_held(stages):
    stages.receive(image())
    stages.assess()
    stages.config = stages.config.model_copy(update={"destinations": ()})
    assert "no longer sends results to 'export'" in stages.run().delivery_problems[0].reason
