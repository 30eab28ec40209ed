"""When a cohort's summary is issued, and what it may hold."""

from datetime import timedelta

import pytest

from embryonode.intake.refusals import UnreadableObjectError
from embryonode.pipeline.reporting import summarising
from embryonode.sdk import Facts
from tests.pipeline.images import LONG_AGO, entries, image

TUESDAY = LONG_AGO + timedelta(days=1)
WEDNESDAY = LONG_AGO + timedelta(days=2)


def settle(stages):
    stages.run()
    stages.clock.advance(seconds=30)
    return stages.run()


def ranks(stages):
    return [
        {place.specimen.identifier: place.rank for place in summary.ranking.places}
        for summary in stages.store.cohorts.current()
    ]


def sent_summaries(stages):
    return [path for path in stages.sent() if path.name.startswith("cohort-")]


def test_a_dish_that_arrives_well_by_well_gets_one_summary(stages):
    for name, hours in (("E1", 90), ("E2", 116), ("E3", 117)):
        stages.receive(image(name, hours))
        stages.clock.advance(minutes=10)
        stages.summarise()
        stages.run()
    assert sent_summaries(stages) == []
    found = settle(stages)
    assert (found.summaries, found.cohorts["summarised"], found.reports) == (1, 1, 3)
    assert ranks(stages) == [{"E2": 1, "E3": 1, "E1": 3}]
    stages.summarising.summarise(1)
    stages.receiving.receive(sent_summaries(stages)[0].read_bytes(), "PACS", "EMBRYONODE")
    assert settle(stages) == found


def test_patients_and_cycles_get_a_summary_each_and_a_lone_embryo_none(stages):
    earlier = {"inseminated_at": LONG_AGO - timedelta(days=60)}
    stages.receive(image("A1"), image("A2"), image("old1", **earlier), image("old2", **earlier))
    stages.receive(image("B1", PatientID="MRN-0815"))
    assert settle(stages).cohorts["unranked"] == 1
    assert ranks(stages) == [{"A1": 1, "A2": 1}, {"old1": 1, "old2": 1}]


def test_live_wells_that_reach_a_checkpoint_in_turn_get_one_summary_a_day(stages):
    versions = []
    for hours in (19, 19.5, 20, 20.5, 21, *(23 + 1.75 * n for n in range(13)), 44.5, 45):
        for turn, name in enumerate(("E1", "E2", "E3")):
            stages.clock.set(LONG_AGO + timedelta(hours=hours + turn / 20))
            stages.summarise()
            stages.receive(image(name, hours + turn / 20))
            stages.assess()
        versions.append(stages.assess().summaries)
    # None while all are zygotes, and then one for the 44 h checkpoint.
    assert (versions[-4], versions[-1], stages.assess().reports) == (0, 1, 9)


def test_a_later_entry_updates_the_rank_whichever_arrives_first(stages):
    stages.receive(entries("E1", WEDNESDAY, fate="transferred"))
    assert "no image yet" in stages.run().embryo_problems[0].reason
    stages.receive(
        image("E1", 116), image("E2", 90), entries("E1", TUESDAY, pronuclei=2, fate="culture")
    )
    found = settle(stages)
    assert (found.instances, found.entries, found.embryo_problems + found.object_problems) == (
        2,
        2,
        (),
    )
    assert stages.store.reports.latest(1).specimen.facts == Facts(pronuclei=2, fate="transferred")
    assert ranks(stages) == [{"E2": 1, "E1": None}]
    stages.receive(entries("E1", WEDNESDAY + timedelta(hours=1), fate="frozen"))
    assert (settle(stages).summaries, ranks(stages)) == (2, [{"E1": 1, "E2": 2}])


def test_an_entry_that_says_nothing_new_makes_no_version(stages):
    stages.receive(image("E1"), image("E2"), entries("E1", TUESDAY, pronuclei=2))
    settle(stages)
    stages.receive(entries("E1", WEDNESDAY, pronuclei=2))
    found = settle(stages)
    assert (found.reports, found.summaries) == (2, 1)


