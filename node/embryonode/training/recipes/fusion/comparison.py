"""The sharpest plane, the pyramid and each fusion network, on the same unseen stacks."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.imaging.fusion import fuse, grey, sharpness
from embryonode.imaging.localisation import Square, detector_of
from embryonode.imaging.views import Views
from embryonode.models.bundle import Bundle
from embryonode.sdk import Pixels, Task
from embryonode.simulator import FOCAL_OFFSETS_UM
from embryonode.simulator.simulation import ALL_IN_FOCUS
from embryonode.training import splits
from embryonode.training.datasets import Dataset
from embryonode.training.evaluation import ContactSheet, Evaluation, Table
from embryonode.training.images.preparation import planes_of
from embryonode.training.images.scenes import simulation_at_any_stage
from embryonode.training.recipes.fusion.networks import seven_planes
from embryonode.training.run import Run

Fusion = Callable[[Sequence[Pixels]], Pixels]

_SHARPEST = "sharpest plane"
_TILES_OF_A_KIND = 4
_HEADER = ("Method", "ms", "Sharpness", "Error", "Staged right, simulated", "Staged right, real")
_METHOD = "Every method fuses the same stacks, which no network was trained on."
_NOTE = (
    "Time is the median for a stack, scaled to 500 px. Sharpness is the embryo's mean squared "
    "gradient as a multiple of the sharpest plane's. Error is the root mean square difference "
    "in grey levels, over the embryo, from the simulator's all-in-focus truth."
)


@dataclass(frozen=True)
class _Stack:
    planes: list[Pixels]
    stage: str
    ideal: Pixels | None = None
    """What a perfect fusion would give. Only the simulator knows it."""


@dataclass(frozen=True)
class _Outcome:
    seconds: float
    sharpness: float
    error: float
    is_staged_right: bool
    tile: Pixels


def evaluate(
    dataset: Dataset, bundles: Sequence[Bundle], run: Run, stacks: int | None = None
) -> Evaluation:
    judge = _Judge(run)
    seen = {digest for bundle in bundles for digest in bundle.manifest.trained_on}
    unseen = splits.unseen([e for e in dataset.examples if len(e.planes) > 1], seen)[:stacks]
    simulated = [_simulated(seed) for seed in range(stacks or run.simulated or 200)]
    cases = simulated + [
        _Stack(planes, example.labels.get("stage", ""))
        for example in unseen
        if (planes := [grey(plane) for plane in planes_of(example)])
    ]
    methods: dict[str, Fusion] = {
        _SHARPEST: lambda planes: max(planes, key=sharpness),
        "Laplacian pyramid": fuse,
    } | {bundle.manifest.architecture: partial(_by_network, bundle) for bundle in bundles}
    rows, sheets = [], []
    for name, method in methods.items():
        outcomes = []
        for done, stack in enumerate(cases):
            run.progress(f"Fusing by {name}", done, len(cases))
            outcomes.append(judge.outcome(name, method, stack))
        kinds = {"simulated": outcomes[: len(simulated)], "real": outcomes[len(simulated) :]}
        rows.append((name, *_figures(*kinds.values())))
        tiles = [
            (kind, each.tile) for kind, own in kinds.items() for each in own[:_TILES_OF_A_KIND]
        ]
        sheets.append(ContactSheet(name, tiles))
    return Evaluation("Fusion", _METHOD, [Table("Results", _HEADER, rows, _NOTE)], sheets=sheets)


def _simulated(seed: int) -> _Stack:
    simulation, hours = simulation_at_any_stage(seed)
    *planes, ideal = simulation.expose(hours, [*FOCAL_OFFSETS_UM, ALL_IN_FOCUS]).planes
    return _Stack(planes, simulation.development.phase(hours), ideal)


def _by_network(bundle: Bundle, planes: Sequence[Pixels]) -> Pixels:
    return np.asarray(np.rint(bundle.network(seven_planes(planes))[0] * 255), np.uint8)


class _Judge:
    def __init__(self, run: Run) -> None:
        task = load_plugins().tasks["staging"]
        assert isinstance(task, Task)
        self._task, self._staging = task, BundledModel(Bundle.open(task.bundle))
        self._work = SharedWork(run.models_dir)
        self._detector = detector_of(self._work.localiser.network)
        self._scratch = run.path_for("fused").with_suffix(".png")

    def outcome(self, name: str, method: Fusion, stack: _Stack) -> _Outcome:
        reference = Views.of(stack.planes, self._detector)
        sharpest, outline = reference.image("plane"), reference.location.outline
        started = time.perf_counter()
        image = method(stack.planes)
        seconds = (time.perf_counter() - started) * 500**2 / image.size
        if name == _SHARPEST:  # Judged on the embryo, since the well's wall is sharper.
            image = sharpest
        cells = Square.around(outline, 1) if len(outline) else Square.whole(image)
        error = np.nan
        if stack.ideal is not None:
            error = np.sqrt(np.mean((cells.cut(image) - cells.cut(stack.ideal).astype(float)) ** 2))
        gain = sharpness(cells.cut(image)) / sharpness(cells.cut(sharpest))
        is_right = self._is_staged_right(image, stack.stage)
        return _Outcome(seconds, gain, error, is_right, cells.cut(image, 252))

    def _is_staged_right(self, image: Pixels, label: str) -> bool:
        task, scale = self._task, next(iter(self._task.scales.values()))
        cv2.imwrite(str(self._scratch), image)
        point = self._work.time_point_of([self._scratch])
        prediction = self._staging.predict(point)
        admitted = {scale.get(each) for each in (task.read_label(label) if label else task.classes)}
        answer = scale.get(task.classes[int(prediction.probabilities.argmax())])
        return answer in admitted and not task.withholds(point.location(), prediction)


def _figures(simulated: list[_Outcome], real: list[_Outcome]) -> tuple[str, ...]:
    return (
        f"{1000 * np.median([each.seconds for each in simulated + real]):.1f}",
        f"{np.mean([each.sharpness for each in simulated + real]):.2f}",
        f"{np.mean([each.error for each in simulated]):.1f}",
        f"{np.mean([each.is_staged_right for each in simulated]):.1%} of {len(simulated)}",
        f"{sum(each.is_staged_right for each in real)} of {len(real)}",
    )
