"""What each value of a traced run depends on. A fault that our data causes is not the model's."""

import enum
import functools
import operator
from collections.abc import Sequence

from onnx import NodeProto

from ..model import is_random

# Operators whose output shape depends on the values of their inputs, from this input on.
_SHAPED_BY_VALUES = {
    **dict.fromkeys(["ConstantOfShape", "NonMaxSuppression", "NonZero", "Range", "Unique"], 0),
    **dict.fromkeys(["Compress", "Expand", "OneHot", "Pad", "Reshape", "Resize", "SequenceAt"], 1),
    **dict.fromkeys(["Slice", "Split", "SplitToSequence", "Tile", "TopK", "Upsample"], 1),
}


class Origin(enum.IntFlag):
    CONSTANT = 0
    VARIES = 1  # with the shapes of the inputs, or with data that the user gave
    GENERATED = 2  # its elements come from generated data
    GENERATED_SHAPE = 4  # so does its shape
    ASSUMED = 8  # it follows from something that could not be computed


def union(origins: Sequence[Origin]) -> Origin:
    return functools.reduce(operator.or_, origins, Origin.CONSTANT)


def output_origin(node: NodeProto, inputs: Sequence[Origin]) -> Origin:
    origin = union(inputs)
    if node.op_type in ("Shape", "Size", "SequenceLength"):
        is_generated = Origin.GENERATED_SHAPE in origin
        origin &= Origin.VARIES | Origin.ASSUMED
        return origin | Origin.GENERATED if is_generated else origin
    if is_random(node):
        return origin | Origin.VARIES | Origin.GENERATED
    return origin | decided_by(inputs[_SHAPED_BY_VALUES.get(node.op_type, len(inputs)) :])


def decided_by(inputs: Sequence[Origin]) -> Origin:
    """For a value whose shape follows from the elements of these."""
    origin = union(inputs)
    return origin | Origin.GENERATED_SHAPE if Origin.GENERATED in origin else origin
