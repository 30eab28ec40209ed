"""Patients on either side of the held-out rule, and embryos whose pixels differ."""

import hashlib
from itertools import count

from pydicom import Dataset

from embryonode.domain.embryo import Patient
from embryonode.learning.lessons import is_held_out
from tests.pipeline.images import image


def patients(*, held_out):
    return (f"P{n}" for n in count() if is_held_out(Patient(id=f"P{n}")) == held_out)


LEARNT, HELD_OUT = next(patients(held_out=False)), next(patients(held_out=True))


def photograph(name, hours=116, patient=LEARNT, *, like=None, simulated=False, **attributes):
    pixels = hashlib.sha512(f"{like or name} {hours}".encode()).digest()
    dataset = image(name, hours, **{"PatientID": patient, "PixelData": pixels} | attributes)
    if simulated:
        concept, item = Dataset(), Dataset()
        concept.CodingSchemeDesignator, concept.CodeValue = "99EMBRYONODE", "SIMULATED"
        item.ValueType, item.ConceptNameCodeSequence, item.TextValue = "TEXT", [concept], "YES"
        dataset.AcquisitionContextSequence.append(item)
    return dataset
