"""Finds the embryo: a small network marks it coarsely, then rays find its edge."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.special import expit

from embryonode.sdk import Fault, Floats, Location, Pixels

DETECTOR_SIDE = 128
CROP_MARGIN = 1.32
"""The crop's side as a multiple of the cells' diameter. It leaves room for the zona."""
_RAYS = 96
_FEWEST_PIXELS = 64
"""Across the embryo. Below this, membranes vanish and cells are miscounted."""
_LEAST_DETAIL = 0.19
"""Usable real images have 0.23 or more. A blur of 2.5% of the diameter leaves 0.17 or less."""
_NOWHERE = np.zeros((0, 2), np.float32)

Detector = Callable[[Floats], Floats]
"""From `detector_input` to the probability that each of its pixels shows an embryo's cells."""


@dataclass(frozen=True)
class Square:
    """A window on an image. It may reach past the edges, which are then repeated."""

    left: int
    top: int
    side: int

    @classmethod
    def whole(cls, image: Pixels) -> "Square":
        height, width = image.shape[:2]
        side = max(height, width)
        return cls((width - side) // 2, (height - side) // 2, side)

    @classmethod
    def around(cls, outline: Floats, margin: float) -> "Square":
        (x, y), radius = cv2.minEnclosingCircle(outline)
        half = max(radius * margin, 4)
        return cls(round(x - half), round(y - half), round(2 * half))

    def cut(self, image: Pixels, side: int | None = None) -> Pixels:
        height, width = image.shape[:2]
        right, bottom = self.left + self.side, self.top + self.side
        inside = image[max(self.top, 0) : bottom, max(self.left, 0) : right]
        beyond = (max(n, 0) for n in (-self.top, bottom - height, -self.left, right - width))
        above, below, before, after = beyond
        window = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
        if side is not None:
            method = cv2.INTER_AREA if side < self.side else cv2.INTER_CUBIC
            window = cv2.resize(window, (side, side), interpolation=method)
        return np.asarray(window, np.uint8)

    def paste(self, window: Pixels, image: Pixels) -> Pixels:
        """A copy of the image with a window of any size put back, less what overhangs."""
        pasted, top, left = image.copy(), max(self.top, 0), max(self.left, 0)
        inside = pasted[top : self.top + self.side, left : self.left + self.side]
        scaled = Square.whole(window).cut(window, self.side)[top - self.top :, left - self.left :]
        inside[:] = scaled[: inside.shape[0], : inside.shape[1]]
        return pasted


def crop_window(image: Pixels, location: Location) -> Square:
    if len(location.outline):
        return Square.around(location.outline, CROP_MARGIN)
    return Square.whole(image)


def detector_input(image: Pixels, window: Square) -> Floats:
    small = window.cut(image, DETECTOR_SIDE).astype(np.float32)
    return np.asarray((small - small.mean()) / (small.std() + 1), np.float32)


def detector_of(network: Callable[[Floats], Floats]) -> Detector:
    return lambda image: np.asarray(expit(network(image[None])[0]), np.float32)


def locate(image: Pixels, detector: Detector) -> Location:
    """Outline the largest embryo in a grey image, and say if the image is unfit to be judged."""
    whole = Square.whole(image)
    found = _coarse_outlines(image, whole, detector)
    if not found:
        return Location(_NOWHERE, "dark" if _is_dark(image) else "no-embryo")
    outline, *others = found
    area = cv2.contourArea(outline)
    rivals = [o for o in others if cv2.contourArea(o) > 0.4 * area and _on_edge(o, image) < 0.15]
    if (closer := Square.around(outline, 2.2)).side < 0.6 * whole.side:
        # In a wide field the embryo was a few of the detector's pixels, so look again.
        again = _coarse_outlines(image, closer, detector)
        if not again:
            return Location(_NOWHERE, "no-embryo")
        middle = outline.mean(axis=0)
        outline = min(again, key=lambda each: np.linalg.norm(each.mean(axis=0) - middle))
    fault = "several" if rivals else _fault(image, outline)
    return Location(_radial_edge(image, outline), fault)


def _coarse_outlines(image: Pixels, window: Square, detector: Detector) -> list[Floats]:
    """Convex outlines of what the detector is sure of, largest first."""
    probability = detector(detector_input(image, window))
    count, labels, stats, _ = cv2.connectedComponentsWithStats((probability > 0.5).astype(np.uint8))
    outlines = []
    for label in sorted(range(1, count), key=lambda each: -stats[each, cv2.CC_STAT_AREA]):
        region = labels == label
        if stats[label, cv2.CC_STAT_AREA] >= 25 and probability[region].mean() > 0.8:
            hull = cv2.convexHull(np.argwhere(region)[:, ::-1].astype(np.float32))[:, 0]
            scaled = (hull + 0.5) * window.side / DETECTOR_SIDE + (window.left, window.top)
            inside = np.clip(scaled, 0, np.array(image.shape[::-1]) - 1).astype(np.float32)
            if cv2.contourArea(inside) > 0.5 * cv2.contourArea(scaled.astype(np.float32)):
                outlines.append(inside)
    return outlines


def _radial_edge(image: Pixels, coarse: Floats) -> Floats:
    """Along rays from the centre, the strongest gradient near the coarse outline."""
    side, window = 192, Square.around(coarse, 1.25)
    scale, centre = side / window.side, (side / 2, side / 2)
    corner = np.array([window.left, window.top])
    view = cv2.GaussianBlur(window.cut(image, side).astype(np.float32), (0, 0), 1)
    gradient = cv2.magnitude(cv2.Sobel(view, -1, 1, 0), cv2.Sobel(view, -1, 0, 1))
    filled = np.zeros((side, side), np.float32)
    cv2.fillConvexPoly(filled, np.rint((coarse - corner) * scale).astype(np.int32), (1,))
    rays, covered = (
        cv2.warpPolar(field, (side // 2, _RAYS), centre, side / 2, cv2.WARP_FILL_OUTLIERS)
        for field in (gradient, filled)
    )
    expected = covered.sum(axis=1, keepdims=True)
    # Nearness keeps the well's wall and the zona, whose edges can be stronger, from winning.
    nearness = np.exp(-0.5 * ((np.arange(side // 2) - expected) / (0.06 * expected + 1)) ** 2)
    reach = np.argmax((rays + 1e-3) * nearness, axis=1).astype(np.float32)
    reach = gaussian_filter1d(median_filter(reach, 7, mode="wrap"), 1, mode="wrap")
    angles = np.arange(_RAYS) * 2 * np.pi / _RAYS
    edge = (np.column_stack([np.cos(angles), np.sin(angles)]) * reach[:, None] + centre) / scale
    return np.asarray(np.clip(edge + corner, 0, np.array(image.shape[::-1]) - 1), np.float32)


def _fault(image: Pixels, outline: Floats) -> Fault | None:
    interior = Square.around(outline, 0.8).cut(image, 128)
    if _is_dark(interior):
        return "dark"
    if Square.around(outline, 1).side < _FEWEST_PIXELS:
        return "too-small"
    if _on_edge(outline, image) > 0.4:
        return "cut-off"
    return "blurred" if fine_detail(interior) < _LEAST_DETAIL else None


def _is_dark(image: Pixels) -> bool:
    return bool(np.percentile(image, 99) < 16)


def _on_edge(outline: Floats, image: Pixels) -> float:
    """The share of the outline's length that runs along the image's edge."""
    ends, size = np.roll(outline, 1, axis=0), np.array(image.shape[::-1])
    middle, slack = (outline + ends) / 2, 1.5 * size.max() / DETECTOR_SIDE
    lengths = np.linalg.norm(outline - ends, axis=1)
    return float(lengths @ ((middle < slack) | (middle > size - slack)).any(axis=1) / lengths.sum())


def fine_detail(interior: Pixels) -> float:
    """Contrast at the scale of membranes against that at the scale of cells."""
    fine, middle, coarse = (
        cv2.GaussianBlur(interior.astype(np.float32), (0, 0), sigma) for sigma in (1, 2, 8)
    )
    return float(np.std(fine - middle) / (np.std(middle - coarse) + 1e-3))
