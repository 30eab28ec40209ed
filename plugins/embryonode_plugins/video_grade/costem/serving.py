"""Grades a recording with a clinic's CoSTeM bundle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from embryonode.sdk import Finding, Floats, Frozen, Model, TimePoint, UnreadableTimePointError
from embryonode_plugins.alternatives import count_alternatives
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.video_grade.costem.sampling import (
    LAYERS,
    MISSING,
    SLOT_HOURS,
    Coverage,
    Slots,
    fill_slots,
)
from embryonode_plugins.video_grade.grades import CODE, GRADES

FRAME_NETWORK = "frame"
_STRANGE_SHARE = 0.25
_MOST_EVIDENCE = 8
Skim = Callable[[Callable[[TimePoint], Floats], Sequence[TimePoint]], list[Floats]]


class Learnt(Frozen):
    """What a bundle holds beside its networks."""

    shares_backbone: bool
    coverage: Coverage
    temperature: float
    beats_chance: bool
    simulated: bool

    def refusal(self, slots: Slots, strangeness: Floats) -> str | None:
        """`strangeness` is that of each frame in the slots."""
        if shortfall := self.coverage.shortfall(slots):
            return shortfall
        if np.mean(strangeness > 1) > _STRANGE_SHARE:
            return "these images are unlike those that it was trained on"
        return None

    def probabilities(self, output: Floats) -> Floats:
        logits = output[: len(GRADES)] / self.temperature
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())


@dataclass(frozen=True)
class Graded:
    slots: Slots
    """Positions among the time points."""
    probabilities: Floats
    shares: Floats
    """Of the temporal experts' attention, for each slot."""


def grade(model: Model, points: Sequence[TimePoint], skim: Skim) -> Graded | str:
    """Or else why the model does not apply."""
    learnt = Learnt.model_validate(model.extras)
    hours = [point.hours for point in points if point.hours is not None]
    if len(hours) < len(points):
        return "the images carry no hours post insemination"
    slots = fill_slots(hours)
    if shortfall := learnt.coverage.shortfall(slots):  # Known before any image is decoded.
        return shortfall
    filled = slots[slots != MISSING].tolist()
    found = skim(partial(_encoded, model, learnt), [points[at] for at in filled])
    encoded = dict(zip(filled, found, strict=True))
    slots = np.array([at if len(encoded.get(at, ())) else MISSING for at in slots])
    rows = [encoded[at] for at in slots[slots != MISSING]]
    if refusal := learnt.refusal(slots, np.array([row[0] for row in rows])):
        return refusal
    frames = np.zeros((len(slots), len(rows[0]) - 1), np.float32)
    frames[slots != MISSING] = np.array(rows)[:, 1:]
    output = model.run(frames.reshape(len(slots), 2, -1))
    return Graded(slots, learnt.probabilities(output), output[len(GRADES) :])


def _encoded(model: Model, learnt: Learnt, point: TimePoint) -> Floats:
    """The frame's strangeness and then its encoding; nothing, if it is unfit to be judged."""

    def compute() -> Floats:
        if point.location().fault:
            return np.zeros(0, np.float32)
        if learnt.shares_backbone:
            example = np.stack([point.features(FUSED_CROP, layer) for layer in LAYERS])
        else:
            example = model.input_of(point)
        encoding = model.run(example, FRAME_NETWORK)
        return np.append(np.float32(model.strangeness(point)), encoding)

    try:
        return point.remember(f"{model.fingerprint}/{FRAME_NETWORK}", compute)
    except UnreadableTimePointError:
        return np.zeros(0, np.float32)


def finding_of(graded: Graded, model: Model, points: Sequence[TimePoint]) -> Finding:
    learnt = Learnt.model_validate(model.extras)
    ranked = np.argsort(-graded.probabilities)
    chances = graded.probabilities[ranked]
    proven = learnt.beats_chance and not learnt.simulated
    doubts = count_alternatives(chances) if proven else len(GRADES)
    filled = np.flatnonzero(graded.slots != MISSING)
    selected = filled[np.argsort(-graded.shares[filled], kind="stable")][:_MOST_EVIDENCE]
    shown = [points[graded.slots[slot]] for slot in selected]
    note = [
        f"Method: the CoSTeM model, on {len(filled)} frames from {SLOT_HOURS[filled[0]]:g} to "
        f"{SLOT_HOURS[filled[-1]]:g} h.",
        f"It selected the frames at {', '.join(f'{point.hours:.1f}' for point in shown)} h, which "
        f"hold {graded.shares[selected].sum():.0%} of its attention to morphology.",
        "Not assessed: the laboratory's entries and the rule table.",
    ]
    if not proven:
        note.append("It was not shown to beat chance on real embryos, so no grade is excluded.")
    return Finding(
        code=CODE,
        value=GRADES[ranked[0]],
        at_hours=points[graded.slots[filled[-1]]].hours,
        confidence=round(min(float(chances[0]), 0.99), 2),
        alternatives=tuple(GRADES[each] for each in ranked[1 : 1 + doubts]),
        evidence=tuple(point.index for point in shown),
        weights=tuple(round(float(share), 3) for share in graded.shares[selected]),
        note=" ".join(note),
    )
