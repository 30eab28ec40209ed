"""Converts and stores what is new in one recording of a watched folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.exports.clocks import is_near_a_change
from embryonode.exports.describing import unfolded
from embryonode.exports.records import build_record, fail
from embryonode.exports.sorting import ImageFile
from embryonode.exports.watching.backlog import Export, Key
from embryonode.exports.watching.share import stamp_of
from embryonode.exports.writing.conversion import Objects
from embryonode.exports.writing.entries import entries_object
from embryonode.imaging.packed import PDB_SUFFIX
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.sdk import Facts
from embryonode.store.received.watched import Recording, Watched, digest

log = structlog.get_logger()
_BATCH_BYTES = 4 << 20
_NO_ENTRIES = digest([Facts().model_dump_json()])


class FileChangedError(Exception):
    def __init__(self, paths: set[Path]) -> None:
        self.paths = paths


@dataclass
class Storing:
    folder: str
    receiving: Receiving
    export: Export
    key: str
    claim: str
    held: Recording | None

    def __post_init__(self) -> None:
        self._watched = Watched(self.receiving.store.index)
        self._retaken = self.held.retaken if self.held else 0
        self._is_claimed = bool(self.held and self.held.is_stored)

    def store(self, files: Sequence[ImageFile]) -> list[tuple[ImageFile, str]]:
        """Returns the images that were left out, with the reason."""
        new = {file.key: file for file in files if file.key in self.export.new}
        contexts = {id(file.context): file.context for file in files}.values()
        entries = digest(sorted({each.facts.model_dump_json() for each in contexts}))
        if not (new or self._lacks(entries)):
            return []
        self._check_unchanged({file.path for file in files})
        unclear: list[str] = []
        left_out: list[tuple[ImageFile, str]] = []
        images = unfolded(files, lambda file, why: left_out.append((file, why)))
        if left_out:
            return left_out
        record = self._record(images, unclear)
        objects = Objects(record.specimen)
        unread = dict(self._store_images(record, objects, new))
        self.held = self._watched.recording(self.key)
        if self._lacks(entries):
            self._store_entries(record.specimen, objects, entries)

        timed = {_key(plane) for stack in record.stacks for plane in stack.planes}
        waiting = unread.keys() | (new.keys() - timed if unclear else set())
        anchors = {_key(plane) for plane in record.stacks[0].planes} | {
            _key(each)
            for each in images
            if each.naming.shown and is_near_a_change(each.naming.shown, each.context.zone)
        }
        done = {key: key in anchors for key in new if key not in waiting}
        self._watched.done(self.key, {self.export.new[key]: it for key, it in done.items()})
        self.export.done(done)
        return [(new[key], why) for key, why in unread.items()] + [(files[0], it) for it in unclear]

    def _record(self, images: list[ImageFile], unclear: list[str]) -> EmbryoRecord:
        for each in images:
            is_one_of_many = each.naming.run is not None or (each.naming.shown and each.naming.well)
            if (
                is_one_of_many
                and each.context.start_hours is not None
                and not each.is_timed_by_hand
            ):
                fail("Its start_hours needs run numbers and interval_minutes.")
        record = build_record(images, problem=unclear.append)
        if any(stack.hours_post_insemination is None for stack in record.stacks):
            fail(
                "Nothing says how many hours after insemination its images were taken. Give "
                "inseminated_at if they bear their times, or else start_hours and interval_minutes."
            )
        if not self._retaken:
            return record
        anew = {"uid": derived_uid("specimen", record.specimen.uid, self._retaken)}
        return record.model_copy(update={"specimen": record.specimen.model_copy(update=anew)})

    def _store_images(
        self, record: EmbryoRecord, objects: Objects, new: dict[Key, ImageFile]
    ) -> Iterator[tuple[Key, str]]:
        """Yields those that cannot be read."""
        places = {
            _place(record.specimen, stack, plane): (stack, plane)
            for stack in record.stacks
            for plane in stack.planes
        }
        filled = self._watched.contents(places)
        for place, content in filled.items():
            if (plane := places[place][1]).fingerprint[:32] not in (content, ""):
                fail(
                    f"{plane.name} is not the image that was taken for its time and plane, so no "
                    "more is. If it shows another embryo, give that a name and a row of its own."
                )
        batch: dict[str, tuple[Image, bytes]] = {}
        size = 0
        for place, (stack, plane) in places.items():
            if place in filled or _key(plane) not in new:
                continue
            try:
                batch[place] = plane, (content_of := objects.of(stack, plane))
            except UnreadableImageError as error:
                yield _key(plane), str(error)
                continue
            if (size := size + len(content_of)) > _BATCH_BYTES:
                self._store_batch(batch)
                batch, size = {}, 0
        if batch:
            self._store_batch(batch)

    def _store_batch(self, batch: dict[str, tuple[Image, bytes]]) -> None:
        self._check_unchanged({plane.path for plane, _ in batch.values()})
        contents = [content for _, content in batch.values()]
        if not self._is_claimed:
            embryo = self.receiving.read(contents[0], self.folder, self._called_ae).embryo_key
            if not self._watched.claim(self.key, self.claim, self._retaken, embryo):
                fail("Another machine has taken it under another row of the spreadsheet.")
            self._is_claimed = True
        self._receive(contents)
        self._watched.stored(self.key, {at: it.fingerprint[:32] for at, (it, _) in batch.items()})

    def _lacks(self, entries: str) -> bool:
        held = self.held
        if not (held and held.embryo) or entries == _NO_ENTRIES:
            return False
        return not self._watched.contents([self._entries_place(entries)])

    def _store_entries(self, specimen: Specimen, objects: Objects, entries: str) -> None:
        entered_at = self._watched.entry_time(self.key, entries, self.receiving.clock())
        self._receive([entries_object(specimen, objects.study, entered_at)])
        self.held = self._watched.recording(self.key)
        self._watched.stored(self.key, {self._entries_place(entries): entries})

    def _entries_place(self, entries: str) -> str:
        """With the time, since an entry may be changed and changed back."""
        assert self.held is not None
        return digest(self.key, self._retaken, entries, self.held.entered_at)

    def _receive(self, contents: Sequence[bytes]) -> None:
        for receipt in self.receiving.receive_many(contents, self.folder, self._called_ae):
            if receipt.error:
                raise receipt.error
        log.info("watch took", folder=self.folder, objects=len(contents))

    def _check_unchanged(self, paths: set[Path]) -> None:
        if changed := {path for path in paths if stamp_of(path) != self.export.stamps.get(path)}:
            raise FileChangedError(changed)

    @property
    def _called_ae(self) -> str:
        return self.receiving.config.dicom.ae_title


def _key(image: Image | ImageFile) -> Key:
    """As the folder was listed: a video or a TIFF file is done with as a whole."""
    return image.path, image.frame if image.path.suffix.lower() == PDB_SUFFIX else None


def _place(specimen: Specimen, stack: FocalStack, plane: Image) -> str:
    time = stack.hours_post_insemination if stack.run is None else stack.run
    return digest(specimen.uid, time, plane.focal_offset_um or 0.0)
