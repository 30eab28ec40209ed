"""Reports to render and deliver. They name images that need not exist."""

from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydicom.uid import MultiFrameGrayscaleByteSecondaryCaptureImageStorage as MultiFrame
from pydicom.uid import SecondaryCaptureImageStorage, VLMicroscopicImageStorage

from embryonode.domain.embryo import (
    DicomReference,
    EmbryoRecord,
    FocalStack,
    Image,
    Patient,
    Specimen,
    Study,
)
from embryonode.domain.results import (
    Analysis,
    Citation,
    ModelIdentity,
    PluginRun,
    Rationale,
    SkippedImage,
)
from embryonode.report.versions import issue
from embryonode.sdk import STANDARD_FINDINGS, Choice, Facts, Finding, FindingDefinition
from embryonode.sdk.standard import DURATIONS, EVENT_TIMES

INSEMINATED_AT = datetime(2025, 3, 3, 12, 0, tzinfo=ZoneInfo("Europe/Paris"))
PATIENT = Patient(
    id="MRN-4711", issuer="CLINIC", name="Müller^Zoë", birth_date=date(1988, 4, 12), sex="F"
)
PATIENT_SYSTEM = "urn:oid:2.25.42"
STUDY = Study(uid="2.25.100", id="S1", accession="A-1", date="20250303", time="120000")
MODEL = ModelIdentity(name="staging-head", version="3", sha256="ab" * 32)
STAGING = PluginRun(name="staging", version="0.1.0", models=(MODEL,))
VENDOR = PluginRun(name="acme", version="2.0")
BROKEN = PluginRun(name="broken", version="1.0", failure="ZeroDivisionError: division by zero")
RATIONALE = Rationale(
    text="Four cells, ≥ 40 h [istanbul].\nA second line.",
    citations=(Citation(id="istanbul", source="Ahlström A, et al."),),
)
VENDOR_DEFINITIONS = (
    FindingDefinition(code="halo", meaning="Halo width", dicom_code="HALO", unit="1"),
    FindingDefinition(
        code="symmetry",
        meaning="Symmetry class",
        dicom_code="SYMMETRY",
        choices=tuple(Choice(value=n, meaning=f"Class {n}", dicom_code=f"SYM-{n}") for n in (0, 1)),
    ),
)


def found(code, value=None, *, plugin="staging", **fields):
    return Finding(code=code, value=value, plugin=plugin, **fields)


FINDINGS = (
    found(
        "stage", "4-cell", at_hours=44.0, confidence=0.6, alternatives=("3-cell",), evidence=(2,)
    ),
    found("t2", 25.8, unit="h", interval=(25.5, 26.0), confidence=0.9, evidence=(1, 0)),
    found("diameter", unit="um", withheld="The pixel size is unknown."),
    found("halo", 1 / 3, unit="1", plugin="acme"),
    found("symmetry", 0, plugin="acme"),
)
OUTLINED = found(
    "gardner-icm",
    "A",
    plugin="acme",
    evidence=(2, 1),
    outline=((10, 20), (30.5, 20), (-1, 40)),
    note="Graded in the sharpest plane.",
)
WEIGHTED = found("halo", 0.5, plugin="acme", evidence=(2, 0, 1), weights=(0.7, 0.2, 0.1))
FULL_RECORDING = (
    found("stage", "blastocyst", at_hours=118.0, confidence=0.95, evidence=(2,)),
    *(
        found(each.code, hours, interval=(hours - 0.5, hours + 0.5), confidence=0.8, evidence=(1,))
        for each, hours in zip(EVENT_TIMES, (26, 36, 38, 50, 57, 89, 98, 108, 113), strict=True)
    ),
    *(found(each.code, hours) for each, hours in zip(DURATIONS, (10, 2), strict=True)),
    found("diameter", 171.2, at_hours=118.0),
    found("area", 23020.4, at_hours=118.0),
)


