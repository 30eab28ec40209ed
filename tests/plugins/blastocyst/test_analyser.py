import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.sdk import Finding
from embryonode_plugins.doubts import ENDS_OTHERWISE
from embryonode_plugins.stages import STAGES
from tests.plugins.blastocyst.scripted import Frame, Scripted, embryo, event, odds

P, BASIS, WHEN = "blastocyst-probability", "blastocyst-basis", "tSB-forecast"
TO_DAY_3, TO_DAY_5 = [20, 44, 68], [20, 44, 68, 92, 116]


def test_a_visible_blastocyst_is_an_observation_whatever_the_network_says():
    found = embryo(TO_DAY_5, "blastocyst", logit=-9).analyse()
    assert (found[P].value, found[P].confidence, found[P].alternatives) == (1, 0.95, ())
    assert found[P].evidence == (4, 3, 2, 1, 0)
    assert sum(found[P].weights) == pytest.approx(1, abs=0.01)
    assert found[BASIS].value == "observation"
    assert WHEN not in found


@pytest.mark.parametrize("flaw", [None, "strange"])
@pytest.mark.parametrize("hours", [None, 116])
def test_a_blastocyst_is_observed_on_any_microscope_and_with_no_time(hours, flaw):
    still = embryo([hours], "blastocyst", alternatives=("early-blastocyst",), flaws={hours: flaw})
    found = still.analyse()
    assert (found[P].value, found[P].alternatives, found[P].evidence) == (1, (), (0,))
    assert (found[BASIS].value, found[BASIS].alternatives) == ("observation", ())


def test_a_cavity_that_is_in_doubt_is_uncertain_from_either_side():
    seen = embryo(TO_DAY_5, "early-blastocyst", alternatives=("morula",)).analyse()
    assert seen[P].alternatives
    assert seen[BASIS].alternatives == ("forecast",)
    model = odds(beats=[5])
    unseen = embryo(TO_DAY_5, "morula", alternatives=("early-blastocyst",), odds=model).analyse()
    assert unseen[P].alternatives == (1,)
    assert unseen[WHEN].interval[0] == 116


@pytest.mark.parametrize(
    ("began", "value", "alternatives"),
    [((100, 102), 1, ()), ((150, 152), 0, ()), ((140, 164), 1, (0,)), (None, 1, (0,))],
)
def test_a_day_7_blastocyst_counts_by_when_it_began(began, value, alternatives):
    found = embryo([164], "blastocyst", *([event("tSB", *began)] if began else [])).analyse()
    assert (found[P].value, found[P].alternatives) == (value, alternatives)


@pytest.mark.parametrize(("stage", "alternatives"), [("4-cell", ()), ("morula", (1,))])
def test_no_cavity_after_day_6_is_a_failure_unless_it_could_be_a_collapse(stage, alternatives):
    found = embryo([*TO_DAY_5, 146], stage).analyse()
    assert (found[P].value, found[P].alternatives) == (0, alternatives)
    assert found[BASIS].value == "observation"


@pytest.mark.parametrize("hours", [125, 146])
@pytest.mark.parametrize("stage", ["8+-cell", "morula"])
@pytest.mark.parametrize(
    "began", [event("tSB", 98, 102), Finding(code="tSB", withheld="It was before the first image.")]
)
def test_a_later_collapse_does_not_undo_blastulation(began, stage, hours):
    found = embryo([116, hours], stage, began).analyse()
    assert (found[P].value, found[P].alternatives) == (1, (0,))
    assert "seen earlier" in found[P].note
    assert WHEN not in found


def test_a_collapse_does_not_bring_a_day_7_cavity_forward():
    found = embryo([140, 155, 164], "morula", event("tSB", 150, 152)).analyse()
    assert (found[P].value, found[P].alternatives) == (0, (1,))


def test_last_images_that_disagree_with_those_before_prove_no_failure():
    case = embryo([116, 146], "8+-cell")
    case.findings["stage"] = case.findings["stage"].model_copy(update={"note": ENDS_OTHERWISE})
    assert "disagree" in case.analyse()[P].withheld


@pytest.mark.parametrize("flag", [("implausible-timing", "age"), ("stage-reversal", "seen")])
def test_hours_that_are_contradicted_leave_only_a_visible_cavity(flag):
    raised = Finding(code=flag[0], value=flag[1])
    for hours in (68, 146):
        found = embryo([44, hours], "4-cell", raised).analyse()
        assert found.keys() == {P, WHEN}
        assert all("one embryo" in finding.withheld for finding in found.values())
    visible = embryo([44], "blastocyst", raised).analyse()[P]
    assert visible.value == 1
    assert "its day is unknown" in visible.note


