"""Freezes an analysis as one version of an embryo's report."""

import json
from datetime import datetime
from importlib import metadata

from embryonode.domain.embryo import EmbryoRecord, Image, Study
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Analysis, PluginRun, Predecessor, Rationale, Report
from embryonode.sdk import Finding

KEY_STACKS_PER_FINDING = 3


def issue(
    record: EmbryoRecord,
    analysis: Analysis,
    rationale: Rationale,
    *,
    version: int,
    issued_at: datetime,
    predecessor: Report | None = None,
) -> Report:
    """`predecessor` is the last report released. Give `issued_at` in the laboratory's zone."""
    cited = {i for finding in analysis.findings for i in finding.evidence[:KEY_STACKS_PER_FINDING]}
    draft = Report(
        uid="",
        version=version,
        issued_at=issued_at,
        specimen=record.specimen,
        analysis=analysis,
        rationale=rationale,
        key_stacks={index: record.stacks[index] for index in sorted(cited)},
        newest_stack=record.stacks[-1],
        predecessor=predecessor and _as_predecessor(predecessor),
        node_version=metadata.version("embryonode"),
    )
    # A PACS keeps one object for each UID, so the UID must change whenever the content does.
    content = json.dumps(draft.model_dump(), default=str)
    return draft.model_copy(update={"uid": derived_uid("report", content)})


def study_of(report: Report) -> Study:
    """The newest image's study. A result from plain image files has a study of its own."""
    source = report.newest_stack.central_plane.dicom
    return source.study if source else Study(uid=derived_uid("study", report.specimen.uid))


def key_images(report: Report, finding: Finding) -> list[Image]:
    """One plane from each of the finding's key stacks: the most central that could be read."""
    skipped = {image.name for image in report.analysis.skipped}
    images = []
    for index in dict.fromkeys(finding.evidence[:KEY_STACKS_PER_FINDING]):
        planes = report.key_stacks[index].planes
        readable = [plane for plane in planes if plane.name not in skipped] or planes
        images.append(readable[len(readable) // 2])
    return images


def node_of(report: Report) -> PluginRun:
    """The node itself, described as its plugins are."""
    return PluginRun(name="embryonode", version=report.node_version)


def device_uid(run: PluginRun) -> str:
    """A new plugin version or a retrained model is a new device, in DICOM and FHIR alike."""
    return derived_uid("device", run.name, run.version, *(model.sha256 for model in run.models))


def authors(report: Report) -> list[PluginRun]:
    return [node_of(report), *report.analysis.plugins]


def author_of(report: Report, finding: Finding) -> PluginRun:
    runs = (run for run in report.analysis.plugins if run.name == finding.plugin)
    return next(runs, node_of(report))


def _as_predecessor(report: Report) -> Predecessor:
    return Predecessor(
        uid=report.uid,
        study_uid=study_of(report).uid,
        version=report.version,
        codes=tuple(finding.code for finding in report.analysis.findings),
    )
