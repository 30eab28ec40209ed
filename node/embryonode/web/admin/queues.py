"""What is waiting and what is stuck, with a retry."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Frozen
from embryonode.store.people.audit import Action
from embryonode.store.running.backlog import waited_in_words
from embryonode.store.running.overview import Overview, overview
from embryonode.store.running.problems import LISTED
from embryonode.store.running.retrying import Retried, retry_stuck
from embryonode.web.access.dependencies import (
    LARGEST_ID,
    Audit,
    Render,
    RowId,
    TheActor,
    TheClock,
    TheConfig,
    TheStore,
)

router = APIRouter()


class Retry(Frozen):
    """With neither field, everything that has failed or is held."""

    embryo: int | None = Field(default=None, ge=1, le=LARGEST_ID)
    destination: str | None = Field(default=None, description="Only deliveries to it.")


@router.get("/api/status")
def status(config: TheConfig, audit: Audit) -> Overview:
    """What `embryonode status --json` prints."""
    audit(Action.VIEWED, detail="queues")  # A reason can name a patient.
    return overview(config.place, config.storage.min_free_megabytes)


@router.post("/api/retry")
def retry(which: Retry, store: TheStore, config: TheConfig, by: TheActor) -> Retried:
    """Try failed and held work again, and count it."""
    if which.destination not in (None, *(each.name for each in config.destinations)):
        raise EmbryonodeError(f"The configuration has no destination named {which.destination!r}.")
    return retry_stuck(store, by, which.embryo, which.destination)


@router.get("/admin", include_in_schema=False)
def show_queues(
    config: TheConfig,
    audit: Audit,
    render: Render,
    clock: TheClock,
    retried: int | None = None,
    discarded: int | None = None,
    sent: int | None = None,
) -> Response:
    found = status(config, audit)
    outcome = {"retried": retried, "discarded": discarded, "sent": sent}
    waited = partial(waited_in_words, now=clock())
    return render("admin/queues.html", 200, found=found, listed=LISTED, waited=waited, **outcome)


@router.post("/admin/retry", include_in_schema=False)
def retry_by_form(
    store: TheStore,
    config: TheConfig,
    by: TheActor,
    embryo: Annotated[int | None, Form(ge=1, le=LARGEST_ID)] = None,
    destination: Annotated[str | None, Form()] = None,
) -> Response:
    done = retry(Retry(embryo=embryo, destination=destination), store, config, by)
    return RedirectResponse(f"/admin?retried={sum(count for _, count in done)}", 303)


@router.post("/admin/embryos/{embryo}/discard", include_in_schema=False)
def set_aside(embryo: RowId, store: TheStore, clock: TheClock, audit: Audit) -> Response:
    images = store.embryos.discard(embryo, clock())
    audit(Action.DISCARDED, embryo=embryo, detail=f"{images} held images set aside")
    was_sent = bool(store.deliveries.delivered(embryo))
    return RedirectResponse(f"/admin?discarded={images}" + f"&sent={embryo}" * was_sent, 303)
