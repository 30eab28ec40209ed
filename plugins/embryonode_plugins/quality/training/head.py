"""A logistic regression on the shared backbone's patch tokens, pooled by part of the embryo."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk import Floats
from embryonode.sdk.training import Run, computed_once, dinov2, infer
from embryonode_plugins.quality.training.material import Doubles, Images, Rows

LAYER = 6
"""Later layers score no better on the microscope that they learnt, and worse on others."""
_GRID = 16
_CAVITY_RADIUS, _WALL_RADIUS = 3.7, 6.3
"""In patches. The crop is scaled to the embryo, so its parts lie at fixed radii."""
_WIDTH = 3 * dinov2.WIDTH
_INVERSE_PENALTY = 3 / _WIDTH


class Rings(nn.Module):
    """The mean token of the cavity, that of the wall, and the deviation over both.

    Rings make it matter little which way the embryo is turned, and leave the well out.
    """

    def __init__(self) -> None:
        super().__init__()
        radii = np.hypot(*(np.indices((_GRID, _GRID)) - (_GRID - 1) / 2)).ravel()
        self._cavity = int((radii < _CAVITY_RADIUS).sum())
        outwards = 1 + np.argsort(radii, kind="stable")[: (radii < _WALL_RADIUS).sum()]
        self.outwards = nn.Buffer(torch.from_numpy(outwards))

    def forward(self, tokens: Tensor) -> Tensor:
        patches = functional.layer_norm(tokens[:, self.outwards].float(), [dinov2.WIDTH])
        cavity, wall = patches[:, : self._cavity], patches[:, self._cavity :]
        return torch.cat([cavity.mean(dim=1), wall.mean(dim=1), patches.std(dim=1)], dim=1)


class _Summary(Rings):
    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([tokens[:, 0], super().forward(tokens)], dim=1)


def summaries(images: Images, run: Run) -> tuple[Floats, Floats]:
    """Each image's class token, and its pooled rings."""

    def compute() -> Floats:
        run.progress("Running the frozen backbone", 0, 0)
        network = nn.Sequential(dinov2.segment(run.backbone_weights, 0, LAYER), _Summary())
        return infer(network, images.inputs, np.arange(len(images.good)))

    path = run.path_for("quality-rings", images.digest, LAYER, _CAVITY_RADIUS, _WALL_RADIUS)
    both = computed_once(path, compute)
    return both[:, : dinov2.WIDTH], both[:, dinov2.WIDTH :]


class _Network(nn.Module):
    def __init__(self, slopes: Doubles, intercept: float) -> None:
        super().__init__()
        self.rings, self.linear = Rings(), nn.Linear(_WIDTH, 2)
        halves = torch.tensor([-0.5, 0.5])
        weight = torch.outer(halves, torch.from_numpy(slopes))
        self.linear.load_state_dict({"weight": weight, "bias": halves * intercept})

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.rings(tokens))
        return logits


class Head:
    name = "dinov2-head"
    backbone_layer = LAYER
    description = f"logistic regression on the frozen backbone's layer {LAYER}, pooled in rings"

    def learn(self, images: Images, rows: Rows, run: Run) -> nn.Module:
        rings, weights = summaries(images, run)[1][rows].astype(np.float64), images.weights[rows]
        scaler = StandardScaler().fit(rings, sample_weight=weights)
        regression = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
        regression.fit(scaler.transform(rings), images.good[rows], weights)
        slopes = regression.coef_[0] / scaler.scale_
        return _Network(slopes, float(regression.intercept_[0] - slopes @ scaler.mean_))

    @torch.no_grad()
    def log_odds(self, network: nn.Module, images: Images, rows: Rows, run: Run) -> Doubles:
        rings = torch.from_numpy(summaries(images, run)[1][rows])
        return np.asarray(np.diff(network.get_submodule("linear")(rings).numpy())[:, 0], np.float64)

    @torch.no_grad()
    def served_inputs(self, images: Images, rows: Rows, run: Run) -> Tensor:
        crops = torch.from_numpy(images.inputs[rows]).float()
        tokens: Tensor = dinov2.segment(run.backbone_weights, 0, LAYER)(crops)
        return tokens
