"""Fits the two edges of a model's competence: one for expansion, and a nearer one for letters."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.sdk import Floats
from embryonode.sdk.training import DomainCheck, fit_domain, splits
from embryonode_plugins.gardner.reading import MICROSCOPE_LAYER
from embryonode_plugins.gardner.scale import LETTERS
from embryonode_plugins.gardner.training.material import Flags, Material, Rows
from embryonode_plugins.gardner.training.simulated import has_usual_optics
from embryonode_plugins.gardner.training.views import Views

_SIMULATOR = ""
_PARTS = 8


class Microscopes(nn.Module):
    """From a class token to its distance from the nearest of several domains."""

    def __init__(self, checks: Sequence[DomainCheck]) -> None:
        super().__init__()
        self.checks = nn.ModuleList(map(_Distance, checks))

    def forward(self, token: Tensor) -> Tensor:
        return torch.stack([check(token) for check in self.checks], dim=1).amin(dim=1, keepdim=True)


class _Distance(nn.Module):
    whitening: Tensor
    centres: Tensor

    def __init__(self, check: DomainCheck) -> None:
        super().__init__()
        # Centring first keeps the rounding of an 8-bit matrix small beside the distance.
        centres = np.linalg.solve(check.whitening.T.astype(np.float64), check.means.T).T
        self.register_buffer("whitening", torch.tensor(check.whitening))
        self.register_buffer("centres", torch.tensor(centres[None], dtype=torch.float32))

    def forward(self, token: Tensor) -> Tensor:
        whitened = (token[:, None] - self.centres) @ self.whitening
        return whitened.square().sum(dim=2).sqrt().amin(dim=1)


def blastocyst_domain(material: Material, views: Views, learnt: Flags) -> DomainCheck:
    """Of all that was learnt. Its edge is where the images of an unseen source end."""
    rows, sources = np.flatnonzero(learnt), _sources(material)
    real = rows[material.is_real[rows]]
    origins = sources[real].tolist() if len(set(sources[real])) > 2 else _parts(material, real)
    origins += [None] * (len(rows) - len(real))
    return fit_domain(views.class_tokens(12)[rows], sources[rows].tolist(), origins)


def microscope_domain(material: Material, views: Views, learnt: Flags) -> Microscopes:
    """Of the sources that taught letters. Its edge is where their own unseen embryos end.

    The simulator has a domain apart, and only with its usual optics: its random microscopes
    would let real ones in.
    """
    tokens, sources = views.class_tokens(MICROSCOPE_LAYER), _sources(material)
    lettered = learnt & np.any([material.admitted[each].any(axis=1) for each in LETTERS], axis=0)
    teaching = np.isin(
        sources, sources[lettered if (lettered & material.is_real).any() else learnt]
    )
    real = np.flatnonzero(learnt & teaching & material.is_real & material.is_kind("graded"))
    checks = [fit_domain(tokens[real], sources[real].tolist(), _parts(material, real))]
    numbers = range(-len(material.examples), len(material.simulated.inputs))
    made = np.flatnonzero(learnt & ~material.is_real & list(map(has_usual_optics, numbers)))
    if len(made) >= 4 * _PARTS:
        parts = [str(number * _PARTS // len(made)) for number in range(len(made))]
        checks.append(fit_domain(tokens[made], sources[made].tolist(), parts))
    return Microscopes(checks)


def distances(
    views: Views, rows: Rows, domain: DomainCheck, microscopes: Microscopes
) -> tuple[list[float], Floats]:
    """Each row's strangeness and foreignness."""
    foreignness = microscopes(torch.from_numpy(views.class_tokens(MICROSCOPE_LAYER)[rows]))
    return list(map(domain.strangeness, views.class_tokens(12)[rows])), foreignness.numpy()[:, 0]


def new_tokens(views: Views, rows: Rows) -> Tensor:
    """To check an export on. A small domain holds its own tokens so near that rounding shows."""
    tokens = views.class_tokens(MICROSCOPE_LAYER)
    noise = np.random.default_rng(0).normal(0, tokens.std(axis=0), tokens[rows].shape)
    return torch.tensor(tokens[rows] + noise, dtype=torch.float32)


def _sources(material: Material) -> NDArray[np.str_]:
    made = [_SIMULATOR] * len(material.simulated.inputs)
    return np.array([example.source for example in material.examples] + made)


def _parts(material: Material, rows: Rows) -> list[str | None]:
    return [*splits.origins([material.examples[row].group for row in rows.tolist()], _PARTS)]
