"""The H.264 stream in a DICOM object's fragments (PS3.5 section 8.2.7), as a video."""

from bisect import bisect_right
from contextlib import ExitStack
from io import SEEK_CUR, SEEK_END, SEEK_SET, BufferedReader, RawIOBase
from itertools import accumulate
from pathlib import Path
from typing import Any

from embryonode.imaging.dicom.file import Span
from embryonode.imaging.dicom.layout import Layout
from embryonode.imaging.video import Video


def open_video(path: Path, layout: Layout) -> Video:
    """Raises `ValueError` unless it has the frames that the header states.

    With frames missing, later ones would get earlier times. With more, the embryo would be
    assessed before the recording's end.
    """
    video = Video(BufferedReader(_Joined(path, layout.spans)))
    with ExitStack() as on_failure:
        on_failure.enter_context(video)
        # Writers that multiply duration by rate miscount by one.
        if abs(len(video) - layout.count) > 1:
            raise ValueError(f"it has {len(video)} frames, and its header states {layout.count}")
        on_failure.pop_all()
    return video


class _Joined(RawIOBase):
    """Spans of a file as one stream. It holds no descriptor, which would keep an erased file."""

    def __init__(self, path: Path, spans: list[Span]) -> None:
        self._path = path
        self._spans = spans
        self._starts = list(accumulate((each.length for each in spans), initial=0))
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        origin = {SEEK_SET: 0, SEEK_CUR: self._at, SEEK_END: self._starts[-1]}[whence]
        self._at = max(origin + offset, 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._starts[-1]:
            return 0
        number = bisect_right(self._starts, self._at) - 1
        span, inside = self._spans[number], self._at - self._starts[number]
        with self._path.open("rb", buffering=0) as file:
            file.seek(span.start + inside)
            size = file.readinto(memoryview(buffer)[: span.length - inside])
        self._at += size
        return size
