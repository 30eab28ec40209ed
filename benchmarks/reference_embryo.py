"""The speed benchmarks' inputs, drawn by the simulator from a seed and kept for the next run."""

import subprocess
import sys
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.simulator import Optics, Simulation

FIELD_UM = 300


@dataclass(frozen=True)
class Shape:
    name: str
    time_points: int = 480
    interval_minutes: float = 15
    planes: int = 7
    side_px: int = 500
    start_hours: float = 14
    """The seed adds up to 2 h. Five days from here reach the sixth, as CoSTeM needs."""
    drawn_every: int = 1
    """The time points in between link to the same pictures, and are analysed as new ones."""

    @property
    def offsets_um(self):
        return [15 * (plane - self.planes // 2) for plane in range(self.planes)]


REFERENCE = Shape("reference")
STILL = Shape("still", time_points=1, planes=1, start_hours=130)
DAILY = Shape("daily", time_points=7, interval_minutes=24 * 60, planes=1, start_hours=18)
LARGE = Shape("large", planes=11, side_px=800)
TENFOLD = Shape("tenfold", time_points=4800, interval_minutes=1.5, drawn_every=10)


@dataclass(frozen=True)
class Input:
    """Files named as an EmbryoScope exports them, so that `embryonode convert` takes the folder."""

    shape: Shape
    seed: int
    folder: Path

    @property
    def start_hours(self):
        return self.shape.start_hours + round(np.random.default_rng(self.seed).uniform(0, 2), 1)

    @property
    def pixel_size_um(self):
        return FIELD_UM / self.shape.side_px

    @property
    def simulation(self):
        optics = Optics(side_px=self.shape.side_px, pixel_size_um=self.pixel_size_um)
        return Simulation(self.seed, optics=optics)

    def hours(self, run):
        return self.start_hours + run * self.shape.interval_minutes / 60

    def planes(self, run):
        name = f"D2026.01.05_S{self.seed:04}_I001_WELL1_RUN{run + 1}.jpg"
        return [self.folder / f"F{offset}" / name for offset in self.shape.offsets_um]

    def record(self):
        stacks = [(self.hours(run), self.planes(run)) for run in range(self.shape.time_points)]
        return record_of(stacks, self.pixel_size_um)


def record_of(stacks, pixel_size_um=None):
    """From pairs of hours post insemination and the files of the focal planes."""

    def image(path):
        return Image(path=path, name=path.name, fingerprint=str(path), pixel_size_um=pixel_size_um)

    return EmbryoRecord(
        specimen=Specimen(uid="1", identifier="1"),
        stacks=[
            FocalStack(planes=[image(path) for path in planes], hours_post_insemination=hours)
            for hours, planes in stacks
        ],
    )


def build(cache, shape=REFERENCE, seed=0):
    """An interrupted call goes on from its last whole stack."""
    built = Input(shape, seed, Path(cache) / f"{shape.name}-{seed}")
    simulation = built.simulation
    for run in range(shape.time_points):
        paths = built.planes(run)
        if paths[-1].exists():
            continue
        drawn = run - run % shape.drawn_every
        planes = simulation.expose(built.hours(run), shape.offsets_um) if run == drawn else None
        for plane, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = built.folder / "partial.jpg"
            partial.unlink(missing_ok=True)
            if planes:
                cv2.imwrite(str(partial), planes.planes[plane], [cv2.IMWRITE_JPEG_QUALITY, 85])
            else:
                partial.hardlink_to(built.planes(drawn)[plane])
            path.unlink(missing_ok=True)
            partial.rename(path)
    return built


def blastocysts_after(seed, number):
    """The next seeds whose embryos expand in time for a recording to have all that a run needs."""
    times = ((each, Simulation(each).development.times) for each in count(seed + 1))
    return list(islice((each for each, of in times if of.get("tEB", np.inf) < 128), number))


def costem(cache, images=6000):
    """CoSTeM's simulator-trained bundle. With fewer images it grades worse, at the same cost."""
    bundle = Path(cache) / f"costem-{images}"
    if not (bundle / "card.md").exists():
        train = ["train", "video_grade", "--simulated", str(images), "--out", bundle]
        subprocess.run([sys.executable, "-m", "embryonode", *train], check=True)
    return bundle
