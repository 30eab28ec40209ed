"""An image file's pixels as DICOM attributes, with nothing lost on the way."""

import struct
from dataclasses import dataclass
from pathlib import Path

import simplejpeg
from pydicom import uid
from pydicom.dataelem import DataElement
from pydicom.encaps import encapsulate

from embryonode.exports.encoding import Elements, elements, encoded
from embryonode.imaging.jpeg import START_MARKER, with_end_marker
from embryonode.imaging.pixels import read_samples

_BASELINE_FRAME = 0xC0


@dataclass(frozen=True)
class PixelData:
    elements: Elements
    transfer_syntax: str
    bits: int


def pixel_data(path: Path) -> PixelData:
    """A baseline JPEG goes in as it is. Anything else is stored uncompressed."""
    samples = read_samples(path)  # Also proves that a JPEG is whole.
    content = path.read_bytes()
    is_jpeg = content.startswith(START_MARKER)
    as_it_is = is_jpeg and _fits_dicom(stream := with_end_marker(content))
    bits, colour = 8 * samples.itemsize, samples.ndim == 3
    # PS3.3 section C.8.12.1.1.1 has YBR_FULL_422 for lossy colour of any subsampling.
    colour_model = "YBR_FULL_422" if as_it_is else "RGB"
    attributes = elements(
        Rows=samples.shape[0],
        Columns=samples.shape[1],
        SamplesPerPixel=3 if colour else 1,
        PhotometricInterpretation=colour_model if colour else "MONOCHROME2",
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
        LossyImageCompression="01" if is_jpeg else "00",
    )
    if colour:
        attributes |= elements(PlanarConfiguration=0)
    if is_jpeg:
        attributes |= elements(LossyImageCompressionMethod="ISO_10918_1")
    if as_it_is:
        pixels = DataElement("PixelData", "OB", encapsulate([stream]), is_undefined_length=True)
    else:
        little_endian = samples.astype(samples.dtype.newbyteorder("<"))
        pixels = DataElement("PixelData", "OB" if bits == 8 else "OW", little_endian.tobytes())
    syntax = uid.JPEGBaseline8Bit if as_it_is else uid.ExplicitVRLittleEndian
    return PixelData(attributes | dict([encoded(pixels)]), syntax, bits)


def _fits_dicom(stream: bytes) -> bool:
    """Only baseline does: DICOM has retired progressive JPEG, and never had CMYK."""
    position = len(START_MARKER)
    while position + 4 <= len(stream):  # Marker segments (ITU-T T.81 section B.1.1.4).
        _, marker, length = struct.unpack_from(">BBH", stream, position)
        if marker == _BASELINE_FRAME:
            return simplejpeg.decode_jpeg_header(stream, strict=False)[2] in ("Gray", "YCbCr")
        if marker == 0xDA:  # The scan began under another kind of frame.
            break
        position += 2 + length
    return False
