"""The shipped architecture: each criterion is read from the tokens of its own regions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk import Floats
from embryonode.sdk.training import DEVICE, Run, on_device
from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.scale import CRITERIA, EXPANSION, ICM, TE, Criterion
from embryonode_plugins.gardner.training.finder import GRID, Finder, learn_finder
from embryonode_plugins.gardner.training.material import Flags, Material, Rows
from embryonode_plugins.gardner.training.ordinal import Averaged, Lesson, learn_head
from embryonode_plugins.gardner.training.skills import within
from embryonode_plugins.gardner.training.views import Views, standardised

# Neighbours in this order are read together.
_ZONA, _TE, _CAVITY, _ICM = range(4)
_READS = {EXPANSION: slice(_ZONA, _TE + 1), TE: slice(_TE, _CAVITY + 1), ICM: slice(_ICM, None)}
"""The zona thins with expansion, and the TE is also seen face on, through the cavity."""
_PENALTIES = {EXPANSION: 0.07, ICM: 0.2, TE: 0.2}


class Regions(nn.Module):
    """From standardised tokens to their mean in each region."""

    radius: Tensor

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder
        axis = torch.arange(GRID) - (GRID - 1) / 2
        self.register_buffer("radius", torch.hypot(axis[:, None], axis).flatten())

    def forward(self, tokens: Tensor) -> Tensor:
        icm, te = functional.avg_pool2d(self.finder(tokens).sigmoid(), 2).flatten(2).unbind(dim=1)
        # In patches from the middle. The crop puts the edge of the cells at about 6.
        zona = ((self.radius > 5.8) & (self.radius < 7.5)).float().expand_as(te)
        cavity = (self.radius < 5) * (1 - icm - te).clamp(min=0)
        shares = functional.normalize(torch.stack([zona, te, cavity, icm], 1) + 1e-6, p=1, dim=2)
        return (shares[:, None] @ tokens[:, :, 1:]).transpose(1, 2).flatten(2)


class Grader(nn.Module):
    def __init__(
        self, regions: Regions, heads: Mapping[Criterion, Averaged], skills: Mapping[str, Skill]
    ) -> None:
        super().__init__()
        self.regions, self._skills = regions, skills
        self.heads = nn.ModuleDict({criterion.name: head for criterion, head in heads.items()})

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = standardised(tokens)
        pooled, outputs = self.regions(tokens), []
        for criterion in CRITERIA:
            width = criterion.width
            if skill := self._skills.get(criterion.code):
                chances = self.heads[criterion.name](pooled[:, _READS[criterion]].flatten(1))
                outputs.append(functional.pad(chances, (skill.lowest, width - skill.highest - 1)))
            else:
                outputs.append(pooled.new_zeros(len(pooled), width))
        return torch.cat([*outputs, self.regions.finder(tokens)[:, 0].sigmoid().flatten(1)], dim=1)


@dataclass(frozen=True)
class RegionLearner:
    material: Material
    views: Views
    skills: Mapping[str, Skill]

    def inputs(self, rows: Rows) -> Floats:
        return self.views.tokens[rows].astype(np.float32)

    def learn(self, learnt: Flags, scored: Rows, run: Run, what: str) -> tuple[nn.Module, Floats]:
        material, views = self.material, self.views
        regions = Regions(learn_finder(material, views, learnt, run, what))
        members = np.flatnonzero(learnt[views.rows])
        rows, pooled, heads = views.rows[members], outputs_of(regions, views.tokens, members), {}
        for criterion in CRITERIA:
            if skill := self.skills.get(criterion.code):
                admitted = within(material.admitted[criterion][rows], skill)
                told = admitted.any(axis=1) & ~admitted.all(axis=1)
                features = pooled[told, _READS[criterion]].reshape(told.sum(), -1)
                weights = material.weights[rows[told]] / views.counts[rows[told]]
                lesson = Lesson(features, admitted[told], weights, _PENALTIES[criterion])
                heads[criterion] = learn_head(lesson, run, f"Learning {criterion.name} for {what}")
        grader = Grader(regions, heads, self.skills)
        return grader, outputs_of(grader, views.tokens, scored)


@torch.no_grad()
def outputs_of(network: nn.Module, inputs: NDArray[Any], rows: Rows) -> Floats:
    """In float32, as when serving: a head magnifies the rounding of bfloat16."""
    network.to(DEVICE).eval()
    # With no rows, one is run all the same, for the shape of the output.
    batches = np.array_split(rows, len(rows) // 8 + 1) if len(rows) else [np.zeros(1, np.intp)]
    outputs = [network(on_device(inputs[batch])).cpu().numpy() for batch in batches]
    return np.concatenate(outputs)[: len(rows)]
