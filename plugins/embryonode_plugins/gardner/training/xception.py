"""Xception (Chollet 2017). Its tensors have the names of the usual PyTorch ImageNet weights."""

from itertools import pairwise

from torch import Tensor, nn

_BLOCKS = (
    (64, 128, 128),
    (128, 256, 256),
    (256, 728, 728),
    *[(728, 728, 728, 728)] * 8,
    (728, 728, 1024),
)
"""The channels before and after each separable convolution: entry, middle and exit flow."""


class _Separable(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(before, before, 3, padding=1, groups=before, bias=False)
        self.pointwise = nn.Conv2d(before, after, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        mixed: Tensor = self.pointwise(self.conv1(maps))
        return mixed


class _Block(nn.Module):
    """One that widens also halves the grid."""

    def __init__(self, widths: tuple[int, ...], *, rectified: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise(widths):
            layers += [nn.ReLU(), _Separable(before, after), nn.BatchNorm2d(after)]
        self.skip: nn.Module = nn.Identity()
        self.skipbn: nn.Module = nn.Identity()
        if widths[0] != widths[-1]:
            layers.append(nn.MaxPool2d(3, 2, 1))
            self.skip = nn.Conv2d(widths[0], widths[-1], 1, 2, bias=False)
            self.skipbn = nn.BatchNorm2d(widths[-1])
        self.rep = nn.Sequential(*layers[rectified:])

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.rep(maps) + self.skipbn(self.skip(maps))
        return summed


class Xception(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 32, 3, 2, bias=False), nn.BatchNorm2d(32)
        self.conv2, self.bn2 = nn.Conv2d(32, 64, 3, bias=False), nn.BatchNorm2d(64)
        self._blocks = [_Block(each, rectified=not index) for index, each in enumerate(_BLOCKS)]
        for number, block in enumerate(self._blocks, start=1):
            self.add_module(f"block{number}", block)
        self.conv3, self.bn3 = _Separable(1024, 1536), nn.BatchNorm2d(1536)
        self.conv4, self.bn4 = _Separable(1536, 2048), nn.BatchNorm2d(2048)
        self.fc = nn.Linear(2048, classes)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.bn2(self.conv2(self.bn1(self.conv1(images)).relu())).relu()
        for block in self._blocks:
            maps = block(maps)
        maps = self.bn4(self.conv4(self.bn3(self.conv3(maps)).relu())).relu()
        logits: Tensor = self.fc(maps.mean(dim=(2, 3)))
        return logits
