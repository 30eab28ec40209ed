"""What a person says about the files: the CONTEXT options, and a manifest of them per file."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self
from unicodedata import normalize

from dateutil import parser, tz
from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, ValidationError

from embryonode.domain.embryo import InseminationMethod
from embryonode.errors import EmbryonodeError
from embryonode.exports.tables import Row, read_table
from embryonode.intake.headers import PIXEL_SIZES_UM
from embryonode.intake.timeline import CULTURE_HOURS
from embryonode.intake.typed_facts import read_facts
from embryonode.sdk import Facts


def _moment(value: object) -> object:
    """A date and time as people type it. Without a zone it is in this computer's."""
    if not isinstance(value, str):
        return value
    if not (re.search(r"\d{4}", value) and re.search(r"\d:\d\d|\dT\d{4}|^\d{12,14}$", value)):
        raise ValueError("it needs a four-digit year and a time of day, as in 2026-03-01 14:30")
    # dateutil reads UTC+1 as POSIX does: an hour behind.
    value = re.sub(r"(?i)(UTC|GMT)\s*(?=[+-])", "", value)
    if value[:4].isdigit():
        orders = [False]
    else:  # 01.03.2026 is the first of March everywhere; 01/03/2026 is not.
        orders = [True] if re.match(r"\d+\.\d+\.", value) else [True, False]
    # dateutil fills what is missing from a default, so two defaults show up a partial date.
    defaults = (datetime.min, datetime.min.replace(month=3, day=2))  # noqa: DTZ901
    try:
        moment, *others = {
            parser.parse(value, default=default, dayfirst=dayfirst, tzinfos=_zone)
            for dayfirst in orders
            for default in defaults
        }
    except (parser.ParserError, OverflowError) as error:
        raise ValueError("it is not a date and time such as 2026-03-01 14:30") from error
    if others:
        raise ValueError("its day and month are unclear. Write it as in 2026-03-01 14:30")
    if moment.tzinfo:
        return moment
    if tz.datetime_ambiguous(moment, tz.tzlocal()) or not tz.datetime_exists(moment, tz.tzlocal()):
        raise ValueError("the clocks changed in that hour. Add the offset from UTC, as in +01:00")
    return moment.astimezone()


def _zone(name: str | None, offset_seconds: int | None) -> int | None:
    if name and offset_seconds is None:
        raise ValueError("give its zone as an offset from UTC, as in +01:00")
    return offset_seconds


def _dicom_text(text: str) -> str:
    """Text that looks the same is the same: it decides which files are one embryo."""
    text = normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()
    if "\\" in text or not text.isprintable():
        raise ValueError("DICOM allows no backslash or control character in it")
    if len(text.encode()) > 64:
        raise ValueError("DICOM allows it 64 characters, and fewer with accents")
    return text


Label = Annotated[str, AfterValidator(_dicom_text)]
Hours = Annotated[float, Field(ge=CULTURE_HOURS[0], le=CULTURE_HOURS[1])]


class Context(Facts):
    """What is not stated stays unknown. Only a manifest gives the laboratory's entries."""

    patient_id: Label = ""
    issuer: Label = ""
    cycle: Label = ""
    embryo_id: Label = ""
    inseminated_at: Annotated[AwareDatetime | None, BeforeValidator(_moment)] = None
    method: Annotated[InseminationMethod | None, BeforeValidator(lambda it: it and it.lower())] = (
        None
    )
    pixel_size_um: Annotated[float, Field(ge=PIXEL_SIZES_UM[0], le=PIXEL_SIZES_UM[1])] | None = None
    interval_minutes: Annotated[float, Field(gt=0, le=2880)] | None = None
    start_hours: Hours | None = None
    """Of the first run."""
    hours: Hours | None = None
    """Of one file. Only a manifest gives it, and the next."""
    focal_offset_um: Annotated[float, Field(ge=-499, le=499)] | None = None
    manifest: Path | None = None

    @property
    def facts(self) -> Facts:
        return Facts(**self.model_dump(include=set(Facts.model_fields)))

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            name, fault = _fault(error)
            raise EmbryonodeError(f"--{name.replace('_', '-')} {fault}") from error


def _fault(error: ValidationError) -> tuple[str, str]:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return str(first["loc"][0]), f"is {first['input']!r}: {reason}."


_TEXT_COLUMNS = ("patient_id", "issuer", "cycle", "embryo_id", "inseminated_at", "method")
_NUMBER_COLUMNS = ("pixel_size_um", "interval_minutes", "start_hours", "hours", "focal_offset_um")
COLUMNS = ("file", *_TEXT_COLUMNS, *_NUMBER_COLUMNS, *Facts.model_fields)
_ALIASES = {
    **dict.fromkeys(("path", "filename", "file_name", "image", "folder"), "file"),
    **dict.fromkeys(("hpi", "hours_post_insemination"), "hours"),
    "embryo": "embryo_id",
    "patient": "patient_id",
    "cycle_id": "cycle",
    **dict.fromkeys(("pn", "pns", "pn_count", "pn_status", "pronuclei_pn"), "pronuclei"),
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
    rows = read_table(options.manifest, ["file"], _ALIASES)
    if not rows:
        raise EmbryonodeError(f"{options.manifest} has no rows below its header.")
    if unknown := [name for name in rows[0].cells if name not in COLUMNS]:
        note(f"{options.manifest}: ignored {', '.join(unknown)}. Columns: {', '.join(COLUMNS)}.")
    absolute = {file: Path(os.path.abspath(file)) for file in files}  # noqa: PTH100
    stated = _stated_by_path(rows, set(absolute.values()), options)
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


def facts_over_time(time_points: Iterable[Iterable[Context]]) -> Facts:
    """A later image's row updates an earlier one's. Rows for one time point must agree."""
    facts = Facts()
    for contexts in time_points:
        stated: dict[str, Any] = {}
        for context in contexts:
            for name in Facts.model_fields:
                value = getattr(context, name)
                if value is not None and stated.setdefault(name, value) != value:
                    raise EmbryonodeError(f"The rows for one time point differ in {name}.")
        facts = facts.updated(Facts(**stated))
    return facts


def _stated_by_path(
    rows: Sequence[Row], files: set[Path], options: Context
) -> dict[Path, dict[str, Any]]:
    inputs = files | {folder for file in files for folder in file.parents}
    by_name: dict[str, list[Path]] = {}
    for path in inputs:
        by_name.setdefault(_folded(path.name), []).append(path)
    stated: dict[Path, dict[str, Any]] = {}
    for row in rows:
        values = _values(row, options)
        path = _locate(row, inputs, by_name)
        if stated.setdefault(path, values) != values:
            raise row.error(f"an earlier row says otherwise about {row['file']}.")
    return stated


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
        raise row.error(" ".join(_fault(error))) from error
    try:
        facts = read_facts(row.cells)
    except ValueError as error:
        raise row.error(str(error)) from error
    if options.patient_id and context.patient_id not in ("", options.patient_id):
        raise row.error("its patient_id is not the one given with --patient-id.")
    return {name: getattr(context, name) for name in cells} | facts.model_dump(exclude_none=True)
