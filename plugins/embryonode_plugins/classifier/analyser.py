"""Classifies the image that was staged, and claims no more than the model can show."""

from collections.abc import Iterator, Sequence

import numpy as np

from embryonode.sdk import Embryo, Finding, Floats, Pixels, TimePoint
from embryonode_plugins.alternatives import count_alternatives
from embryonode_plugins.classifier.definition import open_to_a_model
from embryonode_plugins.classifier.network import Network, chances
from embryonode_plugins.classifier.package import Package, sha256_of
from embryonode_plugins.classifier.settings import Settings
from embryonode_plugins.collapse import COLLAPSED, measure
from embryonode_plugins.stages import WITH_CAVITY, staged

UNCALIBRATED = "The model is not calibrated, so it gives no confidence and excludes no value."
NO_DOMAIN_CHECK = (
    "The model has no domain check, so it cannot tell an image unlike those that it learnt from."
)
_CHECKED_HERE = "The laboratory states that it has checked the model on its own images."
_OTHER_STAGE = "Staging cannot exclude a stage to which the model does not apply."
_UNFIT = "The image is not fit to be judged. Check the focus and the framing."
_UNFAMILIAR = (
    "The image is unlike those that the model learnt from, as with another microscope. "
    "Judge it by eye."
)
_HIGHEST_CONFIDENCE = 0.99
_LONGEST_VERSION = 64
_BT_601 = np.array([0.299, 0.587, 0.114], np.float32)


class Classifier:
    needs: Sequence[str] = ("stage",)

    def __init__(self, settings: Settings, package: Package, network: Network) -> None:
        self._settings, self._package, self._network = settings, package, network
        self._manifest, self._code = package.manifest, package.definition.code
        self._fingerprint = package.fingerprint(network)
        self.name = settings.name
        hashes = f"+{self._fingerprint[:8]}, SHA-256 {sha256_of(network.weights)[:12]}"
        self._source = f"Model: {package.name} {package.version}{hashes}."
        self.version = package.version[: _LONGEST_VERSION - len(hashes)] + hashes
        self.provides: Sequence[str] = (self._code,)

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        stage = embryo.findings.get("stage")
        if stage is None or stage.value not in self._manifest.stages:
            return
        point = staged(embryo, stage)
        if point.location().fault:
            finding = Finding(code=self._code, withheld=_UNFIT)
        elif stage.value in WITH_CAVITY and _has_collapsed(embryo, point):
            finding = Finding(code=self._code, withheld=COLLAPSED)
        else:
            finding = self._judge(point, stage)
        yield finding.model_copy(update={"at_hours": point.hours, "evidence": (point.index,)})

    def _judge(self, point: TimePoint, stage: Finding) -> Finding:
        manifest, values = self._manifest, self._package.values
        packed = point.remember(self._fingerprint, lambda: self._run(self._image(point)))
        # Written so that a check which gives no number does not pass.
        if manifest.domain and not packed[-1] <= manifest.domain.limit:
            return Finding(code=self._code, withheld=_UNFAMILIAR)
        order = np.argsort(-packed[:-1], kind="stable")
        value, *others = (values[index] for index in order)
        may_not_apply = not {*stage.alternatives} <= {*manifest.stages}
        is_vouched_for = self._settings.checked_here and not manifest.domain
        caveats = {
            UNCALIBRATED: not manifest.temperature,
            NO_DOMAIN_CHECK: not manifest.domain,
            _CHECKED_HERE: is_vouched_for,
            _OTHER_STAGE: may_not_apply,
        }
        note = " ".join([*(text for text, holds in caveats.items() if holds), self._source])
        if may_not_apply or not (manifest.temperature and (manifest.domain or is_vouched_for)):
            # Not even a value that the model has no class for is excluded, or it would move a rank.
            unknown = (v for v in open_to_a_model(self._package.definition) if v not in values)
            alternatives = (*others, *unknown)
            return Finding(code=self._code, value=value, alternatives=alternatives, note=note)
        return Finding(
            code=self._code,
            value=value,
            confidence=round(min(float(packed[order[0]]), _HIGHEST_CONFIDENCE), 2),
            alternatives=tuple(others[: count_alternatives(packed[order])]),
            note=note,
        )

    def _image(self, point: TimePoint) -> Pixels:
        if self._manifest.region == "crop":
            return point.crop(self._manifest.view)
        grey = point.image(self._manifest.view)
        if not self._network.takes_colour:
            return grey
        # The SDK gives the sharpest plane in grey alone. Its original is the one most like it.
        return min(point.planes(), key=lambda plane: np.abs(_luma(plane) - grey).mean())

    def _run(self, image: Pixels) -> Floats:
        """Each class's chance, then the domain check's output."""
        output = self._network(image)
        shares = chances(output.scores, self._network.scale, self._manifest.temperature)
        return np.append(shares, output.novelty).astype(np.float32)


class CropClassifier(Classifier):
    def predict_batch(self, embryo: Embryo, finding: Finding, crops: Pixels) -> Floats:
        column = self._package.values.index(finding.value)
        return np.array([self._run(crop)[column] for crop in crops], np.float32)


def _has_collapsed(embryo: Embryo, point: TimePoint) -> bool:
    return point.index in measure(embryo.time_points[: point.index + 1]).collapsed


def _luma(plane: Pixels) -> Floats:
    return np.asarray(plane @ _BT_601 if plane.ndim == 3 else plane, np.float32)
