"""Plugins, with their failures, and models, with their cards."""

from collections import Counter
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from embryonode.config import Config
from embryonode.domain.results import Analysis
from embryonode.store.folder import Store
from embryonode.store.learnt.candidates import live_models
from embryonode.store.tables import analyses
from embryonode.web.access.dependencies import Render, TheConfig, TheStore
from embryonode.web.admin.cards import Model, card_in, opened
from embryonode.web.admin.inventory import Inventory, Plugin

router = APIRouter(include_in_schema=False)
RECENT = 200


async def _inventory(request: Request) -> Inventory:
    inventory: Inventory = request.app.state.inventory
    return inventory


TheInventory = Annotated[Inventory, Depends(_inventory)]


@router.get("/admin/plugins")
def show_plugins(store: TheStore, render: Render) -> Response:
    analysed, failures = _recent_failures(store)
    return render("admin/plugins.html", analysed=analysed, failures=failures)


@router.get("/admin/plugins/list")
def list_plugins(inventory: TheInventory, config: TheConfig, render: Render) -> Response:
    plugins = inventory.plugins()
    classifiers = {name: table.model for name, table in config.plugins.items() if table.model}
    models = _models(plugins, config)
    return render("admin/inventory.html", plugins=plugins, models=models, classifiers=classifiers)


@router.post("/admin/plugins")
def check_again(inventory: TheInventory) -> Response:
    inventory.forget()
    return RedirectResponse("/admin/plugins", 303)


@router.get("/admin/models/{task}")
def show_card(task: str, inventory: TheInventory, config: TheConfig, render: Render) -> Response:
    for model in _models(inventory.plugins(), config):
        if model.task == task and model.folder:
            return render("admin/card.html", model=model, card=card_in(model.folder))
    raise HTTPException(404)


def _models(plugins: list[Plugin], config: Config) -> list[Model]:
    from embryonode.models.bundle import LOCALISER

    places = {"localiser": ("The node", LOCALISER)} | {
        task: (f"The plugin {plugin.name}", folder)
        for plugin in plugins
        for task, folder in plugin.bundles.items()
    }
    own = live_models(config.place, config.models)
    places |= {task: ("The clinic", folder) for task, folder in own.items()}
    return [opened(task, *place) for task, place in sorted(places.items())]


def _recent_failures(store: Store) -> tuple[int, list[tuple[str, str, int, int]]]:
    """How many analyses were read, and each plugin, reason, count and the last embryo."""
    query = sa.select(analyses.c.embryo_id, analyses.c.document)
    with store.index.reading() as connection:
        rows = connection.execute(query.order_by(analyses.c.analysed_at.desc()).limit(RECENT)).all()
    counts: Counter[tuple[str, str]] = Counter()
    last: dict[tuple[str, str], int] = {}
    for embryo, document in rows:
        for run in Analysis.model_validate_json(document).plugins:
            if run.failure:
                counts[run.name, run.failure] += 1
                last.setdefault((run.name, run.failure), embryo)
    return len(rows), [(*key, count, last[key]) for key, count in counts.most_common(50)]
