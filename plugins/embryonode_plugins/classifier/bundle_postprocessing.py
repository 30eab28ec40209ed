"""The part of a bundle's postprocessing that comes before it picks a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from monai.transforms.compose import Compose
from monai.transforms.post.dictionary import AsDiscreted

from embryonode.sdk import Floats
from embryonode_plugins.classifier.manifest import ModelError, Outputs
from embryonode_plugins.classifier.network import Scale, are_probabilities

_KEY = "pred"
"""Where MONAI's evaluator puts a network's output."""


@dataclass(frozen=True)
class Postprocessing:
    steps: Sequence[Any]
    threshold: float | None = None
    """At which the bundle picks a class, if it does so by one."""

    @classmethod
    def of(cls, transform: Any) -> Self:
        steps = flattened(transform)
        for at, step in enumerate(steps):
            if isinstance(step, AsDiscreted) and _KEY in step.keys:
                return cls(steps[:at], step.threshold[step.keys.index(_KEY)])
        return cls(steps)

    def __call__(self, example: dict[str, Any], output: torch.Tensor) -> Floats:
        example = example | {_KEY: output}
        for step in self.steps:
            example = step(example)
        scores = torch.as_tensor(example[_KEY])
        if scores.numel() != output.numel() or not scores.is_floating_point():
            raise ModelError("The postprocessing loses the scores. Pick the class by AsDiscreted.")
        flat: Floats = scores.float().cpu().numpy().ravel()
        return flat

    def scale(self, trials: Sequence[Floats], stated: Outputs | None) -> Scale:
        """Published bundles call logits probabilities in their metadata, so it is not asked."""
        sigmoid = any(any(getattr(step, "sigmoid", ())) for step in self.steps)
        if len(trials[0]) > 1:
            if sigmoid:
                return "independent"
            return stated or ("probabilities" if all(map(are_probabilities, trials)) else "logits")
        if not (scale := "probabilities" if sigmoid else stated):
            raise ModelError('The one score has no sigmoid. Give `outputs`, such as "logits".')
        if self.threshold not in (None, 0 if scale == "logits" else 0.5):
            raise ModelError(
                f"The bundle picks its class at {self.threshold:g}, and the node at even odds. "
                "Move the threshold into the network's bias."
            )
        return "logits" if scale == "logits" else "probabilities"


def flattened(transform: Any) -> list[Any]:
    if isinstance(transform, Compose):
        return [step for each in transform.transforms for step in flattened(each)]
    return [] if transform is None else [transform]
