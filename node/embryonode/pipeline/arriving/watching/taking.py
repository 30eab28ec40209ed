"""Takes what is new in one export of a watched folder, under the patient that it was begun with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from embryonode.domain.wording import natural_order
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.describing import described, without_spare_videos
from embryonode.exports.manifests.manifest import Manifest, patients_of
from embryonode.exports.sorting import ImageFile, agreed, grouped, name_files, recording_of
from embryonode.exports.text import folded
from embryonode.exports.watching.backlog import Backlog, Export
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.arriving.watching.storing import FileChangedError, Storing
from embryonode.store.received.watched import Recording, Watched, digest
from embryonode.store.tables import EmbryoState

# Were one of these to change, later images would be of another embryo, or on another clock.
_CLAIMED = ("patient_id", "issuer", "cycle", "embryo_id", "interval_minutes", "pages")
_CLAIMED_TIMES = ("start_hours", "start_run", "hours")


@dataclass
class Taking:
    folder: str
    root: Path
    receiving: Receiving
    backlog: Backlog
    export: Export
    now: datetime
    has_released: bool = False
    """Whether a recording is to be taken again from its start."""
    must_retry: bool = False

    def take(self, manifests: Sequence[Manifest], options: Context) -> None:
        export = self.export
        export.problems, export.disputed = {}, set()
        files = without_spare_videos(list(export.files.values()), lambda *_: None)
        refused: list[tuple[ImageFile, str]] = []
        files = described(files, manifests, options, lambda *it: refused.append(it))
        contested = set()
        for file, reason in refused:
            self._refuse(file, reason)
            if len(patients_of(manifests, file.path, file.naming)) > 1:
                contested.add(self._key(file))
        for key in contested:
            self._watched.set_doubt(key, self.now, is_doubted=True)
        named = name_files([file for file in files if file.frame is None])
        rows = [file for file in files if file.frame is not None]
        recordings = grouped([*named, *rows], recording_of)
        recordings = [each for each in recordings if self._key(each[0]) not in contested]
        for recording in sorted(recordings, key=lambda it: natural_order(recording_of(it[0])[1])):
            try:
                self._take(recording)
            except FileChangedError as changed:
                self.must_retry |= self.backlog.recheck(export, changed.paths, self.now.timestamp())
            except OSError as error:
                self._refuse(recording[0], f"It cannot be stored: {error.strerror}.")
                self.must_retry = True
            except EmbryonodeError as error:
                self._refuse(recording[0], str(error))

    @property
    def _watched(self) -> Watched:
        return Watched(self.receiving.store.index)

    def _key(self, file: ImageFile) -> str:
        """Of its recording."""
        place, label = recording_of(file)
        if place == file.naming.dish:
            return digest(place, label)
        return digest(self.folder, place.removeprefix(folded(str(self.root))), label)

    def _refuse(self, file: ImageFile, reason: str) -> None:
        well = file.naming.well
        self.export.problems[self.export.name + (well and f", well {well}")] = reason

    def _take(self, files: list[ImageFile]) -> None:
        key, has_news = self._key(files[0]), any(file.key in self.export.new for file in files)
        if lacking := next(filter(None, map(_what_it_lacks, files)), None):
            if has_news and not self._is_stray(files):
                # If it had a row, that may have been meant for another well.
                self._watched.set_doubt(key, self.now, is_doubted=True)
                raise EmbryonodeError(lacking)
            return
        claim, held = _claim(files), self._watched.recording(key)
        if held and not self._goes_on(
            key, held, is_as_it_was=held.claim == claim, has_news=has_news
        ):
            return
        if self.export.is_being_copied(self.now.timestamp()):
            self.must_retry = True
            return
        storing = Storing(self.folder, self.receiving, self.export, key, claim, held)
        for file, reason in storing.store(files):
            self._refuse(file, reason)
            self.backlog.await_change(self.export, file.path, self.now.timestamp())
        for file in files:
            if file.context.pages == "times" and file.key in self.export.files:
                self.backlog.await_change(self.export, file.path, self.now.timestamp())

    def _goes_on(self, key: str, held: Recording, *, is_as_it_was: bool, has_news: bool) -> bool:
        """Whether more is taken of a recording that has been begun."""
        if not held.embryo:  # It has been erased, unless nothing was stored.
            if held.is_stored and has_news and not is_as_it_was:
                raise EmbryonodeError(
                    "Its patient, embryo or times have been changed, and what was taken of it "
                    "has been erased. If it is wanted, convert and send it by hand."
                )
            return not held.is_stored
        # Later images alone would pass for the whole recording.
        is_wanted_afresh = has_news and held.state == EmbryoState.DISCARDED
        if is_wanted_afresh or (held.is_taken_back and not is_as_it_was):
            self._watched.release(key)
            self.has_released = True
            return False
        self._watched.set_doubt(key, self.now, is_doubted=not is_as_it_was)
        if not is_as_it_was:
            self.export.disputed.add(key)
            raise EmbryonodeError(
                f"Its patient, embryo or times have been changed since it became embryo "
                f"{held.embryo}, so that is held and no more is taken. If it is wrong, retract it "
                "in the console, and all is taken again. If this is another, put the row back, and "
                "give the new files another name and row."
            )
        return True

    def _is_stray(self, files: Sequence[ImageFile]) -> bool:
        """Such as an overview of the dish, or a logo, beside its wells."""
        file = files[0]
        is_alone = len(files) == 1 and not file.naming.well and file.naming.run is None
        beside_wells = file.path.parent in self.backlog.dish_folders
        return is_alone and beside_wells and not file.context.embryo_id


def _what_it_lacks(file: ImageFile) -> str | None:
    context, naming = file.context, file.naming
    if not context.patient_id:
        return f"No .xlsx or .csv file names the patient of {file.path.name}. It waits for one."
    # Names such as well7 come again in every cycle, and which image is first is not yet known.
    is_in_a_slide = recording_of(file) == (naming.dish, naming.well)
    if not (is_in_a_slide or (context.embryo_id and (context.cycle or context.inseminated_at))):
        return f"The row for {file.path.name} needs embryo_id, and cycle or inseminated_at."
    return None


def _claim(files: Sequence[ImageFile]) -> str:
    inseminated_at = agreed(files, "inseminated_at")
    first = files[0]
    is_timed_by_file = (
        len({file.context.hours for file in files}) > 1 or first.naming.run is not None
    )
    times = [name for name in _CLAIMED_TIMES if name != "hours" or not is_timed_by_file]
    return digest(
        [agreed(files, name) for name in (*_CLAIMED, *times)],
        inseminated_at and inseminated_at.astimezone(UTC).isoformat(),
        sorted({file.naming.fertilised_days or 0 for file in files}),
    )
