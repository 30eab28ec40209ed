"""An embryo whose frames are classified by a script, to test decoding apart from any network."""

from dataclasses import dataclass, field

import numpy as np

from embryonode.models.bundle import Bundle
from embryonode.sdk import Location, UnreadableTimePointError
from embryonode_plugins.staging.analyser import Staging
from embryonode_plugins.staging.task import CLASSES, TASK

USUAL = {
    "t2": 26,
    "t3": 37,
    "t4": 38.5,
    "t5": 50,
    "t8": 57,
    "tM": 88,
    "tSB": 98,
    "tB": 107,
    "tEB": 112,
}
_SQUARE = np.array([[0, 0], [100, 0], [100, 100], [0, 100]], np.float32)


@dataclass
class Frame:
    index: int
    hours: float | None
    shows: str | dict
    pixel_size_um: float | None = None
    strangeness: float = 0.5
    examined: bool = False
    checked: bool = False

    def location(self):
        self.examined = True
        if self.shows == "unreadable":
            raise UnreadableTimePointError("It is cut short.")
        faults = {"empty": "no-embryo", "dark": "dark"}
        return Location(_SQUARE, faults.get(str(self.shows)))

    def remember(self, key, compute):
        return compute()


@dataclass
class Scripted:
    time_points: list
    extras: dict = field(default_factory=lambda: Bundle.open(TASK.bundle).manifest.extras)

    fingerprint = "scripted"

    def model(self, bundle):
        return self

    def skim(self, look, points):
        return [look(point) for point in points]

    def evidence_map(self, frame, classes):
        return None

    def probabilities(self, frame):
        shares = frame.shows if isinstance(frame.shows, dict) else {frame.shows: 0.96}
        chances = np.array([shares.get(name, 0.004) for name in CLASSES], np.float32)
        return chances / chances.sum()

    def strangeness(self, frame):
        frame.checked = True
        return frame.strangeness

    def analyse(self):
        return {finding.code: finding for finding in Staging().analyse(self)}


def following(times):
    return lambda hour: CLASSES[sum(hour >= time for time in times.values())]


def recording(hours, shows):
    return Scripted([Frame(index, float(hour), shows(hour)) for index, hour in enumerate(hours)])


def every_quarter_hour(first=1, last=120):
    return np.arange(first, last + 0.01, 0.25)
