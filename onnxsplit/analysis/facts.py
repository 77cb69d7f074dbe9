"""What is known of a value without a run, and how that passes through shape arithmetic."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto

from ..model import Array, Dim, Shape, TensorType, attribute_value, optional_input
from .cut import value_key

_MAX_PARTIAL = 2**10


class Fact(NamedTuple):
    """A value's type, and its elements if they are known.

    Shape arithmetic is often known in part. `elements` is then an array of objects, each an
    integer, a symbol or None. A sequence of known length has a fact for each of its `items`.
    """

    type: TensorType = TensorType()
    elements: Array | None = None
    items: tuple[Fact, ...] | None = None

    @classmethod
    def of(cls, array: Array) -> Fact:
        return cls(TensorType.of_array(array), None if array.dtype == object else array)

    @classmethod
    def of_lengths(cls, lengths: Any) -> Fact:
        array = np.array(lengths, object)
        if all(isinstance(item, int) for item in array.flat):
            array = array.astype(np.int64)
        return cls(TensorType(TensorProto.INT64, array.shape), array)

    @classmethod
    def of_items(cls, items: Sequence[Fact], element: int) -> Fact:
        kind = items[0].type if items else TensorType(element)
        for item in items:
            kind = kind.common(item.type)
        return cls(kind._replace(is_sequence=True), None, tuple(items))

    @property
    def value(self) -> Any:
        """The array, or a list of them for a sequence, if all of it is known."""
        if self.items is not None:
            values = [item.value for item in self.items]
            return None if any(value is None for value in values) else values
        return None if self.elements is None or self.elements.dtype == object else self.elements

    @property
    def partial(self) -> Array | None:
        """The elements of a small integer tensor of known shape, as objects."""
        if self.type.element not in (TensorProto.INT32, TensorProto.INT64) or self.type.is_sequence:
            return None
        if self.elements is not None:
            return self.elements.astype(object)
        shape = self.type.concrete_shape({})
        return None if shape is None or math.prod(shape) > _MAX_PARTIAL else np.full(shape, None)

    def common(self, other: Fact) -> Fact:
        return self if self.key() == other.key() else Fact(self.type.common(other.type))

    def key(self) -> Hashable:
        items = None if self.items is None else tuple(item.key() for item in self.items)
        return self.type, value_key(self.elements), items


def follow_lengths(node: NodeProto, inputs: Sequence[Fact], inferred: TensorType) -> Fact:
    """Improve on onnx's inference of a node's output, where lengths are known in part."""
    data = inputs[0] if inputs else Fact()
    shape = inferred.concrete_shape({})
    match node.op_type:
        case "Identity":
            return data
        case "Shape" if data.type.shape is not None:
            start, end = attribute_value(node, "start"), attribute_value(node, "end")
            return Fact.of_lengths(data.type.shape[start:end])
        case "Size" if (dims := data.type.concrete_shape({})) is not None:
            return Fact.of_lengths(math.prod(dims))
        case "SequenceConstruct":
            return Fact.of_items(inputs, data.type.element)
        case "SequenceEmpty":
            return Fact.of_items([], inferred.element)
        case "SequenceInsert" | "SequenceErase" if (items := _edited(node, inputs)) is not None:
            return Fact.of_items(items, data.type.element)
        case "SequenceLength" if data.items is not None:
            return Fact.of_lengths(len(data.items))
        case "SequenceAt" if data.items is not None and inputs[1].value is not None:
            return data.items[int(inputs[1].value.item())]
    is_lengths = inferred.element == TensorProto.INT64
    if is_lengths and shape is not None and (moved := _moved_elements(node, inputs)) is not None:
        return Fact.of_lengths(np.reshape(moved, shape))
    if (derived := _shape_from_lengths(node, inputs)) is not None:
        return Fact(inferred._replace(shape=derived))
    return Fact(inferred)


def _edited(node: NodeProto, inputs: Sequence[Fact]) -> list[Fact] | None:
    """The items after a SequenceInsert or SequenceErase, if its position is known."""
    inserts, items = node.op_type == "SequenceInsert", inputs[0].items
    if items is None or len(items) >= _MAX_PARTIAL:
        return None
    position = last = len(items) - (not inserts)
    if optional_input(node, 1 + inserts):
        if (value := inputs[1 + inserts].value) is None:
            return None
        position = int(value.item())
    if not -len(items) <= position <= last:
        return None
    before, after = items[:position], items[position:]
    return [*before, inputs[1], *after] if inserts else [*before, *after[1:]]


def _moved_elements(node: NodeProto, inputs: Sequence[Fact]) -> Any:
    if not inputs or (data := inputs[0].partial) is None:
        return None
    axis = attribute_value(node, "axis", 0)
    if node.op_type in ("Cast", "Flatten", "Reshape", "Squeeze", "Unsqueeze"):
        return data
    if node.op_type == "Gather" and inputs[1].value is not None:
        return np.array(np.take(data, inputs[1].value, axis), object)
    parts = [fact.partial for fact in inputs]
    if node.op_type == "Concat" and all(part is not None for part in parts):
        return np.concatenate([part for part in parts if part is not None], axis)
    return None


def _shape_from_lengths(node: NodeProto, inputs: Sequence[Fact]) -> Shape | None:
    if node.op_type not in ("ConstantOfShape", "Expand", "Reshape"):
        return None
    if (lengths := inputs[-1].partial) is None or lengths.ndim != 1:
        return None
    wanted, shape = tuple(lengths), inputs[0].type.shape
    if node.op_type == "ConstantOfShape":
        return wanted
    if node.op_type == "Reshape":
        return _reshaped(shape, wanted, attribute_value(node, "allowzero", 0))
    if shape is None:
        return None
    rank = max(len(shape), len(wanted))
    padded = ((1,) * (rank - len(dims)) + dims for dims in (shape, wanted))
    return tuple(map(_broadcast, *padded, strict=True))


def _broadcast(a: Dim, b: Dim) -> Dim:
    if a == 1 or b == 1 or a == b:
        return b if a == 1 else a
    return next((dim for dim in (a, b) if isinstance(dim, int)), None)


def _reshaped(shape: Shape | None, wanted: Shape, allows_zero: bool) -> Shape:
    old: Shape = (*(shape or ()), *[None] * len(wanted))
    dims = [old[i] if dim == 0 and not allows_zero else dim for i, dim in enumerate(wanted)]
    others = [dim for dim in dims if dim != -1]
    # A symbol in another place may be 0, and would then copy that place's length.
    moves = any(isinstance(dim, str) and dim != old[i] for i, dim in enumerate(dims))
    rest = None if shape is None or (moves and not allows_zero) else _quotient(shape, others)
    return tuple(rest if dim == -1 else dim for dim in dims)


def _quotient(dividend: Sequence[Dim], divisor: Sequence[Dim]) -> Dim:
    top, bottom = (math.prod(d for d in dims if isinstance(d, int)) for dims in (dividend, divisor))
    above, below = (Counter(d for d in dims if isinstance(d, str)) for dims in (dividend, divisor))
    if None in (*dividend, *divisor) or below - above or bottom <= 0 or top % bottom:
        return None
    left = list((above - below).elements())
    if not left:
        return top // bottom
    return left[0] if len(left) == 1 and top == bottom else None
