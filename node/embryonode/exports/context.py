"""What a person says about the files: the CONTEXT options, or a manifest's row."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize
from zoneinfo import ZoneInfo

from dateutil import parser, tz
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
)
from tzlocal import get_localzone

from embryonode.domain.embryo import InseminationMethod
from embryonode.errors import EmbryonodeError
from embryonode.intake.assembly.shots import CULTURE_HOURS
from embryonode.intake.headers import PIXEL_SIZES_UM
from embryonode.sdk import Facts


def _moment(value: object, others: ValidationInfo) -> object:
    zone = others.data.get("time_zone") or get_localzone()
    return typed_moment(value, zone) if isinstance(value, str) else value


def typed_moment(value: str, zone: tzinfo) -> datetime:
    """A date and time as people type it. Without an offset it is in `zone`. Raises `ValueError`."""
    if not (re.search(r"\d{4}", value) and re.search(r"\d:\d\d|\dT\d{4}|^\d{12,14}$", value)):
        raise ValueError("it needs a four-digit year and a time of day, as in 2026-03-01 14:30")
    # dateutil reads UTC+1 as POSIX does: an hour behind.
    value = re.sub(r"(?i)(UTC|GMT)\s*(?=[+-])", "", value)
    if value[:4].isdigit():
        orders = [False]
    else:  # 01.03.2026 is the first of March everywhere; 01/03/2026 is not.
        orders = [True] if re.match(r"\d+\.\d+\.", value) else [True, False]
    # dateutil fills what is missing from a default, so two defaults show up a partial date.
    defaults = (datetime.min, datetime.min.replace(month=3, day=2))  # noqa: DTZ901
    try:
        moment, *others = {
            parser.parse(value, default=default, dayfirst=dayfirst, tzinfos=_zone)
            for dayfirst in orders
            for default in defaults
        }
    except (parser.ParserError, OverflowError) as error:
        raise ValueError("it is not a date and time such as 2026-03-01 14:30") from error
    if others:
        raise ValueError("its day and month are unclear. Write it as in 2026-03-01 14:30")
    if moment.tzinfo:
        return moment
    if tz.datetime_ambiguous(moment, zone) or not tz.datetime_exists(moment, zone):
        raise ValueError("the clocks changed in that hour. Add the offset from UTC, as in +01:00")
    # With a fixed offset, since Python subtracts two times of one zone by the wall clock.
    return datetime.fromisoformat(moment.replace(tzinfo=zone).isoformat())


def _zone(name: str | None, offset_seconds: int | None) -> int | None:
    if name and offset_seconds is None:
        raise ValueError("give its zone as an offset from UTC, as in +01:00")
    return offset_seconds


def _dicom_text(text: str) -> str:
    """Text that looks the same is the same: it decides which files are one embryo."""
    text = normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()
    if "\\" in text or not text.isprintable():
        raise ValueError("DICOM allows no backslash or control character in it")
    if len(text.encode()) > 64:
        raise ValueError("DICOM allows it 64 characters, and fewer with accents")
    return text


_ANY_CASE = BeforeValidator(lambda it: it and it.lower())
Label = Annotated[str, AfterValidator(_dicom_text)]
Hours = Annotated[float, Field(ge=CULTURE_HOURS[0], le=CULTURE_HOURS[1])]


class Context(Facts):
    """What is not stated stays unknown. Only a manifest gives the laboratory's entries."""

    time_zone: ZoneInfo | None = None
    """Of times that state none. Without it, this computer's."""
    patient_id: Label = ""
    issuer: Label = ""
    cycle: Label = ""
    embryo_id: Label = ""
    inseminated_at: Annotated[AwareDatetime | None, BeforeValidator(_moment)] = None
    method: Annotated[InseminationMethod | None, _ANY_CASE] = None
    pixel_size_um: Annotated[float, Field(ge=PIXEL_SIZES_UM[0], le=PIXEL_SIZES_UM[1])] | None = None
    interval_minutes: Annotated[float, Field(gt=0, le=2880)] | None = None
    start_hours: Hours | None = None
    """Of the first run."""
    start_run: Annotated[int, Field(ge=0)] | None = None
    """Which run that is, if not the lowest in the input."""
    pages: Annotated[Literal["times", "planes"] | None, _ANY_CASE] = None
    plane_step_um: Annotated[float, Field(ge=1, le=100)] | None = None
    hours: Hours | None = None
    """Of one file. Only a manifest gives it, and the next."""
    focal_offset_um: Annotated[float, Field(ge=-499, le=499)] | None = None
    manifest: Path | None = None

    @property
    def facts(self) -> Facts:
        return Facts(**self.model_dump(include=set(Facts.model_fields)))

    @property
    def zone(self) -> tzinfo:
        return self.time_zone or get_localzone()

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            name, fault = fault_of(error)
            raise EmbryonodeError(f"--{name.replace('_', '-')} {fault}") from error


def fault_of(error: ValidationError) -> tuple[str, str]:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return str(first["loc"][0]), f"is {first['input']!r}: {reason}."


def facts_over_time(time_points: Iterable[Iterable[Context]]) -> Facts:
    """A later image's row updates an earlier one's. Rows for one time point must agree."""
    facts = Facts()
    for contexts in time_points:
        stated: dict[str, Any] = {}
        for context in contexts:
            for name in Facts.model_fields:
                value = getattr(context, name)
                if value is not None and stated.setdefault(name, value) != value:
                    raise EmbryonodeError(f"The rows for one time point differ in {name}.")
        facts = facts.updated(Facts(**stated))
    return facts
