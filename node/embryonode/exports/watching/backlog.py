"""The images of a watched folder that are still to be taken, export by export."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.describing import images_in
from embryonode.exports.names import Naming, read_name, read_slide
from embryonode.exports.pdb import read_pdb
from embryonode.exports.sorting import ImageFile
from embryonode.exports.watching.share import Share, Stamp, stamp_of
from embryonode.imaging.packed import PDB_SUFFIX, VIDEO_SUFFIXES

Key = tuple[Path, int | None]
_MAY_GROW = (PDB_SUFFIX, *VIDEO_SUFFIXES)
_LONGEST_COPY_SECONDS = 900


@dataclass
class Export:
    """A dish, or the files of one folder that are in no well."""

    name: str
    files: dict[Key, ImageFile] = field(default_factory=dict)
    """Those that are new, and the anchors: the few earlier ones that they are checked against."""
    new: dict[Key, str] = field(default_factory=dict)
    """With the mark that each will leave in the index."""
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    scopes: set[tuple[Path, str]] = field(default_factory=set)
    """Where its spreadsheets may be."""
    problems: dict[str, str] = field(default_factory=dict)
    disputed: set[str] = field(default_factory=set)
    """The recordings that wait for a person to take their embryo back."""
    is_passed_over: bool = False
    arriving_since: float | None = None

    def is_being_copied(self, now: float) -> bool:
        """Part of a copy has gaps, since RUN100 comes before RUN2. An incubator may never rest."""
        return self.arriving_since is not None and now - self.arriving_since < _LONGEST_COPY_SECONDS

    def was_finished(self, before: float, there_at: float) -> bool:
        """Whether none of it was taken, and all was written before a time and lay here at another.

        A copy keeps a file's time of modification, but not that of its last change of status.
        """
        if len(self.new) < len(self.files) or not self.stamps:
            return False
        newest = max(self.stamps, key=lambda path: self.stamps[path][1])
        if self.stamps[newest][1] / 1e9 >= before or not stamp_of(newest):
            return False
        return newest.stat().st_ctime < there_at

    def keep_only(self, paths: Collection[Path]) -> None:
        self.files = {key: file for key, file in self.files.items() if key[0] in paths}
        self.new = {key: mark for key, mark in self.new.items() if key[0] in paths}
        self.stamps = {path: stamp for path, stamp in self.stamps.items() if path in paths}

    def done(self, are_anchors: Mapping[Key, bool]) -> None:
        for key, is_anchor in are_anchors.items():
            del self.new[key]
            if not is_anchor:
                del self.files[key]
                if key[1] is None:
                    del self.stamps[key[0]]


class Backlog:
    def __init__(
        self,
        share: Share,
        root: Path,
        options: Context,
        mark: Callable[..., str],
        seen: Callable[[Iterable[str]], Mapping[str, bool]],
    ) -> None:
        self._share, self._root, self._options = share, root, options
        self._mark, self._seen = mark, seen
        self._last_rows: dict[Path, tuple[int, Naming]] = {}
        self._holders: dict[Path, Export] = {}
        """Of the files that are followed."""
        self._arriving: set[str] = set()
        self.exports: dict[str, Export] = {}
        self.dish_folders: set[Path] = set()
        self.unreadable: dict[Path, str] = {}

    def add(self, arrived: Mapping[Path, Stamp | None], now: float) -> set[str]:
        """Returns the exports that have changed."""
        marked: list[tuple[ImageFile, str]] = []
        changed = set()
        for path, stamp in arrived.items():
            self.unreadable.pop(path, None)
            images = self._images(path, stamp, now) if stamp else None
            if holder := self._holders.get(path):
                changed.add(holder.name)
                if stamp and images is not None:
                    holder.stamps[path] = stamp
                elif not stamp:
                    holder.keep_only(holder.stamps.keys() - {path})
            if not stamp:
                self._last_rows.pop(path, None)
            name = path.relative_to(self._root).as_posix()
            for image in images or ():
                naming = image.naming  # A row stays the same while its file grows.
                state = stamp if image.frame is None else (naming.well, naming.run, naming.shown)
                marked.append((image, self._mark(name, image.frame, state)))
        seen = self._seen(mark for _, mark in marked)
        for image, mark in marked:
            if image.frame is not None:
                self._last_rows[image.path] = image.frame, image.naming
            if seen.get(mark, True) and (stamp := arrived[image.path]):
                export = self._export_of(image)
                export.files[image.key], export.stamps[image.path] = image, stamp
                if mark not in seen:
                    export.new[image.key] = mark
                if image.path.suffix.lower() in _MAY_GROW:
                    self._holders[image.path] = export
                changed.add(export.name)
        return changed

    def note_arriving(self, unsettled: Iterable[Path], now: float) -> None:
        one_of_each = {(path.parent, read_slide(path.name)): path for path in unsettled}
        names = {_name_of(read_name(path)) for path in one_of_each.values()}
        for name in self._arriving - names:
            self.exports[name].arriving_since = None
        self._arriving = names & self.exports.keys()
        for name in self._arriving:
            self.exports[name].arriving_since = self.exports[name].arriving_since or now

    def recheck(self, export: Export, paths: set[Path], now: float) -> bool:
        """For files that have changed since they settled. True if any is gone."""
        gone = {path for path in paths if not stamp_of(path)}
        export.keep_only(export.stamps.keys() - gone)
        for path in paths:
            self._holders[path] = export
            self._share.unsettle(path, now)
        return bool(gone)

    def await_change(self, export: Export, path: Path, now: float) -> None:
        """A copy that has stalled may yet be finished, and a TIFF file may gain pages."""
        self._holders[path] = export
        self._share.follow(path, export.stamps.get(path), now)

    def _images(self, path: Path, stamp: Stamp, now: float) -> list[ImageFile] | None:
        if path.suffix.lower() in _MAY_GROW:
            self._share.follow(path, stamp, now)
        if path.suffix.lower() != PDB_SUFFIX:
            return images_in(path, self._root, self._options)
        try:
            rows = read_pdb(path, self._last_rows.get(path))
        except EmbryonodeError as error:
            self.unreadable[path] = str(error)
            return None
        return [ImageFile(path, self._root, it, self._options, row) for row, it in rows.items()]

    def _export_of(self, image: ImageFile) -> Export:
        naming = image.naming
        name = _name_of(naming)
        export = self.exports.get(name) or self.exports.setdefault(name, Export(name))
        slide = naming.dish if naming.is_slide else ""
        if (parent := image.path.parent, slide) not in export.scopes:
            above = [it for it in (parent, *parent.parents) if it.is_relative_to(self._root)]
            export.scopes |= {(each, of) for each in above for of in ("", slide)}
            if naming.well:
                self.dish_folders |= {naming.folder, naming.dish_folder, parent}
        return export


def _name_of(naming: Naming) -> str:
    folder = naming.dish_folder if naming.well else naming.folder
    dish = "" if naming.dish in folder.name else f", {naming.dish}"
    return naming.dish if naming.is_unique_worldwide else f"{folder}{dish}"
