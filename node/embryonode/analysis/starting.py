"""Starts a process whose one job is analysis, in half the time that its imports would take."""

import gc
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

_UNUSED_BY_TRANSFORMS = (
    *("huggingface_hub", "ignite", "matplotlib", "mlflow", "pandas", "scipy.optimize"),
    *("scipy.signal", "scipy.sparse", "scipy.sparse.linalg", "skimage.morphology", "sklearn"),
    *("tensorboard", "torchvision", "transformers"),
)
"""MONAI imports each of these if it is installed, for its networks, metrics, masks and training."""


@contextmanager
def starting() -> Iterator[None]:
    """Whatever is loaded within is never searched for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def import_monai() -> None:
    """Its transforms alone, so a MONAI Bundle, which names any class, needs another process."""
    hidden: dict[str, Any] = dict.fromkeys(set(_UNUSED_BY_TRANSFORMS) - sys.modules.keys())
    sys.modules.update(hidden)  # None here makes an import fail, as if it were not installed.
    try:
        # MONAI walks its folder to import every module in it, and most are for other work.
        with patch.object(pkgutil, "walk_packages", return_value=()):
            import_module("monai.apps")  # Its circular imports resolve only from here.
        import_module("monai.transforms")
    finally:
        for name in hidden:
            del sys.modules[name]
    # Its work here is small, and its idle threads spin on the cores that the networks need.
    import_module("torch").set_num_threads(1)
