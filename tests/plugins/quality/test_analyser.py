from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.sdk import Finding, Location, Prediction, UnreadableTimePointError
from embryonode_plugins import quality
from embryonode_plugins.quality.task import BEATS_CHANCE, CLASSES, Answer

EARLY, FULL = "early-blastocyst", "blastocyst"


@dataclass
class Frame:
    hours: float | None
    good: float
    strangeness: float = 0.5
    fault: str | None = None
    index: int = 0
    side: float = 100

    def location(self):
        if self.fault == "unreadable":
            raise UnreadableTimePointError("It is cut short.")
        return Location(np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.side, self.fault)

    def remember(self, key, compute):
        return compute()


@dataclass
class Scripted:
    time_points: tuple
    findings: dict
    extras: dict = field(default_factory=lambda: {BEATS_CHANCE: True})
    classes = CLASSES

    def model(self, bundle):
        return self

    def evidence_map(self, frame, classes):
        return None

    def predict(self, frame):
        return Prediction(np.array([1 - frame.good, frame.good], np.float32), frame.strangeness)


def found(code, values, **more):
    if values == "withheld":
        return Finding(code=code, withheld="It cannot be told.")
    return Finding(code=code, value=values[0], alternatives=values[1:], **more)


def judge(*frames, stage=(FULL,), expansion=(4,), last=-1, settings=None, flag=None, **model):
    for index, frame in enumerate(frames):
        frame.index = index
    findings = {flag: found(flag, ("seen",))} if flag else {}
    if stage:
        findings["stage"] = found("stage", stage, confidence=0.51, evidence=(frames[last].index,))
    if expansion:
        findings["gardner-expansion"] = found("gardner-expansion", expansion)
    [analyser] = plugins_from({"quality": quality}, {"quality": settings or {}}).analysers
    return next(iter(analyser.analyse(Scripted(frames, findings, **model))), None)


def test_a_clear_blastocyst_is_reported_with_its_time_and_image():
    finding = judge(Frame(117, 0.95))
    assert (finding.value, finding.confidence, finding.alternatives) == ("good", 0.95, ())
    assert (finding.at_hours, finding.evidence) == (117, (0,))


@pytest.mark.parametrize("stage", [None, "withheld", ("empty",), ("4-cell",), ("morula", EARLY)])
def test_what_is_no_blastocyst_gets_no_finding(stage):
    assert judge(Frame(120, 0.01), stage=stage) is None


@given(
    hours=st.none() | st.floats(0, 115.99),
    good=st.floats(0, 1),
    signs=st.sampled_from(
        [
            ((EARLY,), (4,)),
            ((FULL, EARLY), (4,)),
            ((FULL, "morula"), (4,)),
            ((FULL,), (2,)),
            ((FULL,), (3, 2)),
        ]
    ),
)
def test_what_may_be_early_is_never_poor_before_its_time_or_without_one(hours, good, signs):
    finding = judge(Frame(hours, good), stage=signs[0], expansion=signs[1])
    assert "poor" not in (finding.value, *finding.alternatives)
    # If it may be a morula, poor cannot be excluded however sure the model is, so it is withheld.
    assert finding.value == "good" or good < 0.9 or "morula" in signs[0]


@pytest.mark.parametrize("expansion", [None, "withheld"])
def test_staging_alone_allows_an_untimed_good_but_no_poor(expansion):
    assert judge(Frame(None, 0.7), expansion=expansion).value == "good"
    assert judge(Frame(None, 0.3), expansion=expansion).withheld


def test_the_reason_says_to_wait_or_to_give_the_time():
    assert "again from 116 h" in judge(Frame(104, 0.05), stage=(EARLY,)).withheld
    assert "insemination time" in judge(Frame(None, 0.05), stage=(EARLY,)).withheld


def test_an_early_blastocyst_can_be_poor_from_the_laboratorys_assessment_time():
    early = {"stage": (EARLY,), "expansion": (1,)}
    assert judge(Frame(116, 0.05), **early).value == "poor"
    assert judge(Frame(111, 0.05), **early).withheld
    assert judge(Frame(111, 0.05), **early, settings={"assessment_hours": 111}).value == "poor"


