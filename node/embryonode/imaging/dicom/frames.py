"""One frame of a DICOM object, without reading the others."""

import threading
import weakref
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, convert_color_space
from pydicom.pixels.utils import as_pixel_options
from pydicom.tag import BaseTag

from embryonode.imaging.dicom.codestreams import check_stream
from embryonode.imaging.dicom.file import DicomFile, Span, read_file
from embryonode.imaging.dicom.layout import (
    H264,
    JPEG_2000,
    JPEG_LS,
    LOSSLESS_JPEG,
    LOSSY_JPEG,
    TRANSFER_SYNTAXES,
    UNCOMPRESSED,
    frame_spans,
    read_layout,
)
from embryonode.imaging.jpeg import decode_jpeg

if TYPE_CHECKING:
    from embryonode.imaging.video import Video

__all__ = ["TRANSFER_SYNTAXES", "UNCOMPRESSED", "plain_jpeg", "read_frame"]

# One decoder for each syntax: two can disagree about the colours of the same file.
_PYDICOM_PLUGINS = {
    **dict.fromkeys(JPEG_LS, "pyjpegls"),
    **dict.fromkeys(JPEG_2000, "pylibjpeg"),
    uid.RLELossless: "pydicom",
}
# Up to the plain palettes. A segmented one, which no accepted class has, expands without limit.
_PIXEL_TAGS = range(0x00280002, 0x00281204)


def read_frame(path: Path, index: int) -> NDArray[Any]:
    """Return the frame's samples at their stored depth: grey with white highest, or RGB."""
    frames = _open(path)
    samples, header = frames.decode(index), frames.header
    if samples.shape[:2] != (frames.layout.rows, frames.layout.columns):
        raise ValueError("its pixels are not of the size that its header states")
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(samples, header)
    if header.PhotometricInterpretation == "MONOCHROME1":
        return ~samples
    return samples


def plain_jpeg(path: Path, index: int) -> bytes | None:
    """The frame's baseline JPEG, unless the header changes what its samples mean."""
    frames = _open(path)
    is_plain = (
        frames.syntax == uid.JPEGBaseline8Bit
        and not frames.header.PixelRepresentation
        and frames.header.PhotometricInterpretation in ("MONOCHROME2", "YBR_FULL", "YBR_FULL_422")
    )
    return frames.stream(index) if is_plain else None


class _Frames:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = threading.Lock()
        with path.open("rb") as file:
            dicom = read_file(file)
            self.syntax, self.layout = dicom.syntax, read_layout(dicom)
            self.header = _pixel_header(dicom)
            self._vr = "OW" if dicom.read(Span(dicom.header_end + 4, 2)) == b"OW" else "OB"
            by_frame = self.syntax not in UNCOMPRESSED + H264
            self._spans = frame_spans(dicom, self.layout) if by_frame else []

    def decode(self, index: int) -> NDArray[Any]:
        if not 0 <= index < self.layout.count:
            raise ValueError(f"it has no frame {index + 1}")
        if self.syntax in H264:
            with self._turn:
                video = self._video
            if isinstance(video, str):
                raise ValueError(video)
            return video.frame(index)
        if self.syntax in LOSSY_JPEG + LOSSLESS_JPEG:
            return _jpeg_frame(self.stream(index), self.header)
        decoder = get_decoder(self.syntax)
        options = as_pixel_options(self.header, pixel_keyword="PixelData", pixel_vr=self._vr)
        if self.syntax in UNCOMPRESSED:
            with self._path.open("rb") as file:
                file.seek(self.layout.spans[0].start)
                return decoder.as_array(file, index=index, **options)[0]
        options |= {"number_of_frames": 1, "decoding_plugin": _PYDICOM_PLUGINS[self.syntax]}
        return decoder.as_array(encapsulate([self.stream(index)]), index=0, **options)[0]

    def stream(self, index: int) -> bytes:
        spans = self._spans[index]
        # Noise grows a little under lossless coding, and a stream may carry a colour profile.
        if sum(each.length for each in spans) > 2 * self.layout.frame_bytes + (4 << 20):
            raise ValueError("a compressed frame is far larger than its pixels")
        with self._path.open("rb") as file:
            stream = b"".join(file.read(length) for start, length in spans if file.seek(start))
        check_stream(stream, self.syntax, self.layout)
        return stream

    @cached_property
    def _video(self) -> "Video | str":
        """Or what is wrong with it, which would take as long to find out for each frame."""
        from embryonode.imaging.dicom.video import open_video  # Only videos need FFmpeg.

        try:
            video = open_video(self._path, self.layout)
        except ValueError as error:
            return str(error)
        # Left to the garbage collector, which cannot see a decoder's buffers, they would pile up.
        weakref.finalize(self, video.close)
        return video


def _open(path: Path) -> _Frames:
    status = path.stat()
    return _opened(path, status.st_ctime_ns, status.st_ino, status.st_size)


@lru_cache(maxsize=8)
def _opened(path: Path, *version: int) -> _Frames:
    """An object's frames are asked for one by one, and finding one means walking all."""
    return _Frames(path)


def _pixel_header(dicom: DicomFile) -> Dataset:
    little = dicom.header.coding.little_endian
    header = Dataset(
        {
            BaseTag(tag): RawDataElement(BaseTag(tag), vr, len(value), value, 0, False, little)
            for tag, (vr, value) in dicom.header.values.items()
            if tag in _PIXEL_TAGS
        }
    )
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = dicom.syntax
    return header


def _jpeg_frame(stream: bytes, header: Dataset) -> NDArray[Any]:
    colour_model = header.PhotometricInterpretation
    # The header names the components (PS3.5 section 8.2.1), but a JFIF stream is YCbCr whatever
    # a careless sender writes there.
    if colour_model == "RGB" and stream[6:11] != b"JFIF\0":
        return decode_jpeg(stream, untransformed="RGB")
    if colour_model.startswith("YBR") and header.file_meta.TransferSyntaxUID in LOSSLESS_JPEG:
        return convert_color_space(decode_jpeg(stream, untransformed="YCbCr"), "YBR_FULL", "RGB")
    samples = decode_jpeg(stream)
    if header.PixelRepresentation:  # JPEG holds the bits of a signed sample as if unsigned.
        unused_bits = 8 * samples.itemsize - header.BitsStored
        return np.asarray((samples << unused_bits).view(f"i{samples.itemsize}") >> unused_bits)
    return samples
