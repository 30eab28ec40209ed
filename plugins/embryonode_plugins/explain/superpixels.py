"""Divides a crop into regions of like brightness and texture, and hides some of them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats, Pixels

Shown = NDArray[np.bool_]
"""A row for each perturbation, and a column for each region."""
_SIDE = 112
_COMPACTNESS = 0.2
_CELLS_RADIUS = 0.4
"""In shares of the crop's side, which is scaled to the embryo."""


@dataclass(frozen=True)
class Superpixels:
    crop: Pixels
    labels: NDArray[np.intp]
    """Each pixel's region, from 0."""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def perturbed(self, shown: Shown) -> Pixels:
        """A hidden region takes its own mean grey, which removes its detail and adds no light."""
        flat = self.labels.ravel()
        means = np.bincount(flat, self.crop.ravel()) / np.maximum(np.bincount(flat), 1)
        return np.where(shown[:, self.labels], self.crop, means.astype(np.uint8)[self.labels])

    def outline(self, region: int) -> Floats:
        """In shares of the crop's side."""
        mask, side = (self.labels == region).astype(np.uint8), len(self.labels)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        corners = cv2.approxPolyDP(max(contours, key=len), side / _SIDE, closed=True)
        return np.asarray((corners[:, 0] + 0.5) / side, np.float32)


def segment(crop: Pixels, count: int) -> Superpixels:
    """About `count` regions of the cells, and four of the zona and the well around them.

    The outer ones also expose an analyser that reads the well instead of the embryo.
    """
    from monai.transforms.intensity.array import GaussianSmooth, NormalizeIntensity
    from skimage.measure import label
    from skimage.segmentation import slic

    small = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)[None].astype(np.float32)
    grey = np.asarray(NormalizeIntensity()(small))
    texture = np.abs(grey - np.asarray(GaussianSmooth(1.5)(grey)))
    looks = np.concatenate([np.asarray(GaussianSmooth(2.5)(each)) for each in (grey, 4 * texture)])
    down, across = np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2
    disc = np.hypot(down, across) < _CELLS_RADIUS * _SIDE
    quarter = 1 + 2 * (down > 0) + (across > 0)
    inner = slic(looks, count, _COMPACTNESS, mask=disc, channel_axis=0, min_size_factor=0.3)
    pieces = np.where(disc, 4 + inner, quarter)
    regions = label(pieces, connectivity=1)  # type: ignore[no-untyped-call]
    nearest = ((np.arange(len(crop)) + 0.5) * _SIDE / len(crop)).astype(int)
    _, labels = np.unique(regions[np.ix_(nearest, nearest)], return_inverse=True)
    return Superpixels(crop, labels)
