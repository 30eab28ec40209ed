"""Trains the paper's fusion networks against the Laplacian pyramid, and compares them all."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.imaging.fusion import fuse, grey, sharpness
from embryonode.imaging.localisation import Square, detector_of
from embryonode.imaging.views import Views
from embryonode.models.bundle import Bundle
from embryonode.sdk import Floats, Pixels, Task
from embryonode.simulator import FOCAL_OFFSETS_UM
from embryonode.simulator.simulation import ALL_IN_FOCUS
from embryonode.training import splits
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import ContactSheet, Evaluation, Table, write_card
from embryonode.training.fit import Schedule, fit, forward, on_device
from embryonode.training.fusion_networks import NAMES, PLANES, FusionNetwork, seven_planes
from embryonode.training.packaging import write_bundle
from embryonode.training.preparation import planes_of, prepare, stamp
from embryonode.training.run import Run
from embryonode.training.scenes import simulation_at_any_stage, training_embryo

NAME = "fusion"
_PATCH = 64
_PATCHES = 12
Fusion = Callable[[Sequence[Pixels]], Pixels]


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    name = run.architecture or NAMES[0]
    torch.manual_seed(run.seed)
    network = FusionNetwork(name)
    steps, batch, count = run.steps or 1500, run.batch_size or 32, run.simulated or 2000
    held_out = splits.named(dataset.examples, run.hold_out)
    pairs = zip(dataset.examples, held_out, strict=True)
    real = [example for example, held in pairs if len(example.planes) > 1 and not held]
    folder = run.path_for("stacks", count, stamp(real))
    items: list[int | Example] = [*range(count), *real]
    shape = (PLANES + 1, _PATCH, _PATCH)
    prepared = prepare(folder, items, _patches, (_PATCHES, *shape), "Fusing", run.progress)
    patches = prepared.arrays.reshape(-1, *shape)

    def loss(rng: np.random.Generator) -> Tensor:
        drawn = on_device(patches[rng.integers(len(patches), size=batch)])
        return functional.mse_loss(forward(network, drawn[:, :-1]), drawn[:, -1:])

    schedule = Schedule(steps, 2e-3, run.seed)
    checkpoint = run.path_for(name, folder.name, schedule, batch)
    fit(network, loss, schedule, checkpoint, f"Training {name}", run.progress)
    inputs = torch.from_numpy(patches[:2, :-1].astype(np.float32))
    bundle, facts = write_bundle(
        out, network, inputs, real, any_size=True, name=NAME, architecture=name
    )
    evaluation = evaluate(dataset, [bundle], run, stacks=min(count, 8))
    facts |= {"Training": f"{steps} steps of {batch}, {count} simulated stacks, seed {run.seed}"}
    limits = ["It imitates the Laplacian pyramid, so it shares that method's faults."]
    write_card(bundle, evaluation, dataset, real, facts, limits)
    return evaluation


def _patches(item: int | Example) -> tuple[Floats, None]:
    """Seven planes and their Laplacian fusion. A third of the simulated stacks lack some planes."""
    rng = np.random.default_rng(item if isinstance(item, int) else 0)
    if isinstance(item, int):
        simulation, hours = training_embryo(item)
        kept = rng.choice(PLANES, rng.integers(2, PLANES) if rng.random() < 0.33 else PLANES, False)
        planes = simulation.expose(hours, [FOCAL_OFFSETS_UM[i] for i in sorted(kept)]).planes
    else:
        planes = [grey(plane) for plane in planes_of(item)] or [np.zeros((8, 8), np.uint8)]
    layers = np.concatenate([seven_planes(planes), fuse(planes)[None] / np.float32(255)])
    layers = np.pad(layers, [(0, 0), *((0, max(0, _PATCH - n)) for n in layers.shape[1:])], "edge")
    corners = (rng.beta(3, 3, (_PATCHES, 2)) * (np.array(layers.shape[1:]) - _PATCH)).astype(int)
    return np.array([layers[:, y : y + _PATCH, x : x + _PATCH] for y, x in corners]), None


def _by_network(bundle: Bundle, planes: Sequence[Pixels]) -> Pixels:
    return np.asarray(np.rint(bundle.network(seven_planes(planes))[0] * 255), np.uint8)


def evaluate(
    dataset: Dataset, bundles: Sequence[Bundle], run: Run, stacks: int | None = None
) -> Evaluation:
    """The sharpest plane, the pyramid and each network, on the same unseen stacks."""
    work, task = SharedWork(run.models_dir), load_plugins().tasks["staging"]
    assert isinstance(task, Task)
    detector, staging = detector_of(work.localiser.network), BundledModel(Bundle.open(task.bundle))
    seen = {digest for bundle in bundles for digest in bundle.manifest.trained_on}
    real = splits.unseen([e for e in dataset.examples if len(e.planes) > 1], seen)[:stacks]
    cases: list[tuple[list[Pixels], Pixels | None, str]] = []
    for seed in range(stacks or run.simulated or 200):
        simulation, hours = simulation_at_any_stage(seed)
        *planes, ideal = simulation.expose(hours, [*FOCAL_OFFSETS_UM, ALL_IN_FOCUS]).planes
        cases.append((planes, ideal, simulation.development.phase(hours)))
    simulated = len(cases)
    for example in real:
        if planes := [grey(plane) for plane in planes_of(example)]:
            cases.append((planes, None, example.labels.get(task.label, "")))

    methods: dict[str, Fusion] = {
        "sharpest plane": lambda planes: max(planes, key=sharpness),
        "Laplacian pyramid": fuse,
    } | {bundle.manifest.architecture: partial(_by_network, bundle) for bundle in bundles}
    scale, rows, sheets = next(iter(task.scales.values())), [], []
    scratch = run.path_for("fused").with_suffix(".png")
    for name, method in methods.items():
        seconds, sharp, errors, right, tiles = [], [], [], [], []
        for done, (planes, truth, label) in enumerate(cases):
            run.progress(f"Fusing by {name}", done, len(cases))
            reference = Views.of(planes, detector)
            started = time.perf_counter()
            image = method(planes)
            seconds.append((time.perf_counter() - started) * 500**2 / image.size)
            if name == "sharpest plane":  # Judged on the embryo, since the well's wall is sharper.
                image = reference.image("plane")
            outline = reference.location.outline
            cells = Square.around(outline, 1) if len(outline) else Square.whole(image)
            sharp.append(
                sharpness(cells.cut(image)) / sharpness(cells.cut(reference.image("plane")))
            )
            if truth is not None:
                errors.append(
                    np.sqrt(np.mean((cells.cut(image) - cells.cut(truth).astype(float)) ** 2))
                )
            cv2.imwrite(str(scratch), image)
            point = work.time_point_of([scratch])
            prediction = staging.predict(point)
            admitted = {
                scale.get(each) for each in (task.read_label(label) if label else task.classes)
            }
            answer = scale.get(task.classes[int(prediction.probabilities.argmax())])
            right.append(answer in admitted and not task.withholds(point.location(), prediction))
            if done < 4 or simulated <= done < simulated + 4:
                tiles.append(("simulated" if truth is not None else "real", cells.cut(image, 252)))
        rows.append(
            (
                name,
                f"{1000 * np.median(seconds):.1f}",
                f"{np.mean(sharp):.2f}",
                f"{np.mean(errors):.1f}",
                f"{np.mean(right[:simulated]):.1%} of {simulated}",
                f"{sum(right[simulated:])} of {len(cases) - simulated}",
            )
        )
        sheets.append(ContactSheet(name, tiles))
    header = ("Method", "ms", "Sharpness", "Error", "Staged right, simulated", "Staged right, real")
    note = (
        "Time is the median for a stack, scaled to 500 px. Sharpness is the embryo's mean squared "
        "gradient as a multiple of the sharpest plane's. Error is the root mean square difference "
        "in grey levels, over the embryo, from the simulator's all-in-focus truth."
    )
    method_text = "Every method fuses the same stacks, which no network was trained on."
    return Evaluation("Fusion", method_text, [Table("Results", header, rows, note)], sheets=sheets)
