"""SWAG (Maddox et al. 2019): a Gaussian over a network's weights, fitted to its last iterates."""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

DRAWS = 30
"""How many networks an answer is averaged over."""


class Swag(nn.Module):
    """Wraps a network. Its moments are buffers, so a checkpoint keeps them too."""

    steps: Tensor
    count: Tensor
    mean: Tensor
    variance: Tensor
    deviations: Tensor

    def __init__(self, network: nn.Module, *, start: int, every: int, rank: int) -> None:
        super().__init__()
        self.network, self._start, self._every = network, start, every
        size = sum(parameter.numel() for parameter in network.parameters())
        for name in ("steps", "count"):
            self.register_buffer(name, torch.zeros((), dtype=torch.long))
        for name in ("mean", "variance"):
            self.register_buffer(name, torch.zeros(size))
        self.register_buffer("deviations", torch.zeros(rank, size, dtype=torch.bfloat16))

    @torch.no_grad()
    def step(self) -> None:
        """Call once for each training step. From `start` on, it notes the weights at intervals."""
        since = int(self.steps) - self._start
        self.steps += 1
        if since < 0 or since % self._every:
            return
        weights, count = parameters_to_vector(self.network.parameters()), int(self.count)
        # Welford's update: the mean square less the squared mean would be lost to rounding.
        before = weights - self.mean
        self.mean += before / (count + 1)
        self.variance += (before * (weights - self.mean) - self.variance) / (count + 1)
        self.deviations[count % len(self.deviations)] = weights - self.mean
        self.count += 1

    def draw(self) -> Tensor:
        """Half of the covariance is diagonal, and half is spanned by the latest deviations."""
        rank = min(int(self.count), len(self.deviations))
        noise = self.variance.sqrt() * torch.randn_like(self.mean)
        for deviation in self.deviations[:rank]:
            noise += deviation.float() * float(torch.randn(())) / math.sqrt(max(rank - 1, 1))
        return self.mean + noise / math.sqrt(2)

    @torch.no_grad()
    def load(self, weights: Tensor) -> nn.Module:
        """The network, with the mean or a draw as its weights."""
        parameters = list(self.network.parameters())
        parts = torch.split(weights, [parameter.numel() for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.copy_(part.view_as(parameter))
        return self.network
