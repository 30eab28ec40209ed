"""The one training loop: seeded, resumable, and on a GPU where there is one."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.errors import EmbryonodeError
from embryonode.progress import Progress

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HAS_BFLOAT16 = DEVICE.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_CHECKPOINT_SECONDS = 30


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    warm_up: float = 0.06
    """The share of the steps over which the rate climbs from `initial_rate`."""
    initial_rate: float = 0


def fit(
    network: nn.Module,
    loss: Callable[[np.random.Generator], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    description: str,
    progress: Progress,
    *,
    weight_decay: float = 0.03,
    rate_at: Callable[[int], float] | None = None,
) -> None:
    """Train in place. `loss` draws its own batch, and `rate_at` replaces warm-up and cosine decay.

    Each step is seeded by its number, so a resumed run ends where an unbroken one would.
    """
    network.to(DEVICE)
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learning, weight_decay=weight_decay, fused=True)
    first = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=DEVICE, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        first = state["done"]

    def save(done: int, last_loss: Tensor) -> None:
        if not last_loss.isfinite():
            raise EmbryonodeError(f"{description} diverged by step {done}. Try another --seed.")
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "done": done}
        torch.save(state, checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)

    network.train()
    saved_at = time.monotonic()
    for step in range(first, schedule.steps):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(rng.integers(1 << 62))
        warmed = min(1, (step + 1) / (schedule.warm_up * schedule.steps))
        cooled = (1 + math.cos(math.pi * step / schedule.steps)) / 2
        rate = schedule.learning_rate * warmed + schedule.initial_rate * (1 - warmed)
        optimiser.param_groups[0]["lr"] = rate_at(step) if rate_at else rate * cooled
        value = loss(rng)
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(learning, 1.0)
        optimiser.step()
        if step + 1 == schedule.steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            save(step + 1, value)
            saved_at = time.monotonic()
        progress(description, step + 1, schedule.steps)
    network.eval()


def on_device(array: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.array(array, copy=not array.flags.writeable)).to(DEVICE).float()


def forward(network: nn.Module, images: Tensor) -> Tensor:
    """In bfloat16 where the hardware has it, which is about three times as fast."""
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16):
        output: Tensor = network(images)
    return output.float()


@torch.no_grad()
def infer(network: nn.Module, images: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[np.float32]:
    network.to(DEVICE).eval()
    batches = np.array_split(rows, math.ceil(len(rows) / 32))
    return np.concatenate(
        [forward(network, on_device(images[batch])).cpu().numpy() for batch in batches]
    )
