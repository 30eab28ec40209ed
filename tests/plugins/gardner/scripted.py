"""Readings that are made up, to test judgement apart from any network."""

import numpy as np

from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.reading import Reading
from embryonode_plugins.gardner.scale import CHANCES, CRITERIA, MAP_SIDE

SKILLS = {
    "gardner-expansion": Skill(lowest=0, highest=3),
    "gardner-icm": Skill(lowest=0, highest=1),
    "gardner-te": Skill(lowest=0, highest=2),
}


def reading(expansion=4, icm="A", te="B", *, strangeness=0.5, foreignness=0.5, has_icm=True):
    """Each criterion is a mark, or probabilities by mark."""
    chances, found = np.zeros(CHANCES), np.zeros((MAP_SIDE, MAP_SIDE))
    for criterion, said in zip(CRITERIA, (expansion, icm, te), strict=True):
        for mark, chance in (said if isinstance(said, dict) else {said: 1}).items():
            chances[criterion.outputs.start + criterion.marks.index(mark)] = chance
    found[8:16, 16:24] = has_icm
    return Reading(np.append(chances, found).astype(np.float32), strangeness, foreignness)
