"""Splits a stream of `multipart/related` DICOM objects (PS3.18 section 8.6.1.2)."""

from email.message import Message
from pathlib import Path
from typing import Self

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, MultipartState

from embryonode.errors import EmbryonodeError
from embryonode.transport.spool import Spool, SpoolFolder

BATCH_BYTES = 8 << 20
BATCH_PARTS = 100
_LONGEST_BOUNDARY = 200
_LONGEST_PREAMBLE = 4096


class NotMultipartDicomError(EmbryonodeError):
    pass


class MalformedMultipartError(EmbryonodeError):
    pass


class Parts:
    """Gives the parts in batches: small ones as bytes, and large ones as files in `folder`.

    A part is given only once its end is seen. On leaving, files that nobody has taken are deleted.
    """

    def __init__(self, content_type: str, folder: SpoolFolder | None, max_bytes: int) -> None:
        boundary = _boundary_in(content_type)
        self._folder, self._max_bytes = folder, max_bytes
        self._delimiter = b"--" + boundary
        self._preamble: bytes | None = b""
        self._part = Spool(b"", max_bytes, folder)
        self._in_files: list[Spool] = []
        self._batch_size = 0
        self._batch: list[bytes | Path] = []
        self._parser = MultipartParser(
            boundary, {"on_part_data": self._add, "on_part_end": self._end_part}
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        for part in (self._part, *self._in_files):
            part.discard()

    def feed(self, chunk: bytes) -> list[bytes | Path]:
        """A batch that is worth a commit, or else none yet."""
        if self._preamble is not None:  # RFC 2046 allows one, and the parser does not.
            self._preamble, delimiter, rest = (self._preamble + chunk).partition(self._delimiter)
            if len(self._preamble) > _LONGEST_PREAMBLE:
                raise MalformedMultipartError("The body does not start with its boundary.")
            if not delimiter:
                return []
            self._preamble, chunk = None, delimiter + rest
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise MalformedMultipartError("The body is not well-formed multipart.") from error
        is_full = len(self._batch) >= BATCH_PARTS or self._batch_size >= BATCH_BYTES
        return self._take() if is_full else []

    def finish(self) -> list[bytes | Path]:
        """The last batch."""
        if self._parser.state != MultipartState.END:
            raise MalformedMultipartError("The body ends before its closing boundary.")
        return self._take()

    def _take(self) -> list[bytes | Path]:
        batch, self._batch, self._batch_size = self._batch, [], 0
        return batch

    def _add(self, data: bytes, start: int, end: int) -> None:
        self._batch_size += self._part.write(data[start:end])
        if self._part.fault:
            raise self._part.fault

    def _end_part(self) -> None:
        self._batch.append(whole := self._part.part10())
        if isinstance(whole, Path):
            self._in_files.append(self._part)
        self._part = Spool(b"", self._max_bytes, self._folder)


def _boundary_in(content_type: str) -> bytes:
    header = Message()
    header["Content-Type"] = content_type
    inner = str(header.get_param("type", "application/dicom")).lower()
    if header.get_content_type() != "multipart/related" or inner != "application/dicom":
        raise NotMultipartDicomError(
            'The Content-Type must be `multipart/related; type="application/dicom"`.'
        )
    boundary = header.get_boundary("")
    if not (0 < len(boundary) <= _LONGEST_BOUNDARY and boundary.isascii()):
        raise MalformedMultipartError("The Content-Type has no usable boundary.")
    return boundary.encode()
