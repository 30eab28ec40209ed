"""The model's classes, and how its output becomes an answer, in serving as in evaluation."""

from dataclasses import dataclass
from pathlib import Path

from embryonode.sdk import Model, Recipe

NAME = "quality"
POOR, GOOD = CLASSES = ("poor", "good")
BUNDLE = Path(__file__).with_name("model")
PAPER = "paper"
RECIPE = Recipe(NAME, "embryonode_plugins.quality.training.recipe", BUNDLE, NAME, (PAPER,))
BEATS_CHANCE = "beats_chance"
"""The key, in a bundle's extras, of what cross-validation showed."""

SURE_FROM = 0.9
_HIGHEST_CONFIDENCE = 0.99


@dataclass(frozen=True)
class Answer:
    value: str
    confidence: float
    alternatives: tuple[str, ...]

    @classmethod
    def of(cls, chance_of_good: float, *, beats_chance: bool) -> "Answer":
        value, other = (GOOD, POOR) if chance_of_good >= 0.5 else (POOR, GOOD)
        confidence = round(min(max(chance_of_good, 1 - chance_of_good), _HIGHEST_CONFIDENCE), 2)
        return cls(value, confidence, () if beats_chance and confidence >= SURE_FROM else (other,))


def beats_chance(model: Model) -> bool:
    return model.extras.get(BEATS_CHANCE) is True
