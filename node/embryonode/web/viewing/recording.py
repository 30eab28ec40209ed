"""An embryo's frames, and what may be drawn over each.

A frame is named by its content, never by its place: a late image renumbers the time points, and
an overlay must stay on the image that it was computed from.
"""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from datetime import datetime

from cachetools import LRUCache

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.domain.embryo import FocalStack
from embryonode.pipeline.desk import Desk
from embryonode.sdk import EvidenceMap, Frozen, Region
from embryonode.sdk.findings import Outline
from embryonode.store.assessed.supplements import Supplement
from embryonode.web.viewing.findings import findings_of

_PLANES_KEPT = 100_000
"""Thirty five-day recordings of seven planes."""
_ROUNDING_HOURS = 0.05


class Frame(Frozen):
    key: str
    hours: float | None
    acquired_at: datetime | None
    offsets_um: tuple[float | None, ...]
    """One for each focal plane."""
    pixel_size_um: float | None


class Overlay(Frozen):
    id: str
    """A finding's code, with "lime:" before it for an explanation."""
    label: str
    frame: str
    outline: Outline = ()
    evidence_map: EvidenceMap | None = None
    regions: tuple[Region, ...] = ()


class Event(Frozen):
    code: str
    hours: float
    frame: str
    """The first at or after it."""


class Recording(Frozen):
    frames: tuple[Frame, ...] = ()
    """Earliest first. A review's `frames` are indices into these."""
    overlays: tuple[Overlay, ...] = ()
    events: tuple[Event, ...] = ()
    obstacle: str = ""
    """Why there are no frames."""


def key_of(stack: FocalStack) -> str:
    planes = " ".join(f"{plane.fingerprint}:{plane.frame}" for plane in stack.planes)
    return hashlib.sha256(planes.encode()).hexdigest()[:20]


class Recordings:
    """Remembers the stacks behind the keys, so that serving an image reads nothing of the index."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._lock = threading.Lock()
        self._stacks: LRUCache[int, dict[str, FocalStack]] = LRUCache(_PLANES_KEPT, _planes_in)

    def of(self, case: Case, explanations: Sequence[Supplement] = ()) -> Recording:
        if (record := case.record) is None:
            return Recording(obstacle=f"No image can be shown. {case.obstacle or ''}".strip())
        frames = tuple(map(_frame, record.stacks))
        with self._lock:
            self._stacks[case.id] = dict(zip((f.key for f in frames), record.stacks, strict=True))
        overlays = () if case.blinded else (*_evidence(case, frames), *_lime(case, explanations))
        whole = Recording(frames=frames, overlays=overlays, events=tuple(_events(case, frames)))
        return _what_is_left(whole, record.stacks, case.expired) if case.expired else whole

    def stack(self, embryo_id: int, key: str) -> FocalStack | None:
        known = self._known(embryo_id, key)
        if known and known.central_plane.path.exists():
            return known
        self.of(self._desk.case(embryo_id))  # Which refuses an embryo that has been erased.
        return self._known(embryo_id, key)

    def _known(self, embryo_id: int, key: str) -> FocalStack | None:
        with self._lock:
            return self._stacks.get(embryo_id, {}).get(key)


def _what_is_left(whole: Recording, stacks: Sequence[FocalStack], notice: str) -> Recording:
    left = {key_of(each) for each in stacks if all(plane.path.exists() for plane in each.planes)}
    return Recording(
        frames=tuple(each for each in whole.frames if each.key in left),
        overlays=tuple(each for each in whole.overlays if each.frame in left),
        events=tuple(each for each in whole.events if each.frame in left),
        obstacle="" if left else notice,
    )


def _planes_in(stacks: dict[str, FocalStack]) -> int:
    return min(sum(len(stack.planes) for stack in stacks.values()), _PLANES_KEPT)


def _frame(stack: FocalStack) -> Frame:
    return Frame(
        key=key_of(stack),
        hours=stack.hours_post_insemination,
        acquired_at=stack.acquired_at,
        offsets_um=tuple(plane.focal_offset_um for plane in stack.planes),
        pixel_size_um=stack.central_plane.pixel_size_um,
    )


def _evidence(case: Case, frames: Sequence[Frame]) -> Iterator[Overlay]:
    findings = findings_of(case)
    for line in (*findings.lines, *(each.line for each in findings.timings), *findings.measures):
        finding = line.finding
        if (finding.evidence_map or finding.outline) and finding.evidence:
            yield Overlay(
                id=finding.code,
                label=f"{line.name}: {line.value}{' (uncertain)' * bool(line.others)}",
                frame=frames[finding.evidence[0]].key,
                outline=finding.outline,
                evidence_map=finding.evidence_map,
            )


def _lime(case: Case, explanations: Sequence[Supplement]) -> Iterator[Overlay]:
    for found in (each.explanation for each in explanations):
        if found and found.regions and case.report:
            definition = next(d for d in case.report.analysis.definitions if d.code == found.code)
            yield Overlay(
                id=f"lime:{found.code}",
                label=f"LIME, {definition.meaning}: {wording.value_text(found.value, definition)}",
                frame=key_of(case.report.key_stacks[found.time_point]),
                regions=found.regions,
            )


def _events(case: Case, frames: Sequence[Frame]) -> Iterator[Event]:
    for timing in findings_of(case).timings:
        since = timing.hours - _ROUNDING_HOURS
        if first := next((f for f in frames if f.hours is not None and f.hours >= since), None):
            yield Event(code=timing.line.finding.code, hours=timing.hours, frame=first.key)