def analysis_of(findings=FINDINGS, *, plugins=(STAGING, VENDOR), skipped=()):
    codes = {finding.code for finding in findings}
    definitions = (*STANDARD_FINDINGS, *VENDOR_DEFINITIONS)
    return Analysis(
        findings=tuple(findings),
        definitions=tuple(each for each in definitions if each.code in codes),
        plugins=plugins,
        skipped=tuple(SkippedImage(name=name, reason="cut short") for name in skipped),
    )


def stack_at(index, hours, *, study=STUDY, sop_class=VLMicroscopicImageStorage, multi_frame=False):
    """Three planes. Without a study they are plain image files."""
    planes = []
    for plane in range(3):
        uid = "2.25.300" if multi_frame else f"2.25.300.{index}.{plane}"
        source = study and DicomReference(
            study=study, series_uid=f"{study.uid}.1", sop_class_uid=sop_class, sop_instance_uid=uid
        )
        frame = 3 * index + plane if multi_frame else None
        planes.append(Image(path=Path(uid), name=uid, fingerprint=uid, frame=frame, dicom=source))
    acquired_at = None if hours is None else INSEMINATED_AT + timedelta(hours=hours)
    return FocalStack(planes=tuple(planes), hours_post_insemination=hours, acquired_at=acquired_at)


def specimen_of(**fields):
    known = {"uid": "2.25.200", "identifier": "E3", "container": "Dish 1", "well": "3"}
    return Specimen(**known | {"patient": PATIENT, "inseminated_at": INSEMINATED_AT} | fields)


def report_of(analysis=None, *, after=None, stacks=None, rationale=RATIONALE, **specimen):
    """Version 1, or the version that follows `after`."""
    stacks = stacks or [stack_at(*each) for each in enumerate((25.5, 26.0, 44.0))]
    version = after.version + 1 if after else 1
    return issue(
        EmbryoRecord(specimen=specimen_of(**specimen), stacks=tuple(stacks)),
        analysis or analysis_of(),
        rationale,
        version=version,
        issued_at=INSEMINATED_AT + timedelta(days=1 + version),
        predecessor=after,
    )


def awkward_reports():
    """What every format must get past its validators, by name."""
    hours = list(enumerate((25.5, 26.0, 44.0)))
    bare_study = Study(uid="2.25.101")
    noisy = PluginRun(name="x\\y" * 30, version="", failure="\x1b[31mred\x00\n\ttrace \udce9")
    return {
        "usual": report_of(analysis_of(plugins=(STAGING, VENDOR, BROKEN), skipped=["2.25.9"])),
        "outline-weights-entries-and-a-disagreement": report_of(
            analysis_of([FINDINGS[0], OUTLINED, WEIGHTED, found("quality", "good", plugin="acme")]),
            facts=Facts(pronuclei=2, fate="frozen"),
        ),
        "full-recording": report_of(analysis_of(FULL_RECORDING), simulated=True),
        "superseding": report_of(
            analysis_of(FINDINGS[:2]),
            after=report_of(),
            stacks=[stack_at(0, 25.5), stack_at(1, 26.0), stack_at(2, 44.0, study=bare_study)],
        ),
        "multi-frame": report_of(
            stacks=[stack_at(*each, sop_class=MultiFrame, multi_frame=True) for each in hours]
        ),
        "secondary-capture-unknown-hours": report_of(
            analysis_of(
                [found("stage", "morula", evidence=(0,)), found("t2", withheld="No time.")]
            ),
            stacks=[stack_at(0, None, study=bare_study, sop_class=SecondaryCaptureImageStorage)],
            patient=Patient(id="7", name="山田^花子"),
            inseminated_at=None,
        ),
        "only-a-failure": report_of(
            analysis_of([], plugins=(noisy,)),
            rationale=Rationale(text=""),
            identifier="é\\\x07" * 40,
        ),
        "image-files": report_of(
            analysis_of([*FINDINGS[:3], OUTLINED, WEIGHTED]),
            stacks=[stack_at(*each, study=None) for each in hours],
            patient=None,
        ),
    }