@pytest.mark.parametrize("hours", [None, 105])
def test_a_surely_full_blastocyst_can_be_poor_at_any_time(hours):
    assert judge(Frame(hours, 0.05), expansion=(3, 4)).value == "poor"


@pytest.mark.parametrize("settings", [{"assessment_hours": 5}, {"assessment_hour": 116}])
def test_a_wrong_setting_is_named(settings):
    failures = plugins_from({"quality": quality}, {"quality": settings}).failures
    assert "assessment_hour" in failures["quality"]


def test_another_microscope_is_withheld_however_sure_the_model_is():
    assert "another microscope" in judge(Frame(118, 0.99, strangeness=1.1)).withheld


def test_what_may_be_a_morula_is_uncertain_and_no_surer_than_its_stage():
    finding = judge(Frame(116, 0.04), stage=(EARLY, "morula"))
    assert (finding.value, finding.confidence, finding.alternatives) == ("poor", 0.51, ("good",))
    assert "may not be a blastocyst yet" in finding.note


@pytest.mark.parametrize("flag", ["implausible-timing", "stage-reversal"])
def test_hours_that_are_contradicted_do_not_make_an_early_blastocyst_poor(flag):
    assert "one embryo" in judge(Frame(118, 0.05), stage=(EARLY,), flag=flag).withheld
    assert judge(Frame(118, 0.95), flag=flag).value == "good"


def test_collapsed_images_are_passed_over():
    shrunken = [Frame(hours, 0.03, side=80) for hours in (119, 120, 121)]
    finding = judge(Frame(117, 0.97), Frame(118, 0.97), *shrunken)
    assert (finding.value, finding.alternatives, finding.evidence) == ("good", (), (1, 0))


def test_a_collapse_over_the_assessment_time_is_waited_out():
    finding = judge(Frame(114, 0.05), Frame(117, 0.05, side=80), stage=(EARLY,))
    assert "has collapsed" in finding.withheld


def test_one_poor_image_makes_a_good_blastocyst_uncertain_and_not_poor():
    finding = judge(Frame(117, 0.97), Frame(118, 0.97), Frame(119, 0.03))
    assert (finding.value, finding.alternatives) == ("good", ("poor",))


def test_a_growing_recording_keeps_the_earlier_images_that_it_examined():
    frames = [Frame(hours, 0.95) for hours in np.arange(116, 121, 0.25)]
    assert judge(*frames[:-1]).evidence == (18, 12, 8)
    assert judge(*frames).evidence == (19, 12, 8)


def test_images_from_before_the_assessment_time_do_not_make_it_poor():
    finding = judge(Frame(114, 0.01), Frame(115, 0.01), Frame(116, 0.8))
    assert (finding.value, finding.evidence) == ("good", (2,))


def test_unfit_images_and_an_emptied_well_are_passed_over():
    frames = [Frame(117, 0, fault="unreadable"), Frame(118, 0, fault="dark"), Frame(119, 0.95)]
    finding = judge(*frames, Frame(120, 0, fault="no-embryo"), last=2)
    assert (finding.value, finding.evidence) == ("good", (2,))
    assert "Take another" in judge(Frame(118, 0.95, fault="blurred")).withheld


def test_a_model_that_did_not_beat_chance_is_always_uncertain():
    assert judge(Frame(118, 0.99), extras={BEATS_CHANCE: False}).alternatives == ("poor",)


@given(st.floats(0, 1))
def test_an_answer_names_the_likelier_class_and_is_never_certain(chance):
    answer = Answer.of(chance, beats_chance=True)
    said = answer.confidence if answer.value == "good" else 1 - answer.confidence
    assert said == pytest.approx(chance, abs=0.0101)
    assert 0.5 <= answer.confidence < 1
    assert bool(answer.alternatives) == (answer.confidence < 0.9)
