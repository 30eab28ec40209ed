"""The networks that a classifier can be built on."""

from pathlib import Path

import torch
from torch import Tensor, nn

from embryonode.errors import EmbryonodeError
from embryonode.models import dinov2

DEFAULT = "dinov2-9"
_SHARED = {"dinov2-3": 3, "dinov2-6": 6, "dinov2-9": 9, "dinov2-frozen": 12}
"""By the layer at which they leave the shared backbone. The blocks after it are fine-tuned."""
_STANDALONE = {
    "swin-t": "microsoft/swin-tiny-patch4-window7-224",
    "convnext-t": "facebook/convnext-tiny-224",
    "vit-b": "google/vit-base-patch16-224",
}
NAMES = (*_SHARED, *_STANDALONE)


class Classifier(nn.Module):
    """A frozen trunk that is shared when serving, and the branch that a bundle holds."""

    def __init__(
        self, trunk: nn.Module, branch: nn.Module, backbone_layer: int | None, learning_rate: float
    ) -> None:
        super().__init__()
        self.trunk = trunk.requires_grad_(False)
        self.merge = nn.Identity() if backbone_layer is None else _Merge()
        self.branch = branch
        self.backbone_layer = backbone_layer
        self.learning_rate = learning_rate

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.branch(self.merge(self.trunk(images)))
        return logits


class _Merge(nn.Module):
    """Averages the patch tokens two by two, which makes the blocks after it four times as cheap."""

    def forward(self, tokens: Tensor) -> Tensor:
        grid = tokens[:, 1:].reshape(-1, 8, 2, 8, 2, dinov2.WIDTH)
        return torch.cat([tokens[:, :1], grid.mean(dim=(2, 4)).flatten(1, 2)], dim=1)


class _TokenHead(nn.Module):
    """Reads the class token and the mean of the patch tokens."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * dinov2.WIDTH, classes)
        nn.init.normal_(self.linear.weight, std=0.002)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.linear(torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1))
        return logits


def imagenet_classifier(place: str, classes: int) -> nn.Module:
    """From the model hub or a folder, with a new head."""
    try:
        from transformers import AutoModelForImageClassification
    except ImportError as error:
        raise EmbryonodeError(
            "This architecture needs the extra `architectures`: pip install '.[architectures]'."
        ) from error
    # With torch's fused attention, Swin cannot be exported to ONNX.
    model: nn.Module = AutoModelForImageClassification.from_pretrained(
        place, num_labels=classes, ignore_mismatched_sizes=True, attn_implementation="eager"
    )
    return model


class _Pretrained(nn.Module):
    """An ImageNet classifier from the model hub, with a new head."""

    def __init__(self, repository: str, classes: int) -> None:
        super().__init__()
        self.model = imagenet_classifier(repository, classes)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.model(pixel_values=images.expand(-1, 3, -1, -1)).logits
        return logits


def build(name: str, classes: int, backbone_weights: Path) -> Classifier:
    if name in _STANDALONE:
        return Classifier(nn.Identity(), _Pretrained(_STANDALONE[name], classes), None, 2e-4)
    if name not in _SHARED:
        raise EmbryonodeError(f"'{name}' is not an architecture. Use one of {', '.join(NAMES)}.")
    layer = _SHARED[name]
    branch = nn.Sequential(dinov2.segment(backbone_weights, layer, 12), _TokenHead(classes))
    rate = 3e-3 if layer == 12 else 2.5e-4
    return Classifier(dinov2.segment(backbone_weights, 0, layer), branch, layer, rate)
