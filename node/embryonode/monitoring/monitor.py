"""Joins the log, the metrics and the endpoints, for the life of `serve`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from embryonode.config import Config
from embryonode.monitoring.endpoints import answering
from embryonode.monitoring.events import EventCounts
from embryonode.monitoring.gathering import gathered_log
from embryonode.monitoring.gauges import Gauges
from embryonode.store.folder import Store
from embryonode.store.running.backlog import disk

log = structlog.get_logger()
Probe = Callable[[], bool]
"""It answers at once. One that raises has failed."""


class Monitor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._probes: Mapping[str, Probe] | None = None
        self.registry = CollectorRegistry()
        self._gauges = Gauges(config, self.readiness)
        self.registry.register(self._gauges)
        ProcessCollector(registry=self.registry)

    @contextmanager
    def ready_while(self, store: Store, **probes: Probe) -> Iterator[None]:
        """Ready only inside this block, while the index, the disk and every probe are sound."""
        self._probes = {
            "index": lambda: bool(store.index.revision()),
            "disk": self._has_room,
            **probes,
        }
        try:
            with self._gauges.reading(store):
                yield
        finally:
            self._probes = None

    def readiness(self) -> dict[str, bool]:
        probes = self._probes or {}
        return {"serving": bool(probes)} | {name: _passes(each) for name, each in probes.items()}

    def _has_room(self) -> bool:
        return not disk(self._config.data_dir, self._config.storage.min_free_megabytes).is_full


@contextmanager
def monitored(config: Config) -> Iterator[Monitor]:
    """Enter it before any process is started, so that each one's log comes here."""
    monitor, settings = Monitor(config), config.monitoring
    counts = EventCounts(monitor.registry, (each.name for each in config.destinations))
    metrics = partial(generate_latest, monitor.registry)
    with (
        gathered_log(settings, counts.count),
        answering(settings, monitor.readiness, metrics) as port,
    ):
        log.info("monitoring", host=str(settings.host), port=port)
        yield monitor


def _passes(probe: Probe) -> bool:
    try:
        return probe()
    except Exception:
        return False
