"""Speed and faithfulness of LIME and of the evidence maps, on real images.

Run `OMP_NUM_THREADS=1 python -m benchmarks.explanations FOLDER [lime|maps|heads|icm]...`. Each
image's results are kept in FOLDER, so a run can be resumed. Empty it after a change to the code.
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.explanations import checks, images, lime_package
from embryonode_plugins.explain.explainer import Lime, Settings, scores
from embryonode_plugins.explain.superpixels import Superpixels, segment
from embryonode_plugins.explain.surrogate import nearness, r_squared
from embryonode_plugins.gardner import reading, scale
from embryonode_plugins.quality.task import BUNDLE as QUALITY
from embryonode_plugins.staging.analyser import classes_of
from embryonode_plugins.staging.task import TASK

LIME = Lime(Settings())
CODES = ("stage", "gardner", "gardner-expansion", "gardner-icm", "gardner-te", "quality")
FRESH = 64


def fresh_fidelity(superpixels, surrogate, predict):
    """As the package perturbs and weights: each region takes its mean grey, with even odds."""
    shown = np.random.default_rng(2024).random((FRESH, superpixels.count)) < 0.5
    chances = scores(superpixels, shown, predict)
    return r_squared(chances, surrogate(shown), nearness(shown, lime_package.KERNEL_WIDTH))


def against_the_package(still, code, folder):
    predict, theirs = still.predictor(code), lime_package.explained(still, code, folder)
    segment(still.crop, 12)  # Imports are not timed, for either.
    began = time.process_time()
    ours = LIME.fit(still.crop, predict)
    seconds = time.process_time() - began

    def their_surrogate(shown):
        return theirs["intercept"] + shown @ theirs["slopes"]

    their_regions = Superpixels(still.crop, theirs["labels"])
    found = {
        "seconds": seconds,
        "package seconds": float(theirs["seconds"]),
        "fresh": fresh_fidelity(ours.superpixels, ours.surrogate, predict),
        "package fresh": fresh_fidelity(their_regions, their_surrogate, predict),
        "package, equal time": lime_package.fidelity_with(theirs, LIME.settings.perturbations),
        "stated": ours.fidelity,
        **checks.deletion(ours.superpixels, ours.effects, predict, 3),
    }
    if code == "quality":
        shuffled = replace(still, model=checks.with_random_head)
        effects = LIME.fit(still.crop, shuffled.predictor(code)).effects
        found["|r| with a random head"] = abs(np.corrcoef(ours.effects, effects)[0, 1])
    return found


def of_the_icm(still, code, folder):
    if (icm := checks.icm_of(still)) is None:
        return {}
    ours = LIME.fit(still.crop, predict := still.predictor(code))
    labels, order = ours.superpixels.labels, np.argsort(-np.abs(ours.effects))
    each = [checks.overlap(labels == region, icm) for region in order]
    return {
        "stated": ours.fidelity,
        "IoU top 1": each[0],
        "IoU top 3": checks.overlap(np.isin(labels, order[:3]), icm),
        "IoU any 1": np.mean(each),
        "IoU best 1": max(each),
        **checks.deletion(ours.superpixels, ours.effects, predict, 3),
    }


def of_the_map(still, code, folder):
    finding = still.findings[code]
    cells = np.float32(finding.evidence_map.cells)
    found = checks.map_deletion(still, code)
    fresh = still.point.with_crop(still.crop)  # Nothing is cached for it.
    began = time.process_time()
    _predict_all(fresh)
    read = time.process_time()
    _map_by(images.bundled, fresh, finding)
    found |= {"ms": 1000 * (time.process_time() - read), "ms of the models": 1000 * (read - began)}
    if code == "gardner-icm" and (icm := checks.icm_of(still)) is not None:
        strength = cv2.resize(np.abs(cells), icm.shape)
        found["IoU"] = checks.overlap(strength > strength.max() / 4, icm)
    return found


def with_random_heads(still, code, folder):
    """The correlation of each map with those of three bundles whose weights were shuffled."""
    finding, found = still.findings[code], {}
    for name, whole in {"last layer": False, "whole head": True}.items():
        loads = (partial(checks.with_random_head, seed=seed, whole=whole) for seed in range(3))
        maps = [finding.evidence_map, *(_map_by(load, still.point, finding) for load in loads)]
        likeness = np.corrcoef([np.ravel(each.cells) for each in maps])[0, 1:]
        found |= {f"r, {name}": likeness.mean(), f"|r|, {name}": np.abs(likeness).mean()}
    return found


def _predict_all(point):
    images.bundled(TASK.bundle).predict(point)
    images.bundled(QUALITY).predict(point)
    grader = images.bundled(scale.BUNDLE)
    reading.read(grader, grader.extras["layers"], point)


def _map_by(load, point, finding):
    if finding.code == "stage":
        return load(TASK.bundle).evidence_map(point, classes_of(finding))
    if finding.code == "quality":
        return load(QUALITY).evidence_map(point, [finding.value])
    model, marks = load(scale.BUNDLE), scale.marks_in(finding.code, finding.value)
    return reading.evidence_map(model, model.extras["layers"], point, marks)


def run(measure, cases, folder):
    """A finding that the node withholds, or does not give, is passed over."""
    rows = []
    for path, code in cases:
        kept = folder / f"{measure.__name__}-{path.stem}-{code}.json"
        if not kept.exists():
            still = images.Still(path).analysed()
            given = code in still.findings and not still.findings[code].withheld
            kept.write_text(json.dumps(measure(still, code, folder) if given else {}))
        if row := json.loads(kept.read_text()):
            rows.append((code, row))
            print(path.name, code, _written(row), file=sys.stderr, flush=True)
    for group in (*CODES, "all"):
        if chosen := [row for code, row in rows if group in (code, "all")]:
            names = dict.fromkeys(name for row in chosen for name in row)
            means = {name: np.mean([row[name] for row in chosen if name in row]) for name in names}
            if "top" in means:
                means["top beats random"] = np.mean([row["top"] > row["random"] for row in chosen])
            print(f"{group} ({len(chosen)}): {_written(means)}")


def _written(row):
    return ", ".join(f"{name} {value:.3f}" for name, value in row.items())


def main(folder, *parts):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    stills = [*images.embpred(), *images.hung_vuong()[::30], *images.sfu()[::20]]
    plans = {
        "lime": (against_the_package, images.compared(rounds=2)),
        "maps": (of_the_map, [(path, code) for path in stills for code in CODES]),
        "heads": (with_random_heads, [(path, code) for path in stills for code in CODES]),
        "icm": (of_the_icm, [(path, "gardner-icm") for path in images.sfu()[::20]]),
    }
    for part in parts or plans:
        print(f"== {part}")
        with images.ONE_THREAD:
            run(*plans[part], folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
