"""One conformance case, and the helpers that build one.

Expected outputs come from the indices that a case states and from NumPy, never from the extension:
otherwise our own backend could not fail.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from ..model import Array, TensorType, build_model, element_type
from ..samples import generate

type Value = Array | list[Array]

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
NEWEST_OPSET = onnx.defs.onnx_opset_version()
PLAIN = "the plainest case"


@dataclass(frozen=True)
class Case:
    """A model with its inputs. `outputs` is None if a runtime must reject it."""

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

    @property
    def feeds(self) -> dict[str, Array]:
        names = (value.name for value in self.model.graph.input)
        return dict(zip(names, self.inputs, strict=True))

    @property
    def is_fed(self) -> bool:
        """Whether sizes or bounds come at run time."""
        return len(self.inputs) > 1

    @property
    def returns_sequence(self) -> bool:
        return bool(self.model.graph.node[-1].op_type == "SplitToSequence")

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
) -> Case:
    """Wrap a node, with every value fed. The data `x` comes first."""
    words = f"{node.op_type} {opset} {topic.removeprefix('the ')} {variant}"
    names = enumerate(filter(None, node.output))
    model = build_model(
        [node],
        {name: TensorType.of_array(value) for name, value in values.items()},
        {name: _output_type(node, values["x"], outputs, index) for index, name in names},
        opset,
    )
    model.graph.name = "_".join(re.findall(r"[a-z0-9]+", words.lower()))
    return Case(model.graph.name, node.op_type, opset, topic, model, [*values.values()], outputs)


def _output_type(
    node: onnx.NodeProto, data: Array, outputs: list[Value] | None, index: int
) -> TensorType:
    element = element_type(data.dtype)
    if node.op_type == "SplitToSequence":
        return TensorType(element, is_sequence=True)
    # An invalid case states no lengths, so that only its node is a reason to reject it.
    return TensorType(element, (None,) * data.ndim if outputs is None else np.shape(outputs[index]))


def element_types(op_type: str, opset: int) -> dict[str, np.dtype[Any]]:
    """The types that the operator's schema allows for the data, by their ONNX names."""
    constraints = onnx.defs.get_schema(op_type, opset).type_constraints
    allowed = next(c.allowed_type_strs for c in constraints if c.type_param_str == "T")
    names = [text.removeprefix("tensor(").removesuffix(")") for text in allowed]
    codes = {name: onnx.TensorProto.DataType.Value(name.upper()) for name in names}
    return {name: helper.tensor_dtype_to_np_dtype(code) for name, code in codes.items()}


def sample(shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
    return generate(element_type(np.dtype(dtype)), shape, "fragile")


def special_floats() -> Array:
    """Six values that arithmetic in place of a copy would alter."""
    return np.array([-0.0, np.nan, np.inf, -np.inf, 1e-45, 3.4e38], np.float32)


def pick(data: Array, axis: int, indices: Iterable[int]) -> Array:
    return np.take(data, np.fromiter(indices, np.intp), axis)


def cut(data: Array, axis: int, sizes: Sequence[int]) -> list[Array]:
    """Consecutive parts of the stated sizes."""
    parts = np.split(data, list(accumulate(sizes)), axis)
    return [part.copy() for part in parts[:-1]]
