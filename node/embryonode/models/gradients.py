"""What each patch adds to an output. ONNX Runtime has no gradients, so torch replays the graph."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from embryonode.models.dinov2 import GRID, WIDTH
from embryonode.sdk import Floats

_AGREEMENT = 1e-3
_ON_THE_WAY = 0.3
"""The slope is taken this far towards the average patch: at the image itself, it has saturated."""


def _slice(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor, steps: Tensor | None = None
) -> Tensor:
    index = [slice(None)] * x.ndim
    for n, axis in enumerate(axes.tolist()):
        index[axis] = slice(int(starts[n]), int(ends[n]), 1 if steps is None else int(steps[n]))
    return x[tuple(index)]


def _pad(x: Tensor, pads: Tensor, value: Tensor | float | None = None, **_: Any) -> Tensor:
    last_axis_first = pads.reshape(2, -1).T.flip(0).flatten().tolist()
    return functional.pad(x, last_axis_first, value=float(value or 0))


def _reduction(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axes, keepdims=1, **_: operation(x, axes.tolist(), keepdim=bool(keepdims))


# The operators of opset 20 that heads on the shared backbone use, in the forms that torch exports.
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "AveragePool": lambda x, kernel_shape, strides, **_: functional.avg_pool2d(
        x, kernel_shape, strides
    ),
    "Cast": lambda x, **_: x.float(),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, kernel, bias=None, *, strides, pads, dilations, group, **_: torch.conv2d(
        x, kernel, bias, strides, pads[:2], dilations, group
    ),
    "DepthToSpace": lambda x, blocksize, **_: torch.pixel_shuffle(x, blocksize),
    "Div": torch.div,
    "Expand": lambda x, shape: x * torch.ones(shape.tolist()),
    "Gather": lambda x, index, axis=0: x[(*[slice(None)] * (axis % x.ndim), index)],
    "GatherND": lambda x, index, **_: x[index.unbind(-1)],
    "Gelu": lambda x, approximate=b"none": functional.gelu(x, approximate=approximate.decode()),
    "Gemm": lambda x, weight, bias=0, **given: (
        x @ (weight.T if given.get("transB") else weight) + bias
    ),
    "LayerNormalization": lambda x, scale, bias=None, epsilon=1e-5, **_: functional.layer_norm(
        x, scale.shape, scale, bias, epsilon
    ),
    "MatMul": torch.matmul,
    "Max": lambda *parts: reduce(torch.maximum, parts),
    "Mul": torch.mul,
    "Pad": _pad,
    "ReduceL1": _reduction(lambda x, axes, keepdim: x.abs().sum(axes, keepdim)),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": lambda x, shape, **_: x.reshape(shape.tolist()),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes: x.squeeze(axes.tolist()),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": lambda x, axes: reduce(torch.unsqueeze, sorted(axes.tolist()), x),
}


class Replay:
    """A network of one input and one output. What does not depend on the input is computed once."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._input, self._output = graph.input[0].name, graph.output[0].name
        known: dict[str, Tensor | None] = {"": None}  # An optional input that is left out.
        known |= {
            each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer
        }
        self._steps: list[tuple[Callable[..., Tensor], Sequence[str], dict[str, Any], str]] = []
        for node in graph.node:
            operator, names = _OPERATORS[node.op_type], list(node.input)
            options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            if known.keys() >= set(names):
                known[node.output[0]] = operator(*(known[name] for name in names), **options)
            else:
                self._steps.append((operator, names, options, node.output[0]))
        used = {name for _, names, _, _ in self._steps for name in names}
        self._constants = {name: known[name] for name in used & known.keys()}

    @classmethod
    def of(cls, path: Path, example: Floats, output: Floats) -> "Replay | None":
        """None unless it gives that output, which is ONNX Runtime's, for that example."""
        try:
            replay = cls(onnx.load(path).graph)
            error = np.linalg.norm(replay._forward(torch.tensor(example)).numpy() - output)
        except (LookupError, RuntimeError, TypeError, ValueError):  # Another operator, or form.
            return None
        return replay if error <= _AGREEMENT * np.linalg.norm(output) else None

    @torch.enable_grad()
    def gradient(self, example: Floats, towards: Floats) -> Floats:
        """Of the outputs' sum, each weighted by its entry in `towards`."""
        given = torch.tensor(example, requires_grad=True)
        # Summed here: given the weights itself, torch would take a second to import sympy.
        weighted = (self._forward(given) * torch.tensor(towards)).sum()
        (slopes,) = torch.autograd.grad(weighted, given)
        return slopes.numpy()

    def _forward(self, example: Tensor) -> Tensor:
        values: dict[str, Any] = {**self._constants, self._input: example[None]}
        for operator, names, options, result in self._steps:
            values[result] = operator(*(values[name] for name in names), **options)
        output: Tensor = values[self._output][0]
        return output


class Attribution:
    """Gradient times the difference from the image's average patch, at the backbone's tokens.

    Gradient times the tokens themselves would be zero, because heads normalise them.
    """

    def __init__(self, path: Path, run: Callable[[Floats], Floats]) -> None:
        self._path, self._run = path, run
        self._replays: dict[tuple[int, ...], Replay | None] = {}

    def of_patches(self, tokens: Floats, towards: Floats) -> Floats | None:
        if tokens.shape[-2:] != (1 + GRID**2, WIDTH):
            return None
        if tokens.shape not in self._replays:
            self._replays[tokens.shape] = Replay.of(self._path, tokens, self._run(tokens))
        if not (replay := self._replays[tokens.shape]):
            return None
        own = tokens - tokens[..., 1:, :].mean(axis=-2, keepdims=True)
        own[..., 0, :] = 0  # The class token has no place in the image.
        slopes = replay.gradient(tokens - _ON_THE_WAY * own, towards)
        by_layer = (slopes * own)[..., 1:, :].sum(axis=-1).reshape(-1, GRID, GRID)
        return np.asarray(by_layer.sum(axis=0), np.float32)
