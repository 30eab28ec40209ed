"""Signs of lost frames that FFmpeg passes over in silence."""

import os
import struct
from bisect import bisect_left
from collections.abc import Sequence
from typing import BinaryIO


def is_prolonged(avi: BinaryIO, end_of_frame: int) -> bool:
    """Whether an empty frame follows, which only shows the one before for longer."""
    avi.seek(end_of_frame + end_of_frame % 2)
    return avi.read(8)[2:] in (b"dc\0\0\0\0", b"db\0\0\0\0")


def has_every_fragment(mp4: BinaryIO, frames_at: Sequence[int]) -> bool:
    """Whether each box of media data gave a frame (ISO/IEC 14496-12 section 4.2)."""
    start, end = 0, mp4.seek(0, os.SEEK_END)
    while start + 8 <= end:
        mp4.seek(start)
        size, kind, large = struct.unpack(">I4sQ", mp4.read(16).ljust(16, b"\0"))
        size = large if size == 1 else size or end - start
        if not (kind.isalnum() and 8 <= size <= end - start):
            return False
        frames = bisect_left(frames_at, start + size) - bisect_left(frames_at, start)
        if kind == b"mdat" and size > 16 and not frames:
            return False
        start += size
    return True
