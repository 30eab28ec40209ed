"""Writes a trained network as a bundle."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from embryonode.models.bundle import MANIFEST, NETWORK, Bundle, Manifest
from embryonode.models.downloads import sha256_of
from embryonode.models.export import export
from embryonode.training.datasets import Example
from embryonode.training.splits import group_digests


def write_bundle(
    folder: Path,
    network: nn.Module,
    inputs: Tensor,
    trained: Iterable[Example],
    *,
    any_size: bool = False,
    **manifest: Any,
) -> tuple[Bundle, dict[str, object]]:
    """Return it with the facts for its card. `inputs` are those to check ONNX against torch on."""
    folder.mkdir(parents=True, exist_ok=True)
    error = export(network, inputs, folder / NETWORK, compact=True, any_size=any_size)
    real = (example for example in trained if not example.generated)
    digests = sorted(set().union(*group_digests(real).values()))
    version = sha256_of(folder / NETWORK)[:8]
    described = Manifest(version=version, trained_on=tuple(digests), **manifest)
    (folder / MANIFEST).write_text(described.model_dump_json(indent=1) + "\n", "utf-8")
    size = f"{(folder / NETWORK).stat().st_size / 1e6:.1f} MB, 8-bit"
    return Bundle.open(folder), {
        "Weights": size,
        "ONNX against torch": f"{error:.2%} relative error",
    }
