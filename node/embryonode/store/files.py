"""Received objects and drawn attachments on disk, never named by a peer's value."""

import errno
import os
import shutil
import time
from collections.abc import Mapping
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
        return self._objects / f"{fingerprint[:2]}/{fingerprint}.dcm"

    def place(self, flushed: Mapping[str, Path]) -> None:
        """Move files, by fingerprint, out of `incoming`. Return once their names are durable."""
        for fingerprint, file in flushed.items():
            file.replace(self.path(fingerprint))
        for shard in {fingerprint[:2] for fingerprint in flushed}:
            flush_names(self._objects / shard)

    def write_attachment(self, rendered: Rendered) -> None:
        path = self.attachment_path(rendered.attachment)
        write_durably(path, rendered.content, scratch=self.incoming)

    def read_attachment(self, attachment: Attachment) -> Rendered:
        content = self.attachment_path(attachment).read_bytes()
        return Rendered(attachment=attachment, content=content)

    def attachment_path(self, attachment: Attachment) -> Path:
        return self._attachments / f"{attachment.uid}{guess_extension(attachment.media_type)}"
