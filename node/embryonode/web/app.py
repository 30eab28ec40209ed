"""The console as an ASGI application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from embryonode.config import Config
from embryonode.pipeline.clock import Clock, system_clock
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
from embryonode.web.reviewing import routes as reviewing
from embryonode.web.storing import routes as storing
from embryonode.web.uploading import routes as uploading
from embryonode.web.viewing import routes as viewing


def create_app(config: Config, store: Store, clock: Clock = system_clock) -> FastAPI:
    app = FastAPI(
        title="embryonode",
        version=version("embryonode"),
        openapi_url=None,  # FastAPI's own pages load scripts from elsewhere.
        # Its spans would hold a search for a patient.
        telemetry={"auto_configure": False, "tracing": False, "logs": False, "metrics": False},
        dependencies=[Depends(check_csrf_token)],
    )
    app.state.console = Console(store, config, clock, Recorder(AuditTrail(store.index)))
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
