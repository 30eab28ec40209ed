"""Each finding about a sequence names the frames that decided it."""

import pytest

from embryonode.sdk import Finding
from tests.plugins.blastocyst import scripted as blastocyst
from tests.plugins.staging.scripted import USUAL, every_quarter_hour, following, recording
from tests.plugins.video_grade import scripted as video_grade


def hours_named(shows, last=120):
    embryo = recording(every_quarter_hour(last=last), shows)
    found = embryo.analyse()
    assert all(len({*each.evidence}) == len(each.evidence) for each in found.values())
    named = {code: each.evidence for code, each in found.items() if not each.withheld}
    assert all(named.values())
    return {code: [embryo.time_points[i].hours for i in each] for code, each in named.items()}


def test_events_and_durations_name_the_frames_on_each_side():
    named = hours_named(following(USUAL))
    for code, hour in USUAL.items():
        assert named[code] == [hour, hour - 0.25]
    assert named["cc2"] == [37, 26, 25.75, 36.75]
    assert named["s2"] == [38.5, 37, 36.75, 38.25]


def test_direct_cleavage_names_three_cells_and_then_the_last_single_cell():
    named = hours_named(following({"t2": 26, "t3": 28, "t4": 40}), 45)
    assert named["direct-cleavage"] == [28, 25.75, 26, 27.75]


def test_an_emptied_well_names_the_frames_without_and_with_the_embryo():
    named = hours_named(lambda hour: "empty" if hour > 40 else following(USUAL)(hour), 50)
    assert named["well-emptied"] == [40.25, 40]


def test_a_reversal_names_the_earlier_stage_and_the_later_one_before_it():
    undone, done = hours_named(lambda hour: "8+-cell" if hour < 60 else "1-cell")["stage-reversal"]
    assert done < 60 <= undone


def test_a_jump_names_both_of_its_sides():
    named = hours_named(lambda hour: "4-cell" if hour < 70 else "full-blastocyst", 90)
    cavity, cleaving = named["implausible-timing"]
    assert cleaving < 70 <= cavity < cleaving + 6


@pytest.mark.parametrize(("stage", "last"), [("morula", 125), ("blastocyst", 164)])
def test_blastulation_that_the_last_image_cannot_date_names_its_start(stage, last):
    start = Finding(code="tSB", value=99.0, interval=(98, 100), evidence=(2, 1))
    found = blastocyst.embryo([68, 98, 100, 116, last], stage, start).analyse()
    assert found["blastocyst-probability"].evidence == (2, 1, 4)


def test_the_video_grade_leads_with_the_frames_of_its_worst_rule():
    embryo = video_grade.recording(68, t3=46, t4=47, t5=58, t8=64)
    grade = embryo.graded()
    assert grade.value != "good"
    assert [embryo.time_points[index].hours for index in grade.evidence[:2]] == [26, 46]
