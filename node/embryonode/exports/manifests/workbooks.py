"""An .xlsx workbook's cells, as the text that a person sees in them."""

import re
import warnings
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from embryonode.errors import EmbryonodeError

SUFFIXES = (".xlsx", ".xlsm")
MAX_UNPACKED_BYTES = 32 << 20
MAX_CELLS = 2_000_000
_FORMAT_PART = r'0|"[^"]*"|\\.|[- /]'
"""A digit's place, or literal text (ECMA-376 part 1, 18.8.31)."""


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, by its name."""
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"unpacked, it is over {MAX_UNPACKED_BYTES >> 20} MB")
            parts = (name for name in archive.namelist() if "worksheets/" in name)
            _check_merges(b"".join(map(archive.read, parts)))
        from openpyxl import load_workbook  # type: ignore[import-untyped]

        with warnings.catch_warnings(action="ignore"):  # About styles that it does not know.
            sheets = load_workbook(path, data_only=True, keep_links=False).worksheets
        return {sheet.title: _rows(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    except Exception as error:  # The ZIP and XML parsers share no exception type.
        reason = error.strerror if isinstance(error, OSError) else error
        raise EmbryonodeError(
            f"Cannot read {path}: {reason}. Save it as .xlsx without a password, or as 'CSV UTF-8'."
        ) from error


def _check_merges(xml: bytes) -> None:
    """openpyxl makes an object for each merged cell, and a few bytes can merge billions."""
    from openpyxl.worksheet.cell_range import CellRange  # type: ignore[import-untyped]

    merged = re.findall(rb"""mergeCell\s[^>]*ref\s*=\s*["']([^"']+)""", xml)
    sizes = (CellRange(each.decode()).size for each in merged)
    if sum(size["rows"] * size["columns"] for size in sizes) > MAX_CELLS // 10:
        raise ValueError(f"over {MAX_CELLS // 10:,} of its cells are merged")


def _rows(sheet: Any) -> list[list[str]]:
    # Its public iterators would make every cell up to a stray format in the last row.
    texts = {place: text for place, cell in sheet._cells.items() if (text := _text(cell))}
    for merged in sheet.merged_cells.ranges:  # One patient written across several wells' rows.
        if shared := texts.get((merged.min_row, merged.min_col)):
            texts |= dict.fromkeys(merged.left, shared)
    height, width = (max((place[axis] for place in texts), default=0) for axis in (0, 1))
    if height * width > MAX_CELLS:
        raise ValueError(f"the sheet '{sheet.title}' spans over {MAX_CELLS:,} cells")
    columns = range(1, width + 1)
    return [[texts.get((row, column), "") for column in columns] for row in range(1, height + 1)]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    shown_as = cell.number_format
    if isinstance(value, datetime):
        is_day = value.time() == time() and "h" not in shown_as.lower()
        rounded = value + timedelta(milliseconds=500)
        return f"{value:%Y-%m-%d}" if is_day else f"{rounded:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        if "%" in shown_as:
            return f"{value * 100:g}%"
        if value == int(value) and abs(value) < 1e15:  # Excel keeps 15 digits.
            return _as_an_id(int(value), shown_as)
        return repr(float(value))
    return str(value).strip()


def _as_an_id(number: int, shown_as: str) -> str:
    """An ID that shows as P-004711 may be kept as 4711, with a format that adds the rest."""
    parts = re.findall(_FORMAT_PART, shown_as)
    places = parts.count("0")
    is_a_quantity = places == 1 and parts[0] == "0"  # Anything after it is a unit.
    if "".join(parts) != shown_as or not places or is_a_quantity or number < 0:
        return str(number)
    text = str(number).zfill(places)
    first = len(text) - places + 1
    digits = iter([text[:first], *text[first:]])
    return "".join(next(digits) if it == "0" else it.strip('"').removeprefix("\\") for it in parts)
