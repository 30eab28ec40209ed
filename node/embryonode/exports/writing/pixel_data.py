"""An image file's pixels as DICOM attributes, with nothing lost on the way."""

import struct
from dataclasses import dataclass
from functools import lru_cache

import simplejpeg

from embryonode.domain.embryo import Image
from embryonode.exports.writing.encoding import (
    Elements,
    elements,
    encapsulated_pixels,
    native_pixels,
)
from embryonode.imaging.jpeg import START_MARKER, with_end_marker
from embryonode.imaging.packed import VIDEO_SUFFIXES
from embryonode.imaging.pixels import check_size, read_picture, samples_of

JPEG_BASELINE, EXPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2.4.50", "1.2.840.10008.1.2.1"
_BASELINE_FRAME = 0xC0


@dataclass(frozen=True)
class PixelData:
    elements: Elements
    transfer_syntax: str
    bits: int


def pixel_data(image: Image) -> PixelData:
    """A baseline JPEG goes in as it is. Anything else is stored uncompressed."""
    picture = read_picture(image.path, image.frame)
    is_jpeg = isinstance(picture, bytes) and picture.startswith(START_MARKER)
    if isinstance(picture, bytes) and is_jpeg and _fits_dicom(stream := with_end_marker(picture)):
        shape = _shape_if_flawless(stream) or samples_of(picture, image.path.name).shape
        # PS3.3 section C.8.12.1.1.1 has YBR_FULL_422 for lossy colour of any subsampling.
        attributes = _description(shape, 8, "YBR_FULL_422", is_jpeg=True, is_lossy=True)
        return PixelData(attributes | encapsulated_pixels(stream), JPEG_BASELINE, 8)
    samples = samples_of(picture, image.path.name)
    bits, is_lossy = 8 * samples.itemsize, is_jpeg or image.path.suffix.lower() in VIDEO_SUFFIXES
    attributes = _description(samples.shape, bits, "RGB", is_jpeg=is_jpeg, is_lossy=is_lossy)
    little_endian = samples.astype(samples.dtype.newbyteorder("<")).tobytes()
    return PixelData(attributes | native_pixels(little_endian, bits), EXPLICIT_LITTLE_ENDIAN, bits)


@lru_cache(maxsize=16)
def _description(
    shape: tuple[int, ...], bits: int, colour_model: str, *, is_jpeg: bool, is_lossy: bool
) -> Elements:
    colour = len(shape) == 3
    attributes = elements(
        Rows=shape[0],
        Columns=shape[1],
        SamplesPerPixel=3 if colour else 1,
        PhotometricInterpretation=colour_model if colour else "MONOCHROME2",
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
        LossyImageCompression="01" if is_lossy else "00",
    )
    if colour:
        attributes |= elements(PlanarConfiguration=0)
    if is_jpeg:
        attributes |= elements(LossyImageCompressionMethod="ISO_10918_1")
    return attributes


def _shape_if_flawless(stream: bytes) -> tuple[int, ...] | None:
    """At an eighth of its size, every code is still read, and that proves a JPEG whole."""
    try:
        rows, columns, colours, _ = simplejpeg.decode_jpeg_header(stream)
        check_size(rows, columns)
        simplejpeg.decode_jpeg(stream, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError:
        return None
    return (rows, columns) if colours == "Gray" else (rows, columns, 3)


def _fits_dicom(stream: bytes) -> bool:
    """Only baseline does: DICOM has retired progressive JPEG, and never had CMYK."""
    position = len(START_MARKER)
    while position + 4 <= len(stream):  # Marker segments (ITU-T T.81 section B.1.1.4).
        _, marker, length = struct.unpack_from(">BBH", stream, position)
        if marker == _BASELINE_FRAME:
            try:
                return simplejpeg.decode_jpeg_header(stream, strict=False)[2] in ("Gray", "YCbCr")
            except ValueError:  # Whatever decodes it says why.
                break
        if marker == 0xDA:  # The scan began under another kind of frame.
            break
        position += 2 + length
    return False
