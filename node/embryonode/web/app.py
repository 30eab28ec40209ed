"""The console as an ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from datetime import timedelta
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from embryonode.config import Config
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.pipeline.jobs.chores import repeating
from embryonode.store.folder import Store
from embryonode.store.people.audit import AuditTrail
from embryonode.web import description
from embryonode.web.access import account, login, oidc
from embryonode.web.access.gate import Gate, check_csrf_token
from embryonode.web.access.headers import Protection
from embryonode.web.access.throttle import Throttle
from embryonode.web.access.visit import Console, Recorder
from embryonode.web.admin import routes as admin
from embryonode.web.admin.inventory import Inventory
from embryonode.web.errors import explain_failures
from embryonode.web.exporting import routes as exporting
from embryonode.web.quality import routes as quality
from embryonode.web.quality.learning import Learning
from embryonode.web.reviewing import routes as reviewing
from embryonode.web.storing import routes as storing
from embryonode.web.uploading import routes as uploading
from embryonode.web.viewing import routes as viewing
from embryonode.web.viewing.reading import Shared

_WORKLIST_EVERY, _FIGURES_EVERY = timedelta(seconds=10), timedelta(seconds=5)


def create_app(config: Config, store: Store, clock: Clock = system_clock) -> FastAPI:
    app = FastAPI(
        title="embryonode",
        version=version("embryonode"),
        openapi_url=None,  # FastAPI's own pages load scripts from elsewhere.
        # Its spans would hold a search for a patient.
        telemetry={"auto_configure": False, "tracing": False, "logs": False, "metrics": False},
        dependencies=[Depends(check_csrf_token)],
        lifespan=_while_serving,
    )
    app.state.console = Console(store, config, clock, Recorder(AuditTrail(store.index)))
    app.state.shared = Shared(app.state.console)
    app.state.learning = Learning(app.state.shared)
    app.state.inventory = Inventory(config.plugins)
    app.state.throttle = Throttle()
    app.state.provider = oidc.provider_of(config.web)
    for part in (login, oidc, account, description):
        app.include_router(part.router)
    for part in (admin, exporting, quality, reviewing, storing, uploading, viewing):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[("embryonode.web", "static")]))
    explain_failures(app)
    app.add_middleware(Gate)
    app.add_middleware(Protection, settings=config.web)
    return app


@asynccontextmanager
async def _while_serving(app: FastAPI) -> AsyncIterator[None]:
    listing, learning = app.state.shared.listing, app.state.learning
    with ExitStack() as stack:
        # A page makes some 100,000 short-lived objects. At the usual threshold they set off full
        # collections, each of which walks every cached recording.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(200_000)
        # So that the morning's first visitor does not wait for the night's changes.
        stack.enter_context(repeating("worklist", listing.catch_up, _WORKLIST_EVERY))
        stack.enter_context(repeating("quality figures", learning.catch_up, _FIGURES_EVERY))
        stack.callback(learning.trainer.stop)
        yield
