"""Tensor types as plain values."""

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
        dims = [lengths.get(dim) if isinstance(dim, str) else dim for dim in self.shape]
        known = tuple(dim for dim in dims if dim is not None)
        return known if len(known) == len(dims) else None


def _dim(dim: TensorShapeProto.Dimension) -> Dim:
    # Some exporters write -1, or the same "?" everywhere, for a length that they do not know.
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return None if dim.dim_param in ("", "?") else as_text(dim.dim_param)
