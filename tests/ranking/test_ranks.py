import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.ranking.remarks import NOT_CHECKED
from embryonode.sdk.standard import STAGE
from tests.ranking.members import blastocyst, event, graded, member, places, ranked, ranks, stage
from tests.report.samples import found


def test_a_dish_is_put_in_the_documented_order():
    best_first = [
        blastocyst("euploid", "3BB", 130, genetic_test="euploid"),
        blastocyst("4AA"),
        blastocyst("3AA", "3AA"),
        blastocyst("4BA", "4BA"),
        blastocyst("4AB", "4AB"),
        blastocyst("day 6", "4AA", 130),
        blastocyst("day 7", "4AA", 150),
        blastocyst("with a C", "4AC"),
        member("early", stage("early-blastocyst"), *graded("2")),
        blastocyst("mosaic", genetic_test="mosaic"),
        blastocyst("1PN", pronuclei=1),
        member("morula", stage("morula")),
        member("arrested", stage("4-cell")),
    ]
    names = [each.specimen.identifier for each in best_first]
    assert ranks(*reversed(best_first)) == {name: n for n, name in enumerate(names, start=1)}


def test_the_reason_names_the_criterion_and_both_values():
    found_places = places(blastocyst("E1", "4BB"), blastocyst("E2", "4AA", 130))
    assert found_places["E1"].reason == (
        "Above E2 by day of blastulation: day 5 (tB 108 h) against day 6 (tB 130 h)."
    )
    assert found_places["E2"].reason == "Below all the others."


def test_an_edited_order_changes_the_ranks_and_is_stated():
    embryos = blastocyst("E1", "4BB"), blastocyst("E2", "4AA", 130)
    order = ("gardner-icm", "blastulation-day")
    assert ranks(*embryos, order=order) == {"E2": 1, "E1": 2}
    assert ranked(*embryos, order=order).order == ("inner cell mass", "day of blastulation")


def test_equal_embryos_share_a_rank_and_the_next_is_skipped():
    found_places = places(blastocyst("E10"), blastocyst("E2", "4AA", 104), blastocyst("E3", "4AB"))
    assert [(name, each.rank, each.tied) for name, each in found_places.items()] == [
        ("E2", 1, True),
        ("E10", 1, True),
        ("E3", 3, False),
    ]
    assert found_places["E2"].reason == (
        "Tied with E10: no finding sets them apart for certain. "
        "Above E3 by trophectoderm: A against B."
    )


@pytest.mark.parametrize("order", [("blastulation-day",), ("time-to-blastocyst",)])
def test_times_whose_intervals_overlap_part_nobody_even_across_midnight(order):
    close = blastocyst("E1", full_at=119.5), blastocyst("E2", full_at=120.5)
    assert ranks(*close, order=order) == {"E1": 1, "E2": 1}
    assert ranks(close[0], blastocyst("E2", full_at=123), order=order) == {"E1": 1, "E2": 2}


def test_the_day_is_that_of_the_first_image_that_shows_the_blastocyst():
    def daily(name, hours, at_hours):
        timed = found("tB", hours, at_hours=at_hours, interval=(at_hours - 23, at_hours))
        return member(name, stage("blastocyst", 140, evidence=(2,)), timed)

    assert ranks(daily("E1", 108, 116), daily("E2", 119, 140)) == {"E1": 1, "E2": 2}
    stills = (member(f"{hours} h", stage("blastocyst", hours)) for hours in (116, 118, 140))
    assert ranks(*stills) == {"116 h": 1, "118 h": 1, "140 h": 3}


def test_a_recordings_last_image_does_not_date_its_blastulation():
    began_late = member("E2", stage("blastocyst", 140, evidence=(90,)), found("tB", withheld="No."))
    assert ranks(member("E1", stage("blastocyst", 116)), began_late) == {"E1": 1, "E2": 1}


@pytest.mark.parametrize(
    ("hours", "tiers"),
    [
        (44, [["4-cell"], ["5-7-cell", "8+-cell"], ["3-cell"], ["2-cell"]]),
        (68, [["8+-cell", "morula"], ["5-7-cell"], ["4-cell"]]),
        (92, [["morula"], ["8+-cell"]]),
        (None, [["2-cell", "morula"]]),
    ],
)
def test_a_cleavage_stage_is_judged_for_its_age(hours, tiers):
    expected = {name: 1 + sum(map(len, tiers[:n])) for n, tier in enumerate(tiers) for name in tier}
    assert ranks(*(member(name, stage(name, hours)) for name in expected)) == expected


