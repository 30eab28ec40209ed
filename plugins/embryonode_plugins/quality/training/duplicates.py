"""Finds crops that show one embryo twice: copied, cut differently, or photographed again."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

_THUMBNAIL = 32
_ALIKE = 0.5
"""Correlation of fine detail. Different embryos in the public data stay below it."""
_MATCHES = 9
"""Keypoints that one shift, turn and zoom brings together. Chance gives up to about seven."""
_CANDIDATES = 300
"""For each crop. It keeps the search short in a large collection."""


def joined(groups: Sequence[str], crops: NDArray[Any], sources: Sequence[str]) -> list[str]:
    """Each crop's group, once those that hold a likeness of each other are one."""
    sets = DisjointSet(groups)
    for source in sorted(set(sources)):
        rows = [row for row, each in enumerate(sources) if each == source]
        for first, second in _pairs([crops[row, 0].astype(np.float32) for row in rows]):
            sets.merge(groups[rows[first]], groups[rows[second]])
    return [min(sets.subset(group)) for group in groups]


def _pairs(crops: Sequence[NDArray[np.float32]]) -> Iterator[tuple[int, int]]:
    details = np.array([_detail(crop) for crop in crops])
    keypoints = [_keypoints(crop) for crop in crops]
    for row, detail in enumerate(details):
        likeness = details[:row] @ detail
        for other in np.argsort(-likeness)[:_CANDIDATES].tolist():
            if likeness[other] > _ALIKE or _matches(*keypoints[row], *keypoints[other]) >= _MATCHES:
                yield row, other


def _detail(crop: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of the middle alone: the rims of all blastocysts look alike."""
    small = cv2.resize(crop, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
    radii = np.hypot(*(np.indices(small.shape) - (_THUMBNAIL - 1) / 2))
    detail = np.subtract(small, cv2.GaussianBlur(small, (0, 0), 3))[radii < _THUMBNAIL / 4]
    detail -= detail.mean()
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)


def _keypoints(crop: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Their places, and their RootSIFT descriptors, whose dot product is a similarity."""
    grey = np.clip(128 + 40 * crop, 0, 255).astype(np.uint8)
    found, descriptors = cv2.SIFT.create(150, contrastThreshold=0.01).detectAndCompute(grey, None)
    if not found:
        return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
    shares = np.asarray(descriptors, np.float32)
    shares /= shares.sum(axis=1, keepdims=True) + 1e-6
    return np.array([point.pt for point in found], np.float32), np.sqrt(shares)


def _matches(
    places: NDArray[np.float32],
    descriptors: NDArray[np.float32],
    other_places: NDArray[np.float32],
    other_descriptors: NDArray[np.float32],
) -> int:
    if min(len(places), len(other_places)) < _MATCHES:
        return 0
    similarity = descriptors @ other_descriptors.T
    best = similarity.argmax(axis=1)
    mutual = similarity.argmax(axis=0)[best] == np.arange(len(best))
    kept = mutual & (similarity.max(axis=1) > 0.88)
    if kept.sum() < _MATCHES:
        return 0
    _, agree = cv2.estimateAffinePartial2D(places[kept], other_places[best[kept]], maxIters=200)
    return len(np.unique(places[kept][agree[:, 0] > 0].round(), axis=0))
