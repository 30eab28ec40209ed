"""Laplacian pyramid fusion: at every scale and pixel, the plane with the most detail wins."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike

from embryonode.sdk import Pixels

LEVELS = 4


def grey(pixels: Pixels) -> Pixels:
    if pixels.ndim == 2:
        return pixels
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def fuse(planes: Sequence[Pixels]) -> Pixels:
    """Fuse any number of grey planes of one size, in any order.

    The coefficient of largest magnitude is either the largest or the smallest, so two running
    extremes replace a search over planes, and the pyramids can stay in integers.
    """
    if len(planes) == 1:
        return planes[0]
    highest: list[MatLike] = []
    lowest: list[MatLike] = []
    bases = []
    for plane in planes:
        finer: MatLike = plane
        for level in range(LEVELS):
            coarser = cv2.pyrDown(finer)
            detail = cv2.subtract(finer, _enlarged(coarser, finer), dtype=cv2.CV_16S)
            if level == len(highest):
                highest.append(detail)
                lowest.append(detail.copy())
            else:
                cv2.max(highest[level], detail, dst=highest[level])
                cv2.min(lowest[level], detail, dst=lowest[level])
            finer = coarser
        bases.append(finer)
    fused: MatLike = np.rint(np.mean(bases, axis=0)).astype(np.int16)
    for high, low in zip(reversed(highest), reversed(lowest), strict=True):
        cv2.copyTo(high, cv2.compare(high, -low, cv2.CMP_GE), low)
        fused = cv2.add(_enlarged(fused, low), low)
    return np.clip(fused, 0, 255).astype(np.uint8)


def _enlarged(image: MatLike, like: MatLike) -> MatLike:
    return cv2.pyrUp(image, dstsize=(like.shape[1], like.shape[0]))


def sharpness(image: Pixels) -> float:
    """Tenengrad: the mean squared gradient."""
    dx, dy = cv2.spatialGradient(image)
    return (cv2.norm(dx, cv2.NORM_L2SQR) + cv2.norm(dy, cv2.NORM_L2SQR)) / (64 * image.size)
