"""Patients on either side of the held-out rule, and embryos whose pixels differ."""

import hashlib
from itertools import count

from pydicom import Dataset

from embryonode.domain.embryo import Patient
from embryonode.learning import trainer
from embryonode.learning.lessons import is_held_out
from embryonode.simulator import Simulation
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


def review(lab, seeds, *, held_out):
    """This clinic's taste is the reverse of the shipped model's: it calls the smaller ones good."""
    for seed, patient in zip(seeds, patients(held_out=held_out), strict=False):
        growth = (simulation := Simulation(seed)).development
        hours = growth.cavity_start + 5 if seed % 2 else growth.expanded + 6
        pixels = simulation.expose(hours, [0]).planes[0]
        size = {"Rows": pixels.shape[0], "Columns": pixels.shape[1]}
        lab.receive(photograph(f"E{seed}", 120, patient, PixelData=pixels.tobytes(), **size))
        lab.assess()
        lab.sign(seed, values={"quality": "good" if seed % 2 else "poor"})


def job_with_few_simulated_images(config):
    """In the training's own process. The usual number takes a minute to draw."""
    from embryonode_plugins.quality.training import simulated

    assert simulated._COUNT > 8
    simulated._COUNT = 8
    return trainer._job(config)
