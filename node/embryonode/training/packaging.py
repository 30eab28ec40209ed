"""Writes a trained network as a bundle."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from embryonode.models.bundle import MANIFEST, NETWORK, Bundle, Manifest
from embryonode.models.downloads import sha256_of
from embryonode.models.export import export
from embryonode.training.datasets import Example
from embryonode.training.splits import group_digests, name_digests


def write_bundle(
    folder: Path,
    network: nn.Module,
    inputs: Tensor,
    trained: Iterable[Example],
    *,
    any_size: bool = False,
    other_groups: Iterable[str] = (),
    parts: Mapping[str, tuple[nn.Module, Tensor]] | None = None,
    **manifest: Any,
) -> tuple[Bundle, dict[str, object]]:
    """Return it with the facts for its card. `inputs` are those to check ONNX against torch on."""
    folder.mkdir(parents=True, exist_ok=True)
    error = export(network, inputs, folder / NETWORK, compact=True, any_size=any_size)
    files = [folder / NETWORK]
    for name, (part, examples) in (parts or {}).items():
        files.append(folder / f"{name}.onnx")
        error = max(error, export(part, examples, files[-1], compact=True))
    manifest["parts"] = tuple(parts or ())
    real = (example for example in trained if not example.generated)
    digests = sorted(name_digests(other_groups).union(*group_digests(real).values()))
    version = sha256_of(folder / NETWORK)[:8]
    described = Manifest(version=version, trained_on=tuple(digests), **manifest)
    (folder / MANIFEST).write_text(described.model_dump_json(indent=1) + "\n", "utf-8")
    size = f"{sum(file.stat().st_size for file in files) / 1e6:.1f} MB, 8-bit"
    return Bundle.open(folder), {
        "Weights": size,
        "ONNX against torch": f"{error:.2%} relative error",
    }
