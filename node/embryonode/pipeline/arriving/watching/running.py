"""Watched folders, each read by a process of its own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import structlog

from embryonode.config import Config
from embryonode.config.watch import WatchSettings
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.received.watched import Watched
from embryonode.worker import Worker, WorkerError, WorkerStoppedError

log = structlog.get_logger()
_STEP_SECONDS = 3600
_SET_ASIDE_FOR = timedelta(hours=1)


@dataclass(frozen=True)
class Step:
    """Take the export that was named last or, if none was, look at the folder."""

    now: datetime
    set_aside: dict[str, str] = field(default_factory=dict)
    """The exports that have ended a worker, and how."""


@contextmanager
def watching(config: Config, store: Store, clock: Clock) -> Iterator[None]:
    watched, stopping = Watched(store.index), threading.Event()
    watched.drop_problems_but_of([settings.name for settings in config.watch])
    with ExitStack() as stack:
        for settings in config.watch:
            make = partial(_watcher, config, settings)
            worker = Worker(make, _STEP_SECONDS, job="watching", at_once=False)
            watch = partial(_watch, settings, worker.ask, watched, clock, stopping)
            thread = threading.Thread(target=watch, name=f"watch-{settings.name}")
            thread.start()
            stack.callback(thread.join)
            stack.callback(worker.stop)
        stack.callback(stopping.set)
        yield


def _watch(
    settings: WatchSettings,
    ask: Callable[[Step], str | None],
    watched: Watched,
    clock: Clock,
    stopping: threading.Event,
) -> None:
    in_hand: str | None = None
    ended: dict[str, tuple[datetime, str]] = {}
    while not stopping.is_set():
        now = clock()
        ended = {export: it for export, it in ended.items() if now - it[0] < _SET_ASIDE_FOR}
        try:
            in_hand = ask(Step(now, {export: how for export, (_, how) in ended.items()}))
        except WorkerStoppedError:
            return
        except EmbryonodeError as error:
            has_ended = isinstance(error, WorkerError)
            log.warning(
                "watch failed", folder=settings.name, reason="worker" if has_ended else "io"
            )
            if has_ended and in_hand:  # One file that a codec dies of must not stop the rest.
                ended[in_hand] = now, str(error)
            with suppress(OSError):
                watched.tell(settings.name, {str(settings.path): str(error)}, now)
            in_hand = None
        if in_hand is None:
            stopping.wait(settings.poll_seconds)


def _watcher(config: Config, settings: WatchSettings) -> Callable[[Step], str | None]:
    from embryonode.pipeline.arriving.watching.watcher import Watcher

    watcher = Watcher(config, settings, Store(config.place))
    return lambda step: watcher.step(step.now, step.set_aside)
