"""From the paths that a person gave to embryos."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from embryonode.domain.embryo import EmbryoRecord
from embryonode.errors import EmbryonodeError
from embryonode.exports import dicom_files
from embryonode.exports.context import Context, contexts_of
from embryonode.exports.folders import Found, find_files
from embryonode.exports.records import build_record
from embryonode.exports.sorting import ImageFile, grouped, name_files, sort_into_embryos
from embryonode.progress import Progress, silent

__all__ = ["Context", "SourceEmbryo", "read_embryos"]

Tell = Callable[[str], None]
_Candidate = tuple[list[Path], Callable[[], EmbryoRecord]]


@dataclass(frozen=True)
class SourceEmbryo:
    source: str
    """Its folder; or its first file, where it has only one or shares the folder."""
    record: EmbryoRecord


def _fail(message: str) -> None:
    raise EmbryonodeError(message)


def read_embryos(
    paths: Sequence[Path],
    context: Context,
    *,
    each: bool = False,
    problem: Tell = _fail,
    note: Tell = lambda message: None,
    progress: Progress = silent,
) -> list[SourceEmbryo]:
    """Read DICOM and image files. With `each`, every file is an embryo of its own.

    `problem` hears of each file or embryo that is lost, and by default raises. If it returns,
    the rest are read. `note` hears of what was rightly passed over.
    """
    found = find_files(paths, problem, note)
    contexts = contexts_of([file.path for file in found], context, note)
    images = [file for file in found if not file.is_dicom]
    candidates = [*_from_images(images, contexts, each, problem, note)]
    if dicom := [file.path for file in found if file.is_dicom]:
        objects = dicom_files.read_objects(dicom, problem, note, progress)
        if each:
            objects = [dicom_files.on_its_own(one) for one in objects]
        for group in grouped(objects, lambda one: one.instance.embryo_key):
            build = partial(dicom_files.record_of, group, contexts)
            candidates.append(([one.path for one in group], build))
    if context.embryo_id and len(candidates) > 1:
        raise EmbryonodeError(
            f"--embryo-id names one embryo, but the input holds {len(candidates)}. "
            "Name them in a --manifest."
        )
    sources = _sources([files for files, _ in candidates])
    embryos = []
    for done, (source, (_, read)) in enumerate(zip(sources, candidates, strict=True)):
        progress("Reading embryos", done, len(candidates))
        try:
            embryos.append(SourceEmbryo(source, read()))
        except EmbryonodeError as error:
            problem(f"{source}: {error}")
    if context.interval_minutes and any(map(_is_untimed, embryos)):
        note("Hours post insemination are unknown: --interval-minutes needs --start-hours.")
    return sorted(embryos, key=lambda embryo: _natural_order(embryo.source))


def _from_images(
    found: Sequence[Found], contexts: Mapping[Path, Context], each: bool, problem: Tell, note: Tell
) -> Iterator[_Candidate]:
    files = name_files(found, contexts)
    # A dish's wells are photographed together, so a well that lacks the first run starts later.
    first_runs: dict[object, int] = {}
    for file in files:
        if (run := file.naming.run) is not None:
            first_runs[_clock(file)] = min(run, first_runs.get(_clock(file), run))
    for group in [[file] for file in files] if each else sort_into_embryos(files, problem, note):
        first = group[0]
        name = _own_name(first) if each else ""
        build = partial(build_record, group, first_run=first_runs.get(_clock(first)), name=name)
        yield [file.path for file in group], build


def _clock(file: ImageFile) -> object:
    """Equal for files whose runs count from the same start."""
    naming, context = file.naming, file.context
    incubator = naming.dish if naming.is_unique_worldwide else (naming.folder, naming.label)
    return incubator, context.start_hours, context.manifest and naming.well


def _own_name(file: ImageFile) -> str:
    """Sets a file apart from the rest of its recording, and leaves out any grade."""
    naming = file.naming
    run = "" if naming.run is None else f"run {naming.run}"
    plane = "" if naming.focal_offset_um is None else f"F{naming.focal_offset_um:g}"
    label = f"well {naming.well}" if naming.is_unique_worldwide and run else naming.label
    return " ".join(filter(None, (label, run, plane)))


def _sources(groups: Sequence[list[Path]]) -> list[str]:
    folders = [_common_path(files) for files in groups]
    # A folder names an embryo only if no other has files there.
    tenants = Counter(
        folder
        for files, common in zip(groups, folders, strict=True)
        for folder in {common, *(str(file.parent) for file in files)}
    )
    return [
        folder if tenants[folder] == 1 else min(map(str, files), key=_natural_order)
        for folder, files in zip(folders, groups, strict=True)
    ]


def _common_path(files: Sequence[Path]) -> str:
    if len({file.is_absolute() for file in files}) > 1:
        files = [file.absolute() for file in files]
    return os.path.commonpath(files) or "."


def _is_untimed(embryo: SourceEmbryo) -> bool:
    return embryo.record.stacks[0].hours_post_insemination is None


def _natural_order(text: str) -> list[str | int]:
    """RUN2 before RUN10."""
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
