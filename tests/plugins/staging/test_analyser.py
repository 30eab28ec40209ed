import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode_plugins.stages import EVENTS
from tests.plugins.staging.scripted import (
    USUAL,
    Frame,
    Scripted,
    every_quarter_hour,
    following,
    recording,
)


def holds(finding, hour):
    return finding.interval[0] <= hour <= finding.interval[1]


@settings(max_examples=25)
@given(st.floats(15, 45), st.lists(st.floats(0.3, 25), min_size=8, max_size=8))
def test_any_pace_is_timed_by_the_images_and_not_the_prior(t2, spans):
    spans[1] = max(spans[1], 6 - spans[0])  # Any faster is taken for fragments.
    spans[4] += max(62 - t2 - sum(spans[:6]), 7)  # Any faster is flagged as impossible.
    times = dict(zip(EVENTS, np.cumsum([t2, *spans]), strict=True))
    found = recording(every_quarter_hour(1, times["tEB"] + 6), following(times)).analyse()
    assert found["stage"].value == "blastocyst"
    for code, hour in times.items():
        assert holds(found[code], hour), code
        assert found[code].value == pytest.approx(hour, abs=0.75), code
    values = [found[code].value for code in EVENTS]
    assert values == sorted(values)


def test_a_usual_embryo_has_durations_and_no_flags():
    found = recording(every_quarter_hour(), following(USUAL)).analyse()
    assert found["cc2"].value == pytest.approx(11, abs=0.3)
    assert found["s2"].value == pytest.approx(1.5, abs=0.3)
    assert not {"direct-cleavage", "stage-reversal", "well-emptied"} & found.keys()
    assert found["stage"].alternatives == ()


def test_few_frames_are_examined_and_ten_times_as_many_add_few_more():
    counts = []
    for hours in (every_quarter_hour(), np.arange(1, 120, 0.025)):
        embryo = recording(hours, following(USUAL))
        embryo.analyse()
        counts.append(sum(frame.examined for frame in embryo.time_points))
    assert counts[0] < 80
    assert counts[1] < 2 * counts[0]


@pytest.mark.parametrize("hours", [every_quarter_hour(), [20, 44, 68, 92, 116]])
def test_an_arrested_embryo_stays_where_it_stopped(hours):
    found = recording(hours, following({"t2": 26, "t3": 37, "t4": 39})).analyse()
    assert found["stage"].value == "4-cell"
    assert not {"t5", "t8", "tM", "tSB", "tB", "tEB"} & found.keys()


def test_a_stage_passed_between_two_frames_gets_their_interval():
    found = recording([20, 44, 68], following(USUAL)).analyse()
    assert [found[code].interval for code in ("t2", "t3", "t4")] == [(20, 44)] * 3
    assert found["t8"].interval == (44, 68)
    assert "direct-cleavage" not in found
    assert "usual pace" in found["t2"].note
    assert found["cc2"].withheld


@pytest.mark.parametrize("gap", ["missing", "dark", "unreadable"])
def test_a_gap_widens_the_interval(gap):
    hours = [h for h in every_quarter_hour(1, 45) if gap != "missing" or not 22 < h < 31]
    found = recording(hours, lambda h: gap if 22 < h < 31 else following(USUAL)(h)).analyse()
    assert found["t2"].interval == (22, 31)


def test_events_before_the_first_image_are_withheld():
    found = recording(every_quarter_hour(100), following(USUAL)).analyse()
    assert all("before the first" in found[code].withheld for code in EVENTS[:7])
    assert found["tSB"].at_hours == 100
    assert found["cc2"].withheld
    assert holds(found["tB"], 107)


def test_an_emptied_well_keeps_the_last_stage():
    found = recording(
        every_quarter_hour(), lambda h: "empty" if h > 70 else following(USUAL)(h)
    ).analyse()
    assert (found["stage"].value, found["stage"].at_hours) == ("8+-cell", 70)
    assert found["well-emptied"].value == pytest.approx(70.25, abs=0.06)
    assert "tM" not in found


def test_a_well_that_was_always_empty_has_only_that_stage():
    found = recording(every_quarter_hour(), lambda h: "empty").analyse()
    assert {code: finding.value for code, finding in found.items()} == {"stage": "empty"}


@pytest.mark.parametrize(("t3", "value"), [(26, "1-to-3"), (28.5, "rapid"), (32, None)])
def test_direct_cleavage_is_flagged_where_the_images_show_it(t3, value):
    found = recording(
        every_quarter_hour(1, 45), following({"t2": 26, "t3": t3, "t4": 40})
    ).analyse()
    assert getattr(found.get("direct-cleavage"), "value", None) == value


