"""How well a reported ICM outline covers the published one."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from embryonode.sdk import Floats


def dice(found: Floats, published: Iterable[ArrayLike]) -> float:
    """All in the pixels of the whole image. Finding nothing scores 0."""
    drawn: list[list[ArrayLike]] = [[found] if len(found) else [], list(published)]
    sides = [[np.rint(np.asarray(each)).astype(np.int32) for each in side] for side in drawn]
    points = np.concatenate([*sides[0], *sides[1]])
    corner = points.min(axis=0)
    masks = np.zeros((2, *(points.max(axis=0) - corner + 1)[::-1]), np.uint8)
    for mask, polygons in zip(masks, sides, strict=True):
        for polygon in polygons:
            cv2.fillPoly(mask, [polygon - corner], (1,))
    return float(2 * masks.all(axis=0).sum() / masks.sum())
