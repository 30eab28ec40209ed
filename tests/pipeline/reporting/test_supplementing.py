from dataclasses import replace

from pydicom import dcmread

from embryonode.pipeline.jobs.attempts import MAX_ATTEMPTS
from embryonode.store.running.overview import overview
from embryonode.worker import WorkerError
from tests.pipeline.images import image
from tests.pipeline.stages import Stages, settle


def explained(stages):
    """The embryos whose explanations are due, in order."""
    due = stages.store.supplements.due(stages.clock(), explanations=True)
    uids = [stages.store.supplements.get(each).report_uid for each in due]
    return [stages.store.reports.get(uid).specimen.identifier for uid in uids]


def test_the_report_goes_first_and_what_it_refers_to_follows(stages):
    stages.receive(image())
    stages.run()
    [report] = stages.sent()
    status = settle(stages)
    followed = {dcmread(path).SOPInstanceUID for path in stages.sent() if path != report}
    content = dcmread(report).iterall()
    assert followed
    assert followed <= {each.value for each in content if each.VR == "UI"}
    assert (status.supplements["done"], status.supplement_deliveries["delivered"]) == (1, 1)


def test_pictures_wait_until_a_destination_has_the_report(stages, clock):
    stages.out.write_text("in the way")
    stages.receive(image())
    assert sum(settle(stages).supplement_deliveries.values()) == 0
    stages.out.unlink()
    clock.advance(minutes=1)
    assert settle(stages).supplement_deliveries["delivered"] == 1


def test_a_report_is_not_queued_behind_a_backlog_of_pictures(stages):
    stages.receive(*map(image, "ABC"))
    stages.run()
    stages.supplement()
    [(first_picture, _)] = stages.store.deliveries.due(stages.clock())
    stages.receive(image("D"))
    stages.assess()
    [(report, _)] = stages.store.deliveries.due(stages.clock())
    assert report > first_picture


def test_pictures_that_a_pacs_forwards_back_need_nobody(stages):
    stages.receive(image())
    settle(stages)
    stages.receive(*map(dcmread, stages.sent()))
    status = overview(stages.config.place)
    assert (status.instances, status.quarantined) == (1, 0)


def test_the_pictures_of_a_held_embryo_stay_in_the_node(stages):
    stages.receive(image())
    stages.run()
    stages.receive(image(hours=45, PatientID="another"))
    assert settle(stages).supplement_deliveries["held"] == 1
    stages.store.embryos.discard(1, stages.clock())
    assert stages.store.deliveries.retry(stages.clock()) == 0
    assert len(stages.sent()) == 1


def test_failed_drawing_is_tried_again_then_listed_and_can_be_retried(stages, clock):
    def crash(drawing):
        raise WorkerError("The drawing worker ended.")

    sound, stages.supplementing = stages.supplementing, replace(stages.supplementing, draw=crash)
    stages.receive(image())
    for _ in range(MAX_ATTEMPTS):
        assert overview(stages.config.place).supplements["failed"] == 0
        clock.advance(minutes=1)
        status = settle(stages)
    assert [(each.state, each.reason) for each in status.supplement_problems] == [
        ("failed", "The drawing worker ended.")
    ]
    stages.supplementing = sound
    assert stages.store.supplements.retry(clock()) == 1
    assert settle(stages).supplement_deliveries["delivered"] == 1


def test_the_uncertain_and_the_first_ranked_are_explained_and_no_others(stages, clock):
    stages.receive(image("doubtful", 30), image("second", 70), image("first", 120))
    stages.run()
    assert explained(stages) == ["doubtful"]
    clock.advance(minutes=1)
    stages.run()
    [summary] = stages.store.cohorts.current()
    first = [place.specimen.identifier for place in summary.ranking.places if place.rank == 1]
    assert "second" not in first
    assert sorted(explained(stages)) == sorted({"doubtful", *first})


def test_nothing_is_explained_unasked_where_that_is_turned_off(tmp_path, stages, composer, clock):
    stages = Stages(tmp_path, stages.store, composer, clock, explanations={"automatic": False})
    stages.receive(image("doubtful"), image("first", 120))
    stages.run()
    clock.advance(minutes=1)
    assert stages.run().summaries == 1
    assert explained(stages) == []


def test_a_new_version_drops_an_unasked_explanation_and_an_asked_one_goes_first(stages, clock):
    stages.receive(image("doubtful"), image("sure"))
    stages.run()
    stages.store.supplements.request(stages.store.reports.latest(2).uid, "stage", clock())
    stages.receive(image("doubtful", 68), image("sure", 68))
    stages.run()
    assert explained(stages) == ["sure", "doubtful"]


def test_an_explanation_is_of_the_reports_image_whatever_has_come_since(stages, clock):
    stages.receive(image(hours=20), image(hours=44))
    stages.run()
    number = stages.store.supplements.request(stages.store.reports.latest(1).uid, "stage", clock())
    stages.receive(image(hours=1))
    settle(stages)
    assert stages.store.supplements.get(number).explanation.time_point == 1
    assert len(stages.store.supplements.rendered(number)) == 1


def test_an_explanation_of_low_fidelity_is_sent_nowhere(stages):
    stages.receive(image("unfaithful"))
    status = settle(stages)
    assert (status.supplements["done"], status.supplement_deliveries["delivered"]) == (2, 1)


def test_a_finding_that_cannot_be_explained_is_listed_and_not_tried_again(stages):
    stages.receive(image("opaque"))
    [problem] = settle(stages).supplement_problems
    assert (problem.code, problem.state) == ("stage", "failed")
    assert "no batch prediction" in problem.reason
