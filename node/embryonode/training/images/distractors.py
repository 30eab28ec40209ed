"""Drawn images that are no embryo, for models to learn what to decline."""

import string

import cv2
import numpy as np

from embryonode.sdk import Pixels
from embryonode.simulator import Optics
from embryonode.simulator.tissue import Field, Tissue, blurred, noise

Rng = np.random.Generator
_SIDE = 320


def distractor(rng: Rng) -> Pixels:
    kinds = (
        _texture,
        _texture,
        _shapes,
        _writing,
        _blank,
        _scan,
        _scan,
        _culture,
        _culture,
        _rings,
    )
    picture = blurred(kinds[rng.integers(len(kinds))](rng), rng.uniform(0, 1.5))
    picture += rng.uniform(0, 6) * rng.standard_normal(picture.shape, np.float32)
    return np.clip(picture, 0, 255).astype(np.uint8)


def write_on(image: Pixels | Field, rng: Rng, lines: int) -> None:
    """Burn text in, as incubators do."""
    letters = list(string.ascii_letters + string.digits + "  .:")
    size, ink = rng.uniform(0.3, 1.1) * len(image) / 400, float(rng.choice([0, 255]))
    left = int(rng.uniform(0, 0.7 if lines < 3 else 0.1) * image.shape[1])
    top = len(image) * rng.choice([0.06, 0.9] if lines < 3 else [0.06])
    for line in range(lines):
        text = "".join(rng.choice(letters, rng.integers(4, 14 if lines < 3 else 40)))
        cv2.putText(image, text, (left, int(top + 34 * size * line)), 0, size, (ink,), 1)


def bubble_on(image: Pixels, rng: Rng) -> None:
    """An air or oil bubble: a thick dark ring around a clear middle."""
    centre = [int(rng.integers(side)) for side in image.shape[::-1]]
    radius, layer = int(rng.uniform(8, 70)), np.ones(image.shape, np.float32)
    cv2.circle(layer, centre, radius, (rng.uniform(0.05, 0.5),), -1)
    cv2.circle(layer, centre, int(radius * rng.uniform(0.3, 0.93)), (rng.uniform(0.9, 1.4),), -1)
    image[:] = np.clip(image * blurred(layer, rng.uniform(0.7, 4)), 0, 255)


def _fractal(rng: Rng) -> Field:
    slope = rng.uniform(-0.5, 1.3)
    field = sum(grain**slope * noise(rng, _SIDE, grain) for grain in (1, 2.5, 6, 15, 40, 100))
    return np.asarray(field / np.std(field), np.float32)


def _texture(rng: Rng) -> Field:
    field = _fractal(rng)
    shaped = [field, np.abs(field), np.sin(rng.uniform(1, 6) * field), np.tanh(5 * field)]
    return np.asarray(
        rng.uniform(50, 180) + rng.uniform(10, 70) * shaped[rng.integers(4)], np.float32
    )


def _blank(rng: Rng) -> Field:
    level = rng.choice([0, 255, *rng.uniform(0, 255, 4)])
    return np.asarray(level + rng.choice([0, 5, 25]) * noise(rng, _SIDE, 300), np.float32)


def _writing(rng: Rng) -> Field:
    page = _blank(rng).clip(0, 255).astype(np.uint8)
    write_on(page, rng, int(rng.integers(3, 25)))
    return page.astype(np.float32)


def _shapes(rng: Rng) -> Field:
    picture = _texture(rng) if rng.random() < 0.5 else _blank(rng)
    for _ in range(int(rng.choice([1, 3, 20, 150]))):
        corners = (rng.uniform(0, _SIDE, 2) + rng.normal(0, rng.uniform(5, 70), (4, 2))).astype(
            np.int32
        )
        if rng.random() < 0.5:
            cv2.fillPoly(picture, [corners], (rng.uniform(0, 255),))
        else:
            cv2.circle(
                picture, corners[0].tolist(), int(rng.uniform(3, 80)), (rng.uniform(0, 255),), -1
            )
    return picture


def _scan(rng: Rng) -> Field:
    """A body section or an ultrasound fan: nested patches of tissue on black."""
    picture, reach = np.zeros((_SIDE, _SIDE), np.float32), rng.uniform(70, 160, 2)
    for part in range(int(rng.integers(2, 14))):
        centre = _SIDE / 2 + (part > 1) * rng.uniform(-0.5, 0.5, 2) * reach
        axes = reach * ((1, 0.92)[part] if part < 2 else rng.uniform(0.05, 0.45, 2))
        box = (tuple(centre), tuple(2 * axes), (part > 1) * rng.uniform(0, 180))
        cv2.ellipse(picture, box, (rng.uniform(15, 240),), -1)
    picture *= 1 + rng.uniform(0.02, 0.4) * _fractal(rng)
    if rng.random() < 0.35:
        fan = np.zeros_like(picture)
        cv2.ellipse(fan, (_SIDE // 2, 10), (290, 290), 90, -35, 35, (1,), -1)
        picture = fan * (picture + 30) * np.abs(noise(rng, _SIDE, 2.5))
    return picture


def _culture(rng: Rng) -> Field:
    """Somatic cells, in relief contrast or fluorescing."""
    tissue, size = Tissue(rng, _SIDE / 2, 1, rng.uniform(1, 5)), rng.uniform(4, 22)
    for _ in range(int(rng.uniform(25, 110) * (10 / size) ** 1.2) + 10):
        centre = rng.uniform(-_SIDE / 2, _SIDE / 2, 3) * (1, 1, 0.2)
        tissue.add_sphere(centre, size * rng.lognormal(0, 0.2))
    if rng.random() < 0.35:
        return np.asarray(tissue.thickness.sum(axis=0) * rng.uniform(40, 110) / size, np.float32)
    optics = Optics.draw(rng)
    return optics.focused(optics.contrast(tissue), 0) * np.float32(optics.brightness)


def _rings(rng: Rng) -> Field:
    """Test charts: stripes, grids and targets."""
    y, x = np.indices((_SIDE, _SIDE), np.float32) - rng.uniform(0, _SIDE, (2, 1, 1))
    period = rng.uniform(1.5, 14)
    waves = (
        np.sin(x / period),
        np.sin(x / period) * np.sin(y / period),
        np.sin(np.hypot(x, y) / period),
    )
    return np.asarray(128 + 100 * np.tanh(rng.uniform(1, 8) * waves[rng.integers(3)]), np.float32)
