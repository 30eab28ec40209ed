"""Which bytes of an object are which frame, and the limits on both. For intake and decoding."""

from dataclasses import dataclass
from itertools import pairwise

from pydicom import uid

from embryonode.imaging.dicom.elements import UNDEFINED_LENGTH, DamageError, Elements
from embryonode.imaging.dicom.file import DicomFile, Span
from embryonode.imaging.pixels import check_size

MAX_FRAMES = 50_000

UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian)
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
LOSSLESS_JPEG = (uid.JPEGLosslessSV1, uid.JPEGLossless)
JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000)
# Not the two for 3D video: half of each of their frames may be the other eye's.
H264 = (
    *(uid.MPEG4HP41, uid.MPEG4HP41F, uid.MPEG4HP41BD, uid.MPEG4HP41BDF),
    *(uid.MPEG4HP422D, uid.MPEG4HP422DF),
)
TRANSFER_SYNTAXES = (
    *(*UNCOMPRESSED, *LOSSY_JPEG, *LOSSLESS_JPEG, *JPEG_LS, *JPEG_2000, uid.RLELossless, *H264),
)
"""All that are decoded."""

COLOUR_MODEL = 0x00280004
_SAMPLES, _FRAMES, _ROWS, _COLUMNS, _BITS = 0x280002, 0x280008, 0x280010, 0x280011, 0x280100
_STREAM_STARTS = (b"\xff\xd8", b"\xff\x4f")


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: int
    count: int
    frame_bytes: int
    """Once decoded."""
    spans: list[Span]
    """The fragments, or uncompressed pixels as one."""


def read_layout(dicom: DicomFile) -> Layout:
    """Raises `DamageError` where there are no pixels to decode, or too many."""
    header, syntax = dicom.header, dicom.syntax
    if syntax not in TRANSFER_SYNTAXES:
        raise DamageError(f"there is no decoder for its transfer syntax, {syntax.name}")
    rows, columns = _whole(header, _ROWS), _whole(header, _COLUMNS)
    if not (dicom.pixel_data and rows > 0 and columns > 0):
        raise DamageError("it has no pixel data")
    try:
        check_size(rows, columns)
    except ValueError as error:
        raise DamageError(f"it is too large: {error}") from error
    count = _whole(header, _FRAMES) or 1
    if not 1 <= count <= MAX_FRAMES:
        raise DamageError(f"it has {count} frames, and may have 1 to {MAX_FRAMES:,}")
    samples, bits = _whole(header, _SAMPLES), _whole(header, _BITS)
    if samples not in (1, 3) or bits not in (8, 16):
        raise DamageError("a pixel may have 1 or 3 samples, stored in 8 or 16 bits")
    frame_bytes = rows * columns * samples * bits // 8
    if syntax in UNCOMPRESSED:
        spans = [_uncompressed(dicom, dicom.pixel_data, count * frame_bytes)]
    elif len(spans := dicom.fragments()) < (1 if syntax in H264 else count):
        raise DamageError("its pixel data is cut short")
    if syntax in H264:
        _check_video(rows * columns, count)
    return Layout(rows, columns, count, frame_bytes, spans)


def frame_spans(dicom: DicomFile, layout: Layout) -> list[list[Span]]:
    """Each compressed frame's fragments. The offset table is optional, and often wrong."""
    spans = layout.spans
    if layout.count == 1:
        return [spans]
    if layout.count == len(spans):
        return [[each] for each in spans]
    firsts = [
        n for n, each in enumerate(spans) if dicom.read(Span(each.start, 2)) in _STREAM_STARTS
    ]
    if len(firsts) != layout.count:
        raise DamageError(f"it has {len(firsts)} frames, and its header states {layout.count}")
    return [spans[first:after] for first, after in pairwise([*firsts, len(spans)])]


def _whole(header: Elements, tag: int) -> int:
    try:
        return int(float(header.text(tag) or 0))
    except (ValueError, OverflowError):
        raise DamageError("its header does not say how its pixels are laid out") from None


def _uncompressed(dicom: DicomFile, value: Span, needed: int) -> Span:
    if value.length == UNDEFINED_LENGTH:
        raise DamageError("its pixels are compressed, and its transfer syntax says otherwise")
    if dicom.header.text(COLOUR_MODEL) == "YBR_FULL_422":
        needed = needed * 2 // 3
    if not needed <= value.length <= dicom.size - value.start:
        raise DamageError("its pixel data is cut short")
    return value


def _check_video(pixels: int, count: int) -> None:
    from embryonode.imaging.video import MAX_TOTAL_PIXELS, MAX_VIDEO_PIXELS  # FFmpeg is large.

    if pixels > MAX_VIDEO_PIXELS or pixels * count > MAX_TOTAL_PIXELS:
        raise DamageError(
            f"it is too large: a video may have {MAX_VIDEO_PIXELS:,} pixels in a frame, and "
            f"{MAX_TOTAL_PIXELS:,} in all"
        )
