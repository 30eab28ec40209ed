"""Made-up timelines, and descriptors that show a stage, to test training without any image."""

from pathlib import Path

import numpy as np

from embryonode.sdk.training import Development, Example
from embryonode_plugins.blastocyst.training.courses import Course
from embryonode_plugins.blastocyst.training.material import Material
from embryonode_plugins.stages import STAGES

_OPENED = {"t2": 1, "t3": 2, "t4": 3, "t5": 4, "t8": 5, "tM": 6, "tSB": 7, "tB": 8}


def course(number, end=140.0, arrest=np.inf):
    times = Development.draw(np.random.default_rng(number)).times
    entries = {stage: times[e] for e, stage in _OPENED.items() if times[e] <= min(end, arrest)}
    return Course(f"clinic/{number}", 0.0, end, {0: 0.0} | entries)


def material(courses, donors=20):
    """The first `donors` patients each lend one image of every stage."""
    stages = np.tile(np.arange(len(STAGES)), donors)
    groups = np.repeat([each.group for each in courses[:donors]], len(STAGES))
    noise = np.random.default_rng(0).normal(0, 0.05, (len(stages), len(STAGES)))
    examples = [Example((Path(str(row)),), "clinic", group) for row, group in enumerate(groups)]
    descriptors = (np.eye(len(STAGES))[stages] + noise).astype(np.float32)
    return Material(courses, examples, descriptors, stages, np.full(len(stages), "clinic"), groups)
