"""DICOM objects as other senders write them, and DCMTK to transcode and send them."""

import os
import subprocess
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from embryonode.domain.instance import StoredInstance
from embryonode.intake.headers import read_instance
from embryonode.intake.profiles import load_profiles
from tests.requirements import program

PROFILES = load_profiles()
BERLIN = ZoneInfo("Europe/Berlin")


def dcmtk(tool, *arguments, check=True):
    """Found beside dcmdump, because pynetdicom installs its own storescu and echoscu."""
    command = [Path(program("dcmdump", "dcmtk")).with_name(tool), *map(str, arguments)]
    environment = {**os.environ, "TCP_NODELAY": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
    assert done.returncode == 0 or not check, done.stderr
    return done


def picture(*, colour=False, top=255, frame=0):
    """Smooth, lopsided and different in each channel, so that any mix-up shows."""
    down, across = np.mgrid[0:1:48j, 0:1:64j]
    planes = [down, across**2, (1 - down) * (1 - across)] * 2
    shades = np.dstack(planes[frame : frame + 3]) if colour else planes[frame]
    return np.rint(shades * top).astype(np.uint8 if top < 256 else np.uint16)


def fill(dataset, **attributes):
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def without(dataset, *keywords):
    for keyword in keywords:
        delattr(dataset, keyword)
    return dataset


def image(
    sop_class=uid.VLMicroscopicImageStorage, pixels=None, model="MONOCHROME2", bits=8, **more
):
    dataset = Dataset()
    dataset.file_meta = fill(FileMetaDataset(), TransferSyntaxUID=uid.ExplicitVRLittleEndian)
    dataset.set_pixel_data(picture() if pixels is None else pixels, model, bits)
    identity = {
        "SOPClassUID": sop_class,
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "PatientID": "P-1",
        "Modality": "GM",
    }
    return fill(dataset, **(identity | more))


def specimen(identifier="", specimen_uid="", well=""):
    """The value of a Specimen Description Sequence."""
    item = fill(Dataset(), SpecimenIdentifier=identifier, SpecimenUID=specimen_uid)
    if well:
        item.SpecimenLocalizationContentItemSequence = [_item("DCM", "111718", TextValue=well)]
    return [item]


def context(*, hours=None, offset=None, unit="um", inseminated=None, cycle=None):
    """The value of an Acquisition Context Sequence."""
    items = []
    for name, number, ucum in (
        (("99EMBRYONODE", "HPI"), hours, "h"),
        (("DCM", "112708"), offset, unit),
    ):
        if number is not None:
            units = _code("UCUM", ucum)
            items.append(_item(*name, NumericValue=number, MeasurementUnitsCodeSequence=units))
    if inseminated:
        items.append(_item("99EMBRYONODE", "INSEMINATED-AT", DateTime=inseminated))
    if cycle:
        items.append(_item("99EMBRYONODE", "CYCLE", TextValue=cycle))
    return items


def encoded(dataset):
    buffer = BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def saved(dataset, path):
    path.write_bytes(encoded(dataset))
    return path


def read(dataset, profiles=PROFILES, calling_ae="PACS"):
    return read_instance(encoded(dataset), profiles, calling_ae=calling_ae, site_zone=BERLIN)


def stored(dataset):
    return StoredInstance(read(dataset), Path(dataset.SOPInstanceUID), dataset.SOPInstanceUID)


def _code(scheme, value):
    return [fill(Dataset(), CodingSchemeDesignator=scheme, CodeValue=value)]


def _item(scheme, code, **value):
    return fill(Dataset(), ConceptNameCodeSequence=_code(scheme, code), **value)
