"""What a receiver's answers mean for one message.

Their free text is never repeated, since it tends to name the patient, or another.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import hl7

from embryonode.delivery.outcomes import (
    DeliveryError,
    HeldError,
    RefusedError,
    ShutOutError,
    TransientError,
)

_ERRORS = {  # HL7 table 0357.
    "100": "segment sequence error",
    "101": "required field missing",
    "102": "data type error",
    "103": "table value not found",
    "200": "unsupported message type",
    "201": "unsupported event code",
    "202": "unsupported processing ID",
    "203": "unsupported version",
    "204": "unknown patient or order",
    "205": "duplicate patient or order",
    "206": "record locked",
    "207": "application internal error",
}
_REFUSALS: dict[str, type[DeliveryError]] = {
    "AE": RefusedError,
    "CR": RefusedError,
    # These two are also given for reasons that have nothing to do with the message.
    "AR": ShutOutError,
    "CE": ShutOutError,
}


class _Acknowledgement(NamedTuple):
    code: str
    control_id: str
    errors: dict[str, str]
    """The segment and field that each error code is about, where that is given."""


def await_acceptance(answers: Iterable[bytes], control_id: str, *, commit_suffices: bool) -> None:
    for answer in map(_parsed, answers):
        # A receiver that could not read the message cannot say which it was.
        if answer.code in _REFUSALS and answer.control_id in (control_id, ""):
            raise _refusal(answer, control_id)
        is_enough = answer.code == "AA" or (answer.code == "CA" and commit_suffices)
        if is_enough and answer.control_id == control_id:
            return
    raise TransientError(f"The HL7 receiver did not acknowledge message {control_id}.")


def _parsed(block: bytes) -> _Acknowledgement:
    lines = re.sub("[\r\n]+", "\r", block.decode("utf-8-sig", "replace")).strip()
    try:
        message = hl7.parse(lines)
        [msa] = message.segments("MSA")
        errors = [each for each in message if str(each[0]) == "ERR"]
        return _Acknowledgement(_part(msa, 1), _part(msa, 2), dict(map(_error, errors)))
    except (hl7.ParseException, LookupError, ValueError, AssertionError):
        raise TransientError(
            "The receiver's answer is not an HL7 acknowledgement. Check `host` and `port`."
        ) from None


def _error(err: hl7.Segment) -> tuple[str, str]:
    """Before version 2.5, ERR-1 held both the place and the code."""
    code, at = (_part(err, 3), 2) if _part(err, 3) else (_part(err, 1, 4), 1)
    place = f"{_part(err, at)}-{_part(err, at, 3)}"
    return code, f" in {place}" if re.fullmatch(r"[A-Z][A-Z0-9]{2}-\d{1,2}", place) else ""


def _part(segment: hl7.Segment, field: int, component: int = 1) -> str:
    """Not unescaped, since one formatting command can ask for gigabytes of spaces."""
    repetitions, components, subcomponents = segment.separators[2:5]
    first = str(segment[field]).split(repetitions)[0] if field < len(segment) else ""
    parts = [*first.split(components), *[""] * component]
    return parts[component - 1].split(subcomponents)[0].strip()


def _refusal(answer: _Acknowledgement, control_id: str) -> DeliveryError:
    known = {code: place for code, place in answer.errors.items() if code in _ERRORS}
    reasons = "; ".join(f"{code} {_ERRORS[code]}{place}" for code, place in known.items())
    kind = _REFUSALS[answer.code]
    if known.keys() & {"204", "205"}:
        kind = HeldError
    elif known:
        kind = ShutOutError if known.keys() <= {"206", "207"} else RefusedError
    return kind(
        f"The HL7 receiver answered {answer.code}{reasons and f' ({reasons})'}. "
        f"Look up message {control_id} in its log."
    )
