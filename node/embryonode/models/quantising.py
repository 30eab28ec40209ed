"""Rewrites networks for skimming on a processor: 8-bit products, and fused attention.

Activations are rounded on one scale for each image, and a few of a transformer's channels are far
larger than the rest. So part of each channel's range is first moved into the weights (SmoothQuant,
Xiao et al. 2023), and what rounding the weights costs on average is put back in the bias.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from embryonode.sdk import Floats

_CONTRIBUTED = "com.microsoft"


def quantise(source: Path, examples: Floats, target: Path, *, heads: int) -> Floats:
    """`examples` show the channels' ranges. Returns the outputs of `source` for them."""
    model = onnx.load(source)
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    takers = {name: node for node in graph.node for name in node.input}
    products = [n for n in graph.node if n.op_type == "MatMul" and n.input[1] in constants]
    norms = {n.output[0]: n.input[1:] for n in graph.node if n.op_type == "LayerNormalization"}
    outputs, *inputs = _values(model, [node.input[0] for node in products], examples)
    nodes = list(graph.node)
    # A block has four products: to queries, keys and values; from attention; and its MLP's two.
    for projection, mixing in zip(products[::4], products[1::4], strict=True):
        packed, attended = takers[projection.output[0]].output[0], mixing.input[0]
        three = [f"{packed}.{part}" for part in ("query", "key", "value")]
        nodes[nodes.index(takers[projection.output[0]]) + 1 : nodes.index(mixing)] = [
            helper.make_node("Split", [packed], three, axis=2, num_outputs=3),
            helper.make_node(
                "MultiHeadAttention", three, [attended], domain=_CONTRIBUTED, num_heads=heads
            ),
        ]
    for product, seen in zip(products, inputs, strict=True):
        addition, (given, name) = takers[product.output[0]], product.input
        (bias,) = (constants[each] for each in addition.input if each in constants)
        weights, last = constants[name], addition
        nodes.remove(addition)
        if (scaling := takers[addition.output[0]]).op_type == "Mul":  # DINOv2's LayerScale.
            (factors,) = (constants[each] for each in scaling.input if each in constants)
            weights, bias, last = weights * factors, bias * factors, scaling
            nodes.remove(scaling)
        parts = _in_8_bits(weights, bias, seen.reshape(-1, seen.shape[-1]))
        constants |= {f"{name}.{part}": value for part, value in parts.items()}
        if given in norms:  # Its own factors can do the evening.
            constants |= {each: constants[each] * parts["evening"] for each in norms[given]}
        else:
            evening = helper.make_node("Mul", [given, f"{name}.evening"], [f"{name}.even"])
            nodes.insert(nodes.index(product), evening)
            given = evening.output[0]
        operands = [given, f"{name}.weights", f"{name}.scale", "", f"{name}.bias"]
        nodes[nodes.index(product)] = helper.make_node(
            "DynamicQuantizeMatMul", operands, last.output, domain=_CONTRIBUTED
        )
    used = {name for node in nodes for name in node.input}
    kept = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used]
    rewritten = helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output[:1], kept),
        opset_imports=[*model.opset_import, helper.make_opsetid(_CONTRIBUTED, 1)],
        ir_version=model.ir_version,
    )
    with TemporaryDirectory(dir=target.parent) as scratch:
        onnx.save(rewritten, partial := Path(scratch) / target.name)
        partial.replace(target)
    return outputs


def with_8_bit_products(source: Path) -> bytes:
    """It multiplies by the 8-bit weights that `export` stored, without widening them."""
    model = onnx.load(source)
    graph, narrow = model.graph, set()
    stored = {each.name: each for each in graph.initializer}
    uses = Counter(name for node in graph.node for name in node.input)
    for node in graph.node:
        name = node.input[1] if node.op_type == "MatMul" else ""
        if f"{name}.8" in stored and len(stored[f"{name}.8"].dims) == 2 and uses[name] == 1:
            node.op_type, node.domain = "DynamicQuantizeMatMul", _CONTRIBUTED
            node.input[1:] = [f"{name}.8", f"{name}.scale"]
            del stored[f"{name}.scale"].dims[0]
            narrow |= {name, f"{name}.32"}
    for node in [each for each in graph.node if each.output[0] in narrow]:
        graph.node.remove(node)
    model.opset_import.append(helper.make_opsetid(_CONTRIBUTED, 1))
    return bytes(model.SerializeToString())


def _values(model: onnx.ModelProto, names: Sequence[str], examples: Floats) -> list[Floats]:
    """The model's output, and then the named values, each for all of the examples."""
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    runs = [session.run(None, {model.graph.input[0].name: each[None]}) for each in examples]
    return [np.concatenate(values) for values in zip(*runs, strict=True)]


def _in_8_bits(weights: Floats, bias: Floats, seen: Floats) -> dict[str, np.ndarray]:
    reach = np.maximum(np.abs(seen).max(axis=0), 1e-2)
    moved = np.sqrt(reach / np.maximum(np.linalg.norm(weights, axis=1), 1e-4))[:, None]
    scale = np.abs(weights * moved).max(axis=0) / 127 + np.float32(1e-12)
    rounded = np.rint(weights * moved / scale)
    lost = seen.mean(axis=0) @ (weights - rounded * scale / moved)
    return {
        "evening": 1 / moved[:, 0],
        "weights": rounded.astype(np.int8),
        "scale": scale,
        "bias": bias + lost,
    }
