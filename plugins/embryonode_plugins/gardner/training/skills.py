"""Which grades the data can teach, and how a model's limits are stated."""

from collections.abc import Mapping

import numpy as np

from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.scale import CRITERIA
from embryonode_plugins.gardner.training.material import FEWEST_GROUPS, Flags, Material


def learnable(material: Material, among: Flags) -> dict[str, Skill]:
    """A grade needs real images of several patients, labelled with it or with it and one other."""
    groups = np.array([example.group for example in material.examples])
    told = (among & material.is_kind("graded", "phase"))[: len(groups)]
    skills = {}
    for criterion in CRITERIA:
        admitted = material.admitted[criterion][: len(groups)]
        named = admitted & (told & (admitted.sum(axis=1) <= 2))[:, None]
        enough = [i for i, rows in enumerate(named.T) if len(set(groups[rows])) >= FEWEST_GROUPS]
        if len(enough) > 1:
            skills[criterion.code] = Skill(lowest=enough[0], highest=enough[-1])
    return skills


def within(admitted: Flags, skill: Skill) -> Flags:
    """Only the columns of the learnt marks, each of the others merged into the nearest."""
    merged = admitted[:, skill.lowest : skill.highest + 1].copy()
    merged[:, 0] |= admitted[:, : skill.lowest].any(axis=1)
    merged[:, -1] |= admitted[:, skill.highest + 1 :].any(axis=1)
    return merged


def stated_limits(skills: Mapping[str, Skill]) -> tuple[str, ...]:
    missing, at_chance = [], []
    for criterion in CRITERIA:
        if skill := skills.get(criterion.code):
            marks, low, high = criterion.marks, skill.lowest, skill.highest
            for beyond, nearest in ((marks[:low], marks[low]), (marks[high + 1 :], marks[high])):
                if beyond:
                    named = " and ".join(map(str, beyond))
                    missing.append(f"{criterion.name} {named} (reported as {nearest})")
            if not skill.beats_chance:
                at_chance.append(
                    f"The Gardner model was not shown to beat chance on {criterion.name}, and "
                    "gives it only as uncertain."
                )
    too_few = f"The Gardner model had too few examples to learn {', or '.join(missing)}."
    return (*[too_few] * bool(missing), *at_chance)
