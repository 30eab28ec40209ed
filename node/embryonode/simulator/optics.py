"""The microscope: relief contrast, defocus, the well, and the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from embryonode.sdk import Pixels
from embryonode.simulator.tissue import SLAB_DEPTHS_UM, Field, Tissue, blurred, noise


@dataclass(frozen=True)
class Optics:
    """The defaults resemble a time-lapse incubator with Hoffman modulation contrast."""

    side_px: int = 500
    pixel_size_um: float = 0.6
    well_radius_um: float | None = 128
    """None for a dish under an ordinary microscope."""
    brightness: float = 125
    light_angle: float = np.pi / 2
    relief: float = 0.85
    refraction: float = 0.5
    membranes: float = 0.75
    halo: float = 0.25
    """The bright fringe beside dark edges."""
    defocus: float = 0.05
    """Blur gained per micrometre from the focal plane."""
    resolution_um: float = 0.35
    noise: float = 1.2

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Optics":
        """Any microscope, so that a model trained on its pictures depends on none."""
        in_well = rng.random() < 0.7
        well_radius = rng.uniform(112, 150)
        field = well_radius * rng.uniform(1.9, 2.5) if in_well else rng.uniform(190, 420)
        pixel_size = rng.uniform(0.55, 0.75)
        return cls(
            side_px=int(field / pixel_size),
            pixel_size_um=pixel_size,
            well_radius_um=well_radius if in_well else None,
            brightness=rng.uniform(55, 190),
            light_angle=rng.uniform(0, 2 * np.pi),
            relief=rng.uniform(0.2, 1.25),
            refraction=rng.uniform(0.1, 0.9),
            membranes=rng.uniform(0.35, 1.3),
            halo=rng.uniform(0, 0.9),
            defocus=rng.uniform(0.02, 0.075),
            resolution_um=rng.uniform(0.25, 0.65),
            noise=rng.uniform(0.3, 2.5),
        )

    def contrast(self, tissue: Tissue) -> list[tuple[float, Field]]:
        """Each slab's depth, and the logarithm of the light that it passes when in focus."""
        cos, sin = float(np.cos(self.light_angle)), float(np.sin(self.light_angle))
        slabs = []
        for depth, thickness, absorbed in zip(
            SLAB_DEPTHS_UM, tissue.thickness, tissue.shade, strict=True
        ):
            if thickness.any():
                dx, dy = (
                    cv2.Sobel(thickness, -1, *order, scale=0.125 / self.pixel_size_um)
                    for order in ((1, 0), (0, 1))
                )
                slope = -dx * cos - dy * sin
                relief = slope / (3.5 + np.abs(slope))  # Steep edges saturate,
                steepness = dx * dx + dy * dy  # and refract light out of the objective.
                shade = absorbed + np.float32(self.refraction) * steepness / (45 + steepness)
                fringe = blurred(shade, 1.6 / self.pixel_size_um) - shade
                light = self.relief * relief + self.membranes * (2 * self.halo * fringe - shade)
                slabs.append((float(depth), light.astype(np.float32)))
        return slabs

    def focused(self, slabs: list[tuple[float, Field]], offset_um: float | None) -> Field:
        """The light passed with the focus at an offset, or with every slab sharp for None."""
        layers = []
        for depth, light in slabs:
            defocus = 0 if offset_um is None else self.defocus * abs(depth - offset_um)
            layers.append(
                blurred(light, np.hypot(self.resolution_um, defocus) / self.pixel_size_um)
            )
        return np.asarray(np.exp(np.sum(layers, axis=0)), np.float32)

    def empty_field(self, rng: np.random.Generator) -> Field:
        """The lit floor of the well with its bright wall and ridged surround, or a plain dish."""
        axis = (np.arange(self.side_px, dtype=np.float32) - self.side_px / 2) * self.pixel_size_um
        x, y = axis[None, :], axis[:, None]
        towards = -x * float(np.cos(self.light_angle)) - y * float(np.sin(self.light_angle))
        field = 1 + rng.uniform(0, 0.12) * towards / 130
        field += rng.uniform(0, 0.025) * noise(rng, self.side_px, self.side_px / 4)
        if self.well_radius_um is not None:
            distance = np.sqrt(x * x + y * y)
            beyond = distance - self.well_radius_um
            lit = np.clip(0.5 + 0.55 * towards / (distance + 1), 0, 1)
            wall = np.exp(-((beyond / rng.uniform(2.5, 11)) ** 2)) * (rng.uniform(0, 0.6) + lit**2)
            ridges = np.interp(beyond, np.arange(0, 200, 2.5), rng.normal(1, 0.12, 80))
            outside = rng.uniform(0.2, 0.9) * lit**2 * ridges.astype(np.float32) + 0.02
            floor = np.clip(0.5 - beyond / 7, 0, 1)
            field = field * floor + outside * (1 - floor) + rng.uniform(0.5, 1.6) * wall
        dust = np.zeros_like(field, np.float32)
        for _ in range(int(rng.choice([0, 3, 12]))):
            spot = rng.integers(0, self.side_px, 2).tolist()
            cv2.circle(dust, spot, int(rng.integers(1, 6)), rng.normal(-0.2, 0.25), -1)
        return np.asarray(field * (1 + blurred(dust, rng.uniform(1, 4))), np.float32)

    def expose(self, light: Field, rng: np.random.Generator | None) -> Pixels:
        """The camera's picture; free of noise without `rng`."""
        grey = light * np.float32(self.brightness)
        if rng is not None:
            grey += np.float32(self.noise) * rng.standard_normal(light.shape, np.float32)
        return np.clip(grey + 0.5, 0, 255).astype(np.uint8)
