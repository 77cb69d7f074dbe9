"""Run one node in onnxruntime and in onnxsplit, and compare the bits. This runs in the child."""

import functools
import math
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

from .._core import run_node
from ..child import plain_message, runtime
from ..model import Array, TensorType, element_type, numpy_dtype, schema_at
from .case import Case, renamed
from .difference import Comparison, compare_parts
from .findings import is_valid


def compare(case: Case, data: Array | None) -> Comparison:
    """Compare on `data`, or else on generated data of the case's shape."""
    assert case.opset is not None
    opset = min(case.opset, runtime.newest_opset())
    if _since(case.node, opset) != _since(case.node, case.opset):
        return Comparison("unsupported", f"it loads opsets up to {opset}")
    data = _distinct_data(case) if data is None else data
    node = renamed(case.node)
    model, feeds = _one_node_model(node, opset, data, case)
    try:
        actual = runtime.Session(model.SerializeToString()).run(feeds)
    except runtime.UnsupportedError as error:
        return Comparison("unsupported", plain_message(str(error)))
    except Exception as error:
        return Comparison("rejected", plain_message(str(error)))
    if not is_valid(case):
        return Comparison("mismatch", "it runs this node, which the spec forbids")
    expected = run_node(node, [data, *case.indices], opset=case.opset)
    return compare_parts(_parts(expected), _parts(actual))


def _since(node: NodeProto, opset: int) -> int | None:
    """The version of the operator that an opset has."""
    schema = schema_at(node.op_type, opset)
    return None if schema is None else schema.since_version


def _one_node_model(
    node: NodeProto, opset: int, data: Array, case: Case
) -> tuple[ModelProto, dict[str, Array]]:
    """Constants stay constants, since onnxruntime also reads those when it loads a model."""
    feeds, initializers = {"x0": data}, []
    for name, value, constant in zip(node.input[1:], case.indices, case.constant, strict=True):
        if value is not None and constant:
            initializers.append(numpy_helper.from_array(value, name))
        elif value is not None:
            feeds[name] = value
    inputs = [
        helper.make_tensor_value_info(name, element_type(value.dtype), value.shape)
        for name, value in feeds.items()
    ]
    outputs = [ValueInfoProto(name=name) for name in node.output if name]
    graph = helper.make_graph([node], "check", inputs, outputs, initializers)
    return runtime.model_of(graph, {"": opset}), feeds


def _distinct_data(case: Case) -> Array:
    """A model's own values are often zeros or repeats, which would hide a misplaced element."""
    shape = TensorType(case.element, case.shape).concrete_shape({})
    assert shape is not None
    pattern, count = _pattern(case.element), math.prod(shape)
    return pattern[:count].reshape(shape) if count <= pattern.size else np.resize(pattern, shape)


@functools.cache
def _pattern(element: int) -> Array:
    """0, 1, 2 and so on, so that a wrong value shows where it came from; then random bits."""
    dtype = numpy_dtype(element)
    assert dtype is not None
    if dtype.kind == "O":
        return np.arange(2**12 + 3).astype(str).astype(object)
    count, rng = 2**20 + 7, np.random.default_rng(0)
    if dtype.kind == "b":
        return rng.integers(2, size=count).astype(bool)
    pattern = rng.integers(256, size=count * dtype.itemsize, dtype=np.uint8).view(dtype)
    pattern[:128] = np.arange(128).astype(dtype)
    return pattern


def _parts(outputs: list[Any]) -> list[Array]:
    is_sequence = bool(outputs) and isinstance(outputs[0], list)
    return outputs[0] if is_sequence else [part for part in outputs if part is not None]
