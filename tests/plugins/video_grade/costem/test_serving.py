from dataclasses import dataclass

import numpy as np
import pytest

from embryonode.sdk import Location, UnreadableTimePointError
from tests.plugins.video_grade.scripted import recording


@dataclass
class Frame:
    index: int
    hours: float
    fault: str | None = None

    def location(self):
        if self.fault == "unreadable":
            raise UnreadableTimePointError("It is cut short.")
        return Location(np.zeros((0, 2), np.float32), self.fault)

    def features(self, preprocessing, layer):
        return np.full((1, 1), self.hours, np.float32)

    def remember(self, key, compute):
        return compute()


@dataclass
class Model:
    """It attends to frames in proportion to their hours."""

    logits: tuple = (0, 0, 5)
    distance: float = 0.5
    beats_chance: bool = True
    simulated: bool = False
    fingerprint = "scripted"

    @property
    def extras(self):
        coverage = {"frames": 30, "from_hours": 20, "until_hours": 110}
        fixed = {"shares_backbone": True, "temperature": 1, "simulated": self.simulated}
        return fixed | {"coverage": coverage, "beats_chance": self.beats_chance}

    def strangeness(self, point):
        return self.distance

    def run(self, example, part=None):
        if part:
            return example[:2, 0]
        return np.append(self.logits, example[:, 0, 0] / example[:, 0, 0].sum())


def embryo(model, until=116, faults=None):
    scripted = recording(until).gardner("A", "A")
    faults = faults or {}
    scripted.time_points = [
        Frame(p.index, p.hours, faults.get(p.hours)) for p in scripted.time_points
    ]
    scripted.model = model
    return scripted


def test_the_model_grades_in_place_of_the_rules_and_reports_the_frames_it_selected():
    scripted = embryo(Model(), faults={114: "unreadable", 112: "dark"})
    finding = scripted.graded()
    assert (finding.value, finding.alternatives, finding.confidence) == ("poor", (), 0.99)
    assert [scripted.time_points[i].hours for i in finding.evidence[:3]] == [116, 110, 108]
    assert finding.weights[0] == pytest.approx(116 / (sum(range(16, 111, 2)) + 116), abs=1e-3)
    assert finding.note.startswith("Method: the CoSTeM model, on 49 frames from 16 to 116 h.")


def test_a_close_call_and_a_model_that_does_not_beat_chance_are_uncertain():
    assert embryo(Model(logits=(0, 4, 5))).grades() == ("poor", "fair")
    assert {*embryo(Model(beats_chance=False)).grades()} == {"good", "fair", "poor"}
    assert {*embryo(Model(simulated=True)).grades()} == {"good", "fair", "poor"}


@pytest.mark.parametrize(
    ("scripted", "cause"),
    [
        (embryo(Model(), until=54), "it needs at least 30 usable frames"),
        (embryo(Model(), faults=dict.fromkeys(range(200), "blurred")), "it needs at least 30"),
        (embryo(Model(distance=1.2)), "these images are unlike"),
    ],
)
def test_the_rules_take_over_where_the_model_does_not_apply_and_say_so(scripted, cause):
    finding = scripted.graded()
    assert finding.value == "good"
    assert f"The clinic's model was not used, because {cause}" in finding.note
