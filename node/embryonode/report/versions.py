"""Freezes an analysis as one version of an embryo's report, and a ranking as one of a summary."""

import json
from datetime import datetime
from importlib import metadata
from typing import NamedTuple, TypeVar

from embryonode.domain.cohort import Document, Ranking, ReportReference, Summary
from embryonode.domain.embryo import FocalStack, Image, Recording, Study
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Analysis, PluginRun, Predecessor, Rationale, Report
from embryonode.domain.review import Review
from embryonode.intake.assembly.grouping import agreed_patient
from embryonode.sdk import Finding

KEY_STACKS_PER_FINDING = 3
WEIGHTS_PER_FINDING = 16

D = TypeVar("D", Report, Summary)


def issue(
    record: Recording,
    analysis: Analysis,
    rationale: Rationale,
    *,
    version: int,
    issued_at: datetime,
    predecessor: Report | None = None,
    assessment: int = 1,
    review: Review | None = None,
) -> Report:
    """`predecessor` is the last report released. Give `issued_at` in the laboratory's zone."""
    cited = {i for finding in analysis.findings for i in _cited(finding)}
    draft = Report(
        uid="",
        version=version,
        issued_at=issued_at,
        specimen=record.specimen,
        analysis=analysis,
        rationale=rationale,
        key_stacks={index: record.stacks[index] for index in sorted(cited)},
        newest_stack=record.stacks[-1],
        predecessor=predecessor and _as_predecessor(predecessor, assessment),
        node_version=metadata.version("embryonode"),
        assessment=assessment,
        review=review,
    )
    return _with_uid(draft)


def issue_summary(
    ranking: Ranking,
    *,
    issued_at: datetime,
    predecessor: Summary | None = None,
    version: int | None = None,
    assessment: int = 1,
) -> Summary:
    """It is filed with its embryos' newest report. Raises `HeldError` if patients differ."""
    reports = [place.report for place in ranking.places if place.report]
    if reports:
        study = max(reports, key=lambda each: each.issued_at).study
        patient = agreed_patient([place.specimen.patient for place in ranking.places], "cohort")
    elif predecessor:
        study, patient = predecessor.study, predecessor.patient
    else:
        raise ValueError("A first summary needs an embryo that has a report.")
    draft = Summary(
        uid="",
        version=version or (predecessor.version + 1 if predecessor else 1),
        issued_at=issued_at,
        ranking=ranking,
        patient=patient,
        study=study,
        simulated=predecessor.simulated if predecessor else ranking.simulated,
        predecessor=predecessor and _as_predecessor(predecessor, assessment),
        assessment=assessment,
        node_version=metadata.version("embryonode"),
    )
    return _with_uid(draft)


def _with_uid(draft: D) -> D:
    # A PACS keeps one object for each UID, so the UID must change whenever the content does.
    content = json.dumps(draft.model_dump(), default=str)
    return draft.model_copy(update={"uid": derived_uid("report", content)})


def reference_to(report: Report) -> ReportReference:
    return ReportReference(
        uid=report.uid,
        version=report.version,
        issued_at=report.issued_at,
        study=study_of(report),
        signed_by=report.review.reviewer if report.review else None,
    )


def study_of(report: Document) -> Study:
    """The newest image's study. A result from image files, or misfiled images, has its own."""
    if isinstance(report, Summary):
        return report.study
    source = report.newest_stack.central_plane.source
    return source.study if source else Study(uid=derived_uid("study", report.specimen.uid))


def as_filed(document: Document) -> Document:
    """For a destination, which must not be pointed to images in another patient's study."""
    if isinstance(document, Summary):
        return document
    key_stacks = {at: filed_stack(stack) for at, stack in document.key_stacks.items()}
    newest = filed_stack(document.newest_stack)
    return document.model_copy(update={"key_stacks": key_stacks, "newest_stack": newest})


def filed_stack(stack: FocalStack) -> FocalStack:
    planes = tuple(plane.model_copy(update={"dicom": plane.source}) for plane in stack.planes)
    return stack.model_copy(update={"planes": planes})


class Subject(NamedTuple):
    uid: str
    name: str


def subject_of(report: Document) -> Subject:
    """The embryo or the cohort."""
    if isinstance(report, Summary):
        return Subject(report.ranking.cohort.uid, report.ranking.cohort.name)
    return Subject(report.specimen.uid, report.specimen.identifier)


def weighted(finding: Finding) -> list[tuple[int, float]]:
    """The most telling time points, each with its share in the decision."""
    return list(zip(finding.evidence, finding.weights, strict=False))[:WEIGHTS_PER_FINDING]


def _cited(finding: Finding) -> tuple[int, ...]:
    return finding.evidence[: WEIGHTS_PER_FINDING if finding.weights else KEY_STACKS_PER_FINDING]


def key_images(report: Report, finding: Finding) -> list[Image]:
    return [key_image(report, index) for index in dict.fromkeys(_cited(finding))]


def key_image(report: Report, index: int) -> Image:
    """The most central plane of a key stack that could be read."""
    skipped = {image.name for image in report.analysis.skipped}
    planes = report.key_stacks[index].planes
    readable = [plane for plane in planes if plane.name not in skipped] or planes
    return readable[len(readable) // 2]


def node_of(report: Document) -> PluginRun:
    """The node itself, described as its plugins are."""
    return PluginRun(name="embryonode", version=report.node_version)


def device_uid(run: PluginRun) -> str:
    """A new plugin version or a retrained model is a new device, in DICOM and FHIR alike."""
    return derived_uid("device", run.name, run.version, *(model.sha256 for model in run.models))


def authors(report: Document) -> list[PluginRun]:
    return [node_of(report), *(report.analysis.plugins if isinstance(report, Report) else ())]


def result_codes(report: Document) -> tuple[str, ...]:
    """What each of its results is known by in the chart: a finding's code, or an embryo's UID."""
    if isinstance(report, Summary):
        return tuple(place.specimen.uid for place in report.ranking.reported)
    return tuple(finding.code for finding in report.analysis.findings)


def author_of(report: Report, finding: Finding) -> PluginRun:
    runs = (run for run in report.analysis.plugins if run.name == finding.plugin)
    return next(runs, node_of(report))


def _as_predecessor(report: Document, assessment: int) -> Predecessor:
    return Predecessor(
        uid=report.uid,
        study_uid=study_of(report).uid,
        version=report.version,
        codes=result_codes(report) if report.assessment == assessment else (),
    )
