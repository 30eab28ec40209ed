"""A running node: the parts of its roles, started in order and stopped in reverse."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import structlog

from embryonode.analysis.worker import AnalysisWorker, Runs, warm_runner
from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.store.folder import Store, join
from embryonode.store.learnt.candidates import live_models
from embryonode.store.roles import Role

log = structlog.get_logger()


@dataclass(frozen=True)
class Node:
    port: int
    """For DICOM. 0 without the role of intake."""
    store: Store
    probes: Mapping[str, Callable[[], bool]]
    """Whether each of its parts is ready."""


@contextmanager
def running_node(
    config: Config,
    roles: Collection[Role] = tuple(Role),
    *,
    make_runner: Callable[[], Runs] | None = None,
    clock: Clock = system_clock,
) -> Iterator[Node]:
    """All but the console, which `serve` starts beside it."""
    place, port = config.place, 0
    probes: dict[str, Callable[[], bool]] = {}
    if set(roles) != set(Role) and not place.database_url:
        raise EmbryonodeError(
            "Nodes can divide the roles only over PostgreSQL. Set EMBRYONODE_DATABASE_URL, "
            "or leave out --role."
        )
    with ExitStack() as stack:
        store, presence = stack.enter_context(join(place, roles))
        if Role.WORKER in roles:
            models = partial(live_models, place, config.models)
            built_in = partial(warm_runner, config.models_dir, models, config.plugins)
            make_runner = make_runner or built_in
            analyst = AnalysisWorker(make_runner, config.analysis.timeout_seconds)
            stack.callback(analyst.stop)
            probes["analysis"] = analyst.is_warm
            # This takes seconds to import, and the analyst warms up on another core meanwhile.
            from embryonode.pipeline.working import working

            work = working(config, store, presence, analyst, make_runner, clock)
            probes["reports"] = stack.enter_context(work)
        if Role.INTAKE in roles:
            from embryonode.pipeline.arriving.listening import listening
            from embryonode.pipeline.arriving.watching.running import watching

            is_listening = threading.Event()
            port = stack.enter_context(listening(config, store, clock, is_listening))
            probes["listener"] = is_listening.is_set
            stack.enter_context(watching(config, store, clock))
        log.info("started", node=presence.node.id, roles=",".join(presence.node.roles))
        yield Node(port, store, probes)
    log.info("stopped")
