"""What the node does by itself to keep its store small."""

from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

import structlog
from filelock import Timeout

from embryonode.config import Config
from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.keeping import retention
from embryonode.store.keeping.turn import turn
from embryonode.store.people.audit import THE_NODE, Actor

log = structlog.get_logger()
_SWEEP_EVERY = timedelta(days=1)


def policy_of(config: Config) -> retention.Policy:
    storage = config.storage
    # Without its images a report cannot be signed, and would never reach such a destination.
    is_awaited = not all(each.takes_unreviewed for each in config.destinations)
    keep_unsigned = is_awaited if storage.keep_unsigned is None else storage.keep_unsigned
    return retention.Policy(storage.keep_images_days, storage.keep_quarantined_days, keep_unsigned)


def tidy(config: Config, store: Store, clock: Clock) -> None:
    """Apply retention, and finish an erasure that was cut short.

    It does nothing while another machine is at it, or a backup or an erasure is.
    """
    swept = store.place.data_dir / "swept"
    with suppress(Timeout), turn(store.place.data_dir).acquire(timeout=0):
        now, policy = clock(), policy_of(config)
        pruned = retention.prune(store, policy, Actor(THE_NODE, now))
        store.files.drop_stale()
        if not swept.exists() or swept.stat().st_mtime < (now - _SWEEP_EVERY).timestamp():
            retention.drop_orphans(store, policy, now, pruned)
            swept.touch(mode=0o600)
        if pruned.size_bytes:
            log.info("pruned", **asdict(pruned))
