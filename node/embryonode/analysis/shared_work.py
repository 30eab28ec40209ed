"""The work that plugins share, done once for each time point and kept in a bounded cache."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from embryonode.domain.embryo import FocalStack, Image
from embryonode.domain.results import ModelIdentity, SkippedImage
from embryonode.imaging.evidence import evidence_map
from embryonode.imaging.localisation import Square, crop_window, detector_of
from embryonode.imaging.planes import usable_planes
from embryonode.imaging.views import Views
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.models.downloads import BACKBONE_WEIGHTS, sha256_of
from embryonode.models.install import BACKBONE_LAYERS, segment_path
from embryonode.models.runtime import Network
from embryonode.sdk import (
    EvidenceMap,
    Floats,
    Location,
    Pixels,
    Preprocessing,
    UnreadableTimePointError,
    View,
)

BACKBONE = ModelIdentity(
    name="dinov2-small", version=BACKBONE_WEIGHTS.revision[:7], sha256=BACKBONE_WEIGHTS.sha256
)
_PICTURE_CACHE_BYTES = 192 << 20
_RESULT_CACHE_BYTES = 128 << 20
_ENTRY_OVERHEAD_BYTES = 1024
T = TypeVar("T")


def _size(value: Any) -> int:
    return int(getattr(value, "nbytes", 0)) + _ENTRY_OVERHEAD_BYTES


class SharedWork:
    """Pictures are large and soon stale; results are small, and spare a live recording's past."""

    def __init__(self, models_dir: Path) -> None:
        self._models_dir = models_dir
        self._segments: dict[int, Network] = {}
        self.pictures: LRUCache[Hashable, Any] = LRUCache(_PICTURE_CACHE_BYTES, _size)
        self.results: LRUCache[Hashable, Any] = LRUCache(_RESULT_CACHE_BYTES, _size)

    @cached_property
    def localiser(self) -> Bundle:
        return Bundle.open(LOCALISER)

    def segment(self, layer: int) -> Network:
        if layer not in BACKBONE_LAYERS:
            raise ValueError(f"The backbone offers layers {BACKBONE_LAYERS}, not {layer}.")
        if layer not in self._segments:
            self._segments[layer] = Network(segment_path(self._models_dir, layer))
        return self._segments[layer]

    def time_point_of(self, files: Sequence[Path]) -> "StoredTimePoint":
        """Image files that form one focal stack, outside any embryo."""
        planes = (Image(path=path, name=path.name, fingerprint=sha256_of(path)) for path in files)
        return StoredTimePoint(0, FocalStack(planes=tuple(planes)), self)


class StoredTimePoint:
    """The SDK's `TimePoint`, over images on disk."""

    def __init__(self, index: int, stack: FocalStack, work: SharedWork) -> None:
        self.index = index
        self.hours = stack.hours_post_insemination
        self.pixel_size_um = stack.central_plane.pixel_size_um
        self._stack, self._work = stack, work
        self._content = tuple((plane.fingerprint, plane.frame) for plane in stack.planes)

    @property
    def skipped(self) -> tuple[SkippedImage, ...]:
        """The planes that proved unreadable, now or when the cached results were computed."""
        found: tuple[SkippedImage, ...] = self._work.results.get((self._content, "skipped"), ())
        return found

    def planes(self) -> Sequence[Pixels]:
        return self._cached(self._work.pictures, "planes", self._decode)

    def image(self, view: View = "fused") -> Pixels:
        return self._views().image(view)

    def location(self) -> Location:
        return self._cached(self._work.results, "location", lambda: self._views().location)

    def crop(self, view: View = "fused") -> Pixels:
        return self._views().crop(view)

    def from_crop(self, points: Floats) -> Floats:
        window = crop_window(self.image(), self.location())
        return np.asarray(points * window.side + (window.left, window.top), np.float32)

    def map_of(self, grid: Floats) -> EvidenceMap | None:
        left, top, side = self.remember("crop-window", self._window).tolist()
        return evidence_map(grid, Square(int(left), int(top), int(side)))

    def with_crop(self, crop: Pixels) -> "StoredTimePoint":
        return _AlteredTimePoint(self, crop)

    def network_input(self, preprocessing: Preprocessing) -> Floats:
        # MONAI takes seconds to import, and a plugin that is being checked may not need it.
        from embryonode.imaging.preprocessing import CROP_SIDE, preprocess

        crop = self.crop(preprocessing.view)
        return preprocess(Square.whole(crop).cut(crop, CROP_SIDE), preprocessing)

    def features(self, preprocessing: Preprocessing, layer: int) -> Floats:
        def compute() -> Floats:
            segment = self._work.segment(layer)
            if layer == BACKBONE_LAYERS[0]:
                return segment(self.network_input(preprocessing))
            return segment(self.features(preprocessing, layer - 3))

        return self._cached(self._work.pictures, (preprocessing.model_dump_json(), layer), compute)

    def remember(self, key: str, compute: Callable[[], Floats]) -> Floats:
        return self._cached(self._work.results, ("remembered", key), lambda: np.array(compute()))

    def _window(self) -> Floats:
        return np.array(astuple(crop_window(self.image(), self.location())), np.float32)

    def _views(self) -> Views:
        def compute() -> Views:
            views = Views.of(self.planes(), detector_of(self._work.localiser.network))
            views.fused.flags.writeable = views.location.outline.flags.writeable = False
            return views

        return self._cached(self._work.pictures, "views", compute)

    def _decode(self) -> "_Planes":
        planes, skipped = usable_planes(self._stack)
        if skipped:
            self._work.results[self._content, "skipped"] = skipped
        if not planes:
            raise UnreadableTimePointError(skipped[0].reason)
        for pixels in planes:
            pixels.flags.writeable = False
        return _Planes(planes)

    def _cached(
        self, cache: LRUCache[Hashable, Any], what: Hashable, compute: Callable[[], T]
    ) -> T:
        key = (self._content, what)
        if key in cache:
            hit: T = cache[key]
            return hit
        value = compute()
        if isinstance(value, np.ndarray):
            value.flags.writeable = False  # Every plugin is given this same array.
        if _size(value) <= cache.maxsize:
            cache[key] = value
        return value


class _AlteredTimePoint(StoredTimePoint):
    def __init__(self, original: StoredTimePoint, crop: Pixels) -> None:
        if crop.dtype != np.uint8 or crop.ndim != 2 or not 0 < len(crop) == crop.shape[1]:
            raise ValueError(f"A crop is a square of uint8, not {crop.shape} of {crop.dtype}.")
        super().__init__(original.index, original._stack, original._work)
        self._original, self._crop = original, crop
        self._own: LRUCache[Hashable, Any] = LRUCache(_PICTURE_CACHE_BYTES, _size)

    def planes(self) -> Sequence[Pixels]:
        return (self.image(),)

    def image(self, view: View = "fused") -> Pixels:
        field = self._original.image(view)
        return crop_window(field, self.location()).paste(self._crop, field)

    def location(self) -> Location:
        return self._original.location()

    def crop(self, view: View = "fused") -> Pixels:
        return self._crop

    def _cached(
        self, cache: LRUCache[Hashable, Any], what: Hashable, compute: Callable[[], T]
    ) -> T:
        return super()._cached(self._own, what, compute)


class _Planes(tuple[Pixels, ...]):
    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in self)
