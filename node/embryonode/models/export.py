"""Writes a torch network as ONNX, and proves that the two agree."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from embryonode.errors import EmbryonodeError
from embryonode.models.runtime import Network


def export(
    network: nn.Module,
    examples: Tensor,
    path: Path,
    *,
    compact: bool = False,
    any_size: bool = False,
) -> float:
    """Return the relative error against torch on `examples`. The file appears only if it is small.

    `compact` stores large weights in 8 bits. They are widened on loading, so arithmetic stays in
    float32 and results do not depend on a processor's integer instructions.
    """
    network = network.cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        sizes = (dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC),) if any_size else None
        program = torch.onnx.export(
            network, (examples[:1],), dynamo=True, dynamic_shapes=sizes, verbose=False
        )
    assert program is not None
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]  # Stack traces, with the paths of the exporting machine.
    if compact:
        _store_in_8_bits(model.graph)
    with TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch) / path.name
        onnx.save(model, partial)
        exported = Network(partial)
        found = np.stack([exported(example) for example in examples.numpy()])
        with torch.no_grad():
            expected = network(examples).numpy()
        error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
        if not error <= (0.05 if compact else 0.001):
            raise EmbryonodeError(
                f"{path.name} differs from its torch network by {error:.2%}, so it was not written."
            )
        partial.replace(path)
    return error


def _store_in_8_bits(graph: onnx.GraphProto) -> None:
    for tensor in list(graph.initializer):
        weights = numpy_helper.to_array(tensor)
        if weights.dtype != np.float32 or weights.ndim < 2 or weights.size < 4096:
            continue
        # One scale for each output: a column of a matrix, or a kernel of a convolution.
        across = 0 if weights.ndim == 2 else tuple(range(1, weights.ndim))
        scale = np.abs(weights).max(axis=across, keepdims=True) / 127 + np.float32(1e-12)
        name = tensor.name
        tensor.CopyFrom(
            numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}.8")
        )
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.32", f"{name}.scale"], [name]))
        widen = helper.make_node("Cast", [f"{name}.8"], [f"{name}.32"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, widen)
