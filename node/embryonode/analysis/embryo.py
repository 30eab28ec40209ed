"""The SDK's `Embryo`, which notes the models that one analyser uses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.domain.results import ModelIdentity
from embryonode.sdk import Facts, Finding, Model, TimePoint

T = TypeVar("T")


@dataclass
class AnalysedEmbryo:
    time_points: Sequence[TimePoint]
    findings: Mapping[str, Finding]
    facts: Facts
    _load: Callable[[Path], BundledModel]
    _clinic_bundles: Mapping[str, Path]
    _work: SharedWork
    used: dict[ModelIdentity, tuple[str, ...]] = field(default_factory=dict)
    _has_skimmed: bool = False

    def model(self, bundle: Path) -> Model:
        model = self._load(Path(bundle))
        self.used[model.bundle.identity] = model.bundle.manifest.stated_limits
        return model

    def clinic_model(self, name: str) -> Model | None:
        return self.model(self._clinic_bundles[name]) if name in self._clinic_bundles else None

    def skim(
        self, look: Callable[[TimePoint], T], points: Sequence[TimePoint], *, in_turn: bool = False
    ) -> list[T]:
        self._has_skimmed |= bool(points)
        return self._work.skim(look, points, in_turn=in_turn)

    @property
    def models(self) -> tuple[ModelIdentity, ...]:
        """Those that a report names: its own, and the shared ones that they stand on."""
        work = self._work
        shared = [work.localiser.identity, work.backbone.identity] if self.used else []
        shared += [work.draft.identity] if self._has_skimmed else []
        return tuple(dict.fromkeys([*self.used, *shared]))
