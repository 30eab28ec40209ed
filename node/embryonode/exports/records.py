"""Builds an embryo's record from its image files."""

import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Patient, Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context, facts_over_time
from embryonode.exports.sorting import ImageFile, grouped
from embryonode.exports.text import printable
from embryonode.intake.timeline import CULTURE_HOURS

_OF_THE_EMBRYO = ("patient_id", "issuer", "cycle", "embryo_id", "inseminated_at", "method")


def build_record(
    files: Sequence[ImageFile], *, first_run: int | None = None, name: str = ""
) -> EmbryoRecord:
    """`first_run` is the dish's, to which `start_hours` refers; by default, the embryo's own."""
    context = Context(**{field: _agreed(files, field) for field in _OF_THE_EMBRYO})
    hours = dict(zip((file.path for file in files), _hours(files, first_run), strict=True))
    root = Path(os.path.commonpath([file.path.absolute().parent for file in files]))
    points = _time_points(files, hours)
    stacks = [_stack(planes, hours, context.inseminated_at, root) for planes in points]
    facts = facts_over_time((file.context for file in planes) for planes in points)
    specimen = _specimen(files[0], context, stacks[0], name).model_copy(update={"facts": facts})
    return EmbryoRecord(specimen=specimen, stacks=tuple(stacks))


def fingerprint(path: Path) -> str:
    """Empty for a file that cannot be opened. Whatever decodes it says why."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def hours_from_start(
    start_hours: float,
    interval_minutes: float | None,
    runs: Sequence[int | None],
    own_hours: Sequence[float | None],
    first_run: int | None = None,
) -> list[float]:
    """Apply --start-hours: by run number, or else by shifting the hours that the files state."""
    numbers = [run for run in runs if run is not None]
    stated = [hours for hours in own_hours if hours is not None]
    if interval_minutes and len(numbers) == len(runs):
        origin = min(numbers) if first_run is None else first_run
        elapsed = [(run - origin) * interval_minutes / 60 for run in numbers]
    elif len(stated) == len(runs):
        earliest = min(stated)
        elapsed = [hours - earliest for hours in stated]
    elif len(set(runs)) == 1:
        elapsed = [0.0] * len(runs)
    else:
        raise EmbryonodeError("--start-hours times only its first run. Add --interval-minutes.")
    if start_hours + max(elapsed) > CULTURE_HOURS[1]:
        raise EmbryonodeError(
            f"Its last run would be {start_hours + max(elapsed):.0f} h post insemination, which is "
            "outside any culture. Check --start-hours and --interval-minutes."
        )
    return [round(start_hours + each, 6) for each in elapsed]


def _agreed(files: Sequence[ImageFile], field: str) -> Any:
    """The one value that the files have for something of the whole embryo."""
    unstated = Context.model_fields[field].default
    stated = {getattr(file.context, field): file.path for file in files}
    stated.pop(unstated, None)
    if len(stated) > 1:
        one, other, *_ = stated.values()
        raise EmbryonodeError(f"{one.name} and {other.name} are one embryo, but differ in {field}.")
    return next(iter(stated), unstated)


def _hours(files: Sequence[ImageFile], first_run: int | None) -> list[float | None]:
    hours = [file.naming.hours for file in files]
    starts = {file.context.start_hours for file in files} - {None}
    if len(starts) > 1:  # A manifest gives each file its own.
        hours = [file.context.start_hours for file in files]
    elif starts:
        runs = [file.naming.run for file in files]
        start, interval = _agreed(files, "start_hours"), _agreed(files, "interval_minutes")
        hours = [*hours_from_start(start, interval, runs, hours, first_run)]
    return [
        derived if file.context.hours is None else round(file.context.hours, 6)
        for file, derived in zip(files, hours, strict=True)
    ]


def _time_points(
    files: Sequence[ImageFile], hours: dict[Path, float | None]
) -> list[list[ImageFile]]:
    runs = {file.path: file.naming.run for file in files}
    clock = hours if None in runs.values() else runs
    points = grouped(files, lambda file: clock[file.path])
    if len(points) > 1 and None in clock.values():
        untimed = next(path for path, time in clock.items() if time is None)
        raise EmbryonodeError(f"{untimed.name} has no hours, though others of its embryo do.")
    points.sort(key=lambda planes: clock[planes[0].path] or 0)
    known = [time for planes in points if (time := hours[planes[0].path]) is not None]
    if known != sorted(set(known)):
        raise EmbryonodeError("Its hours do not rise with its run numbers.")
    return points


def _stack(
    files: list[ImageFile],
    hours: dict[Path, float | None],
    inseminated_at: datetime | None,
    root: Path,
) -> FocalStack:
    files = [_one_of(copies) for copies in grouped(files, lambda file: file.focal_offset_um)]
    files.sort(key=lambda file: file.focal_offset_um or 0)
    time = min((each for file in files if (each := hours[file.path]) is not None), default=None)
    acquired_at = None
    if inseminated_at and time is not None:  # In UTC, so that a clock change shifts nothing.
        acquired_at = inseminated_at.astimezone(UTC) + timedelta(seconds=round(time * 3600))
    planes = (
        Image(
            path=file.path,
            name=printable(file.path.absolute().relative_to(root).as_posix()),
            fingerprint=fingerprint(file.path),
            focal_offset_um=file.focal_offset_um,
            pixel_size_um=file.context.pixel_size_um,
        )
        for file in files
    )
    return FocalStack(
        planes=tuple(planes),
        hours_post_insemination=time,
        acquired_at=acquired_at,
        run=files[0].naming.run,
    )


def _one_of(same_place: list[ImageFile]) -> ImageFile:
    """Copies such as `RUN1 (2).jpg` make no difference. Another picture in the same place does."""
    first, *others = sorted(same_place, key=lambda file: len(file.path.name))
    for other in others:
        if fingerprint(other.path) != fingerprint(first.path):
            raise EmbryonodeError(
                f"Nothing sets {first.path} and {other.path} apart in time or focal plane. "
                "Remove one, give their hours in a --manifest, or add --each for two embryos."
            )
    return first


def _specimen(file: ImageFile, context: Context, first: FocalStack, name: str) -> Specimen:
    naming = file.naming
    well = naming.well and f"well {naming.well}"
    identifier = context.embryo_id or name or well or naming.label or naming.folder.name
    # A DICOM LO: 64 bytes without a backslash.
    identifier = printable(identifier).replace("\\", "/").encode()[:64].decode(errors="ignore")
    inseminated = context.inseminated_at and context.inseminated_at.astimezone(UTC).isoformat()
    cycle = context.cycle or inseminated or ""
    # The UID rests only on what stays true as a folder grows or moves.
    if context.embryo_id and cycle:
        evidence: tuple[str, ...] = ("named", cycle)
    elif naming.is_unique_worldwide and naming.run is not None and not name:
        evidence = ("well", naming.dish, naming.well)
    else:  # Names such as well7/F0.jpg come again in every cycle. The first picture does not.
        central = min(first.planes, key=lambda plane: abs(plane.focal_offset_um or 0))
        evidence = ("pictured", central.fingerprint)
    patient = Patient(id=context.patient_id, issuer=context.issuer) if context.patient_id else None
    return Specimen(
        uid=derived_uid("specimen", context.issuer, context.patient_id, identifier, *evidence),
        identifier=identifier.strip() or "unnamed",
        patient=patient,
        cycle=context.cycle,
        container=naming.dish,
        well=naming.well,
        inseminated_at=context.inseminated_at,
        method=context.method,
    )
