"""The networks of Kromp et al.'s baselines, from their ImageNet weights."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk.training import EmbryonodeError, architectures
from embryonode_plugins.gardner.scale import CRITERIA, Criterion
from embryonode_plugins.gardner.training.xception import Xception

UNTRAINED = "untrained"
_XCEPTION_WEIGHTS = (
    "https://github.com/rwightman/pytorch-image-models/releases/download/v0.1-cadene/"
    "xception-43020ad28.pth"
)
# The paper names no sizes. These two are about as large as Xception.
_REPOSITORIES = {
    "deit": "facebook/deit-small-patch16-224",
    "swin": "microsoft/swin-tiny-patch4-window7-224",
}


class Baseline(nn.Module):
    """From RGB between 0 and 1 to one criterion's logits."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, preset: str, weights: str | None, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        if preset in _REPOSITORIES:
            self.body = _transformer(weights or _REPOSITORIES[preset], classes)
        else:
            self.body = _xception(weights, classes)

    def forward(self, images: Tensor) -> Tensor:
        output = self.body((images - self.mean) / self.deviation)
        logits: Tensor = output if isinstance(output, Tensor) else output.logits
        return logits


class Baselines(nn.Module):
    """A network for each criterion, with their probabilities laid out as `scale` has them."""

    def __init__(self, networks: Mapping[Criterion, nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks[criterion] for criterion in CRITERIA)

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([functional.softmax(each(images), dim=1) for each in self.networks], dim=1)


def _transformer(place: str, classes: int) -> nn.Module:
    try:
        return architectures.imagenet_classifier(place, classes)
    except (OSError, ValueError) as error:
        raise EmbryonodeError(
            f"Cannot load {place}. Give a folder that holds the model as --architecture. {error}"
        ) from error


def _xception(weights: str | None, classes: int) -> nn.Module:
    network = Xception(classes)
    if weights == UNTRAINED:
        return network
    if weights is None or not Path(weights).is_file():
        raise EmbryonodeError(
            f"Xception needs its ImageNet weights. Download {_XCEPTION_WEIGHTS} and give the file "
            f"as --architecture, or start from none with --architecture {UNTRAINED}."
        )
    try:
        state = torch.load(weights, map_location="cpu", weights_only=True)
        network.load_state_dict({**state, **network.fc.state_dict(prefix="fc.")})
    except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError) as error:
        raise EmbryonodeError(f"{weights} does not hold Xception's weights.") from error
    return network
