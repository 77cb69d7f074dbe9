"""Tensor types as plain values."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from onnx import TensorShapeProto, TypeProto

from .text import as_text

Dim: TypeAlias = int | str | None
Shape: TypeAlias = tuple[Dim, ...]


class TensorType(NamedTuple):
    """What is known of a tensor. An unknown element type is 0, and an unknown rank is None."""

    element: int = 0
    shape: Shape | None = None

    @classmethod
    def of(cls, proto: TypeProto) -> "TensorType":
        tensor = proto.tensor_type
        shape = tuple(map(_dim, tensor.shape.dim)) if tensor.HasField("shape") else None
        return cls(tensor.elem_type, shape)

    def concrete_shape(self, lengths: Mapping[str, int]) -> tuple[int, ...] | None:
        """The shape with its symbols replaced, or None if any of it stays unknown."""
        if self.shape is None:
            return None
        dims = [evaluate(dim, lengths) if isinstance(dim, str) else dim for dim in self.shape]
        known = tuple(dim for dim in dims if dim is not None)
        return known if len(known) == len(dims) else None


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
