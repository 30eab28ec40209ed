"""A manifest's rows: which images each is about, and what it says of them."""

import re
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from embryonode.exports.context import Context, fault_of, typed_moment
from embryonode.exports.manifests.tables import MissingColumnError, Row, read_table
from embryonode.intake.typed_facts import read_facts
from embryonode.sdk import Facts

PLACE_COLUMNS = ("file", "dish", "well")
_TEXT_COLUMNS = ("patient_id", "issuer", "cycle", "embryo_id", "method", "pages")
_TIME_COLUMNS = ("insemination_date", "inseminated_at")
_NUMBER_COLUMNS = (
    *("pixel_size_um", "interval_minutes", "start_hours", "start_run"),
    *("hours", "focal_offset_um", "plane_step_um"),
)
COLUMNS = (*PLACE_COLUMNS, *_TEXT_COLUMNS, *_TIME_COLUMNS, *_NUMBER_COLUMNS, *Facts.model_fields)
_HEADINGS = {
    "file": "path filename file_name image folder video",
    "dish": "dish_id dish_no dish_number slide slide_id slide_no slide_number",
    "well": "well_no well_nr well_number well_id",
    "patient_id": "patient patient_no patient_number patientid mrn",
    "embryo_id": "embryo embryo_no embryo_number embryoid",
    "cycle": "cycle_id cycle_no cycle_number treatment_id",
    "inseminated_at": "insemination_time time_of_insemination inseminated "
    "insemination_date_time insemination_datetime insemination_date_and_time "
    "fertilization_time fertilisation_time",
    "insemination_date": "date_of_insemination fertilization_date fertilisation_date",
    "method": "insemination_method",
    "hours": "hpi hours_post_insemination",
    "pronuclei": "pn pns pn_count pn_status pronuclei_pn fertilisation fertilization fert pn_check",
    "genetic_test": "pgt pgt_a pgta pgt_result pgt_a_result genetic_test_result genetic_result "
    "ploidy",
    "fate": "embryo_fate disposition",
    "fragmentation_percent": "fragmentation frag fragmentation_pct",
    "stage_specific_cell_size": "cell_size cell_size_stage_specific",
    "multinucleation": "multinucleated mn mnb",
}
_ALIASES = {alias: column for column, aliases in _HEADINGS.items() for alias in aliases.split()}
# What a spreadsheet makes of a long number or a failed look-up, and what people type for nobody.
_NO_ID = re.compile(
    r"\d([.,]\d+)?e\+\d+|\d+[.,]00?|0|#[a-z/0]+[!?]?|#+|n/?a|none|null|nan|empty|unknown|[\W_]+",
    re.I,
)


def read_rows(manifest: Path) -> list[Row]:
    for column in ("well", "file"):
        with suppress(MissingColumnError):
            return read_table(manifest, [column], _ALIASES)
    try:
        return read_table(manifest, ["dish"], _ALIASES)
    except MissingColumnError:
        raise MissingColumnError(
            f"{manifest} has no header row with the column file, well or dish."
        ) from None


def values_of(row: Row, zone: tzinfo) -> dict[str, Any]:
    """By the fields of `Context`."""
    cells: dict[str, Any] = {name: row[name] for name in _TEXT_COLUMNS if row[name]}
    cells |= {name: row.number(name) for name in _NUMBER_COLUMNS if row[name]}
    if _NO_ID.fullmatch(row["patient_id"]):
        raise row.error(f"patient_id is {row['patient_id']!r}. Write the whole ID, as text.")
    day, moment = (row[column] for column in _TIME_COLUMNS)
    if typed := moment if moment.startswith(day) else f"{day} {moment}".strip():
        try:
            cells["inseminated_at"] = typed_moment(typed, zone)
        except ValueError as error:
            raise row.error(f"inseminated_at is {typed!r}: {error}.") from error
    try:
        context = Context(**cells)
    except ValidationError as error:
        raise row.error(" ".join(fault_of(error))) from error
    try:
        facts = read_facts(row.cells)
    except ValueError as error:
        raise row.error(str(error)) from error
    return {name: getattr(context, name) for name in cells} | facts.model_dump(exclude_none=True)
