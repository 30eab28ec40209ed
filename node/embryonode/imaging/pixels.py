"""From a file on disk to 8-bit pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from embryonode.domain.embryo import Image
from embryonode.errors import EmbryonodeError
from embryonode.imaging.jpeg import START_MARKER, decode_jpeg
from embryonode.imaging.packed import read_packed

MAX_PIXELS = 64_000_000
"""In one frame. The largest microscope cameras give about 25 million."""


class UnreadableImageError(EmbryonodeError):
    """An image whose pixels cannot all be had."""


def decode(image: Image) -> NDArray[np.uint8]:
    """Return the image as H x W grey or H x W x 3 RGB."""
    if image.dicom is None:
        return _to_8_bit(samples_of(read_picture(image.path, image.frame), image.path.name))
    from embryonode.imaging.dicom.frames import read_frame  # Image files need no pydicom.

    with reading(image.name):
        return _to_8_bit(read_frame(image.path, image.frame or 0))


def read_image_file(path: Path) -> NDArray[np.uint8]:
    """Return a JPEG, PNG, BMP or single-page TIFF file as H x W grey or H x W x 3 RGB."""
    return _to_8_bit(read_samples(path))


def read_samples(path: Path) -> NDArray[Any]:
    """Like `read_image_file`, but at the file's own depth of 8 or 16 bits."""
    return samples_of(read_picture(path), path.name)


def read_picture(path: Path, frame: int | None = None) -> bytes | NDArray[Any]:
    """An image file's content, or one picture of a file that holds many, for `samples_of`."""
    with reading(path.name):
        return path.read_bytes() if frame is None else read_packed(path, frame)


def samples_of(picture: bytes | NDArray[Any], name: str) -> NDArray[Any]:
    with reading(name):
        if isinstance(picture, bytes) and picture.startswith(START_MARKER):
            return _decode_jpeg_file(picture)
        import cv2  # Slow to import, and JPEG does without.

        if isinstance(picture, bytes):
            with PIL.Image.open(BytesIO(picture), formats=("PNG", "BMP", "TIFF")) as header:
                check_size(header.height, header.width)
                if getattr(header, "is_animated", False):
                    raise ValueError("it holds several pictures. Save each as its own file")
            # Pillow drops the low byte of 16-bit colour, where a 12-bit camera keeps most of it.
            samples = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_UNCHANGED)
        else:
            samples = picture
        if samples is None:
            raise ValueError("it is cut short or damaged")
        if samples.dtype not in (np.uint8, np.uint16):
            raise ValueError(f"its samples are {samples.dtype}. Save it with 8 or 16 bits")
        return samples if samples.ndim == 2 else cv2.cvtColor(samples, cv2.COLOR_BGR2RGB)


def check_size(rows: int, columns: int) -> None:
    if not 0 < rows * columns <= MAX_PIXELS:
        raise ValueError(
            f"it is {columns} x {rows}, and a frame may have 1 to {MAX_PIXELS:,} pixels"
        )


def _decode_jpeg_file(content: bytes) -> NDArray[Any]:
    with PIL.Image.open(BytesIO(content), formats=("JPEG",)) as header:
        check_size(header.height, header.width)
    return decode_jpeg(content)


def _to_8_bit(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Deeper samples are scaled over their own range: cameras seldom fill the bits they declare."""
    if samples.dtype == np.uint8:
        return samples
    above_darkest = samples.astype(np.float32) - np.float32(samples.min())
    # A few hot pixels must not push everything else into the dark.
    brightest = min(above_darkest.max(), 2 * np.percentile(above_darkest, 99.9) or np.inf)
    scaled: NDArray[np.float32] = above_darkest * (255 / max(float(brightest), 1))
    return np.asarray(np.rint(scaled.clip(0, 255)), np.uint8)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns whatever a codec raises into an `UnreadableImageError` that names the file."""
    try:
        yield
    except PIL.UnidentifiedImageError as error:
        message = f"{name} cannot be read: it is not a JPEG, PNG, BMP or TIFF image."
        raise UnreadableImageError(message) from error
    except Exception as error:  # Codecs share no exception type.
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        raise UnreadableImageError(f"{name} cannot be read: {reason.rstrip('.')}.") from error