def test_a_recording_that_stops_on_day_3_is_not_put_below_a_later_morula():
    stopped = member("stopped", stage("8+-cell", 68), pronuclei=2)
    found_places = places(stopped, member("morula", stage("morula")), member("2", stage("2-cell")))
    assert [(name, each.rank) for name, each in found_places.items()] == [
        ("morula", 1),
        ("stopped", 1),
        ("2", 3),
    ]
    assert "Left open: stage for its age." in found_places["stopped"].reason
    assert found_places["stopped"].flags[0].startswith("Last seen at 68 h, and others at up to 116")


def test_only_a_clear_difference_in_the_forecast_counts():
    def forecast(chance):
        return member(str(chance), stage("8+-cell", 68), found("blastocyst-probability", chance))

    assert ranks(*map(forecast, (0.8, 0.75, 0.4))) == {"0.75": 1, "0.8": 1, "0.4": 3}


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"pronuclei": 3}, "abnormally fertilised (3PN)"),
        ({"pronuclei": 4, "fate": "discarded"}, "has discarded it. It was abnormally"),
        ({"fate": "excluded"}, "has excluded it"),
        ({"fate": "transferred"}, "has transferred it"),
        ({"genetic_test": "aneuploid"}, "aneuploid"),
    ],
)
def test_what_the_laboratory_has_ruled_out_is_unranked_with_the_reason(facts, reason):
    found_places = places(blastocyst("E1", **facts), blastocyst("E2", "3CC", fate="frozen"))
    assert [(name, each.rank) for name, each in found_places.items()] == [("E2", 1), ("E1", None)]
    assert reason in found_places["E1"].reason


def test_a_laboratory_may_have_aneuploid_embryos_ranked():
    embryos = blastocyst("E1", genetic_test="aneuploid"), blastocyst("E2", genetic_test="mosaic")
    assert ranks(*embryos, rank_aneuploid=True) == {"E2": 1, "E1": 2}


@pytest.mark.parametrize(
    ("findings", "reason"),
    [
        ([], "Its stage was not assessed."),
        ([found("stage", withheld="It is blurred.")], "Its stage is withheld: It is blurred."),
        ([stage("empty")], "The well is empty."),
        (
            [stage("blastocyst", alternatives=("1-cell",)), found("video-grade", "good")],
            "uncertain, could also be 1 cell.",
        ),
    ],
)
def test_an_embryo_with_nothing_to_rank_it_by_is_unranked_and_not_last(findings, reason):
    blank = member("E1", *findings, pronuclei=2, genetic_test="euploid")
    place = places(blank, member("E2", stage("2-cell")))["E1"]
    assert (place.rank, place.reason.startswith("There is nothing to rank it by.")) == (None, True)
    assert place.reason.endswith(reason)


def test_an_order_that_has_nothing_on_an_embryo_leaves_it_unranked():
    embryos = blastocyst("E1"), member("E2", stage("morula"), pronuclei=2)
    assert ranks(*embryos, order=("pronuclei", "gardner-te")) == {"E1": 1, "E2": None}


def test_a_timed_or_graded_blastocyst_is_ranked_although_its_stage_is_uncertain():
    unsure = stage("blastocyst", alternatives=("early-blastocyst", "morula"))
    embryos = member("E1", unsure, event("tSB", 99)), member("E2", unsure, *graded("3BB"))
    assert ranks(*embryos, member("E3", stage("morula"))) == {"E1": 1, "E2": 1, "E3": 3}


@pytest.mark.parametrize(("basis", "expected"), [("observation", 2), ("forecast", 1)])
def test_an_observed_cavity_shows_a_blastocyst_and_a_sure_forecast_does_not(basis, expected):
    unsure = stage("blastocyst", alternatives=("morula",))
    seen = member(
        "E1", unsure, found("blastocyst-probability", 1.0), found("blastocyst-basis", basis)
    )
    assert ranks(seen, member("E2", stage("morula")))["E2"] == expected


def test_an_unused_well_is_no_embryo():
    assert ranks(member("well 1", stage("empty")), blastocyst("well 2")) == {"well 2": 1}


