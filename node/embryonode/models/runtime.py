"""Runs ONNX networks, on CUDA where ONNX Runtime offers it."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from embryonode.sdk import Floats

_CUDA = "CUDAExecutionProvider"

# One arena, which grows only as asked. Else each of a dozen networks holds working memory.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({"arena_extend_strategy": 1}),
)


def has_cuda() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def cores() -> int:
    """Those that this process may use, up to the number that one embryo can keep busy."""
    return min(len(os.sched_getaffinity(0)), 8)


@cache
def _has_vnni() -> bool:
    return "vnni" in Path("/proc/cpuinfo").read_text()


class Network:
    """A network of one input and one output, run on one example at a time, from any thread."""

    def __init__(self, source: Path | bytes, *, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or cores()
        # Networks take turns with each other and with intake, which a spinning thread would starve.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without VNNI the quickest 8-bit product overflows. The slower one gives the same numbers.
        options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
        options.add_session_config_entry("session.use_env_allocators", "1")
        providers = [*[_CUDA] * has_cuda(), "CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(source, options, providers=providers)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, example: Floats) -> Floats:
        return np.asarray(self._session.run(None, {self._input: example[None]})[0][0], np.float32)
