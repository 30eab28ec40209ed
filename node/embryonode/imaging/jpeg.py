"""JPEG streams of every process, with a lost end marker told apart from a lost end.

libjpeg paints what is missing from a stream grey and only warns. Half an embryo would be staged
wrongly, so the warning has to be heard: simplejpeg passes it on. imagecodecs decodes what
simplejpeg cannot: lossless, 12-bit, and colour stored otherwise than the stream lets on.
"""

import re
from typing import Any, Literal

import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray

START_MARKER = b"\xff\xd8"
END_MARKER = b"\xff\xd9"
_SCAN_MARKER = b"\xff\xda"
_FILLER = b"\xaa" * 64  # It begins with a one, where libjpeg makes up zeros.
# libjpeg's warnings (jerror.h) that mean lost pixels. The others are about harmless oddities.
_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST|before marker 0xd[0-7]", re.I)

Components = Literal["RGB", "YCbCr"]


def with_end_marker(stream: bytes) -> bytes:
    """Some incubators write no end marker. DICOM pads a stream to even length with a zero."""
    return stream if stream.removesuffix(b"\0").endswith(END_MARKER) else stream + END_MARKER


def decode_jpeg(stream: bytes, *, untransformed: Components | None = None) -> NDArray[Any]:
    """Return grey or RGB samples; or, given what the components are, return them as stored.

    Raises `ValueError` or `RuntimeError` where pixels are missing or cannot be decoded.
    """
    closed = with_end_marker(stream)
    try:
        grey = simplejpeg.decode_jpeg_header(closed)[2] == "Gray"
        samples: NDArray[Any] = simplejpeg.decode_jpeg(closed, "GRAY" if grey else "RGB")
    except ValueError as error:
        if _DAMAGE.search(str(error)):
            raise ValueError(f"it is cut short or damaged ({error})") from error
    else:
        if grey:
            return samples[..., 0]
        if untransformed is None:
            return samples

    def leniently(data: bytes) -> NDArray[Any]:
        return imagecodecs.jpeg8_decode(data, colorspace=untransformed, outcolorspace=untransformed)

    samples = leniently(closed)
    if not np.array_equal(samples, leniently(_with_more_data(closed))):
        raise ValueError("it is cut short")
    return samples


def _with_more_data(closed: bytes) -> bytes:
    """A whole scan gives the same picture whatever follows it, and one that was cut reads on.

    One cut at a restart marker reads on only after the right marker, so all eight are offered.
    """
    end = closed.find(END_MARKER, closed.rfind(_SCAN_MARKER))
    restarts = b"".join(bytes([0xFF, 0xD0 + number]) + _FILLER for number in range(8))
    return closed[:end].rstrip(b"\xff") + _FILLER + restarts + END_MARKER
