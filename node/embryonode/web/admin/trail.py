"""The audit trail, filtered."""

from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, model_validator

from embryonode.store.people.accounts import plain_name
from embryonode.store.people.audit import Action, AuditTrail
from embryonode.web.access.dependencies import LARGEST_ID, Audit, Render, TheConfig, TheStore

router = APIRouter()
PAGE = 100
_Number = Annotated[int, Field(ge=1, le=LARGEST_ID)]
_Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(9000, 1, 1))]


class Filter(BaseModel):
    actor: str | None = Field(default=None, description="An account's name.")
    action: str | None = None
    embryo: _Number | None = None
    cohort: _Number | None = None
    since: _Day | None = Field(default=None, description="The first day, in the node's zone.")
    until: _Day | None = Field(default=None, description="The last day.")
    before: _Number | None = Field(default=None, description="The last `number` already read.")

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if str(value).strip()}


class Numbered(BaseModel):
    number: int
    at: datetime
    actor: str
    action: str
    embryo: int | None
    cohort: int | None
    detail: str
    origin: str


Filtered = Annotated[Filter, Query()]


@router.get("/api/audit")
def entries(which: Filtered, store: TheStore, config: TheConfig, audit: Audit) -> list[Numbered]:
    """Up to 100 entries of the audit trail, newest first."""
    audit(Action.VIEWED, detail="audit trail")
    midnight = time(tzinfo=config.time_zone)
    found = AuditTrail(store.index).find(
        since=datetime.combine(which.since, midnight) if which.since else None,
        until=datetime.combine(which.until + timedelta(1), midnight) if which.until else None,
        before=which.before,
        limit=PAGE,
        actor=which.actor and plain_name(which.actor),
        action=which.action,
        embryo=which.embryo,
        cohort=which.cohort,
    )
    return [Numbered(number=number, **asdict(entry)) for number, entry in found.items()]


@router.get("/admin/audit", include_in_schema=False)
def show_trail(
    which: Filtered, store: TheStore, config: TheConfig, audit: Audit, render: Render
) -> Response:
    found = entries(which, store, config, audit)
    asked = which.model_dump(exclude_none=True)
    return render(
        "admin/trail.html",
        entries=found,
        asked=asked,
        older=asked | {"before": found[-1].number} if len(found) == PAGE else None,
        actions=sorted(Action),
    )
