"""Loaded as if it were a plugin, in the node's environment, to run one vendor's bundles."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from embryonode.models.bundle import Bundle
from embryonode.sdk import Floats, PluginError, hookimpl


@hookimpl
def register_analysers() -> list[Callable[..., Floats]]:
    return [_run]


def _run(folder: Path, sha256: str, example: Floats, part: str | None) -> Floats:
    bundle = _opened(folder, sha256)
    return (bundle.parts[part] if part else bundle.network)(example)


@lru_cache(maxsize=8)
def _opened(folder: Path, sha256: str) -> Bundle:
    if (bundle := Bundle.open(folder)).identity.sha256 != sha256:
        raise PluginError(f"{folder} has changed since it was loaded. Restart the node.")
    return bundle
