"""An evaluation, and its two renderings: a page to study and a card to ship."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from embryonode.models.bundle import CARD, Bundle
from embryonode.sdk import Pixels
from embryonode.training.datasets import Dataset, Example

_TEMPLATES = Environment(
    loader=PackageLoader("embryonode.training"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["cell"] = lambda text: " ".join(str(text).split()).replace("|", r"\|")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    is_matrix: bool = False
    """Counts, to be shaded by their share of the row."""


@dataclass(frozen=True)
class Curve:
    """A line in the unit square."""

    title: str
    x_label: str
    y_label: str
    points: Sequence[tuple[float, float]]
    diagonal: bool = False


@dataclass(frozen=True)
class ContactSheet:
    title: str
    tiles: Sequence[tuple[str, Pixels]]

    @property
    def encoded(self) -> list[tuple[str, str]]:
        return [
            (caption, base64.b64encode(cv2.imencode(".jpg", tile)[1].tobytes()).decode())
            for caption, tile in self.tiles
        ]


@dataclass(frozen=True)
class Evaluation:
    title: str
    method: str
    tables: list[Table]
    """The first is the headline."""
    curves: list[Curve] = field(default_factory=list)
    sheets: list[ContactSheet] = field(default_factory=list)
    """Images of embryos: on the page only, never on the card."""

    def write_page(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_TEMPLATES.get_template("evaluation.html").render(it=self), "utf-8")


def write_card(
    bundle: Bundle,
    evaluation: Evaluation,
    dataset: Dataset,
    trained: Sequence[Example],
    facts: dict[str, object],
    limits: Sequence[str],
) -> None:
    sources = [
        (
            source,
            sum(example.source == source for example in trained),
            len({example.group for example in trained if example.source == source}),
            dataset.credits.get(source, "Supplied by whoever trained this model."),
        )
        for source in sorted({example.source for example in dataset.examples})
    ]
    data = Table("Data", ("Source", "Images learnt", "Groups", "Credit and terms"), sources)
    card = _TEMPLATES.get_template("card.md").render(
        bundle=bundle, it=evaluation, data=data, facts=facts, limits=limits
    )
    (bundle.folder / CARD).write_text(card, "utf-8")
