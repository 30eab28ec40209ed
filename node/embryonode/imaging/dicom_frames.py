"""One frame of a DICOM object, without reading the others."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import generate_fragments, get_frame, parse_basic_offsets, parse_fragments
from pydicom.pixels.processing import apply_color_lut, convert_color_space
from pydicom.pixels.utils import pixel_array

from embryonode.imaging.jpeg import decode_jpeg
from embryonode.imaging.pixels import check_size

_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_LOSSLESS_JPEG = (uid.JPEGLosslessSV1, uid.JPEGLossless)
# One decoder for each syntax: two can disagree about the colours of the same file.
_PYDICOM_PLUGINS = {
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pylibjpeg",
    uid.JPEG2000: "pylibjpeg",
    uid.RLELossless: "pydicom",
}
UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian)
TRANSFER_SYNTAXES = (*UNCOMPRESSED, *_LOSSY_JPEG, *_LOSSLESS_JPEG, *_PYDICOM_PLUGINS)
"""All that `read_frame` decodes."""

_ENCAPSULATED_HEADER_BYTES = 12  # Tag, VR and length of Pixel Data (PS3.5 section A.4).


def read_frame(path: Path, index: int) -> NDArray[Any]:
    """Return the frame's samples at their stored depth: grey with white highest, or RGB."""
    with path.open("rb") as file:
        header = dcmread(file, stop_before_pixels=True)
        check_size(header.Rows, header.Columns)
        syntax = header.file_meta.TransferSyntaxUID
        if syntax in _LOSSY_JPEG + _LOSSLESS_JPEG:
            samples = _jpeg_frame(frame_stream(file, header, index), header)
        else:
            file.seek(0)
            plugin = _PYDICOM_PLUGINS.get(syntax, "")
            samples = pixel_array(file, index=index, decoding_plugin=plugin)
    if samples.shape[:2] != (header.Rows, header.Columns):
        raise ValueError("its pixels are not of the size that its header states")
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(samples, header)
    if header.PhotometricInterpretation == "MONOCHROME1":
        return ~samples
    return samples


def frame_stream(file: BinaryIO, header: Dataset, index: int) -> bytes:
    """The file stands at the Pixel Data element."""
    start = file.seek(_ENCAPSULATED_HEADER_BYTES, 1)
    count = int(header.get("NumberOfFrames") or 1)
    if count > 1:
        fragments = _fragments(Path(file.name), start, os.fstat(file.fileno()).st_ctime_ns)
        if len(fragments) == count:
            file.seek(fragments[index])
            return next(generate_fragments(file))
    return get_frame(file, index, number_of_frames=count)


@lru_cache(maxsize=8)
def _fragments(path: Path, start: int, changed_ns: int) -> list[int]:
    """Without an offset table, `get_frame` would walk a whole video for each of its frames."""
    with path.open("rb") as file:
        file.seek(start)
        parse_basic_offsets(file)
        return parse_fragments(file)[1]


def _jpeg_frame(stream: bytes, header: Dataset) -> NDArray[Any]:
    colour_model = header.PhotometricInterpretation
    # The header names the components (PS3.5 section 8.2.1), but a JFIF stream is YCbCr whatever
    # a careless sender writes there.
    if colour_model == "RGB" and stream[6:11] != b"JFIF\0":
        return decode_jpeg(stream, untransformed="RGB")
    if colour_model.startswith("YBR") and header.file_meta.TransferSyntaxUID in _LOSSLESS_JPEG:
        return convert_color_space(decode_jpeg(stream, untransformed="YCbCr"), "YBR_FULL", "RGB")
    samples = decode_jpeg(stream)
    if header.PixelRepresentation:  # JPEG holds the bits of a signed sample as if unsigned.
        unused_bits = 8 * samples.itemsize - header.BitsStored
        return np.asarray((samples << unused_bits).view(f"i{samples.itemsize}") >> unused_bits)
    return samples
