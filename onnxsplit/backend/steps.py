"""Turns a node into a function from its inputs to a list of its outputs, which are never shared."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from .._core import prepare_node
from .._core import slice as slice_array
from ..operators import ONNX_DOMAINS, OPERATORS

Step = Callable[..., list[Any]]

_CONSTANT_TYPES = {"float": np.float32, "int": np.int64, "string": object}


class UnsupportedError(NotImplementedError):
    """The model needs an operator, a device or a feature that this backend lacks.

    It is not `BackendIsNotSupposedToImplementIt`, which ONNX's test runner counts as a pass.
    """


def describe(node: onnx.NodeProto) -> str:
    return f"node {node.name or next(iter(node.output), '')!r}"


def read_tensor(tensor: onnx.TensorProto) -> NDArray[Any]:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        # onnx would look for the file in the working directory, which is not the model's.
        raise ValueError(f"the external data of tensor {tensor.name!r} has not been loaded")
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        raise UnsupportedError(f"tensor {tensor.name!r} has element type {tensor.data_type}")
    return numpy_helper.to_array(tensor)


def read_constant(node: onnx.NodeProto) -> NDArray[Any]:
    if len(node.attribute) != 1 or node.input or len(node.output) != 1:
        raise ValueError(f"Constant {describe(node)} needs one attribute, one output and no input")
    attribute = node.attribute[0]
    if attribute.name == "value":
        return read_tensor(attribute.t)
    dtype = _CONSTANT_TYPES.get(attribute.name.removeprefix("value_").removesuffix("s"))
    if dtype is None:
        raise UnsupportedError(f"Constant {describe(node)}: {attribute.name!r} is not supported")
    value = np.array(helper.get_attribute_value(attribute), dtype)
    return np.vectorize(bytes.decode, otypes=[object])(value) if dtype is object else value


def identity(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [[slice_array(item, [], []) for item in value]]
    return [slice_array(value, [], [])]


def _sequence_at(sequence: list[Any], position: Any) -> list[Any]:
    index = np.asarray(position).item()
    if not -len(sequence) <= index < len(sequence):
        raise IndexError(f"SequenceAt: position {index} is outside a sequence of {len(sequence)}")
    return identity(sequence[index])


def _sequence_length(sequence: list[Any]) -> list[Any]:
    return [np.array(len(sequence), np.int64)]


_HELPERS: dict[str, tuple[Step, int]] = {
    "Identity": (identity, 1),
    "SequenceAt": (_sequence_at, 2),
    "SequenceLength": (_sequence_length, 1),
}


def make_step(node: onnx.NodeProto, opset: int | None) -> Step:
    op_type = node.op_type if node.domain in ONNX_DOMAINS else f"{node.domain}.{node.op_type}"
    if op_type in OPERATORS:
        return prepare_node(node, opset=opset)
    if op_type == "Constant":
        value = read_constant(node)
        return lambda: identity(value)
    if op_type not in _HELPERS:
        raise UnsupportedError(f"{describe(node)}: onnxsplit does not run the operator {op_type!r}")
    step, input_count = _HELPERS[op_type]
    if len(node.input) != input_count or not all(node.input) or len(node.output) != 1:
        raise ValueError(f"{op_type} {describe(node)} needs {input_count} inputs and one output")
    return step
