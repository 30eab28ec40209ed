"""Signed reviews as labelled images, and the rule that keeps some patients for judging."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from embryonode.domain.case import Label
from embryonode.domain.embryo import FocalStack, Patient
from embryonode.domain.review import BY_A_PERSON
from embryonode.imaging.pixels import UnreadableImageError, decode
from embryonode.progress import Progress, silent
from embryonode.sdk import PHASES, Pixels

HELD_OUT_ONE_IN = 4
Learnable = Mapping[str, Callable[[str], bool]]
"""For each finding that a task learns, the main one first: whether it can learn a value."""


def is_held_out(patient: Patient) -> bool:
    """Never change this: a later model would learn the patients on which it is judged.

    The issuer is left out, since a patient may come from the PACS with one and be typed without.
    """
    name = patient.id.strip().casefold().lstrip("0")
    return hashlib.sha256(name.encode()).digest()[0] % HELD_OUT_ONE_IN == 0


@dataclass(frozen=True)
class Lesson:
    """One focal stack, with what an embryologist signed for it."""

    label: Label
    patient: str
    """A pseudonym, since a bundle keeps digests of these."""
    stack: FocalStack
    values: Mapping[str, str]
    pixels: str
    """A digest that is the same for a copy of the images under another name."""


@dataclass
class Lessons:
    to_learn: list[Lesson] = field(default_factory=list)
    held_out: list[Lesson] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def summary(self) -> str:
        counts = (
            f"Labelled images: {len(self.to_learn)} to learn from, and {len(self.held_out)} of "
            "held-out patients to judge on."
        )
        reasons = ", ".join(f"{count} {why}" for why, count in self.left_out.items())
        return f"{counts} Left out: {reasons}." if reasons else counts


def gather(labels: Iterable[Label], learnable: Learnable, progress: Progress = silent) -> Lessons:
    lessons, pseudonyms = Lessons(), dict[tuple[str, str], str]()
    for done, label in enumerate(labels):
        progress("Reading the reviews", done, 0)
        patient = label.report.patient
        for stack, signed in _signed(label, learnable):
            values = {code: value for code, value in signed.items() if learnable[code](value)}
            if label.report.simulated:
                lessons.left_out["simulated"] += 1
            elif not (patient and patient.id.strip()):
                lessons.left_out["without a patient"] += 1
            elif not values:
                lessons.left_out["with a value that this model cannot give"] += 1
            elif not (planes := planes_of(stack)):
                lessons.left_out["unreadable"] += 1
            else:
                name = pseudonyms.setdefault(patient.key, f"patient-of-{label.embryo_id}")
                side = lessons.held_out if is_held_out(patient) else lessons.to_learn
                side.append(Lesson(label, name, stack, values, _digest(planes)))
    judged = {each.pixels: each for each in lessons.held_out}
    learnt = [each for each in lessons.to_learn if each.pixels not in judged]
    if copies := len(lessons.to_learn) + len(lessons.held_out) - len(learnt) - len(judged):
        lessons.left_out["identical to a held-out image"] = copies
    return Lessons(learnt, list(judged.values()), lessons.left_out)


def planes_of(stack: FocalStack) -> list[Pixels]:
    planes = []
    for image in stack.planes:
        try:
            planes.append(decode(image))
        except UnreadableImageError:
            continue
    return planes


def _digest(planes: Iterable[Pixels]) -> str:
    digest = hashlib.sha256()
    for plane in planes:
        digest.update(repr(plane.shape).encode() + plane.tobytes())
    return digest.hexdigest()[:32]


def _signed(label: Label, learnable: Learnable) -> Iterator[tuple[FocalStack, dict[str, str]]]:
    """A finding that was left withheld or uncertain has no verdict, and is no label."""
    analysis, by_image = label.report.analysis, dict[int, dict[str, str]]()
    if "stage" in learnable:
        # A division that a person has set also says which stage its frame shows.
        for phase in PHASES:
            event = analysis.finding(phase.begins or "")
            if event and event.plugin == BY_A_PERSON and event.evidence and not event.withheld:
                by_image[event.evidence[0]] = {"stage": phase.stage}
    # A vendor's finding may cite no image. It was then shown beside the one that was staged.
    staged = stage.evidence if (stage := analysis.finding("stage")) else ()
    for code in filter(label.review.action, learnable):
        finding = analysis.finding(code)
        if finding and finding.value is not None and (evidence := finding.evidence or staged):
            by_image.setdefault(evidence[0], {})[code] = str(finding.value)
    return ((label.report.key_stacks[index], values) for index, values in by_image.items())
