"""Holds a compressed frame to its DICOM header before a codec sees it.

A codec allocates what the stream states, and a stream of 200 bytes can state 12 gigabytes.
"""

import re
import struct
from itertools import pairwise

import imagecodecs
from pydicom import uid

from embryonode.imaging.dicom.layout import JPEG_2000, Layout

MAX_TILES = 4096
_MAX_SCANS = 256
_MAX_SEGMENTS = 1024
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")  # Those that have a length (T.81 table B.1).
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def check_stream(stream: bytes, syntax: uid.UID, layout: Layout) -> None:
    """Raises `ValueError`."""
    try:
        if syntax == uid.RLELossless:
            return _check_run_lengths(stream, layout)
        rows, columns, samples = (_jpeg_2000_size if syntax in JPEG_2000 else _jpeg_size)(stream)
    except struct.error:
        raise ValueError("it is cut short") from None
    if (rows, columns) != (layout.rows, layout.columns) or samples > 3:
        raise ValueError("its pixels are not of the size that its header states")
    return None


def _jpeg_size(stream: bytes) -> tuple[int, ...]:
    """JPEG-LS has the same frame header."""
    at = 0
    for _ in range(_MAX_SEGMENTS):
        if not (marker := _MARKER.search(stream, at)):
            break
        if (code := marker[1][0]) in _FRAME_MARKERS:
            # Each scan of a progressive stream costs a pass over the whole frame, however short.
            if code & 3 == 2 and stream.count(b"\xff\xda", at) > _MAX_SCANS:
                raise ValueError(f"a progressive JPEG may have {_MAX_SCANS} scans")
            return struct.unpack_from(">3xHHB", stream, marker.end())
        at = marker.end() + struct.unpack_from(">H", stream, marker.end())[0]
    raise ValueError("it is cut short or damaged")


def _jpeg_2000_size(stream: bytes) -> tuple[int, ...]:
    """From the SIZ segment (T.800 section A.5.1), which some writers wrap in a JP2 file."""
    if (at := stream.find(b"\xff\x4f\xff\x51")) < 0:
        raise ValueError("it is cut short or damaged")
    right, bottom, left, top, across, down, samples = struct.unpack_from(">8x6I8xH", stream, at)
    if right * bottom > MAX_TILES * across * down:
        raise ValueError(f"a JPEG 2000 frame may have {MAX_TILES:,} tiles")
    return bottom - top, right - left, samples


def _check_run_lengths(stream: bytes, layout: Layout) -> None:
    """Each segment is one byte of every pixel, in PackBits (PS3.5 annex G)."""
    count, *starts = struct.unpack_from("<16I", stream)
    room = bytearray((layout.rows + 2) * (layout.columns + 2))  # Some writers pad.
    try:
        for start, end in pairwise([*starts[:count], len(stream)]):
            imagecodecs.packbits_decode(stream[start:end], out=room)
    except imagecodecs.PackbitsError as error:
        raise ValueError("its pixels are not of the size that its header states") from error
