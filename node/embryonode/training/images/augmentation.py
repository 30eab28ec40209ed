"""Makes one microscope's images look like many. It works on whole batches, on their device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def _each(images: Tensor, low: float, high: float, chance: float = 1, rest: float = 0) -> Tensor:
    """A uniform number for each image, or `rest` for those that chance passes over."""
    draws = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    return torch.where(draws[0] < chance, low + (high - low) * draws[1], rest)


def _smooth_field(images: Tensor, knots: int, channels: int = 1) -> Tensor:
    coarse = torch.randn(len(images), channels, knots, knots, device=images.device)
    return functional.interpolate(coarse, images.shape[-2:], mode="bilinear", align_corners=True)


def _blur(images: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian of its own width for each image."""
    count, taps = len(images), torch.arange(-7, 8, device=images.device)
    kernel = torch.softmax(-0.5 * (taps / sigma.clamp(min=0.05)) ** 2, dim=-1)
    padded = functional.pad(images.transpose(0, 1), (7, 7, 7, 7), mode="replicate")
    rows = functional.conv2d(padded, kernel, groups=count)
    return functional.conv2d(rows, kernel.transpose(2, 3), groups=count).transpose(0, 1)


def move(images: Tensor, zoom: float, shift: float) -> Tensor:
    """Turn, mirror, scale, shift and gently warp all channels alike."""
    angle, scale = _each(images, 0, 2 * math.pi), _each(images, -zoom, zoom).exp()
    mirror, stretch = _each(images, -1, -1, 0.5, 1), _each(images, 0.94, 1.06)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    top = [cos * mirror * stretch, -sin / stretch, _each(images, -shift, shift)]
    bottom = [sin * mirror * stretch, cos / stretch, _each(images, -shift, shift)]
    affine = torch.cat(top + bottom, dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    grid = grid + (_smooth_field(images, 6, 2) * _each(images, 0, 0.02)).permute(0, 2, 3, 1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def relight(images: Tensor) -> Tensor:
    """Change the optics and the camera of images whose deviation is about 1."""
    soft = _blur(images, _each(images, 1, 4))
    images = images + (images - soft) * _each(images, -0.6, 1.6, 0.6)
    relief = torch.roll(soft, 2, -1) - torch.roll(soft, -2, -1)
    images = images + relief * _each(images, -1, 1, 0.25)
    images = images - _blur(images, _each(images, 4, 7)) * _each(images, 0, 0.6, 0.3)
    images = images + (images.abs() - 0.6) * _each(images, -0.35, 0.35, 0.6)
    images = images * (_smooth_field(images, 4) * _each(images, 0, 0.25)).exp()
    images = images + _smooth_field(images, 3) * _each(images, 0, 0.6, 0.6)
    grain = _blur(torch.randn_like(images), _each(images, 0, 1.2))
    images = _blur(images, _each(images, 0.4, 1.7, 0.4)) + grain * _each(images, 0, 0.45, 0.5)
    return (images * _each(images, -0.3, 0.3).exp() + _each(images, -0.3, 0.3)).clamp(-4, 4)
