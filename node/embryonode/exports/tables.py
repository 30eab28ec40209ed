"""CSV tables as laboratories save them: any separator, a title, empty rows, decimal commas."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from io import StringIO
from itertools import islice, zip_longest
from pathlib import Path

from embryonode.errors import EmbryonodeError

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
        return EmbryonodeError(f"{self.path}, line {self.line}: {message}")


def column_name(heading: str) -> str:
    """Spell `Pixel size (µm)`, `--pixel-size-um` and `PixelSizeUm` as `pixel_size_um`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)", " ", heading).casefold()
    return "_".join(re.findall(r"[^\W_]+", words.replace("\N{GREEK SMALL LETTER MU}", "u")))


def read_table(
    path: Path, required_columns: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """Return the rows below the first that names every required column.

    `aliases` maps other headings that people use to a column's name.
    """
    text = _read_text(path)
    required = {column_name(each) for each in required_columns}

    def names(cells: list[str]) -> list[str]:
        return [(aliases or {}).get(name, name) for name in map(column_name, cells)]

    def fit(candidate: tuple[int, str, list[str]]) -> tuple[int, int, int]:
        line, _, cells = candidate
        return len(required.intersection(names(cells))), -line, len(cells)

    header_line, separator, headings = max(_possible_headers(text), key=fit)
    columns = names(headings)
    if missing := sorted(required.difference(columns)):
        raise MissingColumnError(
            f"{path} has no header row with the column {' and '.join(missing)}."
        )
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise EmbryonodeError(f"{path}, line {header_line}: two columns are {twice}.")
    rows = []
    for line, cells in _rows_below(header_line, path, text, separator):
        named = {name: cell for name, cell in zip_longest(columns, cells, fillvalue="") if name}
        row = Row(path, line, named, separator)
        if any(cells[len(columns) :]):
            raise row.error(
                f"it has more cells than the header. Quote any value that holds {separator!r}."
            )
        if cells != headings:  # Tables that were pasted together repeat their header.
            rows.append(row)
    return rows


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
