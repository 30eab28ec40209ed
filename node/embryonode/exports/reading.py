"""From the paths that a person gave to embryos."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.wording import natural_order
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.describing import unfolded
from embryonode.exports.folders import find_files
from embryonode.exports.listing import Tell, listed_images, source_of
from embryonode.exports.records import build_record, fail
from embryonode.exports.sorting import ImageFile, grouped, sort_into_embryos
from embryonode.exports.unpacking import Unpacker
from embryonode.progress import Progress, silent
from embryonode.sdk import Facts

__all__ = ["Context", "SourceEmbryo", "read_embryos"]


class _Candidate(NamedTuple):
    images: list[Path]
    read: Callable[[], EmbryoRecord]
    dish: str = ""
    entries: tuple[Path, ...] = ()


@dataclass(frozen=True)
class SourceEmbryo:
    source: str
    """Its folder; or its first file, where it has only one or shares the folder."""
    record: EmbryoRecord
    dish: str = ""
    """For image files: equal for embryos that the input shows to be in one dish."""
    entries: tuple[Path, ...] = ()
    """For DICOM: the files that hold the laboratory's entries."""


def read_embryos(
    paths: Sequence[Path],
    context: Context,
    *,
    each: bool = False,
    unpacker: Unpacker | None = None,
    problem: Tell = fail,
    note: Tell = lambda message: None,
    progress: Progress = silent,
) -> list[SourceEmbryo]:
    """Read DICOM and image files. With `each`, every file is an embryo of its own.

    `problem` hears of each file or embryo that is lost, and by default raises. If it returns,
    the rest are read. `note` hears of what was rightly passed over.
    """
    found = find_files(paths, problem, note, unpacker.suffixes if unpacker else ())
    files = listed_images(found, context, problem, note)
    others = {file.path: file for file in found if file.is_dicom or file.is_packed}
    contexts = {file.path: file.context for file in files if file.path in others}
    images = [file for file in files if file.path not in others]
    candidates = [*_from_images(images, context, each, problem, note)]
    if unpacker:
        packed = [path for path in contexts if others[path].is_packed]
        candidates += _from_packed(packed, contexts, unpacker, problem)
    if dicom := [path for path in contexts if others[path].is_dicom]:
        candidates += _from_dicom(dicom, contexts, each, problem, note, progress)
    if context.embryo_id and len(candidates) > 1:
        raise EmbryonodeError(
            f"--embryo-id names one embryo, but the input holds {len(candidates)}. "
            "Name them in a --manifest."
        )
    sources = _sources([candidate.images for candidate in candidates])
    embryos = []
    for done, (source, (_, read, dish, entries)) in enumerate(
        zip(sources, candidates, strict=True)
    ):
        progress("Reading embryos", done, len(candidates))
        try:
            embryos.append(SourceEmbryo(source, read(), dish, entries))
        except EmbryonodeError as error:
            problem(f"{source}: {error}")
    if context.interval_minutes and any(map(_is_untimed, embryos)):
        note("Hours post insemination are unknown: --interval-minutes needs --start-hours.")
    return sorted(embryos, key=lambda embryo: natural_order(embryo.source))


def _from_dicom(
    paths: Sequence[Path],
    contexts: Mapping[Path, Context],
    each: bool,
    problem: Tell,
    note: Tell,
    progress: Progress,
) -> Iterator[_Candidate]:
    from embryonode.exports import dicom_files  # Slow to import, and image files do without.

    objects = dicom_files.read_objects(paths, contexts[paths[0]].zone, problem, note, progress)
    for embryo in grouped(objects, lambda one: one.instance.embryo_key):
        entries = tuple(one.path for one in embryo if one.instance.entered_at)
        if len(entries) == len(embryo):
            note(f"{entries[0]} was passed over. No image of its embryo is in the input.")
            continue
        for group in dicom_files.one_by_one(embryo) if each else [embryo]:
            images = [one.path for one in group if one.instance.frames]
            yield _Candidate(images, partial(dicom_files.record_of, group, contexts), "", entries)


def _from_packed(
    files: Sequence[Path], contexts: Mapping[Path, Context], unpacker: Unpacker, problem: Tell
) -> Iterator[_Candidate]:
    for file in files:
        try:
            embryos = unpacker.embryos_in(file, contexts[file])
        except EmbryonodeError as error:
            problem(f"{file}: {error}")
            continue
        runs = [
            run for images in embryos for each in images if (run := each.naming.run) is not None
        ]
        for images in embryos:
            build = partial(build_record, images, first_run=min(runs, default=None))
            yield _Candidate([Path(f"{file}/{images[0].naming.label}")], build, str(file))


def _from_images(
    listed: Sequence[ImageFile], options: Context, each: bool, problem: Tell, note: Tell
) -> Iterator[_Candidate]:
    files = unfolded(listed, lambda _, why: problem(why))
    # A dish's wells are photographed together, so a well that lacks the first run starts later.
    first_runs: dict[object, int] = {}
    for file in files:
        if (run := file.naming.run) is not None:
            clock = _clock(file, options)
            first_runs[clock] = min(run, first_runs.get(clock, run))
    has_entries = any(
        it.facts != Facts() for it in {id(f.context): f.context for f in files}.values()
    )
    for group in grouped(files, source_of) if each else sort_into_embryos(files, problem, note):
        first = group[0]
        name = _own_name(first) if each and len(group) == 1 else ""
        first_run = first_runs.get(_clock(first, options))
        build = partial(build_record, group, first_run=first_run, name=name, problem=problem)
        # A manifest with the laboratory's entries is the worksheet of a dish.
        dish = ("" if name else first.naming.dish_key) or ("manifest" if has_entries else "")
        yield _Candidate(list(dict.fromkeys(map(source_of, group))), build, dish)


def _clock(file: ImageFile, options: Context) -> object:
    """Equal for files whose runs count from the same start."""
    naming, context = file.naming, file.context
    incubator = naming.dish if naming.is_unique_worldwide else (naming.folder, naming.label)
    has_its_own_start = context.start_hours != options.start_hours
    return incubator, context.start_hours, has_its_own_start and naming.well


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
        folder if tenants[folder] == 1 else min(map(str, files), key=natural_order)
        for folder, files in zip(folders, groups, strict=True)
    ]


def _common_path(files: Sequence[Path]) -> str:
    if len({file.is_absolute() for file in files}) > 1:
        files = [file.absolute() for file in files]
    return os.path.commonpath(files) or "."


def _is_untimed(embryo: SourceEmbryo) -> bool:
    return embryo.record.stacks[0].hours_post_insemination is None
