"""Reads good or poor, and the expansion grade, from an image's labels."""

from collections.abc import Mapping

from embryonode.sdk.training import EmbryonodeError, Example
from embryonode_plugins.quality.task import CLASSES, GOOD, NAME

FULL = 3
"""The expansion grade of a full blastocyst."""
Labels = Mapping[str, str]


def labelled(examples: list[Example]) -> list[Example]:
    """The real images that are good or poor, by their label or else by their Gardner grade."""
    kept = [e for e in examples if not e.generated and e.read_labels(is_good) is not None]
    if not kept:
        raise EmbryonodeError(
            f"No image is labelled good or poor. A manifest needs the column `{NAME}`."
        )
    return kept


def is_good(labels: Labels) -> bool | None:
    """Without a label of its own, 3BB or better is good: a local default, and no guideline's."""
    if label := labels.get(NAME):
        if label.casefold() not in CLASSES:
            raise ValueError(f"'{label}' is not a quality. Use good or poor.")
        return label.casefold() == GOOD
    if (grade := expansion(labels)) is None:
        return None
    letters = {labels.get(part, "").upper() for part in ("gardner-icm", "gardner-te")}
    if grade < FULL or letters & {"C", "D"}:
        return False
    return True if letters <= {"A", "B"} else None


def expansion(labels: Labels) -> int | None:
    """Veeck's grades, like Gardner's, begin with it."""
    first = (labels.get("gardner-expansion") or labels.get("veeck-grade", ""))[:1]
    return int(first) if first.isdecimal() else None
