"""Training on the clinic's reviews, and the candidates that came of it."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from embryonode.analysis.loading.sources import built_ins
from embryonode.learning.attempts import INTERRUPTED, BusyError, is_training
from embryonode.learning.contest import Contest
from embryonode.learning.lessons import HELD_OUT_ONE_IN
from embryonode.sdk import Frozen
from embryonode.store.people.accounts import Account, Role
from embryonode.store.people.audit import Action, Actor
from embryonode.store.tables.learning import CandidateState
from embryonode.web.access.dependencies import Audit, Render, TheActor, require
from embryonode.web.quality.learning import Learning, TheLearning

router = APIRouter(tags=["learning"])
LISTED = 20
_BUILT_IN = ("quality", "gardner", "staging")
Teacher = Annotated[Account, Depends(require(Role.EMBRYOLOGIST, Role.ADMINISTRATOR))]


class Order(Frozen):
    task: Annotated[str, Field(max_length=100)]


class Candidate(Frozen):
    number: int
    task: str
    state: CandidateState
    is_busy: bool
    """It is being trained, or compared with the live model."""
    is_live: bool
    note: str
    """The step in hand, or why it failed."""
    started_by: str
    started_at: datetime
    sha256: str | None
    images: int
    warning: str | None
    comparison: Contest | None
    """The last that was made. `models promote` makes a new one."""
    objections: tuple[str, ...]


@router.get("/api/candidates")
def get_candidates(learning: TheLearning) -> list[Candidate]:
    """The live models that were trained on reviews, and the newest candidates."""
    is_busy = is_training(learning.console.config.data_dir)
    newest, live = learning.candidates.find(LISTED), learning.candidates.promoted().values()
    found = []
    for each in dict.fromkeys([*newest, *live]):
        is_in_hand = is_busy and each is newest[0]
        was_killed = each.state == CandidateState.TRAINING and not is_in_hand
        comparison = Contest.model_validate_json(each.comparison) if each.comparison else None
        found.append(
            Candidate(
                number=each.id,
                task=each.task,
                state=CandidateState.FAILED if was_killed else CandidateState(each.state),
                is_busy=is_in_hand,
                is_live=each in live,
                note=INTERRUPTED if was_killed else each.note,
                started_by=each.started_by,
                started_at=each.started_at,
                sha256=each.sha256,
                images=each.images,
                warning=each.warning,
                comparison=comparison,
                objections=tuple(comparison.objections if comparison else ()),
            )
        )
    return found


@router.post("/api/candidates", status_code=202)
def train(
    order: Order, user: Teacher, by: TheActor, learning: TheLearning, request: Request
) -> dict[str, int]:
    """Start training a candidate on the signed reviews. The answer is 409 while another trains."""
    return {"number": _start(order.task, by, learning, request)}


@router.delete("/api/candidates/training", status_code=204)
def stop_training(user: Teacher, learning: TheLearning, audit: Audit) -> None:
    """Stop a training that was started here."""
    if learning.trainer.is_running:
        learning.trainer.stop()
        audit(Action.TRAINING_STOPPED)


@router.get("/quality/models", include_in_schema=False)
def show_models(learning: TheLearning, render: Render, request: Request) -> Response:
    return render(
        "quality/candidates.html" if "HX-Request" in request.headers else "quality/models.html",
        candidates=get_candidates(learning),
        can_stop=learning.trainer.is_running,
        tasks=_tasks(learning, request),
        one_in=HELD_OUT_ONE_IN,
    )


@router.post("/quality/models", include_in_schema=False)
def train_from_page(
    task: Annotated[str, Form(max_length=100)],
    user: Teacher,
    by: TheActor,
    learning: TheLearning,
    request: Request,
) -> Response:
    _start(task, by, learning, request)
    return RedirectResponse("/quality/models", 303)


@router.post("/quality/models/stop", include_in_schema=False)
def stop_from_page(user: Teacher, learning: TheLearning, audit: Audit) -> Response:
    stop_training(user, learning, audit)
    return RedirectResponse("/quality/models", 303)


def _start(task: str, by: Actor, learning: Learning, request: Request) -> int:
    if task not in (tasks := _tasks(learning, request)):
        raise HTTPException(422, f"Reviews can teach only these models: {', '.join(tasks)}.")
    try:
        return learning.trainer.start(task, by)
    except BusyError as error:
        raise HTTPException(409, str(error)) from None


def _tasks(learning: Learning, request: Request) -> list[str]:
    """Asking the plugins costs seconds the first time, so only a vendor's are asked."""
    tables = learning.console.config.plugins
    tasks = [name for name in _BUILT_IN if name not in tables or tables[name].enabled]
    if tables.keys() - built_ins().keys():
        vendors = (each for each in request.app.state.inventory.plugins() if not each.is_built_in)
        tasks += [task for plugin in vendors for task in plugin.bundles]
    return tasks
