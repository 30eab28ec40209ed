from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.sdk import Finding, Location, UnreadableTimePointError
from embryonode_plugins import gardner, staging
from embryonode_plugins.gardner import analyser
from embryonode_plugins.gardner.frames import select
from embryonode_plugins.gardner.judgement import Extras
from tests.plugins.gardner.scripted import SKILLS, reading

TEXTURE = np.random.default_rng(0).integers(60, 200, (160, 160), np.uint8)


@dataclass
class Frame:
    index: int
    hours: float | None
    side: float = 100
    blur: float = 1
    fault: str | None = None
    expansion: int = 4

    def location(self):
        if self.fault == "unreadable":
            raise UnreadableTimePointError("It is cut short.")
        return Location(np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.side, self.fault)

    def crop(self):
        return cv2.GaussianBlur(TEXTURE, (0, 0), self.blur)

    def from_crop(self, points):
        return points * 320 + (1000, 2000)

    def remember(self, key, compute):
        return compute()


@dataclass
class Scripted:
    time_points: list
    findings: dict
    extras: dict = field(default_factory=Extras(layers=(), skills=SKILLS).model_dump)

    def model(self, bundle):
        return self


@pytest.fixture(autouse=True)
def scripted_network(monkeypatch):
    monkeypatch.setattr(analyser, "read", lambda model, layers, frame: reading(frame.expansion))
    monkeypatch.setattr(analyser, "evidence_map", lambda *_: None)


def recording(last, at=lambda hour: {}):
    return [Frame(i, float(h), **at(h)) for i, h in enumerate(np.arange(90, last + 0.1, 0.25))]


def analyse(frames, stage="blastocyst", *, last=-1, full=None, flag=None, or_else=(), **settings):
    seen = {"confidence": 0.44, "alternatives": or_else, "evidence": (frames[last].index,)}
    known = {"stage": Finding(code="stage", value=stage, **seen)}
    known |= {flag[0]: Finding(code=flag[0], value=flag[1])} if flag else {}
    known |= {"tB": Finding(code="tB", value=full)} if full else {}
    [grader] = gardner.register_analysers(gardner.Settings(**settings))
    return {finding.code: finding for finding in grader.analyse(Scripted(frames, known))}


def graded_hours(frames, **known):
    return [frames[index].hours for index in analyse(frames, **known)["gardner"].evidence]


@pytest.mark.parametrize("stage", ["empty", "4-cell", "morula"])
def test_what_is_no_blastocyst_gets_no_finding(stage):
    assert analyse([Frame(0, None)], stage) == {}


def test_a_still_needs_no_time_and_its_icm_is_outlined_in_image_pixels():
    findings = analyse([Frame(0, None)])
    assert findings["gardner"].value == "4AB"
    outline = np.array(findings["gardner-icm"].outline)
    corners = [outline.min(axis=0), outline.max(axis=0)]
    assert np.allclose(corners, [(1160, 2080), (1240, 2160)], atol=2)


@pytest.mark.parametrize(("last", "expected"), [(110, 110), (125, 116), (150, 140)])
def test_a_recording_is_graded_at_the_latest_assessment_time_that_it_reached(last, expected):
    assert np.allclose(graded_hours(recording(last)), expected, atol=2)


def test_a_laboratory_sets_its_own_assessment_time():
    assert np.allclose(graded_hours(recording(125), assessment_hours=[114]), 114, atol=2)
    plugins = plugins_from({"staging": staging, "gardner": gardner}, {"gardner": {"hours": 1}})
    assert "hours" in plugins.failures["gardner"]


def test_a_blastocyst_that_was_early_at_the_assessment_time_is_graded_at_its_last_image():
    slow = recording(127, lambda hour: {"expansion": 2 if hour < 120 else 3})
    assert min(graded_hours(slow)) >= 125
    assert min(graded_hours(recording(127), full=121)) >= 125


def test_the_sharpest_frames_are_graded_and_named():
    frames = recording(125, lambda hour: {"blur": {115: 0.8, 117: 0.85}.get(hour, 2)})
    finding = analyse(frames)["gardner"]
    assert graded_hours(frames) == [115, 117]
    assert finding.at_hours == 115
    assert "images at 115.0 and 117.0 h" in finding.note


def test_collapsed_frames_are_passed_over_however_sharp():
    shrunken = {"side": 80, "blur": 0.5, "expansion": 1}
    frames = recording(116, lambda hour: shrunken if hour > 112 else {})
    finding = analyse(frames)["gardner"]
    assert finding.value == "4AB"
    assert max(graded_hours(frames)) == 112
    assert "collapsed in the images at 113.0, 114.0, 115.0 and 116.0 h" in finding.note


def test_unfit_frames_are_skipped_and_only_such_frames_withhold_the_grade():
    faults = {116: "unreadable", 115: "dark"}
    assert graded_hours(recording(116, lambda hour: {"fault": faults.get(hour)}))[0] < 115
    assert "fit to grade" in analyse([Frame(0, 116, fault="blurred")])["gardner"].withheld


def test_images_after_the_embryo_was_removed_are_ignored():
    frames = recording(150, lambda hour: {"fault": "no-embryo" if hour > 112 else None})
    assert np.allclose(graded_hours(frames, last=88), 112, atol=2)


def test_a_recording_without_times_is_graded_at_its_end_and_names_no_hour():
    finding = analyse([Frame(index, None) for index in range(40)])["gardner"]
    assert min(finding.evidence) >= 31
    assert finding.at_hours is None
    assert " h" not in finding.note


def test_a_daily_still_is_not_mixed_with_the_day_before():
    assert graded_hours([Frame(0, 92), Frame(1, 116, side=200), Frame(2, 127)]) == [116]
    assert graded_hours([Frame(0, 110, side=200), Frame(1, 135)]) == [135]


def test_a_growing_recording_keeps_its_frames():
    assert select(recording(119), 116) == select(recording(135), 116)


def test_an_assessment_time_that_is_long_past_gives_way_to_the_last_image():
    assert graded_hours([Frame(0, 116), Frame(1, 139)]) == [139]


@pytest.mark.parametrize("flag", [("implausible-timing", "jump"), ("stage-reversal", "seen")])
def test_hours_that_are_contradicted_choose_no_assessment_time(flag):
    assert min(graded_hours(recording(125), flag=flag)) >= 123


@pytest.mark.parametrize("expansion", [1, 4])
def test_what_may_be_a_morula_is_graded_as_uncertain_and_no_surer_than_its_stage(expansion):
    still = [Frame(0, 116, expansion=expansion)]
    findings = analyse(still, "early-blastocyst", or_else=("morula",))
    assert findings["gardner-expansion"].value == expansion
    for finding in findings.values():
        assert finding.alternatives
        assert finding.confidence == 0.44
        assert "may not be a blastocyst yet" in finding.note
    sure = analyse(still, "early-blastocyst", or_else=("blastocyst",))["gardner"]
    assert (sure.confidence, sure.alternatives) == (0.95, ())


def test_without_times_no_earlier_image_is_graded_since_it_may_be_days_older():
    sharper_and_earlier, last = Frame(0, None, blur=0.8), Frame(1, None)
    assert select([sharper_and_earlier, last], None).frames == [last]
