"""A model as it lies on disk: what it finds, what it is called, and how it is loaded."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from embryonode.sdk import FindingDefinition
from embryonode_plugins.classifier.bundle_metadata import Metadata
from embryonode_plugins.classifier.definition import Class, define, values_of
from embryonode_plugins.classifier.manifest import Manifest, ModelError, OnnxManifest
from embryonode_plugins.classifier.network import Network, try_out
from embryonode_plugins.classifier.settings import Settings

BUNDLE_MANIFEST = "embryonode.toml"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    manifest: Manifest
    definition: FindingDefinition
    values: tuple[Class, ...]
    """The finding's value for each of the network's outputs."""
    _load: Callable[[], Network]

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Reads the description alone, with no heavy import."""
        path, overrides = settings.model, settings.model_extra or {}
        manifest: Manifest
        classes: Sequence[Class]
        if path.is_dir():
            metadata = Metadata.read(path)
            manifest = Manifest.read(path / BUNDLE_MANIFEST, overrides)
            name, version = metadata.name, metadata.version
            classes, load = metadata.classes(manifest.classes), partial(_bundle, metadata, manifest)
        elif path.is_file() and path.suffix.lower() == ".onnx":
            manifest = OnnxManifest.read(path.with_suffix(".toml"), overrides)
            name, version = manifest.name or path.stem, manifest.version
            classes, load = manifest.classes, partial(_onnx, manifest)
        else:
            state = "is neither" if path.exists() else "does not exist"
            raise ModelError(
                f"`model` names an .onnx file or a MONAI Bundle's folder, and {path} {state}."
            )
        definition = define(manifest, classes)
        values = values_of(classes, definition)
        return cls(name, version, manifest, definition, values, partial(load, path))

    def load(self) -> Network:
        network = self._load()
        try_out(network, len(self.values))
        return network

    def fingerprint(self, network: Network) -> str:
        """It changes with anything that bears on a result."""
        parts = [self.manifest.model_dump_json(), *map(sha256_of, network.files)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _onnx(manifest: OnnxManifest, file: Path) -> Network:
    from embryonode_plugins.classifier.onnx_network import OnnxNetwork

    return OnnxNetwork(file, manifest)


def _bundle(metadata: Metadata, manifest: Manifest, folder: Path) -> Network:
    from embryonode_plugins.classifier.bundle_network import BundleNetwork

    return BundleNetwork(folder, metadata, manifest)
