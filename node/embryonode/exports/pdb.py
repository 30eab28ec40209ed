"""What an EmbryoScope's .pdb file says of its images: well, run, focal plane and time."""

import os
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from embryonode.exports.folders import MAX_FILES
from embryonode.exports.names import Naming, read_slide, read_well
from embryonode.exports.text import dicom_label
from embryonode.imaging.embryoscope import opened
from embryonode.imaging.pixels import reading

_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_DATES = (36_526, 73_050)
"""Days from there to the years 2000 and 2100. Other numbers are no dates."""
_STACK_DAYS = 120 / 86_400
_CLOCK_CHANGE_DAYS = 1 / 24


class _Row(NamedTuple):
    number: int
    well: object
    run: int | None
    focal: float
    days: float


def read_pdb(path: Path, known: tuple[int, Naming] | None = None) -> dict[int, Naming]:
    """Each image by its row. If the row `known` is as it was, those before it are not read."""
    with reading(path.name), opened(path) as database:
        for log in (Path(f"{path}-wal"), Path(f"{path}-journal")):
            if _is_unfinished(log):
                raise ValueError(f"part of it is still in {log.name}. Let the export finish")
        kinds = "SELECT upper(name) FROM sqlite_master WHERE type = 'table'"
        tables = {name for (name,) in database.execute(kinds)}
        if "IMAGES" not in tables:  # A view could compute for ever.
            raise ValueError("it has no table IMAGES, so it is no EmbryoScope file")
        fertilised = _fertilisation(database) if "GENERAL" in tables else None
        has_runs = "RUN" in {
            row[1].upper() for row in database.execute("PRAGMA table_info(IMAGES)")
        }
        if known and has_runs:
            later = _named(path, _rows(database, "Run", known[0]), fertilised)
            if later.pop(known[0], None) == known[1]:
                return later
        rows = _rows(database, "Run" if has_runs else "NULL", 0)
        return _named(path, rows if has_runs else list(_with_runs(rows)), fertilised)


def _is_unfinished(log: Path) -> bool:
    """A journal that is kept between transactions starts with zeros."""
    if not log.is_file():
        return False
    with log.open("rb") as file:
        return any(file.read(8))


def _fertilisation(database: sqlite3.Connection) -> float | None:
    query = "SELECT DISTINCT Val FROM GENERAL WHERE trim(Par) LIKE 'Fertili_ation'"
    stated = {str(value or "").strip().replace(",", ".") for (value,) in database.execute(query)}
    try:
        days = {float(value) for value in stated - {""}} - {0}
    except ValueError:
        raise ValueError("its time of fertilisation is not a number of days") from None
    return days.pop() if len(days) == 1 else None


def _rows(database: sqlite3.Connection, run: str, first: int) -> list[_Row]:
    query = (
        f"SELECT rowid, Well, CAST({run} AS INTEGER), CAST(Focal AS REAL), CAST(Time AS REAL) "
        "FROM IMAGES WHERE rowid >= ? ORDER BY rowid LIMIT ?"
    )
    rows = [_Row(*each) for each in database.execute(query, (first, MAX_FILES + 1))]
    if len(rows) > MAX_FILES:
        raise ValueError(f"it has over {MAX_FILES:,} images")
    # The instrument also keeps pictures that are of no run, under impossible times and planes.
    return [row for row in rows if None not in row[3:] and row.days >= 0 and abs(row.focal) < 500]


def _with_runs(rows: list[_Row]) -> Iterator[_Row]:
    """In the order of writing, if that is one of time but for a clock that was put back."""
    wells: dict[object, list[_Row]] = {}
    for row in rows:
        wells.setdefault(row.well, []).append(row)
    for well in wells.values():
        falls = [a.days - b.days for a, b in pairwise(well) if a.days - b.days > _STACK_DAYS]
        if len(falls) > 1 or sum(falls) > _CLOCK_CHANGE_DAYS:
            well.sort(key=lambda row: row.days)
        run, began = 1, well[0].days
        for row in well:
            if abs(row.days - began) > _STACK_DAYS:
                run, began = run + 1, row.days
            yield row._replace(run=run)


def _named(path: Path, rows: list[_Row], fertilised: float | None) -> dict[int, Naming]:
    file = Path(os.path.abspath(path))  # noqa: PTH100
    dish = read_slide(path.stem) or read_slide(file.parent.name) or dicom_label(path.stem)
    wells = {}
    for stated in {row.well for row in rows}:
        if not (well := read_well(str(stated))):
            raise ValueError(f"it has an image of the well {stated!r}, which is no well")
        wells[stated] = Naming(file, f"well {well}", dish, well, fertilised_days=fertilised)
    return {
        row.number: replace(
            wells[row.well],
            run=row.run,
            focal_offset_um=row.focal,
            hours=None if fertilised is None else round((row.days - fertilised) * 24, 6),
            shown=_date(row.days),
        )
        for row in rows
    }


def _date(days: float) -> datetime | None:
    is_date = _DATES[0] <= days <= _DATES[1]
    return _DAY_ZERO + timedelta(seconds=round(days * 86_400)) if is_date else None
