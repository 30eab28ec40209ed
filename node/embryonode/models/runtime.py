"""Runs ONNX networks, on CUDA where ONNX Runtime offers it."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from embryonode.sdk import Floats


class Network:
    """A network of one input and one output, run on one example at a time."""

    def __init__(self, path: Path, *, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(os.cpu_count() or 1, 8)
        # Several networks take turns, and threads that spin after one would starve the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        available = onnxruntime.get_available_providers()
        providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in available]
        self._session = onnxruntime.InferenceSession(path, options, providers=providers)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, example: Floats) -> Floats:
        return np.asarray(self._session.run(None, {self._input: example[None]})[0][0], np.float32)
