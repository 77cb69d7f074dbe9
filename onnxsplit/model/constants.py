"""Find the values that a model fixes."""

from typing import Any, Protocol

import numpy as np
from onnx import NodeProto, TensorProto

from ..operators import is_op
from .nodes import attribute_value
from .tensors import Array
from .walk import Scope

_LITERAL_DTYPES: dict[str, Any] = {
    "value_int": np.int64,
    "value_ints": np.int64,
    "value_float": np.float32,
    "value_floats": np.float32,
}


class TensorReader(Protocol):
    """`LoadedModel.data`, or a `FlatModel`."""

    def read(self, tensor: TensorProto) -> Array: ...


def constant_value(scope: Scope, name: str, data: TensorReader) -> Array | None:
    """The value of an initializer or Constant node, seen through Identity nodes, or None.

    An initializer that is also a graph input is only a default, so it does not count.
    """
    seen = set()
    while name not in seen and (owner := scope.owner(name)):
        seen.add(name)
        scope, producer = owner, owner.producers[name]
        if isinstance(producer, TensorProto):
            return data.read(producer)
        if producer is not None and is_op(producer, "Constant"):
            return _constant_node_value(producer, data)
        if producer is not None and is_op(producer, "Identity") and producer.input:
            name = producer.input[0]
    return None


def _constant_node_value(node: NodeProto, data: TensorReader) -> Array | None:
    if isinstance(tensor := attribute_value(node, "value"), TensorProto):
        return data.read(tensor)
    for name, dtype in _LITERAL_DTYPES.items():
        if (literal := attribute_value(node, name)) is not None:
            return np.array(literal, dtype)
    return None
