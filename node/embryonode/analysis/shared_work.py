"""The work that plugins share, done once for each time point and kept in a bounded cache."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from pydantic import JsonValue
from scipy.special import softmax

from embryonode.domain.embryo import FocalStack, Image
from embryonode.domain.results import ModelIdentity, SkippedImage
from embryonode.imaging.evidence import evidence_map
from embryonode.imaging.localisation import Square, crop_window, detector_of
from embryonode.imaging.pixels import UnreadableImageError, decode
from embryonode.imaging.preprocessing import CROP_SIDE, preprocess
from embryonode.imaging.views import Views
from embryonode.models.bundle import LOCALISER, NETWORK, Bundle
from embryonode.models.downloads import BACKBONE_WEIGHTS, sha256_of
from embryonode.models.gradients import Attribution
from embryonode.models.install import BACKBONE_LAYERS, segment_path
from embryonode.models.runtime import Network
from embryonode.sdk import (
    EvidenceMap,
    Floats,
    Location,
    Pixels,
    Prediction,
    Preprocessing,
    TimePoint,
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
        planes, skipped = {}, []
        for image in self._stack.planes:
            try:
                planes[image] = decode(image)
            except UnreadableImageError as error:
                skipped.append(SkippedImage(name=image.name, reason=str(error)))
        shapes = [pixels.shape[:2] for pixels in planes.values()]
        usual = max(shapes, key=lambda shape: (shapes.count(shape), shape), default=None)
        for image in [image for image, pixels in planes.items() if pixels.shape[:2] != usual]:
            reason = "Its size differs from that of the other focal planes."
            skipped.append(SkippedImage(name=image.name, reason=reason))
            del planes[image]
        if skipped:
            self._work.results[self._content, "skipped"] = tuple(skipped)
        if not planes:
            raise UnreadableTimePointError(skipped[0].reason)
        for pixels in planes.values():
            pixels.flags.writeable = False
        return _Planes(planes.values())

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


class BundledModel:
    """The SDK's `Model`, over a bundle."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._attribution = Attribution(bundle.folder / NETWORK, self.run)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.bundle.manifest.classes

    @property
    def extras(self) -> Mapping[str, JsonValue]:
        return self.bundle.manifest.extras

    @property
    def fingerprint(self) -> str:
        return self.bundle.identity.sha256

    def predict(self, time_point: TimePoint) -> Prediction:
        def compute() -> Floats:
            logits = self.run(self.input_of(time_point)) / self.bundle.manifest.temperature
            return np.append(softmax(logits), self.strangeness(time_point)).astype(np.float32)

        packed = time_point.remember(self.fingerprint, compute)
        return Prediction(packed[:-1], float(packed[-1]))

    def evidence_map(self, time_point: TimePoint, classes: Collection[str]) -> EvidenceMap | None:
        if not set(classes) <= set(self.classes):
            raise ValueError(f"{classes!r} is not a list of the model's classes, {self.classes}.")
        named = np.isin(self.classes, list(classes))

        def compute() -> Floats:
            # The slope, in each logit, of the log odds of the named classes against the others.
            chances = self.predict(time_point).probabilities + np.float32(1e-30)
            towards = chances / np.where(named, chances[named].sum(), -chances[~named].sum())
            grid = self.attribute(self.input_of(time_point), towards)
            return np.zeros((2, 2), np.float32) if grid is None else grid

        return time_point.map_of(time_point.remember(f"{self.fingerprint}/{named}", compute))

    def attribute(self, tokens: Floats, towards: Floats) -> Floats | None:
        return self._attribution.of_patches(tokens, towards)

    def input_of(self, time_point: TimePoint) -> Floats:
        layer = self.bundle.manifest.backbone_layer
        if layer is None:
            return time_point.network_input(self._preprocessing)
        return time_point.features(self._preprocessing, layer)

    def run(self, example: Floats, part: str | None = None) -> Floats:
        return (self.bundle.parts[part] if part else self.bundle.network)(example)

    def strangeness(self, time_point: TimePoint) -> float:
        tokens = time_point.features(self._preprocessing, self.bundle.manifest.domain_layer)
        return self.bundle.domain.strangeness(tokens[0])

    @property
    def _preprocessing(self) -> Preprocessing:
        manifest = self.bundle.manifest
        if manifest.preprocessing is None:
            raise ValueError(f"The model '{manifest.name}' does not take an embryo's crop.")
        return manifest.preprocessing
