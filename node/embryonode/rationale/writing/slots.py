"""Parts a sentence into its pattern and its measurements, and joins them again.

The model and the cache see only patterns, so neither holds any embryo's measurements.
"""

import re
from dataclasses import dataclass
from itertools import count

_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?!\w)"
_MEASUREMENT = re.compile(rf"{_NUMBER}(?=(?:\N{{EN DASH}}{_NUMBER})?(?:%| h\b))")


@dataclass(frozen=True)
class Slotted:
    pattern: str
    """The sentence with a stand-in for each measurement. A small model copies numbers best."""
    measurements: dict[str, str]
    """By stand-in."""

    def fill(self, text: str) -> str:
        return re.sub(_NUMBER, lambda found: self.measurements.get(found[0], found[0]), text)


def slot(sentence: str) -> Slotted:
    """Cell counts and grades stay in the pattern, since the words around them depend on them."""
    fixed = _MEASUREMENT.sub("", sentence)
    stand_ins = (str(number) for number in count(71, 3) if str(number) not in fixed)
    measurements: dict[str, str] = {}

    def replace(found: re.Match[str]) -> str:
        measurements[stand_in := next(stand_ins)] = found[0]
        return stand_in

    return Slotted(_MEASUREMENT.sub(replace, sentence), measurements)
