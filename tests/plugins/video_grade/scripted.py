"""An embryo whose earlier findings are given by the test."""

from dataclasses import dataclass, field
from types import SimpleNamespace

from embryonode.sdk import PHASES, Facts, Finding
from embryonode_plugins import video_grade
from tests.plugins.staging.scripted import USUAL

FLAWLESS = {"fragmentation_percent": 5, "stage_specific_cell_size": True, "multinucleation": False}


@dataclass
class Scripted:
    time_points: list
    findings: dict
    facts: Facts = field(default_factory=lambda: Facts(**FLAWLESS))
    model: object = None

    def clinic_model(self, name):
        return self.model

    def skim(self, look, points):
        return [look(point) for point in points]

    def entered(self, **facts):
        self.facts = Facts(**FLAWLESS | facts)
        return self

    def found(self, code, value=None, **more):
        self.findings[code] = Finding(code=code, value=value, **more)
        return self

    def gardner(self, icm, te):
        return self.found("gardner-icm", icm).found("gardner-te", te)

    def graded(self, **settings):
        [analyser] = video_grade.register_analysers(settings)
        return next(analyser.analyse(self), None)

    def grades(self, **settings):
        finding = self.graded(**settings)
        return (finding.value, *finding.alternatives)


def still(stage, hours, *alternatives):
    embryo = Scripted([SimpleNamespace(index=0, hours=hours)], {})
    return embryo.found("stage", stage, at_hours=hours, alternatives=alternatives, evidence=(0,))


def recording(until, start=2, doubt=0.2, **times):
    """One image an hour. Each event is known to within `doubt` hours."""
    hours = range(start, until + 1)
    embryo = Scripted([SimpleNamespace(index=i, hours=h) for i, h in enumerate(hours)], {})
    reached = {code: time for code, time in (USUAL | times).items() if time <= until}
    for code, time in reached.items():
        if time <= start:
            embryo.found(code, withheld="It happened before the first usable image.")
        else:
            interval = (time - doubt, time + doubt)
            embryo.found(code, float(time), interval=interval, evidence=(int(time) - start,))
    stage = PHASES[len(reached)].stage
    return embryo.found("stage", stage, at_hours=until, evidence=(len(hours) - 1,))
