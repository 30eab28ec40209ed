"""Labelled images, whatever layout they came in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Timeline

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
Polygon = tuple[tuple[float, float], ...]
Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Example:
    planes: tuple[Path, ...]
    source: str
    embryo: str
    patient: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By finding code, as written. The task interprets them."""
    hours: float | None = None
    cells: tuple[Polygon, ...] = ()
    """Published outlines of the embryo's cells, if any."""
    regions: Mapping[str, tuple[Polygon, ...]] = field(default_factory=dict)
    """The same outlines by part: `icm` and `te`."""
    generated: bool = False
    """Made by a generative model: trained on, and never scored."""
    frame: float | None = None
    """Its number in a recording, as the embryo's timeline counts."""

    @property
    def group(self) -> str:
        """What a split must keep together."""
        return f"{self.source}/{self.patient or self.embryo}"

    def read_labels(self, reader: Callable[[Mapping[str, str]], Meaning]) -> Meaning:
        """A `ValueError` of the reader's is told with the image's name."""
        try:
            return reader(self.labels)
        except ValueError as error:
            raise EmbryonodeError(f"The label of {self.planes[0]}: {error}") from error


@dataclass
class Dataset:
    examples: list[Example] = field(default_factory=list)
    timelines: dict[str, Timeline] = field(default_factory=dict)
    """By embryo."""
    credits: dict[str, str] = field(default_factory=dict)
    """Each source's authors and terms."""

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(
            self.examples + other.examples,
            self.timelines | other.timelines,
            self.credits | other.credits,
        )


def images_in(folder: Path) -> list[Path]:
    """At any depth, without the hidden copies that operating systems leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def stage_at_expansion(grade: int) -> str:
    """Gardner's grades are judged on a still and tB and tEB on a recording; they only overlap."""
    stages = {1: "tSB", 2: "tSB|tB", 3: "tB|tEB"}
    return stages.get(grade, "tEB")
