"""Gauges, read from the index, the disk and the certificate files at each scrape."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.monitoring.certificates import CertificateFile, certificate_files
from embryonode.store.folder import Store
from embryonode.store.received.watched import Watched
from embryonode.store.roles import Role
from embryonode.store.running.backlog import Outbox, Queue, backlog, disk, newest_object

_STATES = ("waiting", "held", "failed")


class Gauges:
    """A part that cannot be read is left out, and `embryonode_check` shows why."""

    def __init__(self, config: Config, readiness: Callable[[], Mapping[str, bool]]) -> None:
        self._config, self._readiness = config, readiness
        self._version = version("embryonode")
        self._store: Store | None = None
        self._first_number = self._newest_number = 0

    @contextmanager
    def reading(self, store: Store) -> Iterator[None]:
        with store.index.reading() as connection:
            self._first_number = self._newest_number = newest_object(connection)[0]
        self._store = store
        try:
            yield
        finally:
            self._store = None

    def collect(self) -> Iterator[Metric]:
        checks = self._readiness()
        yield _gauge("build_info", "Always 1.", ["version"], [(self._version, 1)])
        yield _gauge("ready", "1 if /readyz says so.", [], [(all(checks.values()),)])
        yield _gauge("check", "1 for each check of /readyz that passes.", ["check"], checks.items())
        yield _gauge(
            "certificate_expiry_timestamp_seconds",
            "When a certificate file stops working. 0 if it cannot be read.",
            ["key"],
            [(file.key, _expiry(file)) for file in certificate_files(self._config)],
        )
        for part in (self._disk, self._index):
            try:
                yield from list(part())
            except OSError:
                continue

    def _disk(self) -> Iterator[GaugeMetricFamily]:
        room = disk(self._config.data_dir, self._config.storage.min_free_megabytes)
        for name, meaning in (
            ("free_bytes", "The room left in data_dir."),
            ("size_bytes", "The size of its file system."),
            ("floor_bytes", "With less room than this, images are refused."),
        ):
            yield _gauge(f"disk_{name}", meaning, [], [(getattr(room, name),)])

    def _index(self) -> Iterator[Metric]:
        if not (store := self._store):
            return
        with store.index.reading() as connection:
            found = backlog(connection)
            number, received_at = newest_object(connection)
        self._newest_number = max(self._newest_number, number)  # Erasure may take the newest.
        yield CounterMetricFamily(
            "embryonode_objects_received",
            "New objects in the store, by any way in, since this node started.",
            self._newest_number - self._first_number,
        )
        when = received_at.timestamp() if received_at else 0
        yield _gauge("last_received_timestamp_seconds", "When the newest came.", [], [(when,)])
        queues = {"analyses": found.analyses, "summaries": found.summaries}
        yield from _queues("work", "queue", queues | {"pictures": found.pictures})
        outboxes = {each.name: Outbox() for each in self._config.destinations}
        outboxes.update(found.destinations)
        yield from _queues("deliveries", "destination", outboxes)
        yield _gauge(
            "destination_failing",
            "1 if the last attempt failed, and it has not answered since.",
            ["destination"],
            [(name, bool(each.failing_since)) for name, each in outboxes.items()],
        )
        stuck = Counter(each.folder for each in Watched(store.index).problems())
        folders = [(each.name, stuck[each.name]) for each in self._config.watch]
        yield _gauge("watch_problems", "Exports that cannot be taken.", ["folder"], folders)
        played = [role for node in store.nodes.alive() for role in node.roles]
        roles = [(role.value, played.count(role)) for role in Role]
        yield _gauge("nodes", "The store's running nodes that have a role.", ["role"], roles)


def _queues(name: str, label: str, queues: Mapping[str, Queue]) -> Iterator[GaugeMetricFamily]:
    now = datetime.now(UTC)
    counts = [
        (key, state, getattr(each, state)) for key, each in queues.items() for state in _STATES
    ]
    yield _gauge(name, "What is not done.", [label, "state"], counts)
    ages = [(key, each.waited_seconds(now)) for key, each in queues.items()]
    yield _gauge(f"{name}_oldest_waiting_seconds", "Since it first fell due.", [label], ages)


def _gauge(
    name: str, meaning: str, labels: list[str], rows: Iterable[tuple[Any, ...]]
) -> GaugeMetricFamily:
    """Each row is its labels' values, and then the number."""
    gauge = GaugeMetricFamily(f"embryonode_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, float(number))
    return gauge


def _expiry(file: CertificateFile) -> float:
    try:
        return file.expiry().timestamp()
    except (EmbryonodeError, OSError):
        return 0
