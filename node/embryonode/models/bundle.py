"""A trained model on disk: `model.onnx`, `model.json`, a domain check, and its card."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, ValidationError
from safetensors.numpy import load_file, save

from embryonode.domain.results import ModelIdentity
from embryonode.errors import EmbryonodeError
from embryonode.models.runtime import Network, has_cuda
from embryonode.sdk import Floats, Frozen, Preprocessing

MANIFEST, NETWORK, DOMAIN, CARD = "model.json", "model.onnx", "domain.safetensors", "card.md"
LOCALISER = Path(__file__).parents[1] / "imaging/localiser"


class Manifest(Frozen):
    format: Literal[1] = 1
    name: str
    """That of the task which trained it."""
    version: str
    architecture: str
    preprocessing: Preprocessing | None = None
    backbone_layer: int | None = None
    """The layer whose tokens the network takes. None where it takes the image."""
    domain_layer: int = 12
    """The layer whose class token the domain check reads. Earlier ones tell microscopes apart."""
    parts: tuple[Annotated[str, Field(pattern=r"^[a-z]+$")], ...] = ()
    """Further networks, each in `NAME.onnx`."""
    classes: tuple[str, ...] = ()
    temperature: float = 1
    extras: dict[str, JsonValue] = Field(default_factory=dict)
    stated_limits: tuple[str, ...] = ()
    """Sentences that every report which uses this model says once."""
    trained_on: tuple[str, ...] = ()
    """Digests of the patients or embryos that it saw, so that it is never scored on them."""


@dataclass(frozen=True)
class DomainCheck:
    """Mahalanobis distance, in the backbone's class token, to the nearest class's mean."""

    whitening: Floats
    means: Floats
    """Whitened, and scaled so that the edge of the domain lies at distance 1."""

    def strangeness(self, class_token: Floats) -> float:
        return float(np.linalg.norm(class_token @ self.whitening - self.means, axis=1).min())

    def save(self, folder: Path) -> None:
        arrays = {"whitening": self.whitening, "means": self.means}
        # `save_file` would make a file that only its owner can read.
        content = save({k: np.ascontiguousarray(v, np.float32) for k, v in arrays.items()})
        (folder / DOMAIN).write_bytes(content)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        for name in (MANIFEST, NETWORK):
            if not (folder / name).is_file():
                raise EmbryonodeError(f"{folder} is not a model bundle: it has no {name}.")
        try:
            return cls(folder, Manifest.model_validate_json((folder / MANIFEST).read_bytes()))
        except ValidationError as error:
            raise EmbryonodeError(f"{folder / MANIFEST} is not valid: {error}") from error

    @cached_property
    def identity(self) -> ModelIdentity:
        """Its hash covers every file that bears on a result."""
        digest = hashlib.sha256()
        for name in (MANIFEST, NETWORK, DOMAIN, *(f"{part}.onnx" for part in self.manifest.parts)):
            if (self.folder / name).is_file():
                digest.update((self.folder / name).read_bytes())
        manifest = self.manifest
        return ModelIdentity(
            name=manifest.name, version=manifest.version, sha256=digest.hexdigest()
        )

    @cached_property
    def network(self) -> Network:
        return Network(self.folder / NETWORK)

    @cached_property
    def draft(self) -> Network:
        """The network for skimming, where each frame has a core of its own."""
        from embryonode.models.quantising import with_8_bit_products  # onnx is slow to import.

        if has_cuda():
            return self.network
        return Network(with_8_bit_products(self.folder / NETWORK), threads=1)

    @cached_property
    def parts(self) -> dict[str, Network]:
        return {part: Network(self.folder / f"{part}.onnx") for part in self.manifest.parts}

    @cached_property
    def domain(self) -> DomainCheck:
        return DomainCheck(**load_file(self.folder / DOMAIN))
