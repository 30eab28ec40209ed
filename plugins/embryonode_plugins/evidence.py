"""Names the frames that decided a finding."""

from collections.abc import Iterable
from itertools import chain


def frames_of(*groups: Iterable[int]) -> tuple[int, ...]:
    """Each once, in the order given."""
    return tuple(dict.fromkeys(chain(*groups)))
