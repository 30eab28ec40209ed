"""What a file's name and folders say about its embryo, run and focal plane.

Grades and stages that a name may also hold are never read.
"""

import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from embryonode.exports.text import folded


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z]){pattern}(?![0-9])", re.IGNORECASE)


_SLIDE = _word(r"(D\d{4}\.\d\d\.\d\d_S\d{1,8}_I\d{1,8})")  # EmbryoScope: date, slide, instrument.
_DISH = _word(r"((?:dish|slide)[ _-]?(?:\d{1,8}|[a-h](?![a-z])))")
_WELL = _word(r"well[ _#-]{0,3}0*([a-h]{0,2}\d{1,3})")
_RUN = _word(r"(?:run|frame)[ _-]{0,3}(\d{1,6})")
_PLANE = _word(r"(?:(?<![0-9])|(?=F-))F([+-]?\d{1,3})(?![a-z])")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,6})$")
_NUMBERED_EMBRYO = _word(r"(?:well|embryo|emb|dish|slide)[ _-]?\d+$")
# The names under which STORK and STORK-V are published: embryo and plane; embryo, run and hours.
_STORK = re.compile(r"(?:[a-z]+_)?(\d{5,})_(0|-?(?:15|30|45|60|75))(?:_.*)?", re.IGNORECASE)
_STORK_V = re.compile(r"(\d{5,})_(\d{3,4})_(\d{1,3}\.\d)(?:_.*)?")
# Year first only: 01-03-2026 may be January or March.
_TIME = re.compile(
    r"(?<!\d)(20\d\d[-_.]?\d\d[-_.]?\d\d[T _-]?\d\d[-_.:h]?\d\d(?:[-_.:m]?\d\d)?"
    r"(?:Z(?![a-z])|\+\d\d:?\d\d)?)(?!\d)",
    re.IGNORECASE,
)
_SEPARATORS = " _-."


@dataclass(frozen=True)
class Naming:
    folder: Path
    """Its folder, were the runs and planes not in folders of their own."""
    label: str
    """What is left of the name: the same for all of an embryo's files."""
    dish: str = ""
    well: str = ""
    run: int | None = None
    focal_offset_um: float | None = None
    hours: float | None = None
    shown: datetime | None = None
    """What the recorder's clock showed, which seldom comes with a zone."""
    fertilised_days: float | None = None
    """In a .pdb file: what its hours count from."""

    @property
    def is_slide(self) -> bool:
        return bool(_SLIDE.fullmatch(self.dish))

    @property
    def is_unique_worldwide(self) -> bool:
        return bool(self.well) and self.is_slide

    @property
    def dish_folder(self) -> Path:
        return self.folder.parent if _WELL.search(self.folder.name) else self.folder

    @property
    def dish_key(self) -> str:
        """Equal for the wells of one dish, and empty for what is in no well."""
        if self.is_unique_worldwide:
            return self.dish
        return self.well and folded(f"{self.dish_folder} {self.dish}")

    @property
    def dish_names(self) -> set[str]:
        """What a spreadsheet may call its dish, as `read_dish` gives it."""
        # A folder with several dishes in it is none of them.
        name = self.dish or (self.dish_folder.name if self.well else "")
        return {read_dish(name)} - {""}


def read_name(path: Path, *, numbered: bool = False, planes: bool = True) -> Naming:
    """With `numbered`, a number that ends the name is a run. Without `planes`, F1 is a name."""
    folder, stem = Path(os.path.abspath(path.parent)), path.stem  # noqa: PTH100
    if found := _STORK_V.fullmatch(stem):
        return Naming(folder, found[1], run=int(found[2]), hours=float(found[3]))
    if planes and (found := _STORK.fullmatch(stem)):
        return Naming(folder, found[1], focal_offset_um=float(found[2]))

    run, stem = _take(_RUN, stem)
    time, timeless = _take(_TIME, stem)
    shown = _shown(time)
    # A phone names six embryos' photographs by their times too.
    if shown and (run or _WELL.search(f"{timeless} {folder.name} {folder.parent.name}")):
        stem = timeless
    plane = ""
    if planes:
        plane, stem = _take(_PLANE, stem)
        if not plane:
            plane, folder = _take_plane_folder(folder)
    if not run and plane and not stem and (found := _RUN.fullmatch(folder.name)):
        run, folder = found[1], folder.parent
    if not (run or shown) and numbered and not _NUMBERED_EMBRYO.search(stem):
        run, stem = _take(_LAST_NUMBER, stem)
    nearby = (stem, folder.name, folder.parent.name)
    slide, well = _first(_SLIDE, nearby).upper(), _first(_WELL, nearby[:2]).upper()
    # An EmbryoScope export that names no plane is of the central one.
    plane = plane or ("0" if slide and well and run else "")
    return Naming(
        folder,
        label=stem,
        dish=slide or _first(_DISH, nearby),
        well=well,
        run=int(run) if run else None,
        focal_offset_um=float(int(plane)) if plane else None,
        shown=shown,
    )


def read_slide(name: str) -> str:
    """An EmbryoScope's name for a dish, if there is one in it."""
    return _first(_SLIDE, (name,)).upper()


def read_dish(typed: str) -> str:
    """The same for `Dish 01`, `slide_1` and `1`."""
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(dish|slide)(?=.)", "", folded(typed)))
    return read_slide(typed) or " ".join(word.lstrip("0") or "0" for word in words)


def read_well(typed: str) -> str:
    """Such as 07 or Well 7, as `read_name` gives it. Empty if it is no well."""
    found = _WELL.fullmatch(typed) or _WELL.fullmatch(f"well{typed.removesuffix('.0')}")
    return found[1].upper() if found else ""


def are_focal_offsets(offsets: set[float], *, in_recording: bool) -> bool:
    """Planes lie about a centre, or at an incubator's steps. F1, F2 and F3 may be three embryos."""
    in_steps = all(each % 15 == 0 for each in offsets) and (in_recording or 0 in offsets)
    return len(offsets) < 2 or min(offsets) < 0 or in_steps


def _shown(time: str) -> datetime | None:
    clock, offset = re.split(r"(?i)(?=[Z+])|$", time, maxsplit=1)
    digits = re.sub(r"\D", "", clock)
    try:
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}{offset.upper()}")
    except ValueError:
        return None


def _take(pattern: re.Pattern[str], name: str) -> tuple[str, str]:
    """The last value that the pattern finds, and the name without it."""
    if not (matches := list(pattern.finditer(name))):
        return "", name
    last = matches[-1]
    rest = (name[: last.start()].rstrip(_SEPARATORS), name[last.end() :].lstrip(_SEPARATORS))
    return last[1], "_".join(filter(None, rest))


def _take_plane_folder(folder: Path) -> tuple[str, Path]:
    """Planes are split below the embryo (well7/F-15) or above it (export_F-15/well7)."""
    plane, rest = _take(_PLANE, folder.name)
    if plane:
        return plane, folder.parent / rest
    plane, rest = _take(_PLANE, folder.parent.name)
    return plane, folder.parent.parent / rest / folder.name if plane else folder


def _first(pattern: re.Pattern[str], names: tuple[str, ...]) -> str:
    return next((found[1] for name in names if (found := pattern.search(name))), "")
