"""Embryos held in memory, to try a plugin on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import PIL.Image

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.sdk import Facts, Pixels
from embryonode.simulator import Simulation

_PLANE_SPACING_UM = 15.0


@dataclass(frozen=True, eq=False)
class Sample:
    stacks: Sequence[Sequence[Pixels]]
    """For each time point, earliest first, its focal planes in grey or RGB."""
    hours: Sequence[float] | None = None
    pixel_size_um: float | None = None
    facts: Facts = field(default_factory=Facts)

    def __post_init__(self) -> None:
        if not (len(self.stacks) and all(map(len, self.stacks))):
            raise ValueError("A sample needs a time point, and each time point needs a plane.")
        for plane in (np.asarray(plane) for stack in self.stacks for plane in stack):
            if plane.dtype != np.uint8 or plane.ndim < 2 or plane.shape[2:] not in ((), (3,)):
                raise ValueError(
                    f"A plane is a grey or RGB image of uint8, not {plane.shape} of {plane.dtype}. "
                    "For one image, write Sample([[image]])."
                )
        if self.hours is not None and (
            len(self.hours) != len(self.stacks) or (np.diff(self.hours) <= 0).any()
        ):
            raise ValueError("`hours` needs one value for each time point, in rising order.")

    def without_times(self) -> "Sample":
        return replace(self, hours=None)

    def without_pixel_size(self) -> "Sample":
        return replace(self, pixel_size_um=None)

    def saved(self, folder: Path) -> EmbryoRecord:
        """As the node would hold it, with its images in this folder."""
        stacks = (
            FocalStack(
                planes=tuple(self._image(plane, folder) for plane in planes),
                hours_post_insemination=None if self.hours is None else self.hours[index],
            )
            for index, planes in enumerate(self.stacks)
        )
        specimen = Specimen(uid="", identifier="", facts=self.facts)
        return EmbryoRecord(specimen=specimen, stacks=tuple(stacks))

    def _image(self, plane: Pixels, folder: Path) -> Image:
        digest = hashlib.sha256(f"{plane.shape}".encode() + plane.tobytes()).hexdigest()
        path = folder / f"{digest}.png"
        if not path.exists():
            PIL.Image.fromarray(plane).save(path, compress_level=0)
        return Image(
            path=path, name=path.name, fingerprint=digest, pixel_size_um=self.pixel_size_um
        )


def simulated(
    hours: float | Sequence[float] = 44, *, planes: int = 1, seed: int = 1, empty: bool = False
) -> Sample:
    """The simulator's embryo of this seed, or its empty well, at one or more times."""
    simulation = Simulation(seed)
    times = [float(each) for each in np.atleast_1d(np.asarray(hours))]
    offsets = [_PLANE_SPACING_UM * (plane - planes // 2) for plane in range(planes)]
    stacks = [
        [simulation.empty_well(time)] * planes if empty else simulation.expose(time, offsets).planes
        for time in times
    ]
    return Sample(stacks, times, simulation.pixel_size_um)
