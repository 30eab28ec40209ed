"""Sound objects of every kind that the node takes, for `mutations` to damage."""

from collections.abc import Iterator
from datetime import UTC, datetime

import cv2
import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from tests.imaging.videos import numbered
from tests.intake.objects import context, fill, image, picture, specimen
from tests.intake.videos import h264
from tests.pipeline.images import entries

MARK = "7777777"
"""Stands in each UID that `mutations` numbers, so that an object is no resend of the last."""


def originals() -> list[Dataset]:
    images = [fill(each, **_identity(number)) for number, each in enumerate(_images())]
    for each in images[::3]:
        for element in each.iterall():
            if element.VR == "SQ":
                element.is_undefined_length = True
                for item in element.value:
                    item.is_undefined_length_sequence_item = True
    entry = entries("E3", datetime(2026, 3, 2, tzinfo=UTC), pronuclei=2, fate="frozen")
    return [*images, fill(entry, SOPInstanceUID=f"1.2.5.{MARK}")]


def _identity(number: int) -> dict[str, object]:
    shared = {
        "SOPInstanceUID": f"1.2.5.{MARK}",
        "StudyInstanceUID": f"1.2.6.{MARK}",
        "SpecificCharacterSet": ["", "ISO 2022 IR 87"] if number % 2 else "ISO_IR 192",
        "PatientName": "Yamada^Hanako=山田^花子",
        "PatientBirthDate": "19900131",
        "AcquisitionDateTime": "20260303080000",
        "PixelSpacing": [0.0005, 0.0005],
        "InstanceNumber": 4,
    }
    if number % 4 == 3:
        return shared | {"SeriesDescription": "D2026.03.01_S0123_I0456_WELL07_RUN112_F-15"}
    culture = context(hours=44, offset=15, inseminated="20260301120000", cycle="C2")
    return shared | {
        "SpecimenDescriptionSequence": specimen("E3", f"1.2.9.{MARK}", well="7"),
        "AcquisitionContextSequence": culture,
    }


def _images() -> Iterator[Dataset]:
    grey, colour, deep = picture(), picture(colour=True), picture(top=4095)
    for syntax in (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian):
        yield _in(syntax, image(pixels=np.stack([grey] * 3), FrameTime=900_000))
    yield image(uid.SecondaryCaptureImageStorage, colour, "RGB")
    yield _palette()
    for syntax in (uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless):
        for dataset in (image(pixels=deep, bits=12), image(pixels=colour, model="RGB")):
            dataset.compress(syntax)
            yield dataset
    baseline, progressive = (
        cv2.imencode(".jpg", colour, [cv2.IMWRITE_JPEG_PROGRESSIVE, on])[1].tobytes()
        for on in (0, 1)
    )
    stack = image(pixels=np.stack([colour] * 3), model="YBR_FULL", SliceLocationVector=[-1, 0, 1])
    yield _in(uid.JPEGBaseline8Bit, stack, encapsulate([baseline] * 3, 2))
    yield _in(uid.JPEGBaseline8Bit, image(pixels=colour, model="RGB"), encapsulate([progressive]))
    lossless = bytes(imagecodecs.jpeg8_encode(deep, lossless=True, bitspersample=12))
    yield _in(uid.JPEGLosslessSV1, image(pixels=deep, bits=12), encapsulate([lossless]))
    for container in ("mp4", "ts", "h264"):
        yield h264([numbered(each) for each in range(14)], container, uid.MPEG4HP41F, 3)


def _in(syntax: uid.UID, dataset: Dataset, encapsulated: bytes | None = None) -> Dataset:
    dataset.file_meta.TransferSyntaxUID = syntax
    if encapsulated:
        dataset.PixelData = encapsulated
    return dataset


def _palette() -> Dataset:
    dataset = image(uid.SecondaryCaptureImageStorage, model="PALETTE COLOR")
    for channel in range(3):
        dataset.add_new(0x00281101 + channel, "US", [256, 0, 16])
        dataset.add_new(0x00281201 + channel, "OW", (np.arange(256, dtype="<u2") << 8).tobytes())
    return dataset
