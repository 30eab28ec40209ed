"""What an image's labels say about its Gardner grade."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk.training import Example
from embryonode_plugins.gardner.scale import (
    CRITERIA,
    EXPANSION,
    LETTERS,
    NAME,
    Criterion,
    Mark,
    has_letters,
)
from embryonode_plugins.staging.task import read_label as read_stage

_WRITTEN = re.compile(r"([1-6])(?:([ABC-])([ABC-]))?")
_NOT_GIVEN = {"", "-", "NA", "N/A", "ND"}
# Grades are judged on a still and tB and tEB on a recording, so they only overlap.
_EXPANSIONS_OF_PHASE = {
    "early-blastocyst": {1, 2},
    "full-blastocyst": {2, 3},
    "expanded-blastocyst": {3, 4, 5, 6},
}


@dataclass(frozen=True)
class Label:
    kind: Literal["graded", "phase", "morula", "ungraded"]
    """A morula marks the foot of the expansion scale, and is never scored. An ungraded
    blastocyst is never learnt, and shows what the model makes of another microscope."""
    admits: Mapping[Criterion, frozenset[Mark]]


def label_of(example: Example) -> Label | None:
    """None for an image that says nothing of blastocysts."""
    return None if example.generated else example.read_labels(read_label)


def read_label(columns: Mapping[str, str]) -> Label | None:
    if admits := _grades(columns):
        return Label("graded", admits)
    phases = read_stage(columns["stage"]) if columns.get("stage") else frozenset()
    if phases == {"morula"}:
        return Label("morula", {EXPANSION: frozenset({1})})
    if phases and phases < _EXPANSIONS_OF_PHASE.keys():
        expansions = frozenset(each for phase in phases for each in _EXPANSIONS_OF_PHASE[phase])
        return Label("phase", {EXPANSION: expansions})
    if phases == _EXPANSIONS_OF_PHASE.keys() or "quality" in columns:
        return Label("ungraded", {})
    return None


def admitted(labels: Sequence[Label], criterion: Criterion) -> NDArray[np.bool_]:
    """For each image, the marks that its label admits; none, where it is silent."""
    rows = [[m in label.admits.get(criterion, ()) for m in criterion.marks] for label in labels]
    return np.array(rows, np.bool_).reshape(-1, len(criterion.marks))


def _grades(columns: Mapping[str, str]) -> dict[Criterion, frozenset[Mark]]:
    whole = _plain(columns.get(NAME, ""))
    written = _WRITTEN.fullmatch(whole)
    if not written and whole not in _NOT_GIVEN:
        raise ValueError(f"'{columns[NAME]}' is not a Gardner grade. Write it like 4AB, 4A- or 2.")
    admits = {}
    for criterion, part in zip(CRITERIA, written.groups("") if written else [""] * 3, strict=True):
        own = (columns.get(name, "") for name in (criterion.code, criterion.name.lower()))
        texts = {_plain(text) for text in (part, *own)} - _NOT_GIVEN
        if len(texts) > 1:
            raise ValueError(f"its {criterion.name} is both {' and '.join(sorted(texts))}.")
        if texts:
            admits[criterion] = _marks(texts.pop(), criterion)
    if EXPANSION in admits and not any(map(has_letters, admits[EXPANSION])):
        return {each: marks for each, marks in admits.items() if each not in LETTERS}
    return admits


def _marks(text: str, criterion: Criterion) -> frozenset[Mark]:
    known = {str(mark): mark for mark in criterion.marks}
    if not known.keys() >= set(text.split("|")):
        raise ValueError(f"'{text}' is no {criterion.name} grade. Use one of {', '.join(known)}.")
    return frozenset(known[each] for each in text.split("|"))


def _plain(text: str) -> str:
    return "".join(text.split()).upper()
