"""An ONNX file, run as its manifest says."""

import os
import re
from pathlib import Path

import numpy as np
import onnxruntime

from embryonode.sdk import Pixels
from embryonode_plugins.classifier.manifest import ModelError, OnnxManifest
from embryonode_plugins.classifier.network import Output, Scale, one_number
from embryonode_plugins.classifier.onnx_input import Preparation

# A tensor's `external_data` entry in protobuf's wire format, so that `onnx` need not be installed.
_EXTERNAL = re.compile(rb"\n\x08location\x12([\x01-\x7f])(?=(.{1,127}))", re.DOTALL)


class OnnxNetwork:
    def __init__(self, file: Path, manifest: OnnxManifest) -> None:
        self._session = _session(file)
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            names = ", ".join(each.name for each in inputs)
            raise ModelError(f"The network's inputs are {names}. It must take one image alone.")
        self._input = inputs[0].name
        self._prepare = Preparation(manifest, inputs[0].shape, inputs[0].type)
        self._outputs = _wanted([each.name for each in self._session.get_outputs()], manifest)
        self.scale: Scale = manifest.outputs
        self.takes_colour = manifest.colour != "grey"
        self.weights = file
        beside = {name[: size[0]].decode() for size, name in _EXTERNAL.findall(file.read_bytes())}
        self.files = [file, *(file.parent / name for name in sorted(beside))]

    def __call__(self, image: Pixels) -> Output:
        scores, *check = self._session.run(self._outputs, {self._input: self._prepare(image)})
        if not isinstance(scores, np.ndarray) or scores.dtype.kind != "f":
            raise ModelError(f"The output '{self._outputs[0]}' holds no scores. Export the logits.")
        novelty = one_number(check[0], self._outputs[1]) if check else 0
        return Output(scores.astype(np.float32).ravel(), novelty)


def _session(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(os.cpu_count() or 1, 8)
    # Threads that spin after a run would starve the plugin that comes next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    available = onnxruntime.get_available_providers()
    providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in available]
    try:
        return onnxruntime.InferenceSession(file, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{file.name} is no ONNX model that can be run here: {error}") from error


def _wanted(names: list[str], manifest: OnnxManifest) -> list[str]:
    """The output with the scores, then the domain check's if there is one."""
    check = [manifest.domain.output] if manifest.domain else []
    scores = [manifest.output] if manifest.output else [n for n in names if n not in check]
    for name in (*check, *scores):
        if name not in names:
            raise ModelError(f"The network has no output '{name}', only {', '.join(names)}.")
    if len(scores) != 1 or scores == check:
        raise ModelError(
            f"The network's outputs are {', '.join(names)}. Name the one with the scores as "
            "`output`. A domain check needs another."
        )
    return [*scores, *check]
