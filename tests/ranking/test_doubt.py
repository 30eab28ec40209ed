"""Findings with alternatives, and clocks that cannot be trusted."""

import pytest

from embryonode.ranking.criteria import CRITERIA, Criterion, Reading
from embryonode.ranking.order import tiers
from tests.ranking.members import blastocyst, either, event, member, places, ranks, stage
from tests.report.samples import found


def still(name, *stages, hours=116.0, others=()):
    return member(name, stage(stages[0], hours, alternatives=stages[1:]), *others, pronuclei=2)


def test_on_day_3_uncertain_stages_are_ranked_above_those_that_are_surely_behind():
    found_places = places(
        still("uncleaved", "1-cell", hours=68),
        still("slow", "2-cell", "3-cell", hours=68),
        still("cleaving", "8+-cell", "5-7-cell", "4-cell", hours=68),
        still("compacting", "morula", "8+-cell", "early-blastocyst", hours=68),
    )
    assert {name: each.rank for name, each in found_places.items()} == {
        "cleaving": 1,
        "compacting": 1,
        "slow": 3,
        "uncleaved": 4,
    }
    assert found_places["slow"].reason == (
        "Above uncleaved by stage for its age: 2 cells or 3 cells at 68 h against 1 cell at 68 h."
    )
    assert found_places["slow"].flags[0].endswith("uncertain, could also be 3 cells.")


def test_a_stage_whose_alternatives_all_precede_the_blastocyst_is_before_it():
    unsure = still("E1", "8+-cell", "morula", others=[found("video-grade", "good")])
    found_places = places(unsure, blastocyst("E2", "3CC"))
    assert found_places["E2"].reason.startswith("Above E1 by blastocyst formation")


@pytest.mark.parametrize(("hours", "expected"), [(68, None), (116, 1)])
def test_one_that_may_be_the_worst_or_the_best_for_its_age_is_unranked(hours, expected):
    assert ranks(still("E1", "1-cell", "morula", hours=hours)) == {"E1": expected}


def test_a_low_expansion_does_not_prove_a_cavity():
    unsure = still("E1", "early-blastocyst", "morula", others=[either("gardner-expansion", 1, 2)])
    assert ranks(unsure, still("E2", "morula")) == {"E1": 1, "E2": 1}


def test_a_vague_blastocyst_does_not_tie_those_that_others_surely_beat():
    def expanded(name, *grades):
        others = [either("gardner-expansion", *grades)]
        return still(name, "blastocyst", "early-blastocyst", others=others)

    found_places = places(expanded("E1", 4, 3), expanded("E2", 2, 3), expanded("E3", 1, 2))
    assert [each.rank for each in found_places.values()] == [1, 1, 3]
    assert "Above E3 by full or early blastocyst" in found_places["E1"].reason
    assert "Above" not in found_places["E2"].reason
    assert found_places["E3"].reason == (
        "Below E1 by full or early blastocyst: early blastocyst at 116 h against full blastocyst "
        "at 116 h. No finding sets it apart from E2, which fewer embryos beat."
    )


@pytest.mark.parametrize(
    ("one", "other", "rank_of_other"), [("AB", "C", 2), ("A", "BC", 2), ("AB", "BC", 1)]
)
def test_grades_set_embryos_apart_only_where_they_do_not_overlap(one, other, rank_of_other):
    first, second = (
        still(name, "blastocyst", others=[either("gardner-te", *grades)])
        for name, grades in (("E1", one), ("E2", other))
    )
    assert ranks(first, second) == {"E1": 1, "E2": rank_of_other}


def test_a_forecast_with_alternatives_moves_no_rank():
    def forecast(name, *chances):
        return still(name, "8+-cell", hours=68, others=[either("blastocyst-probability", *chances)])

    assert ranks(forecast("E1", 0.97, 0.8), forecast("E2", 0.1, 0.3)) == {"E1": 1, "E2": 1}


def tiers_of(count, *wins):
    """Each win is on a criterion that only its two embryos have."""
    criteria = [Criterion("", CRITERIA["stage"].read) for _ in wins]
    readings = [
        [Reading({-win.index(embryo)}, "") if embryo in win else None for win in wins]
        for embryo in range(count)
    ]
    return tiers(readings, criteria)


def test_an_embryo_that_many_beat_stays_above_one_that_only_it_beats():
    assert tiers_of(4, (0, 2), (1, 2), (2, 3)) == [[0, 1], [2], [3]]


def test_embryos_that_beat_one_another_in_a_circle_tie():
    assert tiers_of(5, (4, 0), (0, 1), (1, 2), (2, 0), (2, 3)) == [[4], [0, 1, 2], [3]]


def test_a_second_photograph_keeps_the_day_of_the_first():
    before = found("tB", withheld="It happened before the first usable image.", at_hours=116)
    twice = member("E1", stage("blastocyst", 139, evidence=(1,)), before)
    assert places(twice, still("E2", "blastocyst", hours=140))["E1"].reason == (
        "Above E2 by day of blastulation: "
        "day 5 (first imaged at 116 h) against day 6 (first imaged at 140 h)."
    )


@pytest.mark.parametrize("flag", [("implausible-timing", "age"), ("stage-reversal", "seen")])
@pytest.mark.parametrize("timed", [(), (event("tB", 43),), (found("video-grade", "poor"),)])
def test_after_a_contradiction_no_time_is_used_and_the_embryo_is_flagged(flag, timed):
    odd = still("E1", "blastocyst", hours=44, others=[found(*flag), *timed])
    usual = still("E2", "blastocyst", hours=140, others=[found("video-grade", "good")])
    found_places = places(odd, usual)
    assert [each.rank for each in found_places.values()] == [1, 1]
    assert found_places["E1"].described.startswith("Full blastocyst. ")
    [warning] = found_places["E1"].flags
    assert "no day or time of it is used. Check the insemination time" in warning
