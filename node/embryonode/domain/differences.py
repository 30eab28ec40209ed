"""What a reviewer would want to know has changed since an analysis was put on screen."""

from collections.abc import Iterator

from embryonode.domain import wording
from embryonode.domain.results import Analysis
from embryonode.sdk import Finding

_DRIFT_HOURS = 0.5
_DRIFT_PROBABILITY = 0.1
_DRIFT_SHARE = 0.1


def differences(before: Analysis, after: Analysis) -> Iterator[str]:
    """A recording's numbers drift with every stack, and that is no difference."""
    for code in dict.fromkeys(each.code for each in (*before.findings, *after.findings)):
        old, new = before.finding(code), after.finding(code)
        if not _is_same(old, new):
            known = after if new else before
            meaning = next(each.meaning for each in known.definitions if each.code == code)
            yield wording.sentence(
                f"{meaning} was {_text(old, before)}, and is now {_text(new, after)}"
            )


def _is_same(old: Finding | None, new: Finding | None) -> bool:
    was, now = old and old.value, new and new.value
    if old and old.unit and isinstance(was, int | float) and isinstance(now, int | float):
        drift = {"h": _DRIFT_HOURS, "1": _DRIFT_PROBABILITY}.get(old.unit, abs(was) * _DRIFT_SHARE)
        return abs(now - was) <= drift
    return was == now


def _text(finding: Finding | None, analysis: Analysis) -> str:
    if finding is None or finding.value is None:
        return "withheld" if finding else "absent"
    return wording.value_text(finding.value, analysis.definition(finding))