def test_a_forecast_names_each_days_attention_with_the_greatest_first():
    found = embryo(TO_DAY_3, "8+-cell", odds=odds(beats=[3])).analyse()
    assert (found[P].value, found[P].alternatives) == (0.8, ())
    assert (found[P].evidence, found[P].weights) == ((2, 1, 0), (0.5, 0.333, 0.167))
    assert "day 1 17%, day 2 33%, day 3 50%" in found[P].note
    assert found[BASIS].value == "forecast"


@given(st.floats(-30, 30), st.floats(0.001, 0.999), st.sampled_from([0, 0.4, 1]))
def test_a_cutoff_that_does_not_beat_the_base_rate_is_always_uncertain(logit, rate, slope):
    model = odds(rate, slope, beats=[2, 4])
    found = embryo(TO_DAY_3, "8+-cell", odds=model, logit=logit).analyse()[P]
    assert 0 < found.value < 1
    assert found.alternatives == (pytest.approx(rate, abs=0.016),)


def test_the_rate_of_a_selected_group_does_not_exclude_even_odds():
    found = embryo(TO_DAY_3, "8+-cell", odds=odds(0.97, 0, selected=True)).analyse()[P]
    assert (found.value, found.alternatives) == (0.97, (0.5,))
    assert "base rate of 97.0%" in found.note
    assert "selected group" in found.note


def test_a_well_that_is_emptied_on_day_3_is_no_failure_and_has_nothing_to_schedule():
    emptied = Finding(code="well-emptied", value=92.0)
    found = embryo([*TO_DAY_5, 150], "8+-cell", emptied, last=2).analyse()
    assert found[P] == embryo(TO_DAY_3, "8+-cell").analyse()[P]
    assert WHEN not in found


@pytest.mark.parametrize("flaw", ["unreadable", "dark", "strange"])
def test_a_day_with_no_usable_image_is_masked_and_a_neighbour_is_tried_first(flaw):
    assert embryo(TO_DAY_3, "8+-cell", flaws={44: flaw}).analyse()[P].evidence == (2, 0)
    assert embryo([20, 44, 45, 68], "8+-cell", flaws={44: flaw}).analyse()[P].evidence == (3, 2, 0)


def test_a_growing_recording_costs_one_image_a_day_and_keeps_its_past_ones():
    for end in (60, 75):
        recording = embryo(np.arange(1, end + 0.1, 0.25).tolist(), "8+-cell")
        recording.analyse()
        assert [each.hours for each in recording.time_points if each.examined] == [20, 44, end]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (embryo([None], "4-cell"), "hours post insemination"),
        (embryo(TO_DAY_5, "4-cell"), "may have arrested"),
        (embryo([20], "morula"), "insemination time"),
        (embryo(TO_DAY_3, "4-cell", Finding(code="stage-reversal", value="seen")), "backwards"),
    ],
)
def test_forecasts_are_withheld_where_nothing_learnt_applies(case, reason):
    found = case.analyse()
    assert found.keys() == {P, WHEN}
    assert all(reason in finding.withheld for finding in found.values())


@pytest.mark.parametrize(
    ("change", "reason"), [({"flaws": {68: "strange"}}, "unlike"), ({"odds": None}, "paper")]
)
def test_the_time_is_forecast_even_where_the_network_cannot_answer(change, reason):
    found = embryo(TO_DAY_3, "8+-cell", **change).analyse()
    assert reason in found[P].withheld
    assert found[WHEN].value == 98


@pytest.mark.parametrize("stage", [{"value": "empty"}, {"withheld": "No embryo."}, None])
def test_there_is_no_finding_without_an_embryo(stage):
    findings = {"stage": Finding(code="stage", **stage)} if stage else {}
    assert Scripted([Frame(0, 68)], findings).analyse() == {}


def test_a_sharply_timed_event_narrows_the_interval_and_a_doubtful_stage_widens_it():
    def interval(*events, **stage):
        return embryo(TO_DAY_3, "8+-cell", *events, **stage).analyse()[WHEN].interval

    assert interval() == interval(event("t8", 44, 68)) == pytest.approx((83, 128), abs=0.11)
    assert interval(event("t8", 56, 58)) == pytest.approx((92, 105.5), abs=0.11)
    assert interval(alternatives=("morula",)) == pytest.approx((72, 128), abs=0.11)


@given(st.floats(-5, 200), st.lists(st.sampled_from(STAGES), min_size=1, max_size=3, unique=True))
def test_any_stage_at_any_hour_is_answered_and_no_forecast_lies_in_the_past(hours, stages):
    found = embryo([hours], stages[0], alternatives=tuple(stages[1:])).analyse()
    assert found[P].withheld or 0 <= found[P].value <= 1
    if WHEN in found and not found[WHEN].withheld:
        assert found[WHEN].interval[0] >= hours - 0.1


def test_serving_imports_no_training_library():
    code = "import sys, embryonode_plugins.blastocyst; print({'torch', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
