"""Notices the files that appear in a folder, once they have stopped changing.

A network share sends no events, so it is polled. Its clock is not ours, so a file has settled when
we have seen it unchanged for long enough, whatever time it bears.
"""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from embryonode.exports.folders import IMAGE_SUFFIXES, is_hidden

Stamp = tuple[int, int]
"""A size, and a time of change in nanoseconds."""

QUIET_SECONDS = 86_400
QUIET_AT_ONCE = 200
"""What has not changed for a day takes turns, so that a look costs no more as the years pile up."""
_RELIST_SECONDS = 900  # Some servers do not touch a folder when a file is added to it.


def stamp_of(path: Path) -> Stamp | None:
    """None if it is gone."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns


@dataclass
class _Followed:
    stamp: Stamp | None
    changed_at: float
    is_folder: bool = False
    names: dict[int, int] = field(default_factory=dict)
    """Each file's inode, by the hash of its name."""
    list_at: float = 0
    has_images: bool = False


class Share:
    def __init__(self, root: Path, settle_seconds: float) -> None:
        self._root, self._settle_seconds = root, settle_seconds
        self._followed = {root: _Followed(None, 0, is_folder=True)}
        self._active = {root}
        # Folders of frames are most, and new exports appear in the others.
        self._turns: tuple[deque[Path], deque[Path]] = deque(), deque()
        self._queued: set[Path] = set()
        self.unsettled: dict[Path, tuple[Stamp | None, float]] = {}
        self.faults: dict[Path, str] = {}

    def look(self, now: float) -> dict[Path, Stamp | None]:
        """The files that have settled since the last look; and None for some that have gone."""
        due = [*self._active, *self._take_turns()]
        for path in due:  # It grows by the folders that are found.
            try:
                due += self._check(path, now)
                self.faults.pop(path, None)
            except OSError as error:
                self.faults[path] = error.strerror or "it cannot be read"
                self._active.add(path)
        return dict(self._settled(now))

    def follow(self, file: Path, stamp: Stamp | None, now: float) -> None:
        """Tell of this file again whenever it changes. Most are written once."""
        changed_at = now if file in self._followed or not stamp else min(now, stamp[1] / 1e9)
        self._followed[file] = _Followed(stamp, changed_at)
        self._active.add(file)

    def unsettle(self, file: Path, now: float) -> None:
        self.unsettled.setdefault(file, (None, now))

    def _take_turns(self) -> Iterator[Path]:
        for turns in self._turns:
            for _ in range(min(len(turns), QUIET_AT_ONCE)):
                self._queued.discard(path := turns.popleft())
                if path in self._followed and path not in self._active:
                    yield path

    def _check(self, path: Path, now: float) -> list[Path]:
        followed, stamp, found = self._followed[path], stamp_of(path), []
        if stamp is None and path == self._root:
            raise FileNotFoundError(0, "it does not exist. Is the share mounted?")
        if stamp != followed.stamp and not followed.is_folder:
            self.unsettle(path, now)
        if stamp is None:
            del self._followed[path]
            self._active.discard(path)
            self._miss(path)
            return []
        if has_changed := stamp != followed.stamp:
            followed.changed_at = now if followed.stamp else min(now, stamp[1] / 1e9)
        is_quiet = now - followed.changed_at > QUIET_SECONDS and path != self._root
        if followed.is_folder and (has_changed or now >= followed.list_at):
            found = self._list(path, followed, now)
            # Once more soon, for a file that came within the same tick of the share's clock.
            later = float("inf") if is_quiet else _RELIST_SECONDS
            followed.list_at = now + (self._settle_seconds if has_changed else later)
        followed.stamp = stamp
        (self._active.discard if is_quiet else self._active.add)(path)
        if is_quiet and path not in self._queued:
            self._queued.add(path)
            self._turns[followed.has_images or not followed.is_folder].append(path)
        return found

    def _miss(self, path: Path) -> None:
        """If the share was only away, its folder will look as if nothing had happened."""
        if folder := self._followed.get(path.parent):
            folder.names.pop(hash(path.name), None)
            folder.list_at = 0

    def _list(self, folder: Path, followed: _Followed, now: float) -> list[Path]:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not is_hidden(entry.name)]
        folders, names = [], {}
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if (path := folder / entry.name) not in self._followed:
                    self._followed[path] = _Followed(None, now, is_folder=True)
                    folders.append(path)
            elif entry.is_file():
                names[name := hash(entry.name)] = entry.inode()
                if followed.names.get(name) != names[name]:
                    self.unsettle(file := folder / entry.name, now)
                    followed.has_images |= file.suffix.lower() in IMAGE_SUFFIXES
        followed.names = names
        return folders

    def _settled(self, now: float) -> Iterator[tuple[Path, Stamp | None]]:
        for file, (before, since) in list(self.unsettled.items()):
            try:
                stamp = stamp_of(file)
            except OSError as error:
                self.faults[file] = error.strerror or "it cannot be read"
                continue
            self.faults.pop(file, None)
            if stamp != before:
                self.unsettled[file] = stamp, now
            elif now - since >= self._settle_seconds:
                del self.unsettled[file]
                if stamp is None:
                    self._miss(file)
                yield file, stamp
