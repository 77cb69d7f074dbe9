"""Tensor types as plain values."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from onnx import GraphProto, TensorShapeProto, TypeProto, ValueInfoProto, helper

from .tensors import Array, element_type
from .text import as_text

type Dim = int | str | None
type Shape = tuple[Dim, ...]


class TensorType(NamedTuple):
    """What is known of a tensor, or of each tensor in a sequence.

    An unknown element type is 0, and an unknown rank is None. An optional counts as what it holds.
    """

    element: int = 0
    shape: Shape | None = None
    is_sequence: bool = False

    @classmethod
    def of(cls, proto: TypeProto) -> TensorType:
        if proto.HasField("optional_type"):
            return cls.of(proto.optional_type.elem_type)
        if proto.HasField("sequence_type"):
            return cls.of(proto.sequence_type.elem_type)._replace(is_sequence=True)
        tensor = proto.tensor_type
        shape = tuple(map(_dim, tensor.shape.dim)) if tensor.HasField("shape") else None
        return cls(tensor.elem_type, shape)

    @classmethod
    def of_array(cls, array: Array) -> TensorType:
        return cls(element_type(array.dtype), array.shape)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def length(self, axis: int) -> int | None:
        """The length of an axis, if it is fixed."""
        shape = self.shape or ()
        length = shape[axis] if -len(shape) <= axis < len(shape) else None
        return length if isinstance(length, int) else None

    def common(self, other: TensorType) -> TensorType:
        """What holds for a value that has either type."""
        element = self.element if self.element == other.element else 0
        if self.shape is None or other.shape is None or self.rank != other.rank:
            return TensorType(element, None, self.is_sequence)
        dims = (a if a == b else None for a, b in zip(self.shape, other.shape, strict=True))
        return TensorType(element, tuple(dims), self.is_sequence)

    def completed_by(self, other: TensorType) -> TensorType:
        """With the other type's rank and lengths where this one has none."""
        if self.shape is None or other.shape is None or self.rank != other.rank:
            return self._replace(shape=other.shape) if self.shape is None else self
        dims = (b if a is None else a for a, b in zip(self.shape, other.shape, strict=True))
        return self._replace(shape=tuple(dims))

    def without_symbols(self) -> TensorType:
        shape = self.shape and tuple(dim if isinstance(dim, int) else None for dim in self.shape)
        return self._replace(shape=shape)

    def to_proto(self) -> TypeProto:
        tensor = helper.make_tensor_type_proto(self.element, self.shape)
        return helper.make_sequence_type_proto(tensor) if self.is_sequence else tensor

    def declare(self, name: str) -> ValueInfoProto:
        return ValueInfoProto(name=name, type=self.to_proto() if self.element else None)

    def concrete_shape(self, lengths: Mapping[str, int]) -> tuple[int, ...] | None:
        """The shape with its symbols replaced, or None if any of it stays unknown."""
        if self.shape is None:
            return None
        dims = [evaluate(dim, lengths) if isinstance(dim, str) else dim for dim in self.shape]
        known = tuple(dim for dim in dims if dim is not None)
        return known if len(known) == len(dims) else None


def input_types(graph: GraphProto) -> dict[str, TensorType]:
    """The types of a graph's inputs. A tensor's dimension with no name gets one: `x[0]`."""
    types = {}
    for value in graph.input:
        name, kind = as_text(value.name), TensorType.of(value.type)
        if kind.shape is not None and not kind.is_sequence:
            dims = (f"{name}[{i}]" if dim is None else dim for i, dim in enumerate(kind.shape))
            kind = kind._replace(shape=tuple(dims))
        types[name] = kind
    return types


def required_inputs(graph: GraphProto) -> dict[str, TensorType]:
    """The `input_types` that have no initializer to fall back on."""
    tensors = *graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)
    defaults = {as_text(tensor.name) for tensor in tensors}
    return {name: kind for name, kind in input_types(graph).items() if name not in defaults}


def evaluate(symbol: str, lengths: Mapping[str, int]) -> int | None:
    """The length of a symbol, or of a sum of products such as `past + 2*tokens - 1`."""
    if symbol in lengths:
        return lengths[symbol]
    total = 0
    for term in symbol.replace("-", "+-1*").split("+"):
        factors = [_factor(text.strip(), lengths) for text in term.split("*")]
        if None in factors:
            return None
        total += math.prod(factor or 0 for factor in factors)
    return total if 0 <= total < 2**63 else None


def _factor(text: str, lengths: Mapping[str, int]) -> int | None:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else lengths.get(text)


def _dim(dim: TensorShapeProto.Dimension) -> Dim:
    # Some exporters write -1, or the same "?" everywhere, for a length that they do not know.
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return None if dim.dim_param in ("", "?") else as_text(dim.dim_param)
