"""Builds an embryo's record from its image files."""

import hashlib
import os
from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import Path

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Patient, Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context, facts_over_time
from embryonode.exports.sorting import ImageFile, agreed, grouped
from embryonode.exports.text import dicom_label, printable
from embryonode.exports.timing import TimePoint, time_points
from embryonode.imaging.pixels import UnreadableImageError, read_picture

_OF_THE_EMBRYO = ("patient_id", "issuer", "cycle", "embryo_id", "inseminated_at", "method")


def fail(message: str) -> None:
    raise EmbryonodeError(message)


def build_record(
    files: Sequence[ImageFile],
    *,
    first_run: int | None = None,
    name: str = "",
    problem: Callable[[str], None] = fail,
) -> EmbryoRecord:
    """`first_run` is the dish's, to which `start_hours` refers; by default, the embryo's own.

    `problem` hears of images that are left out because their time is unclear.
    """
    context = Context(**{field: agreed(files, field) for field in _OF_THE_EMBRYO})
    points, inseminated_at = time_points(files, context.inseminated_at, first_run, problem)
    folders = {file.path.parent for file in files}
    root = Path(os.path.commonpath([folder.absolute() for folder in folders]))
    prefixes = {each: each.absolute().relative_to(root).as_posix() + "/" for each in folders}
    stacks = [_stack(point, prefixes) for point in points]
    facts = facts_over_time((file.context for file in point.planes) for point in points)
    context = context.model_copy(update={"inseminated_at": inseminated_at})
    specimen = _specimen(files[0], context, stacks[0], name).model_copy(update={"facts": facts})
    return EmbryoRecord(specimen=specimen, stacks=tuple(stacks))


def fingerprint(path: Path, frame: int | None = None) -> str:
    """Empty for a file that cannot be opened. Whatever decodes it says why."""
    try:
        if frame is not None:  # Its own, which stays as the file grows.
            picture = read_picture(path, frame)
            content = picture if isinstance(picture, bytes) else picture.tobytes()
            return hashlib.sha256(content).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, UnreadableImageError):
        return ""


def _stack(point: TimePoint, prefixes: dict[Path, str]) -> FocalStack:
    files = [_one_of(copies) for copies in grouped(point.planes, lambda it: it.focal_offset_um)]
    files.sort(key=lambda file: file.focal_offset_um or 0)
    planes = (
        Image(
            path=file.path,
            name=printable(prefixes[file.path.parent].removeprefix("./") + file.path.name),
            fingerprint=fingerprint(*file.key),
            frame=file.frame,
            focal_offset_um=file.focal_offset_um,
            pixel_size_um=file.context.pixel_size_um,
        )
        for file in files
    )
    return FocalStack(
        planes=tuple(planes),
        hours_post_insemination=point.hours,
        acquired_at=point.acquired_at,
        run=files[0].naming.run,
    )


def _one_of(same_place: list[ImageFile]) -> ImageFile:
    """Copies such as `RUN1 (2).jpg` make no difference. Another picture in the same place does."""
    first, *others = sorted(same_place, key=lambda file: len(file.path.name))
    for other in others:
        if fingerprint(*other.key) != fingerprint(*first.key):
            raise EmbryonodeError(
                f"Nothing sets {first.path} and {other.path} apart in time or focal plane. "
                "Remove one, give their hours in a --manifest, or add --each for two embryos."
            )
    return first


def _specimen(file: ImageFile, context: Context, first: FocalStack, name: str) -> Specimen:
    naming = file.naming
    well = naming.well and f"well {naming.well}"
    identifier = dicom_label(
        context.embryo_id or name or well or naming.label or naming.folder.name
    )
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