def test_flags_say_what_to_check_and_move_no_rank():
    found_places = places(
        blastocyst("unchecked"),
        blastocyst("checked", pronuclei=2),
        blastocyst("gone", "4AA", 108, found("well-emptied", 117), pronuclei=2),
        blastocyst("frozen", "4AA", 108, found("well-emptied", 117), pronuclei=2, fate="frozen"),
        blastocyst("disputed", "4AA", 108, found("quality", "poor", plugin="quality"), pronuclei=2),
    )
    assert {each.rank for each in found_places.values()} == {1}
    assert {name: each.flags for name, each in found_places.items() if each.flags} == {
        "unchecked": (NOT_CHECKED,),
        "gone": ("Its well was empty at 117 h. Enter its fate.",),
        "disputed": (
            "Plugins disagree. Blastocyst quality (quality): Poor. Gardner grade (gardner): 4AA.",
        ),
    }


VALUES = {
    "stage": [choice.value for choice in STAGE.choices][1:],
    "tSB": [95.0, 125.0],
    "tB": [105.0, 119.5, 120.5, 135.0],
    "gardner-expansion": [1, 3, 4],
    "gardner-icm": ["A", "B", "C"],
    "gardner-te": ["A", "B", "C"],
    "blastocyst-basis": ["observation", "forecast"],
    "quality": ["good", "poor"],
    "video-grade": ["good", "fair", "poor"],
    "blastocyst-probability": [0.1, 0.5, 0.6, 1.0],
}


@st.composite
def dishes(draw):
    members = []
    for number in range(draw(st.integers(0, 7))):
        hours, findings = draw(st.sampled_from([None, 44.0, 68.0, 116.0, 140.0])), []
        for code, values in VALUES.items():
            value, other, *rest = draw(st.permutations(values))
            sure = {"value": value}
            kinds = [sure, sure, {"withheld": "No."}, None]
            kinds += [sure | {"alternatives": each} for each in ((other,), (other, *rest))]
            if fields := draw(st.sampled_from(kinds)):
                at_hours = None if "withheld" in fields else hours
                findings.append(found(code, at_hours=at_hours, **fields))
        pronuclei = draw(st.sampled_from([2, None, 1, 3]))
        members.append(member(f"E{number}", *findings, pronuclei=pronuclei))
    return members


@given(dishes())
def test_findings_that_are_withheld_or_exclude_nothing_never_move_a_rank(members):
    def tells(finding):
        if finding.code in ("tSB", "tB", "blastocyst-probability"):
            return finding.value and not finding.alternatives
        choices = 6 if finding.code == "gardner-expansion" else len(VALUES[finding.code])
        return finding.value and 1 + len(finding.alternatives) < choices

    def stripped(one):
        findings = filter(tells, one.analysis.findings)
        return member(one.specimen.identifier, *findings, **dict(one.specimen.facts))

    assert ranks(*members) == ranks(*map(stripped, members))


@given(dishes(), st.randoms())
def test_the_order_of_arrival_makes_no_difference(members, random):
    assert ranked(*members) == ranked(*random.sample(members, len(members)))


@given(dishes())
def test_no_rank_or_reason_contradicts_what_two_embryos_show_alone(members):
    by_name, whole = {each.specimen.identifier: each for each in members}, places(*members)
    ordered = [(name, each.rank) for name, each in whole.items() if each.rank]
    for name, position in ordered:
        assert position == 1 + sum(other < position for _, other in ordered)
        assert whole[name].tied == (sum(other == position for _, other in ordered) > 1)
        for lower in (other for other, below in ordered if below > position):
            assert ranks(by_name[name], by_name[lower])[name] == 1
        for side, names in re.findall(r"(Above|Below) (E[^.]*?) (?:by|too)", whole[name].reason):
            for other in re.findall(r"E\d", names):
                alone = ranks(by_name[name], by_name[other])
                assert alone[other if side == "Above" else name] == 2


def test_a_reason_stays_short_in_a_large_cohort():
    many = [blastocyst(f"E{n}", ("4AA", "4AB", "3B?")[n % 3], 100 + n % 50) for n in range(90)]
    assert max(len(place.reason) for place in ranked(*many).places) < 1500


def test_a_cohort_that_two_plugins_graded_says_so():
    def flagged(plugin):
        grade = [each.model_copy(update={"plugin": plugin}) for each in graded("4BB")]
        cohort = places(blastocyst("E1"), member("E2", stage("blastocyst"), *grade))
        return ["plugins: acme, gardner" in " ".join(each.flags) for each in cohort.values()]

    assert (flagged("acme"), flagged("gardner")) == ([True, True], [False, False])
