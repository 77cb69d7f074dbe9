"""The values that pass through a traced model, and how far each can be trusted."""

import enum
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from ..model import Array, is_random

# Operators whose output shape depends on the values of their inputs, from this input on.
_SHAPED_BY_VALUES = {
    **dict.fromkeys(["ConstantOfShape", "NonMaxSuppression", "NonZero", "Range", "Unique"], 0),
    **dict.fromkeys(["Compress", "Expand", "OneHot", "Pad", "Reshape", "Resize", "SequenceAt"], 1),
    **dict.fromkeys(["Slice", "Split", "SplitToSequence", "Tile", "TopK", "Upsample"], 1),
}


class Origin(enum.IntEnum):
    """What a value depends on. A fault that generated data causes is not the model's."""

    CONSTANT = 0
    REAL = 1  # the shapes of the inputs, or data that the user gave
    GENERATED = 2  # generated data, though its shape is real
    GENERATED_SHAPE = 3


class Value(NamedTuple):
    data: Any  # an array, or a list of them for a sequence
    origin: Origin


def output_origin(node: NodeProto, inputs: list[Value | None]) -> Origin:
    origins = [value.origin if value else Origin.CONSTANT for value in inputs]
    origin = max(origins, default=Origin.CONSTANT)
    if node.op_type in ("Shape", "Size", "SequenceLength"):
        return Origin(origin - 1) if origin >= Origin.GENERATED else origin
    if is_random(node):
        return max(origin, Origin.GENERATED)
    if Origin.GENERATED in origins[_SHAPED_BY_VALUES.get(node.op_type, len(origins)) :]:
        return Origin.GENERATED_SHAPE
    return origin


def placeholder(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    """Ones that take no memory, to stand for a tensor of which only the type is known."""
    return np.broadcast_to(np.array("1" if dtype.kind == "O" else 1, dtype), shape)


def is_placeholder(data: object) -> bool:
    return isinstance(data, np.ndarray) and data.size > 1 and not any(data.strides)
