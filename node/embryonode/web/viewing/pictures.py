"""One plane of a stack, or all of them fused, for a browser."""

import threading
from typing import NamedTuple

from cachetools import LRUCache

from embryonode.domain.embryo import FocalStack
from embryonode.imaging.display import encode
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.rendering.scenes import Scene

_BYTES_KEPT = 128 << 20


class Picture(NamedTuple):
    jpeg: bytes
    note: str = ""
    """What the caption must say instead, where planes had to be left out."""


class Pictures:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fused: LRUCache[str, Picture] = LRUCache(_BYTES_KEPT, lambda it: len(it.jpeg))

    def fused(self, key: str, stack: FocalStack) -> Picture:
        """Raises `UnreadableImageError` if no plane can be read."""
        with self._lock:
            if known := self._fused.get(key):
                return known
        scene, count = Scene.of(stack), len(stack.planes)
        if scene.pixels is None:
            raise UnreadableImageError("None of its focal planes can be read.")
        if scene.planes < count:
            return Picture(
                encode(scene.pixels), f"Fused from only {scene.planes} of {count} planes"
            )
        picture = Picture(encode(scene.pixels))
        with self._lock:
            self._fused[key] = picture
        return picture
