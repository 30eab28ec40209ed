"""From an image to an ONNX network's input, as the file and its manifest describe it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from embryonode.sdk import Pixels, Transform
from embryonode_plugins.classifier.manifest import ModelError, OnnxManifest

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
_CHANNELS = (1, 3)


class Preparation:
    """`shape` and `element` are the input's, as ONNX Runtime states them."""

    def __init__(self, manifest: OnnxManifest, shape: Sequence[object], element: str) -> None:
        fixed = [each if isinstance(each, int) and each > 0 else None for each in shape]
        if len(fixed) != 4 or (fixed[1] in _CHANNELS) == (fixed[3] in _CHANNELS):
            raise ModelError(
                f"The network's input is {list(shape)}. Export it as [batch, channels, height, "
                "width] or [batch, height, width, channels], with 1 or 3 channels."
            )
        if fixed[0] not in (None, 1):
            raise ModelError(f"The network takes batches of {fixed[0]}. Export it for 1, or any.")
        if element not in _TYPES:
            raise ModelError(f"The network takes a {element}. Export it for float or uint8.")
        self._manifest, self._type = manifest, _TYPES[element]
        self._channels_first = fixed[1] in _CHANNELS
        self._channels = fixed[1 if self._channels_first else 3] or 1
        self._size = _size(fixed[2:] if self._channels_first else fixed[1:3], manifest)
        self._check_channels_and_type()
        self._transforms = _composed(manifest.transforms) if manifest.transforms else None

    def __call__(self, image: Pixels) -> NDArray[Any]:
        """A batch of one."""
        manifest = self._manifest
        resize = ImageOps.fit if manifest.fit == "centre" else Image.Image.resize
        resampling = Image.Resampling[manifest.resampling.upper()]
        resized = resize(Image.fromarray(image), self._size[::-1], resampling)
        pixels = np.atleast_3d(np.asarray(resized.convert("L" if self._channels == 1 else "RGB")))
        black, white = manifest.pixel_range
        values = (pixels[..., ::-1] if manifest.colour == "bgr" else pixels) * (white - black) / 255
        values = (values + black - (manifest.mean or 0)) / (manifest.std or 1)
        planes = values.transpose(2, 0, 1)
        if self._transforms:
            planes = np.asarray(self._transforms(planes.astype(np.float32)))
        laid_out = planes if self._channels_first else planes.transpose(1, 2, 0)
        return np.ascontiguousarray(laid_out[None], self._type)

    def _check_channels_and_type(self) -> None:
        manifest = self._manifest
        if self._channels == 1 and manifest.colour != "grey":
            raise ModelError('The network takes one channel. Write colour = "grey".')
        if {len(manifest.mean), len(manifest.std)} - {0, 1, self._channels}:
            raise ModelError(
                f"`mean` and `std` need one number, or one for each channel: {self._channels}."
            )
        is_scaled = manifest.pixel_range != (0, 255) or manifest.mean or manifest.transforms
        if self._type is np.uint8 and is_scaled:
            raise ModelError(
                "The network takes bytes. Write pixel_range = [0, 255], and no other scaling."
            )


def _size(fixed: Sequence[int | None], manifest: OnnxManifest) -> tuple[int, int]:
    height, width = manifest.size or fixed
    if not height or not width:
        raise ModelError("The network takes images of any size. Give the `size` it was trained on.")
    if fixed[0] not in (None, height) or fixed[1] not in (None, width):
        raise ModelError(
            f"`size` is {height} x {width}, but the network takes {fixed[0]} x {fixed[1]} "
            "(height x width). Leave `size` out."
        )
    if height != width and not manifest.fit:
        raise ModelError('The input is not square. Give `fit`: "stretch" or "centre".')
    return height, width


def _composed(steps: Sequence[Transform]) -> Callable[[Any], Any]:
    import monai.transforms
    from monai.transforms.compose import Compose

    made = []
    for step in steps:
        try:
            made.append(getattr(monai.transforms, step.name)(**step.arguments))
        except (AttributeError, TypeError, ValueError) as error:
            raise ModelError(f"The transform '{step.name}' cannot be made: {error}") from error
    return Compose(made)
