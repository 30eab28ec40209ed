"""An image as a JPEG that any browser shows as the node sees it."""

from io import BytesIO

import numpy as np
import PIL.Image
import simplejpeg

from embryonode.domain.embryo import Image
from embryonode.imaging.dicom.frames import plain_jpeg
from embryonode.imaging.jpeg import with_end_marker
from embryonode.imaging.pixels import decode
from embryonode.sdk import Pixels

_QUALITY = 95


def as_jpeg(image: Image) -> bytes:
    """The sender's own bytes, where they will do. Raises `UnreadableImageError`."""
    pixels = decode(image)  # A browser would paint the missing part of a damaged stream grey.
    return (image.dicom and _plain_stream(image)) or encode(pixels)


def encode(pixels: Pixels) -> bytes:
    colours = "GRAY" if pixels.ndim == 2 else "RGB"
    samples = np.ascontiguousarray(np.atleast_3d(pixels))
    encoded: bytes = simplejpeg.encode_jpeg(samples, _QUALITY, colours, fastdct=False)
    return encoded


def _plain_stream(image: Image) -> bytes | None:
    """None where the DICOM header changes what the samples mean, or a browser would turn them."""
    if not (plain := plain_jpeg(image.path, image.frame or 0)):
        return None
    stream = with_end_marker(plain)
    with PIL.Image.open(BytesIO(stream), formats=("JPEG",)) as picture:
        return None if "exif" in picture.info else stream
