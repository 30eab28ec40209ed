"""The shared backbone as it is served: exact, or as a draft that is over twice as fast."""

import hashlib
import threading
from functools import cached_property, partial
from pathlib import Path

from embryonode.domain.results import ModelIdentity
from embryonode.models.downloads import BACKBONE_WEIGHTS
from embryonode.models.install import BACKBONE_LAYERS, draft_path, segment_path
from embryonode.models.runtime import Network

EXACT = ModelIdentity(
    name="dinov2-small", version=BACKBONE_WEIGHTS.revision[:7], sha256=BACKBONE_WEIGHTS.sha256
)


class Backbone:
    """Each segment is loaded when it is first asked for."""

    def __init__(self, models_dir: Path, *, is_draft: bool = False) -> None:
        self._file_of = partial(draft_path if is_draft else segment_path, models_dir)
        self._is_draft = is_draft
        self._segments: dict[int, Network] = {}
        self._loading = threading.Lock()

    @cached_property
    def identity(self) -> ModelIdentity:
        if not self._is_draft:
            return EXACT
        digest = hashlib.sha256(b"".join(self._file_of(n).read_bytes() for n in BACKBONE_LAYERS))
        name = f"{EXACT.name}-8-bit"
        return ModelIdentity(name=name, version=EXACT.version, sha256=digest.hexdigest())

    def segment(self, layer: int) -> Network:
        """From the tokens three layers earlier, or from the image, to those after this one."""
        if layer not in BACKBONE_LAYERS:
            raise ValueError(f"The backbone offers layers {BACKBONE_LAYERS}, not {layer}.")
        with self._loading:
            if layer not in self._segments:
                # A draft is given several frames at once, each on a core of its own.
                threads = 1 if self._is_draft else None
                self._segments[layer] = Network(self._file_of(layer), threads=threads)
            return self._segments[layer]
