"""Measures a localiser against published outlines, and lays out its crops to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from embryonode.imaging.localisation import Square, crop_window, detector_of
from embryonode.imaging.views import Views
from embryonode.models.bundle import Bundle
from embryonode.sdk import Pixels
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import ContactSheet, Evaluation, Table
from embryonode.training.images.preparation import planes_of
from embryonode.training.run import Run

_SAMPLE_PER_SOURCE = 32


def evaluate(dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    detector, rng = detector_of(bundles[0].network), np.random.default_rng(run.seed)
    rows, sheets = [], []
    for source in sorted({example.source for example in dataset.examples if not example.generated}):
        everything = [example for example in dataset.examples if example.source == source]
        shown = {everything[i].planes for i in _spread(everything, rng)[:_SAMPLE_PER_SOURCE]}
        faults, fits, tiles = [], [], []
        for done, example in enumerate(everything):
            run.progress(f"Locating in {source}", done, len(everything))
            if planes := planes_of(example):
                views = Views.of(planes, detector)
                faults.append(views.location.fault)
                if example.cells:
                    fits.append(_fit(views, example))
                if example.planes in shown:
                    tiles.append(
                        (f"{example.planes[0].name[-18:]} {faults[-1] or ''}", _tile(views))
                    )
        good = f"{sum(ok for ok, _ in fits)} of {len(fits)}" if fits else ""
        error = f"{np.median([abs(ratio - 1) for _, ratio in fits]):.1%}" if fits else ""
        flagged = ", ".join(f"{faults.count(f)} {f}" for f in sorted(set(filter(None, faults))))
        rows.append((source, len(faults), faults.count(None), flagged, good, error))
        sheets.append(ContactSheet(f"Crops from {source}", tiles))
    header = ("Source", "Images", "Located", "Flagged", "Good crops", "Diameter error")
    note = (
        "A crop is good if it holds every published cell outline and is under 1.7 times as wide "
        "as they are. The diameter error is the median, against their convex hull."
    )
    method = (
        "No published outline is used in training, so all of them are scored, although the images "
        "may have been seen without labels. Sources with no outlines are judged on contact sheets."
    )
    return Evaluation("Localisation", method, [Table("Results", header, rows, note)], sheets=sheets)


def _spread(examples: Sequence[Example], rng: np.random.Generator) -> list[int]:
    """A random order that visits every embryo before any comes up again."""
    visits: dict[str, int] = {}
    turns = {}
    for index in rng.permutation(len(examples)).tolist():
        turns[index] = visits[examples[index].embryo] = visits.get(examples[index].embryo, 0) + 1
    return sorted(turns, key=lambda index: turns[index])


def _fit(views: Views, example: Example) -> tuple[bool, float]:
    points = np.concatenate(example.cells).astype(np.float32)
    window = crop_window(views.fused, views.location)
    within = points - (window.left, window.top)
    whole = within.min() >= 0 and within.max() <= window.side
    tight = window.side < 1.7 * Square.around(points, 1).side
    ratio = np.sqrt(views.location.area_px / cv2.contourArea(cv2.convexHull(points)))
    return bool(whole and tight and not views.location.fault), float(ratio)


def _tile(views: Views) -> Pixels:
    window, side = crop_window(views.fused, views.location), 160
    tile = cv2.cvtColor(views.crop("fused", side), cv2.COLOR_GRAY2BGR)
    outline = (views.location.outline - (window.left, window.top)) * side / window.side
    if len(outline):
        cv2.polylines(
            tile, [np.rint(outline).astype(np.int32)], True, (0, 200, 255), 1, cv2.LINE_AA
        )
    return np.asarray(tile, np.uint8)