def test_an_entry_on_a_live_recording_is_reported_at_once(stages):
    stages.clock.set(LONG_AGO + timedelta(hours=44.2))
    stages.receive(image(hours=43.9), image(hours=44.1))
    stages.run()
    stages.receive(entries("E1", stages.clock(), fate="discarded"))
    assert stages.run().reports == 2


def test_an_entry_that_cannot_be_understood_is_refused(stages):
    garbled = entries("E1", TUESDAY, pronuclei=3)
    garbled.ContentSequence[-1].TextValue = "three"
    with pytest.raises(UnreadableObjectError, match="pronuclei is 'three'"):
        stages.receive(garbled)


def test_what_shows_no_embryo_is_no_cause_for_a_version_but_is_listed_in_the_next(stages):
    stages.receive(image("E1"), image("E2"))
    settle(stages)
    stages.receive(image("empty"), image("thumb"))
    assert settle(stages).summaries == 1
    stages.receive(image("E2", 116))
    assert (settle(stages).summaries, ranks(stages)) == (2, [{"E2": 1, "E1": 2, "thumb": None}])


def test_a_hold_withdraws_an_embryos_rank_and_a_discard_its_name(stages):
    stages.receive(image("E1", 116), image("E2"))
    settle(stages)
    stages.receive(entries("E1", TUESDAY, patient_id="MRN-0815", pronuclei=2))
    assert (settle(stages).embryos["held"], ranks(stages)) == (1, [{"E2": 1, "E1": None}])
    stages.store.embryos.discard(1, stages.clock())
    settle(stages)
    assert (ranks(stages), len(sent_summaries(stages))) == ([{"E2": 1}], 3)


def test_a_queued_summary_is_never_sent_once_one_of_its_embryos_is_held(stages):
    stages.receive(image("E1"), image("E2"))
    stages.run()
    stages.clock.advance(seconds=30)
    stages.summarise()
    stages.receive(image("E1", 45, PatientID="MRN-0815"))
    assert (settle(stages).deliveries["cancelled"], sent_summaries(stages)) == (1, [])


def test_after_an_outage_only_the_newest_summary_is_sent(stages):
    stages.out.touch()  # A file where the folder should be.
    stages.receive(image("E1"), image("E2"))
    problem = settle(stages).delivery_problems[0]
    assert (problem.embryo, problem.cohort, problem.identifier) == (
        None,
        1,
        "insemination of 2024-03-04",
    )
    stages.receive(image("E3"))
    settle(stages)
    stages.out.unlink()
    stages.store.deliveries.retry(stages.clock())
    stages.run()
    assert ["_v0002_" in path.name for path in sent_summaries(stages)] == [True]


def test_a_summary_that_an_embryo_overtook_is_not_recorded(stages, monkeypatch):
    stages.receive(image("E1"), image("E2"))
    stages.run()
    stages.clock.advance(seconds=30)
    rank = summarising.rank

    def overtaken(*arguments):
        stages.receive(image("E3"))
        stages.assess()
        return rank(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(summarising, "rank", overtaken)
        stages.summarise()
    assert (settle(stages).summaries, len(ranks(stages)[0])) == (1, 3)


def test_two_names_under_one_patient_id_hold_the_cohort(stages):
    stages.receive(image("E1"), image("E2", PatientName="Other^Person"))
    (problem,) = settle(stages).cohort_problems
    assert (problem.state, "patient names" in problem.reason, ranks(stages)) == ("held", True, [])


def test_a_summary_that_crashed_waits_for_a_retry(stages, monkeypatch):
    stages.receive(image("E1"), image("E2"))
    with monkeypatch.context() as patch:
        patch.setattr(summarising, "rank", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in settle(stages).cohort_problems[0].reason
    assert stages.store.cohorts.retry() == 1
    assert (stages.run().cohort_problems, len(sent_summaries(stages))) == ((), 1)
