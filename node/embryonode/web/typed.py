"""Times, names and patients as people type them into a form. A refusal names the field."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import Annotated
from unicodedata import normalize

from fastapi import Form
from pydantic import Field, TypeAdapter, ValidationError

from embryonode.domain.embryo import Patient
from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Label, typed_moment

Typed = Annotated[str, Form()]
Text = Annotated[str, Field(max_length=256)]

_LABEL = TypeAdapter(Label)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_CLOCK_DRIFT = timedelta(minutes=10)
_LONGEST_TIME = 64


def label(field: str, typed: str) -> str:
    """Text that DICOM can hold, in the one spelling that makes equal names equal."""
    try:
        return _LABEL.validate_python(" ".join(typed.split()))
    except ValidationError as error:
        raise EmbryonodeError(f"{field}: {_reason(error)}.") from None


def patient(patient_id: str, issuer: str, family_name: str, given_name: str) -> Patient:
    if not patient_id.strip():
        raise EmbryonodeError("Give the patient's ID.")
    if {"^", "="} & {*family_name, *given_name}:
        raise EmbryonodeError("The patient's name: DICOM gives ^ and = meanings of their own.")
    return Patient(
        id=label("The patient's ID", patient_id),
        issuer=label("The issuer", issuer),
        name=label("The patient's name", f"{family_name.strip()}^{given_name.strip()}".rstrip("^")),
    )


def past_moment(field: str, typed: str, zone: tzinfo, now: datetime) -> datetime:
    """As `embryonode convert` reads it, or "today 14:30". Without an offset it is in `zone`."""
    text = " ".join(normalize("NFKC", typed).split())
    said = f"{field} is {text[:_LONGEST_TIME]!r}"
    if not 0 < len(text) <= _LONGEST_TIME:
        raise EmbryonodeError(f"{field} needs a date and a time of day, as in 2026-03-01 14:30.")
    if text.casefold() == "now":
        return now.astimezone(zone).replace(microsecond=0)
    if found := re.fullmatch(r"(?i)(today|yesterday),? (?:at )?(.*)", text):
        day = now.astimezone(zone).date() - timedelta(days=_DAYS_AGO[found[1].lower()])
        text = f"{day} {found[2]}"
    text = re.sub(r"(?<= )(\d\d?)[.h](\d\d)$", r"\1:\2", text)  # 14.30 and 14h30
    try:
        moment = typed_moment(text, zone)
    except (ValueError, OverflowError) as error:
        raise EmbryonodeError(f"{said}: {error}.") from None
    if not 1978 <= moment.year <= now.year + 1:
        raise EmbryonodeError(f"{said}. Check its year.")
    if moment > now + _CLOCK_DRIFT:
        here = f"{now.astimezone(zone):%Y-%m-%d %H:%M}"
        raise EmbryonodeError(f"{said}, which is in the future. In the laboratory it is {here}.")
    # With a fixed offset, since Python subtracts two times of one zone by the wall clock.
    return datetime.fromisoformat(moment.astimezone(zone).isoformat())


def _reason(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
