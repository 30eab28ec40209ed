"""One simulated embryo in its well, which can be photographed at any hour."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Pixels
from embryonode.sdk.standard import PHASES
from embryonode.simulator import anatomy
from embryonode.simulator.development import Development
from embryonode.simulator.optics import Optics
from embryonode.simulator.packing import Packing
from embryonode.simulator.tissue import Field, Tissue

FOCAL_OFFSETS_UM = (-45.0, -30.0, -15.0, 0.0, 15.0, 30.0, 45.0)
ALL_IN_FOCUS = None
"""In place of a focal offset: the noiseless picture that a perfect fusion would give."""


@dataclass(frozen=True)
class Exposure:
    planes: list[Pixels]
    body: NDArray[np.bool_]
    """The embryo's true silhouette, zona excluded."""
    icm: NDArray[np.bool_]
    """That of its inner cell mass, once it has one."""


class Simulation:
    """The same seed always gives the same embryo, and the same pictures of it."""

    def __init__(
        self, seed: int, *, optics: Optics | None = None, development: Development | None = None
    ) -> None:
        self.seed = seed
        self.optics = optics or Optics()
        self.development = development or Development.draw(self._rng("development"))
        rng = self._rng("build")
        self._room_um = rng.normal(60, 2.2)
        self._zona_um = rng.uniform(12, 20)
        self._overlap = rng.uniform(0.06, 0.28)
        self._warp_um = rng.uniform(0.4, 1.7)
        self._icm_angle = rng.uniform(0, 2 * np.pi)
        self._drift = anatomy.direction(rng.uniform(0, 7))[:2] * rng.random() ** 0.4
        zygote = np.array([self._room_um * rng.uniform(0.88, 0.96)])
        offset = rng.normal(0, (self._room_um - zygote[0]) / 2, (1, 3))
        self._packings = [Packing(offset, zygote)]

    @property
    def pixel_size_um(self) -> float:
        return self.optics.pixel_size_um

    @property
    def times(self) -> dict[str, float]:
        return self.development.times

    def stage(self, hours: float) -> str:
        name = self.development.phase(hours)
        return next(phase.stage for phase in PHASES if phase.name == name)

    def stack(self, hours: float) -> list[Pixels]:
        """The seven planes at `FOCAL_OFFSETS_UM`."""
        return self.expose(hours, FOCAL_OFFSETS_UM).planes

    def empty_well(self, hours: float) -> Pixels:
        return self.optics.expose(self._empty_field, self._rng("camera", hours))

    def expose(self, hours: float, offsets_um: Sequence[float | None]) -> Exposure:
        tissue, outer_um = self._tissue(min(hours, self.development.arrest))
        optics, camera = self.optics, self._rng("camera", hours)
        room = optics.well_radius_um or 0.45 * optics.side_px * optics.pixel_size_um
        position = self._drift * max(room + 8 - outer_um, 0) + camera.normal(0, 0.4, 2)
        corner = np.round((optics.side_px - tissue.side) / 2 + position / optics.pixel_size_um)

        def placed(picture: Field, border: float) -> Field:
            shift, size = np.column_stack([np.eye(2), corner]), (optics.side_px,) * 2
            moved = cv2.warpAffine(picture, shift, size, None, cv2.INTER_NEAREST, 0, (border,))
            return np.asarray(moved, np.float32)

        slabs = optics.contrast(tissue)
        planes = [
            optics.expose(
                self._empty_field * placed(optics.focused(slabs, offset), 1),
                None if offset is ALL_IN_FOCUS else camera,
            )
            for offset in offsets_um
        ]
        body, icm = (placed(part.astype(np.float32), 0) > 0 for part in (tissue.body, tissue.icm))
        return Exposure(planes, body, icm)

    def _rng(self, purpose: str, hours: float = 0) -> np.random.Generator:
        """A stream of its own for each part, so that one part's draws never move another."""
        return np.random.default_rng([self.seed, round(abs(hours) * 1000), *purpose.encode()])

    @cached_property
    def _empty_field(self) -> Field:
        return self.optics.empty_field(self._rng("well"))

    def _cells(self, hours: float) -> Packing:
        count = self.development.cell_count(hours)
        while (known := len(self._packings)) < count:
            rng = self._rng("division", known)
            self._packings.append(self._packings[-1].divided(rng, self._room_um, self._overlap))
        cells = self._packings[count - 1]
        kept = (1 - self.development.fragmentation * (1 - 1 / count)) ** (1 / 3)
        sway = np.sin(hours / 3 + self._rng("sway").uniform(0, 7, cells.centres.shape))
        return Packing(cells.centres + sway, cells.radii * kept)

    def _tissue(self, hours: float) -> tuple[Tissue, float]:
        growth, cells = self.development, self._cells(hours)
        radius = self._room_um * growth.swelling(hours)
        inner = max(self._room_um, radius + 0.5)
        outer = inner + self._zona_um * (self._room_um / inner) ** 3.5
        # The reach depends on the stage alone, so that texture stays put from frame to frame.
        reach = self._room_um * (1.9 if hours < growth.full else 2.3)
        tissue = Tissue(self._rng("tissue"), reach, self.pixel_size_um, self._warp_um)
        anatomy.draw_zona(tissue, self._rng("zona"), inner, outer)
        compaction, cavity, solid = growth.compaction(hours), growth.cavity_radius(hours), None
        if cavity:
            rng = self._rng("cavity")
            solid = anatomy.draw_cavity(
                tissue, rng, radius, cavity, growth.te_grade, self._icm_angle
            )
        if cavity > 0.68:
            anatomy.draw_icm(tissue, self._rng("icm"), radius, growth.icm_grade, self._icm_angle)
        if hours < growth.full:
            room = radius / 0.91 if cavity else self._room_um
            anatomy.draw_cells(tissue, self._rng("cells"), cells, room, compaction, solid)
            share = growth.fragmentation * (len(cells.radii) > 1) * (1 - cavity)
            anatomy.draw_fragments(tissue, self._rng("fragments"), cells, self._room_um, share)
        next_division = min((t for t in growth.divisions if t > hours), default=np.inf)
        if not compaction and 7 < hours < next_division - 2.5:  # They fade before a division.
            anatomy.draw_nuclei(tissue, self._rng("nuclei"), cells)
        if hours >= growth.hatching:
            anatomy.draw_hernia(tissue, self._rng("hernia"), radius, hours - growth.hatching)
        return tissue, outer
