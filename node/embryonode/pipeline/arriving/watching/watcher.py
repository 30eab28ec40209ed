"""What the process that watches one folder does at each step."""

import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import structlog

from embryonode.config import Config
from embryonode.config.watch import WatchSettings
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.folders import IMAGE_SUFFIXES
from embryonode.exports.text import printable
from embryonode.exports.watching import sheets
from embryonode.exports.watching.backlog import Backlog, Export
from embryonode.exports.watching.share import Share, Stamp, stamp_of
from embryonode.exports.watching.untaken import Untaken
from embryonode.imaging.packed import close_videos
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.arriving.watching.taking import Taking
from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.received.watched import Watched, digest

log = structlog.get_logger()
MAX_PROBLEMS = 1000
_FILES_AT_ONCE = 5000
_RECENT = timedelta(weeks=2)


class Watcher:
    """All that it remembers can be had again from the folder and the index."""

    def __init__(self, config: Config, settings: WatchSettings, store: Store) -> None:
        self._config, self._settings, self._store = config, settings, store
        self._root, self._watched = settings.path.resolve(), Watched(store.index)
        self._profiles = load_profiles(config.profiles_dir)
        zone = settings.time_zone or config.time_zone
        # Files come in any order, so the lowest run so far cannot be what start_hours is of.
        self._options = Context(issuer=settings.issuer, time_zone=zone, start_run=1)
        self._first_watched_at: datetime | None = None
        self._forget()

    def _forget(self) -> None:
        settings = self._settings
        self._share = Share(self._root, settings.settle_seconds)
        self._sheets = sheets.Sheets(self._share, self._root, settings.spreadsheet_file)
        mark = partial(digest, settings.name)
        self._backlog = Backlog(self._share, self._root, self._options, mark, self._watched.seen)
        self._arrived: dict[Path, Stamp | None] = {}
        self._untaken = Untaken()
        self._changed: set[str] = set()
        self._troubled: set[str] = set()
        self._turns: list[str] = []
        self._next: str | None = None
        self._began: float | None = None
        self._has_seen_all = self._must_forget = False

    def step(self, now: datetime, set_aside: Mapping[str, str]) -> str | None:
        """Returns the export that the next step will take."""
        name, self._next = self._next, None
        try:
            if name is None:
                self._first_watched(now)
                self._look(now.timestamp())
                self._turns = sorted(self._changed - set_aside.keys(), reverse=True)
            else:
                self._take(self._backlog.exports[name], now)
            if self._turns:
                self._next = self._turns.pop()
            elif self._has_seen_all:
                self._tell(now, set_aside)
        except OSError as error:
            raise EmbryonodeError(f"{error.filename}: {error.strerror}.") from error
        finally:
            close_videos()
        return self._next

    def _look(self, now: float) -> None:
        if self._must_forget:
            self._forget()
        self._began = self._began or now
        self._has_seen_all = now - self._began >= self._settings.settle_seconds
        exports, scopes = self._backlog.exports, set()
        for path in self._backlog.unreadable:  # A journal can go without the file changing.
            self._share.unsettle(path, now)
        for path, stamp in self._share.look(now).items():
            if self._sheets.is_one(path):
                self._sheets.read(path, stamp, now)
                scopes.add(self._sheets.scope(path))
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                self._arrived[path] = stamp
            else:
                self._untaken.consider(path)
        self._sheets.look(now)
        if scopes:
            self._changed |= {name for name, it in exports.items() if it.scopes & scopes}
        waiting = iter(list(self._arrived.items()))  # They stay, should the index fail.
        while some := dict(islice(waiting, _FILES_AT_ONCE)):
            self._changed |= self._backlog.add(some, now)
            for path in some:
                del self._arrived[path]
        unsettled = (it for it in self._share.unsettled if it.suffix.lower() in IMAGE_SUFFIXES)
        self._backlog.note_arriving(unsettled, now)
        self._changed |= {name for name in self._troubled if self._is_mended(exports[name], now)}

    def _is_mended(self, export: Export, now: float) -> bool:
        """Whether its problem may have gone without any file changing."""
        recordings = map(self._watched.recording, export.disputed)
        if any(not each or each.is_taken_back or not each.embryo for each in recordings):
            return True
        ends = [*islice(export.new or export.files, 1), *islice(reversed(export.new), 1)]
        if all(stamp_of(path) for path, _ in ends):
            return False
        return self._backlog.recheck(export, {it for it in export.stamps if not stamp_of(it)}, now)

    def _first_watched(self, now: datetime) -> datetime:
        if self._first_watched_at is None:
            self._first_watched_at = self._watched.first_watched_at(self._settings.name, now)
        return self._first_watched_at

    def _since(self, now: datetime) -> datetime:
        day = self._settings.since or (self._first_watched(now) - _RECENT).date()
        return datetime.combine(day, datetime.min.time(), self._options.zone)

    def _is_passed_over(self, export: Export, now: datetime) -> bool:
        """Years of closed cycles are not to be reported to their charts unasked."""
        if export.was_finished(self._since(now).timestamp(), self._first_watched(now).timestamp()):
            export.is_passed_over = True
            export.keep_only(())
        # One that has come to life is taken whole, so its older files must be found again.
        self._must_forget |= export.is_passed_over and bool(export.files)
        return export.is_passed_over

    def _take(self, export: Export, now: datetime) -> None:
        if self._is_passed_over(export, now):
            self._changed.discard(export.name)
            return
        try:
            manifests = self._sheets.over(export.scopes, now.timestamp())
        except EmbryonodeError as error:
            export.problems = {export.name: str(error)} if export.new else {}
        else:
            if manifests is None:
                return
            receiving = Receiving(self._config, self._store, self._profiles, self._clock(now))
            taking = Taking(self._settings.name, self._root, receiving, self._backlog, export, now)
            taking.take(manifests, self._options)
            self._must_forget |= taking.has_released
            if taking.must_retry:
                self._troubled.add(export.name)
                return
        self._changed.discard(export.name)
        (self._troubled.add if export.problems else self._troubled.discard)(export.name)

    def _clock(self, now: datetime) -> Clock:
        """The node's clock, running on: a quiet period must start at an embryo's last image."""
        began = time.monotonic()
        return lambda: now + timedelta(seconds=time.monotonic() - began)

    def _tell(self, now: datetime, set_aside: Mapping[str, str]) -> None:
        reasons = {str(at): f"It cannot be read: {why}" for at, why in self._share.faults.items()}
        reasons |= {str(path): why for path, why in self._backlog.unreadable.items()}
        reasons |= {name: f"{how} It is tried again hourly." for name, how in set_aside.items()}
        for name in sorted(self._troubled):
            reasons |= self._backlog.exports[name].problems
        reasons |= {str(file): why for file, why in self._untaken.reasons().items()}
        old = sum(export.is_passed_over for export in self._backlog.exports.values())
        if old and not self._settings.since:
            reasons["old exports"] = (
                f"Passed over: {old}, unchanged since before {self._since(now):%Y-%m-%d}. Set "
                "`since` in [[watch]] to that day to confirm it, or to an earlier one to take them."
            )
        inside = f"{self._root}/"
        shown = {
            printable(export.replace(inside, "")): printable(reason.replace(inside, ""))
            for export, reason in islice(reasons.items(), MAX_PROBLEMS)
        }
        if self._watched.tell(self._settings.name, shown, now):
            log.warning("watch problem", folder=self._settings.name, problems=len(reasons))
