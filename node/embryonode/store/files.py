"""Received objects and drawn attachments on disk, never named by a peer's value."""

import errno
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from mimetypes import guess_extension
from pathlib import Path

from embryonode.domain.attachments import Attachment, Rendered
from embryonode.durable import flush_names, write_durably

STALE_SECONDS = 3600
"""Far longer than any sender may pause, or any two machines' clocks should differ."""


class Files:
    def __init__(self, data_dir: Path) -> None:
        self._objects = data_dir / "objects"
        self._attachments = data_dir / "attachments"
        self.incoming = data_dir / "incoming"

    def prepare(self) -> None:
        """Make the folders, and drop what a crash left half written and unacknowledged."""
        shards = (self._objects / f"{shard:02x}" for shard in range(256))
        for folder in (self.incoming, self._attachments, self._objects, *shards):
            folder.mkdir(mode=0o700, exist_ok=True)
        self.drop_stale()
        for folder in (self._objects, self._objects.parent):
            flush_names(folder)

    def drop_stale(self) -> None:
        """Other processes and machines write in `incoming` too, so what is recent stays."""
        long_ago = time.time() - STALE_SECONDS
        for entry in self.incoming.iterdir():
            with suppress(FileNotFoundError):  # Its writer, or another node, was first.
                if all(each.lstat().st_mtime < long_ago for each in (entry, *entry.rglob("*"))):
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def check_room(self, size_bytes: int, floor_bytes: int) -> None:
        """Raises `OSError` if writing so much would leave less than the floor."""
        disk = os.statvfs(self.incoming)
        if disk.f_bavail * disk.f_frsize - size_bytes < floor_bytes:
            raise OSError(errno.ENOSPC, "The disk is nearly full", str(self.incoming.parent))

    def path(self, fingerprint: str) -> Path:
        return Path(self._name(fingerprint))

    def has(self, fingerprint: str) -> bool:
        return os.path.exists(self._name(fingerprint))  # noqa: PTH110

    def link(self, flushed: Mapping[str, Path]) -> None:
        """Give files, by fingerprint, their names where those are free. It needs no transaction.

        That spares `place` its wait for the disk, which every other writer would share.
        """
        self._flush_shards([each for each in flushed if self._link(each, flushed[each])])

    def place(self, flushed: Mapping[str, Path]) -> None:
        """Return once these files have their names durably, whatever had them before."""
        named = []
        for fingerprint, file in flushed.items():
            # Tried again, since the name may have gone, and NFS could answer a look from its cache.
            if self._link(fingerprint, file):
                named.append(fingerprint)
            elif not _is_same(file, name := self._name(fingerprint)):
                file.replace(name)
                named.append(fingerprint)
        self._flush_shards(named)

    def _name(self, fingerprint: str) -> str:
        """Making a `Path` costs more than most calls to the system that take one."""
        return f"{self._objects}/{fingerprint[:2]}/{fingerprint}.dcm"

    def _link(self, fingerprint: str, file: Path) -> bool:
        try:
            os.link(file, self._name(fingerprint))
        except OSError:  # The name is taken, or the file system has no links.
            return False
        return True

    def _flush_shards(self, fingerprints: Iterable[str]) -> None:
        for shard in {fingerprint[:2] for fingerprint in fingerprints}:
            flush_names(self._objects / shard)

    def write_attachment(self, rendered: Rendered) -> None:
        path = self.attachment_path(rendered.attachment)
        write_durably(path, rendered.content, scratch=self.incoming)

    def read_attachment(self, attachment: Attachment) -> Rendered:
        content = self.attachment_path(attachment).read_bytes()
        return Rendered(attachment=attachment, content=content)

    def attachment_path(self, attachment: Attachment) -> Path:
        return self._attachments / f"{attachment.uid}{guess_extension(attachment.media_type)}"


def _is_same(file: Path, other: str) -> bool:
    try:
        return file.samefile(other)
    except FileNotFoundError:
        return False
