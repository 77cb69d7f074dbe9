"""One conformance case, and the helpers that build one.

Expected outputs come from the indices that a case states and from NumPy, never from the extension:
otherwise our own backend could not fail.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from ..model import Array

Value: TypeAlias = Array | list[Array]

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
NEWEST_OPSET = onnx.defs.onnx_opset_version()
PLAIN = "the plainest case"


@dataclass(frozen=True)
class Case:
    """A model of one node with its inputs. `outputs` is None if a runtime must reject it."""

    name: str
    op_type: str
    opset: int
    topic: str
    model: onnx.ModelProto
    inputs: list[Array]
    outputs: list[Value] | None

    @property
    def folder(self) -> str:
        return f"test_{self.name}"

    def describe(self) -> dict[str, Any]:
        """The case's entry in the manifest and in the JSON report."""
        return {
            "name": self.name,
            "op_type": self.op_type,
            "opset": self.opset,
            "topic": self.topic,
            "must_reject": self.outputs is None,
        }


def make_case(
    node: onnx.NodeProto,
    opset: int,
    topic: str,
    variant: str,
    values: Mapping[str, Array],
    outputs: list[Value] | None,
    constant: bool = False,
) -> Case:
    """Wrap a node. With `constant`, every value but the data `x` is an initializer."""
    words = f"{node.op_type} {opset} {topic.removeprefix('the ')} {variant}"
    name = "_".join(re.findall(r"[a-z0-9]+", words.lower())) + ("_constant" if constant else "")
    fed = {key: value for key, value in values.items() if key == "x" or not constant}
    names = [output for output in node.output if output]
    graph = helper.make_graph(
        [node],
        name,
        [helper.make_value_info(key, _tensor_type(v, v.shape)) for key, v in fed.items()],
        [
            helper.make_value_info(key, _output_type(node, values["x"], outputs, index))
            for index, key in enumerate(names)
        ],
        [numpy_helper.from_array(v, key) for key, v in values.items() if key not in fed],
    )
    imports = [helper.make_opsetid("", opset)]
    # The oldest IR that fits, so that no runtime refuses a case for its envelope. Before IR 4
    # every initializer would have to be an input too.
    ir_version = max(4, helper.find_min_ir_version_for(imports, ignore_unknown=True))
    model = helper.make_model(
        graph, opset_imports=imports, ir_version=ir_version, producer_name="onnxsplit"
    )
    return Case(name, node.op_type, opset, topic, model, list(fed.values()), outputs)


def _tensor_type(like: Array, shape: Sequence[int | None] | None) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(like.dtype), shape)


def _output_type(
    node: onnx.NodeProto, data: Array, outputs: list[Value] | None, index: int
) -> onnx.TypeProto:
    if node.op_type == "SplitToSequence":
        return helper.make_sequence_type_proto(_tensor_type(data, None))
    # An invalid case states no lengths, so that only its node is a reason to reject it.
    return _tensor_type(data, [None] * data.ndim if outputs is None else np.shape(outputs[index]))


def element_types(op_type: str, opset: int) -> dict[str, np.dtype[Any]]:
    """The types that the operator's schema allows for the data, by their ONNX names."""
    constraints = onnx.defs.get_schema(op_type, opset).type_constraints
    allowed = next(c.allowed_type_strs for c in constraints if c.type_param_str == "T")
    names = [text.removeprefix("tensor(").removesuffix(")") for text in allowed]
    codes = {name: onnx.TensorProto.DataType.Value(name.upper()) for name in names}
    return {name: helper.tensor_dtype_to_np_dtype(code) for name, code in codes.items()}


def sample(shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
    """Data in which a misplaced element shows."""
    count, dtype = math.prod(shape), np.dtype(dtype)
    numbers = np.arange(count).reshape(shape)
    if dtype.kind == "O":
        words = [f"{i}é字" * (i % 4) for i in range(count)]
        return np.array(words, dtype).reshape(shape)
    if dtype.kind == "b":
        return np.array([i.bit_count() % 2 for i in range(count)], dtype).reshape(shape)
    if dtype.kind == "c":
        return (numbers - 0.5j * numbers).astype(dtype)
    if dtype.kind in "iu":
        # Near the top of the range, which a detour through floats would round.
        return np.array(np.iinfo(dtype.name).max, dtype) - (numbers % 127).astype(dtype)
    return numbers.astype(dtype)


def special_floats() -> Array:
    """Six values that arithmetic in place of a copy would alter."""
    return np.array([-0.0, np.nan, np.inf, -np.inf, 1e-45, 3.4e38], np.float32)


def pick(data: Array, axis: int, indices: Iterable[int]) -> Array:
    return np.take(data, np.fromiter(indices, np.intp), axis)


def cut(data: Array, axis: int, sizes: Sequence[int]) -> list[Array]:
    """Consecutive parts of the stated sizes."""
    parts = np.split(data, list(accumulate(sizes)), axis)
    return [part.copy() for part in parts[:-1]]
