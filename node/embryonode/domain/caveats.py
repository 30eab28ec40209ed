"""What a plugin admits about its model in a finding's note, short enough to stand by the value."""

from embryonode.sdk import Finding

_ADMISSIONS = ("not calibrated", "no domain check")


def caveat(finding: Finding) -> str:
    """Such as "Model: not calibrated, no domain check". Empty where the note admits neither."""
    admitted = ", ".join(each for each in _ADMISSIONS if each in (finding.note or "").casefold())
    return admitted and f"Model: {admitted}"
