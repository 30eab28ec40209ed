"""Where the blastomeres lie: soft spheres that divide and settle inside the zona."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Packing:
    centres: NDArray[np.float64]
    """One row of x, y and z per cell, in micrometres from the embryo's centre."""
    radii: NDArray[np.float64]

    def divided(self, rng: np.random.Generator, zona_radius: float, overlap: float) -> "Packing":
        """The packing after one of the largest cells has divided."""
        parent = int(np.argmax(self.radii * rng.lognormal(0, 0.03, len(self.radii))))
        axis = rng.normal(size=3) * (1, 1, 0.45)  # Embryos settle with their long axis level.
        axis *= 0.5 * self.radii[parent] / np.linalg.norm(axis)
        share = np.clip(rng.normal(0.5, 0.055), 0.33, 0.67)
        centres = np.vstack([self.centres, self.centres[parent] + axis])
        centres[parent] -= axis
        radii = np.append(self.radii, self.radii[parent] * share ** (1 / 3))
        radii[parent] *= (1 - share) ** (1 / 3)
        return Packing(_settled(centres, radii, zona_radius, overlap), radii)


def _settled(
    centres: NDArray[np.float64], radii: NDArray[np.float64], zona_radius: float, overlap: float
) -> NDArray[np.float64]:
    resting = (radii[:, None] + radii) * (1 - overlap)
    room = np.maximum(zona_radius - 0.88 * radii, 1)
    for _ in range(14):
        apart = centres[:, None] - centres
        distance = np.linalg.norm(apart, axis=2) + 1e-6
        push = np.maximum(resting - distance, 0) / distance
        centres = 0.985 * centres + 0.35 * (apart * push[..., None]).sum(axis=1)
        reach = np.linalg.norm(centres, axis=1) + 1e-6
        centres *= np.minimum(1, room / reach)[:, None]
    return centres
