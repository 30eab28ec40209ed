"""What `analyze --out` writes: JSON and pages, and for a patient's DICOM what the node sends."""

from collections.abc import Sequence
from pathlib import Path

from embryonode.delivery.folder import write_attachments, write_pages, write_report
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.results import Report
from embryonode.rendering.documents import render, render_explanation
from embryonode.sdk import Explanation


def write_embryo(report: Report, folder: Path, stem: str) -> None:
    if _would_be_sent(report):
        write_report(report, folder, stem)
    _write_rendered(report, render(report), folder, stem, sent=_would_be_sent(report))


def write_explanation(report: Report, explanation: Explanation, folder: Path, stem: str) -> None:
    sheet = render_explanation(report, explanation)
    _write_rendered(report, [sheet], folder, stem, sent=_would_be_sent(report))


def write_cohort(summary: Summary, members: Sequence[Report], folder: Path) -> None:
    stem, sent = summary.ranking.cohort.file_stem, all(map(_would_be_sent, members))
    if sent:
        write_report(summary, folder, stem)
    _write_rendered(summary, render(summary, members), folder, stem, sent=sent)


def _write_rendered(
    document: Document, rendered: Sequence[Rendered], folder: Path, stem: str, *, sent: bool
) -> None:
    write_pages(rendered, folder, stem)
    if sent:
        write_attachments(document, rendered, folder, stem)


def _would_be_sent(report: Report) -> bool:
    return bool(report.patient and report.newest_stack.central_plane.dicom)
