"""A manifest: the CONTEXT options and the laboratory's entries, by file, folder, dish or well."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embryonode.exports.context import Context
from embryonode.exports.manifests.rows import COLUMNS, PLACE_COLUMNS, read_rows, values_of
from embryonode.exports.manifests.tables import Row
from embryonode.exports.names import Naming, read_dish, read_slide, read_well
from embryonode.exports.text import folded

__all__ = ["COLUMNS", "Manifest", "context_of", "patients_of"]

Subject = tuple[Path, Naming]
"""A file, and what is known of an image in it."""


@dataclass(frozen=True, eq=False)
class _Entry:
    row: Row
    path: str
    """Absolute and folded. Empty for a row that names no file."""
    dish: str
    well: str
    fault: str = ""
    """Why it is unclear which images it means. It then stands against all that it may mean."""

    @property
    def reach(self) -> tuple[int, bool, bool]:
        """A narrower row sorts later."""
        return len(self.path), bool(self.well), bool(self.dish)


class Manifest:
    """With `inputs`, a row may leave out what they leave no doubt about: a folder, or the dish.

    Without, as in a watched folder, more may come at any time.
    """

    def __init__(self, path: Path, inputs: Sequence[Subject] | None = None) -> None:
        self.path, self._rows = path, read_rows(path)
        self._folder = _absolute(path).parent
        self._slide = read_slide(path.stem) or read_slide(self._folder.name)
        self._inputs = inputs and _Inputs(inputs)
        self._entries: dict[tuple[str, str], list[_Entry]] = {}
        for row in self._rows:
            if any(row[column] for column in COLUMNS if column not in PLACE_COLUMNS):
                entry = self._entry(row)
                place = ("path", entry.path) if entry.path else ("dish", entry.dish)
                self._entries.setdefault(place, []).append(entry)
        self._used: set[_Entry] = set()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self._rows for name in row.cells))

    def entries_for(self, file: Path, naming: Naming) -> list[_Entry]:
        path = folded(str(_absolute(file)))
        places = [("path", each) for each in _lineage(path)]
        if naming.well or naming.dish:
            places.append(("dish", ""))
        is_near = self._inputs or self._folder in _dish_folders(naming)
        dishes = naming.dish_names if is_near else {naming.dish} if naming.is_slide else set()
        places += [("dish", dish) for dish in sorted(dishes)]
        entries = [
            entry
            for place in places
            for entry in self._entries.get(place, ())
            if _fits(entry, path, naming)
        ]
        self._used.update(entries)
        return entries

    def tell_unused(self, note: Callable[[str], None]) -> None:
        for entry in (each for entries in self._entries.values() for each in entries):
            if entry not in self._used and not entry.path:
                place = f"well {entry.well}" if entry.well else "anything"
                of = f" of {entry.row['dish']}" if entry.row["dish"] else ""
                why = f"no input's name or folder says that it shows {place}{of}."
                note(f"{entry.row.place}: {why}")

    def _entry(self, row: Row) -> _Entry:
        dish = read_dish(row["dish"]) or self._slide
        well, fault = read_well(row["well"]), ""
        if row["file"]:
            return _Entry(row, self._locate(row), read_slide(row["dish"]), well)
        if "well" in row.cells and not well:
            fault = f"well is {row['well']!r}. Write its number, as in 7 or A7."
        elif not (well or row["dish"]):
            fault = "it names no file, dish or well."
        elif not dish and ("dish" in row.cells or not self._inputs):
            fault = "it does not say which dish it means. Name that in a column `dish`."
        elif self._inputs and self._inputs.count_dishes(dish) > 1:
            fault = (
                f"the input holds several dishes{' of that name' if dish else ''}. "
                "Name each in a dish column, or its folder in a file column."
            )
        return _Entry(row, "", dish, well, fault)

    def _locate(self, row: Row) -> str:
        """From the manifest's own folder, or else the one input whose path ends that way."""
        written = Path(row["file"].replace("\\", "/"))
        beside = _absolute(self._folder / written)
        if not self._inputs or folded(str(beside)) in self._inputs.paths:
            return folded(str(beside))
        matches = self._inputs.ending_in(written)
        if len(matches) > 1:
            raise row.error(f"{len(matches)} inputs are called {written}. Add its folder.")
        if not matches and not beside.exists():
            raise row.error(f"there is no {written}, beside the manifest or among the inputs.")
        return matches[0] if matches else folded(str(beside))


def patients_of(manifests: Iterable[Manifest], file: Path, naming: Naming) -> set[str]:
    """All that are named for an image, whatever else is wrong with their rows."""
    entries = (entry for each in manifests for entry in each.entries_for(file, naming))
    return {entry.row["patient_id"] for entry in entries if not entry.fault} - {""}


def context_of(entries: Iterable[_Entry], options: Context) -> Context:
    """The options, under the rows for an image's dish and folders, under its own row."""
    values: dict[str, Any] = {}
    said: dict[object, tuple[_Entry, dict[str, Any]]] = {}
    for entry in sorted(entries, key=lambda each: each.reach):
        if entry.fault:
            raise entry.row.error(entry.fault)
        stated = values_of(entry.row, options.zone)
        if options.patient_id and stated.get("patient_id") not in (None, options.patient_id):
            raise entry.row.error("its patient_id is not the one given with --patient-id.")
        # Rows of equal reach must agree in all, and any two in the patient.
        rival, theirs = said.setdefault(entry.reach[:2], (entry, stated))
        if theirs == stated and "patient_id" in stated:
            rival, theirs = said.setdefault("patient_id", (entry, stated))
            theirs = stated | {"patient_id": theirs["patient_id"]}
        if theirs != stated:
            about = entry.row["file"] or (entry.well and f"well {entry.well}") or entry.row["dish"]
            raise entry.row.error(
                f"an earlier row says otherwise about {about}: {rival.row.place}."
            )
        values |= stated
    return options.model_copy(update=values)


class _Inputs:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        files = {folded(str(_absolute(file))) for file, _ in subjects}
        self.paths = {path for file in files for path in _lineage(file)}
        self._by_name: dict[str, list[str]] = {}
        for path in self.paths:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._dishes: dict[str, set[str]] = {}
        for naming in {(it.folder, it.dish, it.well): it for _, it in subjects}.values():
            for name in ("", *naming.dish_names) if naming.well else ():
                self._dishes.setdefault(name, set()).add(naming.dish_key)

    def count_dishes(self, name: str) -> int:
        return len(self._dishes.get(name, ()))

    def ending_in(self, written: Path) -> list[str]:
        ending = "/" + folded(written.as_posix())
        return [it for it in self._by_name.get(folded(written.name), []) if it.endswith(ending)]


def _fits(entry: _Entry, path: str, naming: Naming) -> bool:
    if not entry.path:
        return entry.well in ("", naming.well)
    # Beside a file, a well or a slide can only narrow what is meant.
    other_slide = entry.dish and naming.is_slide and entry.dish != naming.dish
    if other_slide or not entry.row["well"]:
        return not other_slide
    if naming.well:
        return entry.well == naming.well
    is_its_folder = naming.run is not None and entry.path == folded(str(naming.folder))
    return entry.path == path or is_its_folder


def _dish_folders(naming: Naming) -> tuple[Path, ...]:
    """Where a manifest must lie for a name such as `Dish 1`, which recurs, to mean this dish."""
    return naming.dish_folder, naming.dish_folder.parent


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100
