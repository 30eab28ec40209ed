"""Event times against the truth, beside the prior alone, and what examining few frames costs.

Run `python -m benchmarks.accuracy.morphokinetics DATA [SIMULATED RECORDINGS] [BUNDLE]`.
"""

import random
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.models.bundle import Bundle
from embryonode.models.downloads import default_models_dir
from embryonode.simulator import Optics, Simulation
from embryonode.training.datasets import read_datasets
from embryonode_plugins import staging
from embryonode_plugins.stages import EVENTS
from embryonode_plugins.staging import looks, survey
from embryonode_plugins.staging.durations import Durations
from embryonode_plugins.staging.task import CLASSES, TASK, read_label


def record_of(frames, shift=0):
    stacks = [
        FocalStack(
            planes=[Image(path=path, name=path.name, fingerprint=str(path))],
            hours_post_insemination=hours + shift,
        )
        for hours, path in frames
    ]
    return EmbryoRecord(specimen=Specimen(uid="1", identifier="1"), stacks=stacks)


def real_recordings(data, scratch):
    """Under names that say nothing. The truth is the hour of the first frame of each phase."""
    examples = read_datasets([data / "nantes", data / "stork-v"], "stage", scratch).examples
    for name, embryo in (("AA83-7", "AA83-7"), ("stork-v", "78645636")):
        frames, truth, reached = [], {}, None
        for example in sorted((e for e in examples if e.embryo == embryo), key=lambda e: e.hours):
            copy = shutil.copy(example.planes[0], scratch / f"{random.getrandbits(64):x}.jpg")
            frames.append((example.hours, copy))
            phase = CLASSES.index(min(read_label(example.labels.get("stage", "t1"))))
            if reached is not None and phase > reached:
                truth[EVENTS[phase - 1]] = example.hours
            reached = phase
        yield name, frames, truth


def simulated_recording(seed, scratch):
    """Every 15 minutes in one plane, under a microscope of its own."""
    optics = replace(Optics.draw(np.random.default_rng(seed)), side_px=500, well_radius_um=128)
    simulation, frames = Simulation(seed, optics=optics), []
    for hours in np.arange(1, simulation.times["tEB"] + 6, 0.25):
        path = scratch / f"{seed}-{hours}.jpg"
        cv2.imwrite(str(path), simulation.expose(hours, [0]).planes[0])
        frames.append((float(hours), path))
    return frames, simulation.times


def times_of(runner, record):
    found = runner.analyse(record).findings
    return {f.code: f for f in found if f.code in EVENTS and f.value is not None}


def agreement(runner, frames):
    """For each event, whether examining every frame puts it within a frame of the survey's time."""
    record, spacing = record_of(frames), np.median(np.diff([hours for hours, _ in frames]))
    few = times_of(runner, record)
    with patch.object(survey, "FEW_FRAMES", len(frames)):
        every = times_of(runner, record)
    # Times are reported to a tenth of an hour, so a frame's spacing is rounded likewise.
    return [
        code in few
        and code in every
        and abs(few[code].value - every[code].value) <= spacing + 0.051
        for code in few | every
    ]


def main(data, recordings="3", bundle=TASK.bundle):
    runner = Runner(
        plugins_from({"staging": staging}), default_models_dir(), {TASK.name: Path(bundle)}
    )
    prior = Durations(Bundle.open(Path(bundle)).manifest.extras).medians()
    runner.warm_up()
    agreed, errors, prior_errors, covered = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, frames, truth in real_recordings(Path(data), Path(folder)):
            for shift in (0, 8):
                found = times_of(runner, record_of(frames, shift))
                for code, hour in ((code, hour + shift) for code, hour in truth.items()):
                    it = found.get(code)
                    ours = f"{it.value - hour:+.1f} h, interval {it.interval}" if it else "no time"
                    alone = f"prior {prior[code] - hour:+.1f}"
                    print(f"{name} +{shift} h {code} at {hour:.1f}: {ours}; {alone}")
            agreed += agreement(runner, frames)
        print(f"Real: {sum(agreed)} of {len(agreed)} events agree with examining every frame")
        for seed in range(int(recordings)):
            frames, truth = simulated_recording(seed, Path(folder))
            began = time.perf_counter()
            with patch.object(looks, "look_at", wraps=looks.look_at) as look:
                found = times_of(runner, record_of(frames))
            seconds = time.perf_counter() - began
            print(f"Simulated {seed}: {look.call_count} of {len(frames)} frames, {seconds:.1f} s")
            for code, hour in truth.items():
                it = found.get(code)
                errors.append(abs(it.value - hour) if it else np.inf)
                prior_errors.append(abs(prior[code] - hour))
                covered.append(bool(it) and it.interval[0] <= hour <= it.interval[1])
            agreed += agreement(runner, frames)
    if errors:
        ours, alone = 60 * np.median(errors), 60 * np.median(prior_errors)
        print(f"Median error {ours:.0f} min; prior {alone:.0f}")
        print(f"{sum(covered)} of {len(covered)} intervals hold the truth")
        print(f"In all, {sum(agreed)} of {len(agreed)} events agree with examining every frame")


if __name__ == "__main__":
    main(*sys.argv[1:])
