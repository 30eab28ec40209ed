"""Received objects and drawn attachments on disk, never named by a peer's value."""

from mimetypes import guess_extension
from pathlib import Path

from embryonode.domain.attachments import Attachment, Rendered
from embryonode.durable import flush_names, write_durably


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
        for partial in self.incoming.iterdir():
            partial.unlink()
        for folder in (self._objects, self._objects.parent):
            flush_names(folder)

    def path(self, fingerprint: str) -> Path:
        return self._objects / f"{fingerprint[:2]}/{fingerprint}.dcm"

    def write(self, fingerprint: str, encoded: bytes) -> None:
        write_durably(self.path(fingerprint), encoded, scratch=self.incoming)

    def write_attachment(self, rendered: Rendered) -> None:
        path = self._attachment_path(rendered.attachment)
        write_durably(path, rendered.content, scratch=self.incoming)

    def read_attachment(self, attachment: Attachment) -> Rendered:
        content = self._attachment_path(attachment).read_bytes()
        return Rendered(attachment=attachment, content=content)

    def _attachment_path(self, attachment: Attachment) -> Path:
        return self._attachments / f"{attachment.uid}{guess_extension(attachment.media_type)}"
