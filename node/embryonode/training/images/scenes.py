"""Simulated training images: any stage, under any microscope, framed in any way."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import NOT_AN_EMBRYO, Pixels
from embryonode.simulator import FOCAL_OFFSETS_UM, Optics, Simulation
from embryonode.training.images.distractors import bubble_on, distractor, write_on

_FIRST_SEED = 1 << 32
"""Smaller seeds are left to demonstrations and evaluations, which must meet unseen embryos."""


@dataclass(frozen=True)
class Scene:
    planes: list[Pixels]
    body: NDArray[np.bool_]
    labels: dict[str, str]


def simulation_at_any_stage(seed: int) -> tuple[Simulation, float]:
    """An embryo and an hour, with every phase about as likely as any other."""
    rng = np.random.default_rng([seed, 1])
    simulation = Simulation(seed, optics=Optics.draw(rng))
    bounds = [2, *simulation.times.values(), simulation.development.hatching + 6]
    phase = rng.integers(len(bounds) - 1)
    return simulation, rng.uniform(bounds[phase], bounds[phase + 1])


def training_embryo(number: int) -> tuple[Simulation, float]:
    return simulation_at_any_stage(_FIRST_SEED + number)


def scene(number: int, *, crowded: bool = False) -> Scene:
    """One embryo, or with `crowded` sometimes two; now and then an empty well or no embryo."""
    rng, (simulation, hours) = np.random.default_rng([number, 2]), training_embryo(number)
    kind = rng.random()
    if kind < 0.12:
        picture, label = distractor(rng), NOT_AN_EMBRYO
        if kind < 0.04:
            optics = replace(simulation.optics, side_px=500, well_radius_um=rng.uniform(105, 165))
            picture, label = Simulation(simulation.seed, optics=optics).empty_well(hours), "empty"
        return Scene(
            [_marked(picture, number)], np.zeros(picture.shape, np.bool_), {"stage": label}
        )
    stacked = rng.random() < 0.3
    offsets = FOCAL_OFFSETS_UM if stacked else [rng.normal(0, 11)]
    exposure = simulation.expose(hours, offsets)
    planes, body = exposure.planes, exposure.body
    if stacked and rng.random() < 0.3:
        planes = planes[rng.integers(3) :: rng.integers(1, 3)]
    if crowded and simulation.optics.well_radius_um is None and rng.random() < 0.6:
        planes, body = _with_neighbour(planes, body, rng)
    labels = {"stage": simulation.development.phase(hours)}
    if rng.random() < 0.25 and not crowded:  # Someone has cropped it already.
        x, y, width, height = cv2.boundingRect(body.astype(np.uint8))
        left, top, right, bottom = rng.integers(-4, 40, 4)
        window = np.s_[max(y - top, 0) : y + height + bottom, max(x - left, 0) : x + width + right]
        return Scene(
            [np.ascontiguousarray(plane[window]) for plane in planes], body[window], labels
        )
    return Scene([_marked(plane, number) for plane in planes], body, labels)


def _marked(picture: Pixels, number: int) -> Pixels:
    rng = np.random.default_rng([number, 3])  # The same marks on every plane.
    if rng.random() < 0.12:
        bubble_on(picture, rng)
    if rng.random() < 0.2:
        write_on(picture, rng, int(rng.integers(1, 3)))
    return picture


def _with_neighbour(
    planes: list[Pixels], body: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[list[Pixels], NDArray[np.bool_]]:
    """Add the embryo's mirror image, at a distance from touching zonae to far apart."""
    side, (x, _, width, height) = len(body), cv2.boundingRect(body.astype(np.uint8))
    angle, distance = rng.uniform(0, 7), max(width, height) * rng.uniform(1.2, 1.8)
    shift = np.array([np.cos(angle), np.sin(angle)]) * distance
    pad = int(distance)
    mirror = np.array([[-1, 0, 2 * (x + pad) + width + shift[0]], [0, 1, shift[1]]])

    def both(picture: NDArray[np.uint8], ground: float) -> NDArray[np.float32]:
        fade = np.clip(np.minimum(np.arange(side), np.arange(side)[::-1]) / 12, 0, 1)
        own = np.pad((picture - np.float32(ground)) * np.outer(fade, fade), pad).astype(np.float32)
        return np.asarray(ground + own + cv2.warpAffine(own, mirror, own.shape), np.float32)

    pictures = [
        both(plane, float(np.median(plane))).clip(0, 255).astype(np.uint8) for plane in planes
    ]
    return pictures, both(body.astype(np.uint8), 0) > 0.5
