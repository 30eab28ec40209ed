"""What the 8-bit backbone changes, for the two models that skim a recording with it.

Run `python -m benchmarks.accuracy.skimming DATA [COSTEM BUNDLE]`.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.models.bundle import Bundle
from embryonode.models.downloads import default_models_dir
from embryonode.training.datasets import read_datasets
from embryonode_plugins.staging.task import CLASSES, TASK, read_label, withholds
from embryonode_plugins.video_grade.costem import serving, simulated
from embryonode_plugins.video_grade.costem.sampling import SLOT_HOURS
from embryonode_plugins.video_grade.grades import GRADES

UNLEARNT = ("AA83-7", "78645636", "RC545-2-5", "RM126-6")
WORK = SharedWork(default_models_dir())
WAYS = {"exact": lambda look, points: [*map(look, points)], "8-bit": WORK.skim}


def real_frames(data, scratch):
    """Those that the classifier never learnt are few, so the others are scored too."""
    sources = [data / name for name in ("nantes", "stork-v", "embpred")]
    labelled = [e for e in read_datasets(sources, "stage", scratch).examples if "stage" in e.labels]
    unlearnt = [each for each in labelled if each.embryo in UNLEARNT or each.source == "embpred"]
    return {"never learnt": unlearnt, "learnt": [e for e in labelled if e not in unlearnt]}


def staging(title, examples):
    model, points = BundledModel(Bundle.open(TASK.bundle)), []
    points += (WORK.time_point_of(each.planes) for each in examples)
    admitted = np.array([np.isin(CLASSES, [*read_label(e.labels["stage"])]) for e in examples])
    for way, skim in WAYS.items():
        found = skim(model.predict, points)
        chances = np.array([each.probabilities for each in found])
        right = admitted[np.arange(len(found)), chances.argmax(axis=1)]
        withheld = sum(bool(withholds(p.location(), f)) for p, f in zip(points, found, strict=True))
        print(
            f"Staging, {title}, {way}: {right.mean():.1%} of {len(right)} right; mean confidence "
            f"{chances.max(axis=1).mean():.1%}; {withheld} withheld; median strangeness "
            f"{np.median([each.strangeness for each in found]):.3f}"
        )


def costem(bundle, scratch, embryos=24):
    """On recordings that are composed as in training, of embryos that no training run draws."""
    model, answers, grades = BundledModel(Bundle.open(bundle)), {way: [] for way in WAYS}, []
    for seed in range(1 << 20, (1 << 20) + embryos):
        poses = [scratch / f"{seed}-{number}.png" for number in range(simulated.POSES)]
        for number, path in enumerate(poses):
            cv2.imwrite(str(path), simulated.pose((seed, number))[0][0])
        looks, rng = simulated.simulation_of(seed).development, np.random.default_rng(seed)
        for growth in [simulated.retimed(looks, rng) for _ in range(simulated.TIMINGS)]:
            shown = np.searchsorted(simulated.milestones(growth), SLOT_HOURS, side="right")
            points = [WORK.time_point_of([poses[number]]) for number in shown]
            for point, hours in zip(points, SLOT_HOURS, strict=True):
                point.hours = hours
            grades.append(GRADES.index(simulated.grade_of(growth)))
            for way, skim in WAYS.items():
                graded = serving.grade(model, points, skim)
                answers[way].append(
                    -1 if isinstance(graded, str) else graded.probabilities.argmax()
                )
    for way, given in answers.items():
        print(
            f"CoSTeM, {way}: {np.equal(given, grades).mean():.1%} of {len(grades)} right; "
            f"{given.count(-1)} refused; {np.equal(given, answers['exact']).mean():.1%} as exact"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for title, examples in real_frames(Path(sys.argv[1]), Path(folder)).items():
            staging(title, examples)
        for given in sys.argv[2:]:
            costem(Path(given), Path(folder))