def test_four_cells_straight_after_two_may_be_fragments_and_are_neither_timed_nor_flagged():
    shows = following({"t2": 24, "t3": 25, "t4": 25.3})
    found = recording(every_quarter_hour(1, 33), shows).analyse()
    assert holds(found["t2"], 24)
    assert all(found[code].withheld for code in ("t3", "t4", "cc2", "s2"))
    assert "direct-cleavage" not in found
    assert (found["stage"].value, found["stage"].alternatives) == ("4-cell", ("2-cell",))


def test_a_recording_that_runs_backwards_is_flagged_and_not_timed():
    found = recording(every_quarter_hour(), lambda h: following(USUAL)(121 - h)).analyse()
    assert found["stage-reversal"].value == "seen"
    assert found["stage"].value == "1-cell"
    assert "backwards" in found["t2"].withheld


def test_an_untimed_recording_keeps_its_flags():
    backwards = recording(every_quarter_hour(), lambda h: following(USUAL)(121 - h))
    emptied = recording(every_quarter_hour(), lambda h: "empty" if h > 30 else following(USUAL)(h))
    for frame in backwards.time_points + emptied.time_points:
        frame.hours = None
    assert backwards.analyse()["stage-reversal"].at_hours is None
    assert "has emptied" in emptied.analyse()["well-emptied"].withheld


@pytest.mark.parametrize(
    ("hours", "value"), [(every_quarter_hour(20, 60), "jump"), ([20, 50], "age"), ([50], "age")]
)
def test_a_blastocyst_that_comes_too_soon_is_flagged_and_not_timed(hours, value):
    found = recording(
        hours, lambda h: "full-blastocyst" if h > 47 else following(USUAL)(h)
    ).analyse()
    assert found["implausible-timing"].value == value
    assert not [code for code in EVENTS if code in found and not found[code].withheld]


@pytest.mark.parametrize("shows", ["1-cell", "full-blastocyst"])
@pytest.mark.parametrize("before", [[], [20]])
def test_photographs_of_one_sitting_outweigh_the_prior(shows, before):
    hours = [*before, 80, 80.01, 80.02]
    stage = recording(hours, lambda h: shows if h > 20 else "1-cell").analyse()["stage"]
    assert shows.endswith(stage.value)


def test_last_images_that_disagree_with_the_recording_make_the_stage_uncertain():
    hours = every_quarter_hour(100, 119)
    stage = recording(hours, lambda h: "8+-cell" if h > 117 else following(USUAL)(h)).analyse()[
        "stage"
    ]
    assert "8+-cell" in (stage.value, *stage.alternatives)
    assert stage.confidence < 0.6
    assert "disagree" in stage.note


def test_a_stage_says_that_later_images_were_unusable():
    hours = every_quarter_hour(1, 72)
    stage = recording(hours, lambda h: "dark" if h > 30 else following(USUAL)(h)).analyse()["stage"]
    assert (stage.value, stage.at_hours) == ("2-cell", 30)
    assert "up to 72.0 h" in stage.note
    assert "too dark" in stage.note


def test_a_collapse_or_a_stray_frame_is_no_reversal():
    def shows(hour):
        if 27 < hour < 28.5:
            return "4-cell"
        return "morula" if 114 < hour < 117 else "1-cell" if hour == 65 else following(USUAL)(hour)

    found = recording(every_quarter_hour(), shows).analyse()
    assert "stage-reversal" not in found
    assert holds(found["t2"], 26)


def test_doubt_that_lasts_is_not_averaged_into_certainty():
    doubt = {"5-7-cell": 0.45, "8+-cell": 0.55}
    found = recording(
        every_quarter_hour(1, 70), lambda h: doubt if h > 52 else following(USUAL)(h)
    ).analyse()
    assert {found["stage"].value, *found["stage"].alternatives} == set(doubt)
    assert found["stage"].confidence < 0.8


def test_without_hours_the_stage_is_given_and_the_times_are_withheld():
    embryo = recording(every_quarter_hour(1, 45), following(USUAL))
    for frame in embryo.time_points:
        frame.hours = None
    found = embryo.analyse()
    assert (found["stage"].value, found["stage"].at_hours) == ("4-cell", None)
    assert "no hours" in found["t2"].withheld


def test_a_still_has_a_stage_and_a_size_only_where_pixels_have_one():
    assert Scripted([Frame(0, 44, "4-cell")]).analyse()["diameter"].withheld
    found = Scripted([Frame(0, 44, "4-cell", pixel_size_um=0.5)]).analyse()
    assert {code: f.value for code, f in found.items()} == {
        "stage": "4-cell",
        "diameter": 56.4,
        "area": 2500,
    }


@pytest.mark.parametrize(("shows", "reason"), [("dark", "too dark"), ("unreadable", "cut short")])
def test_an_unusable_still_is_withheld_with_its_reason(shows, reason):
    assert reason in Scripted([Frame(0, 44, shows)]).analyse()["stage"].withheld
