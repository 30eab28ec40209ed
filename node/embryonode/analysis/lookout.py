"""Keeps back an image that may show no embryo, when the plugin that reports `stage` gave none."""

from collections.abc import Mapping, Sequence

from embryonode.domain.results import Analysis
from embryonode.sdk import Finding


def vetted(findings: Mapping[str, Finding], stages: Sequence[Finding]) -> dict[str, Finding]:
    """`stages` are those of every analyser that gave one, reported or not.

    Another stager stands in only to say that there is no embryo. If none looked, nothing is kept.
    """
    if "stage" in findings:
        return dict(findings)
    if not stages:
        return {}
    if Analysis(findings=(stages[0],), definitions=(), plugins=()).shows_no_embryo:
        return {"stage": stages[0], **findings}
    return dict(findings)
