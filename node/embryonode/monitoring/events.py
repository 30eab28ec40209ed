"""Counters and histograms, derived from the log's events."""

import re
from collections.abc import Iterable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram
from structlog.typing import EventDict

MOST_VALUES = 40
"""Of one label. Any further value is counted as "other"."""
_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_ .-]{0,63}")
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)

# Event, metric, meaning and labels. The node words each of these fields, and a peer none of them.
COUNTERS = (
    ("received", "arrivals", "Runs of images of one embryo.", ()),
    ("quarantined", "objects_quarantined", "Objects that were kept and not used.", ()),
    ("object refused", "objects_refused", "Objects that were refused.", ("status", "reason")),
    ("association rejected", "associations_rejected", "Senders turned away.", ("reason",)),
    ("association dropped", "associations_dropped", "Senders cut off.", ("reason",)),
    ("assessed", "assessments", "Analyses of an embryo, by outcome.", ("state",)),
    ("ranked", "rankings", "Rankings of a cohort, by outcome.", ("state",)),
    ("delivery attempted", "delivery_attempts", "Attempts, by outcome.", ("destination", "state")),
)
HISTOGRAMS = (
    ("assessed", "assessment_seconds", "From loading an embryo to its outcome.", ()),
    ("worked", "worker_seconds", "One request in a worker process.", ("job",)),
    ("delivery attempted", "delivery_seconds", "One attempt at a delivery.", ("destination",)),
)


class EventCounts:
    def __init__(self, registry: CollectorRegistry, destinations: Iterable[str] = ()) -> None:
        common: dict[str, Any] = {"namespace": "embryonode", "registry": registry}
        self._counters = {
            event: (Counter(name, meaning, labels, **common), labels)
            for event, name, meaning, labels in COUNTERS
        }
        self._histograms = {
            event: (Histogram(name, meaning, labels, buckets=_SECONDS, **common), labels)
            for event, name, meaning, labels in HISTOGRAMS
        }
        self._lines = Counter("log_events", "Events of any kind.", ["level"], **common)
        self._seen: dict[str, set[str]] = {"destination": set(destinations)}
        # A series that first appears with the value 1 shows no increase, and raises no alert.
        for level in ("info", "warning", "error"):
            self._lines.labels(level)
        for name in self._seen["destination"]:
            for state in ("delivered", "pending", "held", "failed"):
                self._counters["delivery attempted"][0].labels(name, state)

    def count(self, event: EventDict) -> None:
        name = str(event.get("event"))
        self._lines.labels(self._bounded(event, "level")).inc()
        if name in self._counters:
            self._series(*self._counters[name], event).inc()
        if name in self._histograms and isinstance(seconds := event.get("seconds"), int | float):
            self._series(*self._histograms[name], event).observe(seconds)

    def _series(self, metric: Any, labels: tuple[str, ...], event: EventDict) -> Any:
        return metric.labels(*(self._bounded(event, key) for key in labels)) if labels else metric

    def _bounded(self, event: EventDict, label: str) -> str:
        value, seen = str(event.get(label, "")), self._seen.setdefault(label, set())
        if _WORD.fullmatch(value) and len(seen) < MOST_VALUES:
            seen.add(value)
        return value if value in seen else "other"
