"""The real images of the explanation benchmark, each with the findings that are read from it."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from unittest.mock import patch

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.imaging.localisation import Square
from embryonode.imaging.preprocessing import CROP_SIDE
from embryonode.models.bundle import Bundle
from embryonode.models.downloads import default_models_dir
from embryonode_plugins.gardner import analyser as gardner
from embryonode_plugins.quality import analyser as quality
from embryonode_plugins.staging.analyser import Staging
from tests.requirements import embryo_data

ANALYSERS = [Staging(), gardner.Gardner(gardner.Settings()), quality.Quality(quality.Settings())]
ONE_THREAD = patch("os.sched_getaffinity", return_value={0})
"""So that processor time is not spent by threads that wait for each other."""
_WORK = SharedWork(default_models_dir())


@cache
def bundled(folder):
    return BundledModel(Bundle.open(folder))


@dataclass
class Still:
    """The SDK's `Embryo`, of one image at 116 h."""

    path: Path
    findings: dict = field(default_factory=dict)
    model: object = bundled
    skim: object = _WORK.skim

    @cached_property
    def point(self):
        point = _WORK.time_point_of([self.path])
        point.hours = 116.0
        return point

    @property
    def time_points(self):
        return [self.point]

    @property
    def crop(self):
        """At the size that the models take."""
        return Square.whole(self.point.crop()).cut(self.point.crop(), CROP_SIDE)

    def analysed(self):
        for analyser in ANALYSERS:
            self.findings |= {each.code: each for each in analyser.analyse(self)}
        return self

    def predictor(self, code):
        analyser = next(each for each in ANALYSERS if code in each.provides)
        return lambda crops: analyser.predict_batch(self, self.findings[code], crops)


# The methods were tuned on the first 40 images of SFU and Hung Vuong, and on one Nantes embryo.
def sfu():
    return sorted((embryo_data() / "sfu/images").iterdir())[40:]


def hung_vuong():
    return sorted((embryo_data() / "hung-vuong/images").glob("D5_*"))[40:]


def embpred():
    return sorted((embryo_data() / "embpred/sample_images").iterdir())


def compared(rounds):
    """Images and codes for the comparison with the package, chosen before any was explained."""
    for index, stage in enumerate(("t4", "tB", "t2", "tM", "t8", "t1")[:rounds]):
        yield hung_vuong()[::12][index], "quality"
        yield embryo_data() / f"embpred/sample_images/{stage}.jpeg", "stage"
        yield sfu()[::12][index], ("gardner-expansion", "gardner-icm", "gardner-te")[index % 3]
        yield sfu()[::12][-1 - index], "quality"
