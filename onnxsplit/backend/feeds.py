"""Matches the values that a caller passes to the inputs that a graph declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
from onnx import helper

from .._core import slice as slice_array
from .steps import UnsupportedError

ANY_LENGTH = -1


@dataclass(frozen=True)
class GraphInput:
    slot: int
    name: str
    dtype: np.dtype[Any] | None
    dims: tuple[int, ...] | None
    is_sequence: bool
    has_default: bool

    @classmethod
    def declared_by(cls, info: onnx.ValueInfoProto, slot: int, has_default: bool) -> Self:
        is_sequence = info.type.HasField("sequence_type")
        item = info.type.sequence_type.elem_type if is_sequence else info.type
        if item.WhichOneof("value") not in ("tensor_type", None):
            raise UnsupportedError(f"input {info.name!r} is not a tensor or a sequence of tensors")
        tensor = item.tensor_type
        if tensor.elem_type not in (onnx.TensorProto.UNDEFINED, *helper.get_all_tensor_dtypes()):
            raise UnsupportedError(f"input {info.name!r} has element type {tensor.elem_type}")
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type) if tensor.elem_type else None
        dims = tuple(
            max(dim.dim_value, ANY_LENGTH) if dim.HasField("dim_value") else ANY_LENGTH
            for dim in tensor.shape.dim
        )
        shape = dims if tensor.HasField("shape") else None
        return cls(slot, info.name, dtype, shape, is_sequence, has_default)

    def accept(self, value: Any) -> Any:
        if self.is_sequence:
            return [self._accept_tensor(item) for item in value]
        return self._accept_tensor(value)

    def _accept_tensor(self, value: Any) -> Any:
        array = slice_array(value, [], [], copy=False)  # asarray that refuses to drop a mask
        if self.dtype is not None and not _is_same_type(array.dtype, self.dtype):
            raise TypeError(f"input {self.name!r} must be {self.dtype}, not {array.dtype}")
        if self.dims is not None and (
            len(self.dims) != array.ndim
            or any(d not in (ANY_LENGTH, n) for d, n in zip(self.dims, array.shape, strict=True))
        ):
            declared = tuple(None if d == ANY_LENGTH else d for d in self.dims)
            raise ValueError(f"input {self.name!r} must have shape {declared}, not {array.shape}")
        return array


def _is_same_type(given: np.dtype[Any], declared: np.dtype[Any]) -> bool:
    if declared.kind == "O":
        return given.kind in "OUST"
    return bool(np.can_cast(given, declared, casting="equiv"))


def _by_name(inputs: list[GraphInput], given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    values = given if isinstance(given, list | tuple) else [given]
    required = [each.name for each in inputs if not each.has_default]
    for names in (required, [each.name for each in inputs]):
        if len(names) == len(values):
            return dict(zip(names, values, strict=True))
    raise ValueError(f"the model takes {len(required)} inputs {required}, but got {len(values)}")


def bind(inputs: list[GraphInput], defaults: tuple[Any, ...], given: Any) -> tuple[Any, ...]:
    """Return the value of every slot at the start of a run."""
    feeds = _by_name(inputs, given)
    names = [each.name for each in inputs]
    if unknown := feeds.keys() - set(names):
        raise ValueError(f"the model has no input {min(unknown)!r}; its inputs are {names}")
    slots = list(defaults)
    for each in inputs:
        if each.name in feeds:
            slots[each.slot] = each.accept(feeds[each.name])
        elif not each.has_default:
            raise ValueError(f"input {each.name!r} is missing")
    return tuple(slots)
