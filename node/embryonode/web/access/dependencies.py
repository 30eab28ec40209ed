"""What a route asks for, by annotating a parameter with one of these."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request

from embryonode.config import Config
from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.people.accounts import Account, Role
from embryonode.store.people.audit import Action, Actor
from embryonode.web.access.visit import actor_of, console_of, visit_of
from embryonode.web.templating import Renderer

LARGEST_ID = 2**63 - 1


class Auditor:
    """Adds to the audit trail in the user's name. Repeats of a `viewed` entry are left out."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def __call__(
        self, action: str, *, embryo: int | None = None, cohort: int | None = None, detail: str = ""
    ) -> None:
        entry = actor_of(self._request).did(action, embryo=embryo, cohort=cohort, detail=detail)
        console_of(self._request).recorder.add(entry)


# These are coroutines because FastAPI would give each plain function a trip to a thread.
async def _store(request: Request) -> Store:
    return console_of(request).store


async def _config(request: Request) -> Config:
    return console_of(request).config


async def _clock(request: Request) -> Clock:
    return console_of(request).clock


async def _actor(request: Request) -> Actor:
    return actor_of(request)


async def _auditor(request: Request) -> Auditor:
    return Auditor(request)


async def _renderer(request: Request) -> Renderer:
    return Renderer(request)


async def _user(request: Request) -> Account:
    if credential := visit_of(request).credential:
        return credential.account
    raise HTTPException(401, "Log in first.")


TheStore = Annotated[Store, Depends(_store)]
TheConfig = Annotated[Config, Depends(_config)]
TheClock = Annotated[Clock, Depends(_clock)]
TheActor = Annotated[Actor, Depends(_actor)]
Audit = Annotated[Auditor, Depends(_auditor)]
Render = Annotated[Renderer, Depends(_renderer)]
User = Annotated[Account, Depends(_user)]
RowId = Annotated[int, Path(ge=1, le=LARGEST_ID)]


def require(*roles: Role) -> Callable[..., Account]:
    """A dependency that gives the user if they have one of these roles, and refuses otherwise."""

    def check(request: Request, user: User, audit: Audit) -> Account:
        if user.roles.isdisjoint(roles):
            audit(Action.REFUSED, detail=f"{request.method} {request.scope['route'].path}")
            raise HTTPException(403, f"This needs the role {' or '.join(roles)}.")
        return user

    return check


Embryologist = Annotated[Account, Depends(require(Role.EMBRYOLOGIST))]
