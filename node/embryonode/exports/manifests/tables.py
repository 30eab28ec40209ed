"""Spreadsheets as laboratories save them: any separator, a title, empty rows, decimal commas."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from io import StringIO
from itertools import islice, zip_longest
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests import workbooks

MAX_TABLE_BYTES = 64 << 20
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class MissingColumnError(EmbryonodeError):
    """No row could be the header."""


@dataclass(frozen=True)
class Row:
    """Cells are trimmed, and keyed by `column_name` of their heading."""

    path: Path
    line: int
    cells: Mapping[str, str]
    separator: str = ","
    sheet: str = ""

    @property
    def place(self) -> str:
        if self.sheet:
            return f"{self.path}, sheet '{self.sheet}', row {self.line}"
        return f"{self.path}, line {self.line}"

    def __getitem__(self, column: str) -> str:
        """Empty where the table has no such column."""
        return self.cells.get(column_name(column), "")

    def number(self, column: str) -> float | None:
        """None for an empty cell."""
        text = self[column].replace("\N{MINUS SIGN}", "-")
        if not text:
            return None
        if not _NUMBER.fullmatch(text):
            raise self.error(f"{column} is {text!r}, which is not a number.")
        # A spreadsheet separates with semicolons exactly where its decimal mark is the comma.
        if self.separator != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            decimal, whole = text.replace(",", "."), text.replace(",", "")
            raise self.error(f"{column} is {text!r}. Write {decimal} or {whole}.")
        return float(text.replace(",", "."))

    def error(self, message: str) -> EmbryonodeError:
        """For the caller to raise."""
        return EmbryonodeError(f"{self.place}: {message}")


@lru_cache(maxsize=1024)
def column_name(heading: str) -> str:
    """Spell `Pixel size (µm)`, `--pixel-size-um` and `PixelSizeUm` as `pixel_size_um`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)", " ", heading).casefold()
    return "_".join(re.findall(r"[^\W_]+", words.replace("\N{GREEK SMALL LETTER MU}", "u")))


def read_table(
    path: Path, required_columns: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """Return the rows below the first that names every required column.

    `aliases` maps other headings that people use to a column's name. A workbook gives the rows of
    every sheet that has such a header.
    """
    required = {column_name(each) for each in required_columns}

    def names(cells: list[str]) -> list[str]:
        own = [column_name(cell) for cell in cells]
        meant, present = [(aliases or {}).get(name, name) for name in own], set(own)
        # Beside "Patient ID", "Patient" holds a name.
        return [it if alias in present else alias for it, alias in zip(own, meant, strict=True)]

    def fit(candidate: tuple[int, str, list[str]]) -> tuple[int, int, int, int]:
        line, _, cells = candidate
        # A title such as "Dish; 7" has one of the headings too.
        known = {*(aliases or {}).values(), *required}.intersection(names(cells))
        return len(required & known), len(known), -line, len(cells)

    tables: list[tuple[Row, list[str], Iterable[tuple[int, list[str]]]]] = []
    if path.suffix.lower() in workbooks.SUFFIXES:
        for sheet, grid in workbooks.read_workbook(path).items():
            lines = list(enumerate(grid or [[]], start=1))
            line, _, headings = max(((at, "", cells) for at, cells in lines[:_TITLE_ROWS]), key=fit)
            tables.append((Row(path, line, {}, "", sheet), headings, lines[line:]))
    else:
        text = _read_text(path)
        line, separator, headings = max(_possible_headers(text), key=fit)
        below = _rows_below(line, path, text, separator)
        tables.append((Row(path, line, {}, separator), headings, below))
    missing = [required.difference(names(headings)) for _, headings, _ in tables]
    if all(missing):
        wanted = " and ".join(sorted(missing[0] if len(missing) == 1 else required))
        raise MissingColumnError(f"{path} has no header row with the column {wanted}.")
    return [
        row
        for (header, headings, below), lacks in zip(tables, missing, strict=True)
        if not lacks
        for row in _rows(header, headings, names(headings), below)
    ]


def _rows(
    header: Row, headings: list[str], columns: list[str], below: Iterable[tuple[int, list[str]]]
) -> Iterator[Row]:
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise header.error(f"two columns are {twice}.")
    for line, cells in below:
        named = {name: cell for name, cell in zip_longest(columns, cells, fillvalue="") if name}
        row = replace(header, line=line, cells=named)
        if any(cells[len(columns) :]):
            raise row.error(
                f"it has more cells than the header. Quote any value that holds {row.separator!r}."
            )
        if any(cells) and cells != headings:  # Tables that were pasted together repeat it.
            yield row


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise EmbryonodeError(f"{path} is larger than {MAX_TABLE_BYTES >> 20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise EmbryonodeError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise EmbryonodeError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _possible_headers(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Line by line, so that a stray quote in a title cannot swallow the header."""
    for line, content in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([content[:10_000]], delimiter=separator, skipinitialspace=True))
            yield line, separator, [cell.strip() for cell in cells]


def _rows_below(
    header_line: int, path: Path, text: str, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    lines = islice(StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield line, trimmed
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise EmbryonodeError(f"{path}, line {line}: {error}.") from error
