"""A trained model, as an analyser uses it."""

from collections.abc import Collection, Mapping

import numpy as np
from pydantic import JsonValue
from scipy.special import softmax

from embryonode.analysis.sharing.time_points import SkimmedTimePoint
from embryonode.models.bundle import NETWORK, Bundle
from embryonode.sdk import (
    EvidenceMap,
    Floats,
    Prediction,
    Preprocessing,
    TimePoint,
)


class BundledModel:
    """The SDK's `Model`, over a bundle."""

    def __init__(self, bundle: Bundle) -> None:
        from embryonode.models.gradients import Attribution  # It imports torch, which is slow.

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
            chances = self.probabilities(time_point)
            return np.append(chances, self.strangeness(time_point)).astype(np.float32)

        packed = time_point.remember(self.fingerprint, compute)
        return Prediction(packed[:-1], float(packed[-1]))

    def probabilities(self, time_point: TimePoint) -> Floats:
        run = self.run_draft if isinstance(time_point, SkimmedTimePoint) else self.run
        logits = run(self.input_of(time_point)) / self.bundle.manifest.temperature
        return np.asarray(softmax(logits), np.float32)

    def evidence_map(self, time_point: TimePoint, classes: Collection[str]) -> EvidenceMap | None:
        if not set(classes) <= set(self.classes):
            raise ValueError(f"{classes!r} is not a list of the model's classes, {self.classes}.")
        named = np.isin(self.classes, list(classes))

        def compute() -> Floats:
            # The slope, in each logit, of the log odds of the named classes against the others.
            chances = self.probabilities(time_point) + np.float32(1e-30)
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

    def run_draft(self, example: Floats) -> Floats:
        # Only a branch of the backbone has been shown to bear it.
        is_branch = self.bundle.manifest.backbone_layer is not None
        return self.bundle.draft(example) if is_branch else self.run(example)

    def strangeness(self, time_point: TimePoint) -> float:
        tokens = time_point.features(self._preprocessing, self.bundle.manifest.domain_layer)
        return self.bundle.domain.strangeness(tokens[0])

    @property
    def _preprocessing(self) -> Preprocessing:
        manifest = self.bundle.manifest
        if manifest.preprocessing is None:
            raise ValueError(f"The model '{manifest.name}' does not take an embryo's crop.")
        return manifest.preprocessing
