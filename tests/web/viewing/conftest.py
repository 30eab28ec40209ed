from dataclasses import replace
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from embryonode.domain.results import Analysis, PluginRun
from embryonode.domain.review import Changes, Reviewer
from embryonode.pipeline.desk import Desk
from embryonode.sdk import STANDARD_FINDINGS, Choice, EvidenceMap, Finding, FindingDefinition
from tests.pipeline.images import image
from tests.pipeline.scripted import ScriptedRunner

HALO = FindingDefinition(
    code="halo",
    meaning="Halo <i>index</i>",
    dicom_code="HALO",
    choices=(Choice(value="vivid", meaning="Vivid halo", dicom_code="VIVID"),),
)
MAP = EvidenceMap(left=0, top=0, side=64, cells=((100, 100), (100, 100)))


class Grader(ScriptedRunner):
    """Adds t2, a quality (poor if the name has a "p"), a withheld grade and a vendor's finding."""

    def analyse(self, record, only=None):
        staged = super().analyse(record, only)
        if not staged.findings or staged.shows_no_embryo:
            return staged
        last = {"evidence": (len(record.stacks) - 1,), "plugin": "grader"}
        quality = "poor" if "p" in record.specimen.identifier else "good"
        findings = (
            *staged.findings,
            Finding(code="t2", value=27.5, unit="h", interval=(25, 30), plugin="staging"),
            Finding(code="quality", value=quality, confidence=0.83, evidence_map=MAP, **last),
            Finding(code="gardner-icm", withheld="The microscope is unknown.", plugin="grader"),
            Finding(code="halo", value="vivid", outline=((8, 8), (56, 8), (56, 56)), **last),
        )
        codes = {each.code for each in findings}
        return Analysis(
            findings=findings,
            definitions=tuple(each for each in (*STANDARD_FINDINGS, HALO) if each.code in codes),
            plugins=(*staged.plugins, PluginRun(name="grader", version="1", can_be_explained=True)),
        )


@pytest.fixture
def graded(stages, tmp_path):
    stages.assessing = replace(stages.assessing, worker=Grader(tmp_path))
    return stages


@pytest.fixture
def photo():
    """A JPEG image of one grey, its `stream` changed by `spoil`, in the plane at `offset`."""

    def photo(embryo="E1", hours=116.0, grey=100, offset=None, spoil=bytes, **attributes):
        noise = np.random.default_rng(grey).integers(-3, 4, (64, 64))
        PIL.Image.fromarray((grey + noise).astype(np.uint8)).save(file := BytesIO(), "JPEG")
        stream = spoil(file.getvalue())
        size = {"Rows": 64, "Columns": 64, "PixelData": encapsulate([stream])}
        dataset = image(embryo, hours, **size | attributes)
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        if offset is not None:
            dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[repr((embryo, hours, offset))])
            name, unit, depth = Dataset(), Dataset(), Dataset()
            unit.CodingSchemeDesignator, unit.CodeValue = "UCUM", "um"
            name.CodingSchemeDesignator, name.CodeValue = "DCM", "112708"
            depth.ValueType, depth.ConceptNameCodeSequence = "NUMERIC", [name]
            depth.NumericValue, depth.MeasurementUnitsCodeSequence = str(offset), [unit]
            dataset.AcquisitionContextSequence.append(depth)
        return dataset

    return photo


@pytest.fixture
def desk(stages):
    return Desk(stages.config, stages.store, stages.clock)


@pytest.fixture
def sign(desk):
    def sign(embryo, **changes):
        by = Reviewer(account="ada", name="Ada Signer")
        return desk.sign(embryo, by, desk.case(embryo).token, Changes(**changes))

    return sign
