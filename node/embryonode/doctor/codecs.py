"""Decodes a known picture in each format, by the route that a sender's image takes."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from embryonode.doctor.checks import Check, Outcome
from embryonode.errors import in_words
from embryonode.imaging.dicom.frames import read_frame
from embryonode.imaging.pixels import read_image_file
from embryonode.imaging.video import Video

PICTURE = np.add.outer(np.arange(64), 2 * np.arange(64)).astype(np.uint8)
"""`picture.mp4` holds it too, since the node needs no H.264 encoder."""
_LOSSY_TOLERANCE = 6
_REMEDY = "Install embryonode again, into a new virtual environment."
ENCODERS: dict[uid.UID, Callable[[NDArray[np.uint8]], Any]] = {
    uid.JPEGBaseline8Bit: lambda pixels: imagecodecs.jpeg8_encode(pixels, 95),
    uid.JPEGExtended12Bit: lambda pixels: imagecodecs.jpeg8_encode(
        pixels.astype(np.uint16), 95, bitspersample=12
    ),
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True),
    uid.JPEGLSLossless: lambda pixels: imagecodecs.jpegls_encode(pixels),
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k"),
}


def checks() -> Iterator[Check]:
    yield Check("codecs", _all_formats, _REMEDY)


def _all_formats() -> str | list[Outcome]:
    decoders: dict[str, Callable[[Path], NDArray[Any]]] = {
        "uncompressed": partial(_dicom, uid.ExplicitVRLittleEndian),
        "JPEG": partial(_dicom, uid.JPEGBaseline8Bit),
        "12-bit JPEG": partial(_dicom, uid.JPEGExtended12Bit),
        "lossless JPEG": partial(_dicom, uid.JPEGLosslessSV1),
        "JPEG-LS": partial(_dicom, uid.JPEGLSLossless),
        "JPEG 2000": partial(_dicom, uid.JPEG2000Lossless),
        "RLE": partial(_dicom, uid.RLELossless),
        "H.264": _video,
        **{kind: partial(_image_file, kind) for kind in ("PNG", "BMP", "TIFF")},
    }
    faults = []
    with TemporaryDirectory() as scratch:
        for number, (name, decode) in enumerate(decoders.items()):
            if fault := _fault(partial(decode, Path(scratch, str(number)))):
                subject = f"codec {name}"
                faults.append(Outcome(subject=subject, state="fault", detail=fault, remedy=_REMEDY))
    return faults or f"Decoded {', '.join(decoders)}."


def _fault(decode: Callable[[], NDArray[Any]]) -> str | None:
    try:
        error = np.abs(decode().astype(int) - PICTURE).max()
    except Exception as failure:
        return in_words(failure)
    return f"Its pixels are wrong by up to {error}." if error > _LOSSY_TOLERANCE else None


def _dicom(syntax: uid.UID, path: Path) -> NDArray[Any]:
    image = Dataset()
    image.SOPClassUID, image.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    if syntax == uid.JPEGExtended12Bit:
        image.set_pixel_data(PICTURE.astype(np.uint16), "MONOCHROME2", 12)
    else:
        image.set_pixel_data(PICTURE, "MONOCHROME2", 8)
    if encode := ENCODERS.get(syntax):
        image.PixelData = encapsulate([bytes(encode(PICTURE))])
        image.file_meta.TransferSyntaxUID = syntax
    elif syntax.is_compressed:
        image.compress(syntax, encoding_plugin="pydicom")
    image.save_as(path, enforce_file_format=True)
    return read_frame(path, 0)


def _image_file(kind: str, stem: Path) -> NDArray[Any]:
    path = stem.with_suffix(f".{kind.lower()}")
    cv2.imwrite(str(path), PICTURE)
    return read_image_file(path)


def _video(_: Path) -> NDArray[Any]:
    with Video(BytesIO((files(__package__) / "picture.mp4").read_bytes())) as video:
        return video.frame(0)
