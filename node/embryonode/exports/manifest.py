"""A manifest: the CONTEXT options and the laboratory's entries, for each file, folder or well."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import ValidationError

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context, fault_of
from embryonode.exports.names import read_name, read_well
from embryonode.exports.tables import MissingColumnError, Row, read_table
from embryonode.intake.typed_facts import read_facts
from embryonode.sdk import Facts

_TEXT_COLUMNS = ("patient_id", "issuer", "cycle", "embryo_id", "inseminated_at", "method")
_NUMBER_COLUMNS = ("pixel_size_um", "interval_minutes", "start_hours", "hours", "focal_offset_um")
COLUMNS = ("file", "well", *_TEXT_COLUMNS, *_NUMBER_COLUMNS, *Facts.model_fields)
_ALIASES = {
    **dict.fromkeys(("path", "filename", "file_name", "image", "folder"), "file"),
    **dict.fromkeys(("hpi", "hours_post_insemination"), "hours"),
    **dict.fromkeys(("well_no", "well_number", "well_id"), "well"),
    "embryo": "embryo_id",
    "patient": "patient_id",
    "cycle_id": "cycle",
    **dict.fromkeys(("pn", "pns", "pn_count", "pn_status", "pronuclei_pn"), "pronuclei"),
    **dict.fromkeys(("fertilisation", "fertilization", "fert", "pn_check"), "pronuclei"),
    **dict.fromkeys(("pgt", "pgt_a", "pgta", "pgt_result", "pgt_a_result"), "genetic_test"),
    **dict.fromkeys(("genetic_test_result", "genetic_result", "ploidy"), "genetic_test"),
    **dict.fromkeys(("embryo_fate", "disposition"), "fate"),
    **dict.fromkeys(("fragmentation", "frag", "fragmentation_pct"), "fragmentation_percent"),
    **dict.fromkeys(("cell_size", "cell_size_stage_specific"), "stage_specific_cell_size"),
    **dict.fromkeys(("multinucleated", "mn", "mnb"), "multinucleation"),
}


def contexts_of(
    files: Sequence[Path], options: Context, note: Callable[[str], None]
) -> dict[Path, Context]:
    """Each file's context: the options, under the rows for its folders, under its own row."""
    if options.manifest is None:
        return dict.fromkeys(files, options)
    rows = _read(options.manifest)
    if not rows:
        raise EmbryonodeError(f"{options.manifest} has no rows below its header.")
    if unknown := [name for name in rows[0].cells if name not in COLUMNS]:
        note(f"{options.manifest}: ignored {', '.join(unknown)}. Columns: {', '.join(COLUMNS)}.")
    absolute = {file: Path(os.path.abspath(file)) for file in files}  # noqa: PTH100
    stated = _stated_by_path(rows, set(absolute.values()), options, note)
    contexts = {}
    unlisted = []
    for file, path in absolute.items():
        layers = [stated[each] for each in (*reversed(path.parents), path) if each in stated]
        values = {name: value for layer in layers for name, value in layer.items()}
        contexts[file] = options.model_copy(update=values)
        if not layers:
            unlisted.append(file)
    if unlisted:
        note(f"{options.manifest} has no row for {len(unlisted)} images, such as {unlisted[0]}.")
    return contexts


def _read(manifest: Path) -> list[Row]:
    try:
        return read_table(manifest, ["file"], _ALIASES)
    except MissingColumnError:
        with suppress(MissingColumnError):
            return read_table(manifest, ["well"], _ALIASES)
        raise


def _stated_by_path(
    rows: Sequence[Row], files: set[Path], options: Context, note: Callable[[str], None]
) -> dict[Path, dict[str, Any]]:
    inputs = files | {folder for file in files for folder in file.parents}
    by_name: dict[str, list[Path]] = {}
    for path in inputs:
        by_name.setdefault(_folded(path.name), []).append(path)
    stated: dict[Path, dict[str, Any]] = {}
    key = "file" if "file" in rows[0].cells else "well"
    wells = _wells(files) if key == "well" else {}
    for row in rows:
        values = _values(row, options)
        paths = [_locate(row, inputs, by_name)] if key == "file" else _in_well(row, wells, note)
        if any(stated.setdefault(path, values) != values for path in paths):
            raise row.error(f"an earlier row says otherwise about {row[key]}.")
    return stated


def _wells(files: set[Path]) -> dict[str, dict[str, list[Path]]]:
    """By well, and then by dish."""
    wells: dict[str, dict[str, list[Path]]] = {}
    for file in files:
        naming = read_name(file)
        wells.setdefault(naming.well, {}).setdefault(naming.dish_key, []).append(file)
    wells.pop("", None)
    return wells


def _in_well(
    row: Row, wells: dict[str, dict[str, list[Path]]], note: Callable[[str], None]
) -> list[Path]:
    if not (well := read_well(row["well"])):
        raise row.error(f"well is {row['well']!r}. Write its number, as in 7 or A7.")
    if len({dish for dishes in wells.values() for dish in dishes}) > 1:
        raise row.error("the input holds several dishes. Name each well's folder in a file column.")
    if well not in wells:
        note(str(row.error(f"no input's name or folder says that it shows well {well}.")))
    return [path for paths in wells.get(well, {}).values() for path in paths]


def _locate(row: Row, inputs: set[Path], by_name: dict[str, list[Path]]) -> Path:
    """From the manifest's own folder, or else the one input whose path ends that way."""
    written = Path(row["file"].replace("\\", "/"))
    if not written.parts:
        raise row.error("the file is empty.")
    beside = Path(os.path.abspath(row.path.parent / written))  # noqa: PTH100
    if beside in inputs:
        return beside
    ending = "/" + _folded(written.as_posix())
    named = by_name.get(_folded(written.name), [])
    matches = [path for path in named if _folded(path.as_posix()).endswith(ending)]
    if len(matches) > 1:
        raise row.error(f"{len(matches)} inputs are called {written}. Add its folder.")
    if not matches and not beside.exists():
        raise row.error(f"there is no {written}, beside the manifest or among the inputs.")
    return matches[0] if matches else beside


def _folded(name: str) -> str:
    """Windows ignores letter case, and macOS stores an accent apart from its letter."""
    return normalize("NFC", name).casefold()


def _values(row: Row, options: Context) -> dict[str, Any]:
    cells: dict[str, Any] = {name: row[name] for name in _TEXT_COLUMNS if row[name]}
    cells |= {name: row.number(name) for name in _NUMBER_COLUMNS if row[name]}
    try:
        context = Context(**cells)
    except ValidationError as error:
        raise row.error(" ".join(fault_of(error))) from error
    try:
        facts = read_facts(row.cells)
    except ValueError as error:
        raise row.error(str(error)) from error
    if options.patient_id and context.patient_id not in ("", options.patient_id):
        raise row.error("its patient_id is not the one given with --patient-id.")
    return {name: getattr(context, name) for name in cells} | facts.model_dump(exclude_none=True)
