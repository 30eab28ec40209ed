"""A node's store as a command visits it, whether or not the node is running."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from embryonode.errors import EmbryonodeError
from embryonode.store.place import Place

if TYPE_CHECKING:
    from embryonode.config import Config
    from embryonode.store.folder import Store
    from embryonode.store.people.audit import Actor


@contextmanager
def configured_store(config: Path | None) -> Iterator[tuple["Config", "Store"]]:
    from embryonode import logs
    from embryonode.config import load_config

    logs.configure()
    settings = load_config(config)
    with existing_store(settings.place) as store:
        yield settings, store


@contextmanager
def existing_store(place: Place) -> Iterator["Store"]:
    """Whatever is written meanwhile, by any library, is its owner's alone."""
    from embryonode.store.folder import check_user, visit

    check_user(place)
    usual = os.umask(0o077)
    try:
        with visit(place) as store:
            if store is None:
                raise EmbryonodeError(f"No node has run on {place.data_dir}. Check --config.")
            yield store
    finally:
        os.umask(usual)


def command_line() -> "Actor":
    from embryonode.pipeline.clock import system_clock
    from embryonode.store.people.audit import Actor

    return Actor("the command line", system_clock(), f"uid {os.getuid()}")
