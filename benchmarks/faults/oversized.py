"""Objects that would cost without bound, each under words of the reason that refuses it."""

import struct
import zlib

from pydicom import uid
from pydicom.encaps import encapsulate

from embryonode.imaging.dicom.elements import MAX_ELEMENTS, MAX_NESTING
from embryonode.imaging.dicom.file import MAX_FRAGMENTS, MAX_HEADER_BYTES
from tests.intake.objects import encoded, image

SOUND = encoded(image())
PIXELS_AT = SOUND.index(b"\xe0\x7f\x10\x00")
ITEM, UNDEFINED = b"\xfe\xff\x00\xe0", b"\xff" * 4
SEQUENCE = b"\x40\x00\x30\xa7SQ\0\0"


def length(number):
    return struct.pack("<I", number)


def with_element(element):
    return SOUND[:PIXELS_AT] + element + SOUND[PIXELS_AT:]


def nested(depth):
    content = b""
    for _ in range(depth):
        content = SEQUENCE + length(len(content) + 8) + ITEM + length(len(content)) + content
    return with_element(content)


def compressed(syntax, stream):
    dataset = image(PixelData=encapsulate([stream]))
    dataset.file_meta.TransferSyntaxUID = syntax
    return encoded(dataset)


def deflate_bomb():
    dataset = image()
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    content, deflating = encoded(dataset), zlib.compressobj(9, wbits=-15)
    start = 144 + int.from_bytes(content[140:144], "little")
    megabyte = deflating.compress(bytes(1 << 20)) + deflating.flush(zlib.Z_FULL_FLUSH)
    return content[:start] + megabyte * 2048 + deflating.flush()


OVERSIZED = {
    "nested 32 deep": lambda: nested(MAX_NESTING + 1),
    "nested 32": lambda: with_element((SEQUENCE + UNDEFINED + ITEM + UNDEFINED) * 100_000),
    "100,000 elements": lambda: with_element(SEQUENCE + UNDEFINED + (ITEM + length(0)) * 10**6),
    "100,000 el": lambda: with_element(b"\x41\x00\x10\x10LO\0\0" * 2 * MAX_ELEMENTS),
    "a length": lambda: with_element(b"\x41\x00\x10\x10OB\0\0" + length(0xFFFFFFF0)),
    "16 MiB": lambda: with_element(
        b"\x41\x00\x10\x10OB\0\0" + length(MAX_HEADER_BYTES) + bytes(MAX_HEADER_BYTES)
    ),
    "no decoder": deflate_bomb,
    "too large": lambda: encoded(image(Rows=65535, Columns=65535)),
    "50,000": lambda: encoded(image(NumberOfFrames=2**31 - 1)),
    "1 or 3 samples": lambda: encoded(image(SamplesPerPixel=65535)),
    "cut short": lambda: SOUND[: PIXELS_AT + 8] + length(0xFFFFFFF0) + SOUND[PIXELS_AT + 12 :],
    "fragments": lambda: (
        compressed(uid.JPEGBaseline8Bit, b"ab")[:-8] + (ITEM + length(0)) * 2 * MAX_FRAGMENTS
    ),
}
