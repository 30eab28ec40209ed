"""A transparent specimen as the light meets it: optical thickness and shade, slab by slab."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
Window = tuple[slice, slice]
SLAB_DEPTHS_UM = np.arange(-45.0, 46.0, 15.0)


def blurred(field: Field, sigma_px: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field, (0, 0), max(sigma_px, 0.05)), np.float32)


def noise(rng: np.random.Generator, side: int, grain_px: float) -> Field:
    """A square random field of unit variance whose features are about `grain_px` across."""
    coarse = rng.standard_normal((int(side / grain_px) + 3,) * 2, np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def chord(radius: float, squared_distance: Field) -> Field:
    """Half the path of a vertical ray through a sphere."""
    return np.asarray(np.sqrt(np.maximum(float(radius) ** 2 - squared_distance, 0)), np.float32)


@dataclass(frozen=True)
class Patch:
    """A window on the tissue, with each pixel's position in micrometres from a chosen point."""

    window: Window
    x: Field
    y: Field

    @property
    def squared_distance(self) -> Field:
        return self.x * self.x + self.y * self.y


class Tissue:
    """A square of tissue around one embryo. Coordinates are warped, so that no circle is exact."""

    def __init__(
        self, rng: np.random.Generator, reach_um: float, pixel_size_um: float, warp_um: float
    ) -> None:
        self.pixel_size_um = pixel_size_um
        self.side = 2 * int(reach_um / pixel_size_um)
        axis = (np.arange(self.side, dtype=np.float32) - self.side / 2) * pixel_size_um
        self._margin_um = 2 + 3 * warp_um
        self._x = axis[None, :] + warp_um * noise(rng, self.side, 45 / pixel_size_um)
        self._y = axis[:, None] + warp_um * noise(rng, self.side, 45 / pixel_size_um)
        self.grain = noise(rng, self.side, rng.uniform(0.9, 1.7) / pixel_size_um)
        self.grain += rng.uniform(0.3, 1.1) * noise(rng, self.side, 3.2 / pixel_size_um)
        self.grain *= 1 + 0.3 * noise(rng, self.side, 22 / pixel_size_um)
        shape = (len(SLAB_DEPTHS_UM), self.side, self.side)
        self.thickness = np.zeros(shape, np.float32)
        """In micrometres of cytoplasm. Its slope becomes relief."""
        self.shade = np.zeros(shape, np.float32)
        """Light lost at membranes and in granules."""
        self.body = np.zeros(shape[1:], np.bool_)
        """The embryo's silhouette, without zona or debris."""
        self.icm = np.zeros_like(self.body)

    def patch(self, x: float, y: float, reach_um: float) -> Patch:
        def span(centre: float) -> slice:
            reach = reach_um + self._margin_um
            low, high = (self.side / 2 + (centre + d) / self.pixel_size_um for d in (-reach, reach))
            return slice(min(max(int(low), 0), self.side - 2), max(int(high) + 1, 2))

        window = span(y), span(x)
        return Patch(window, self._x[window] - np.float32(x), self._y[window] - np.float32(y))

    def add(
        self,
        patch: Patch,
        depth_um: float,
        thickness: Field,
        *,
        membrane: float = 1,
        grain: float = 1,
        relief: float = 1,
    ) -> None:
        """Lay one body in the slab nearest to its depth."""
        slab = int(np.argmin(np.abs(SLAB_DEPTHS_UM - depth_um)))
        filled = np.minimum(thickness / np.float32(14), 1)
        # Each slab takes the grain at another offset, or overlapping cells would share one texture.
        texture = np.rot90(self.grain.T if slab > 3 else self.grain, slab)[patch.window]
        texture = texture * filled * np.float32(grain)
        self.thickness[slab][patch.window] += np.float32(relief) * thickness + 0.65 * texture
        self.shade[slab][patch.window] += 0.0012 * thickness + 0.025 * texture
        if membrane:
            inside = blurred(np.minimum(thickness / np.float32(5), 1), 0.55 / self.pixel_size_um)
            self.shade[slab][patch.window] += np.float32(membrane) * inside * (1 - inside)

    def add_sphere(
        self,
        centre: NDArray[np.float64],
        radius: float,
        *,
        membrane: float = 1,
        grain: float = 1,
        relief: float = 1,
        is_body: bool = False,
    ) -> None:
        patch = self.patch(centre[0], centre[1], radius)
        thickness = 2 * chord(radius, patch.squared_distance)
        self.add(patch, centre[2], thickness, membrane=membrane, grain=grain, relief=relief)
        if is_body:
            self.body[patch.window] |= thickness > 0
