"""One node on one shape, and what the rules make of it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from onnx import NodeProto

from .._core import SplitError, infer_shapes, resolve_node
from ..model import Dim, Shape, attribute_value, intended, is_unbind, with_plain_names

# Faults that another length may cure, and those where it may if the indices are computed.
_LENGTH_FAULTS = ("sizes-sum", "uneven-split", "negative-last-part")
_COMPUTED_LENGTH_FAULTS = ("negative-size", "chunk-length", "zero-step")
_ANY_RANK = 64
_USUAL_LENGTH = 4


class Range(NamedTuple):
    """What a Slice takes of one axis: its bounds as written, and the items that they come to."""

    axis: int
    start: int
    end: int
    step: int
    items: range | None = None  # if the length of the axis is known

    @property
    def has_disputed_end(self) -> bool:
        """The spec takes nothing here, and onnxruntime runs to the front of the axis."""
        return self.step < 0 and self.end in (2**31 - 1, 2**63 - 1)


@dataclass(frozen=True, eq=False)
class Cut:
    """A Split, SplitToSequence or Slice node with the shape of its data and its sizes or bounds.

    Any of those may be unknown. The node is read by what it means, whatever its form, and every
    answer comes from the rules in C. Where the rank is unknown, a negative axis stays negative.
    """

    node: NodeProto
    element: int
    shape: Shape | None
    indices: tuple[Any, ...]  # the inputs after the first; None if absent or unknown
    constant: tuple[bool, ...]  # which of those the model fixes

    @cached_property
    def meant(self) -> tuple[NodeProto, list[Any]]:
        return intended(self.node, self.indices)

    @cached_property
    def _dims(self) -> Shape:
        return (None,) * _ANY_RANK if self.shape is None else self.shape

    @cached_property
    def _resolution(self) -> Any:
        node, indices = self.meant
        try:
            return resolve_node(node, self._dims, *indices)
        except SplitError as error:
            return error.with_traceback(None)

    @property
    def fault(self) -> SplitError | None:
        """The rule that the node breaks even as it is meant."""
        return self._resolution if isinstance(self._resolution, SplitError) else None

    @property
    def has_length_fault(self) -> bool:
        code = self.fault.code if self.fault else None
        return code in _LENGTH_FAULTS or (
            code in _COMPUTED_LENGTH_FAULTS and not all(self.constant)
        )

    @cached_property
    def parts(self) -> Any:
        """Each part's shape. For a sequence of unknown length, the one shape that they share."""
        if self.fault:
            return None
        node, indices = self.meant
        shapes = infer_shapes(node, self._dims, *indices)
        return shapes[0] if node.op_type == "SplitToSequence" else shapes

    @cached_property
    def axis(self) -> int | None:
        """The axis that is split. It is known even if the sizes do not fit. Slice has none."""
        if not self.fault:
            return None if self._resolution[0] is None else self._signed(self._resolution[0])
        if self.node.op_type == "Slice":
            return None
        bare = NodeProto(op_type="Split", input=["x"], output=["y"])
        bare.attribute.extend(a for a in self.node.attribute if a.name == "axis")
        whole = Cut(bare, 0, self.shape, (), ())
        return None if whole.fault else whole.axis

    def _signed(self, axis: int) -> int:
        return axis - _ANY_RANK if self.shape is None and axis >= _ANY_RANK // 2 else axis

    @property
    def length(self) -> Dim:
        return None if self.axis is None else self._dims[self.axis]

    @property
    def sizes(self) -> list[int] | None:
        return None if self.fault else self._resolution[1]

    @property
    def is_uneven(self) -> bool:
        """Whether the node relies on the rule for a shorter or empty last part."""
        return not self.fault and self._resolution[2]

    @cached_property
    def ranges(self) -> list[Range] | None:
        """For a valid Slice whose bounds are all known."""
        if self.fault or self._resolution[3] is None:
            return None
        ranges = []
        for axis, start, end, step, first in self._resolution[3]:
            count = self.parts[0][axis]
            items = range(first, first + count * step, step) if isinstance(count, int) else None
            ranges.append(Range(self._signed(axis), start, end, step, items))
        return ranges

    @property
    def disputed_ranges(self) -> list[Range]:
        """Those on which runtimes depart from the spec, by slicing as Python does or otherwise."""
        return [
            r
            for r in self.ranges or ()
            if isinstance(length := self._dims[r.axis], int)
            and (r.has_disputed_end or r.items != range(length)[r.start : r.end : r.step])
        ]

    @cached_property
    def frozen_length(self) -> int | None:
        """The one length of the axis that constant sizes allow."""
        if self.axis is None or not all(self.constant):
            return None
        sizes = self.with_length(None).sizes
        return None if sizes is None else sum(sizes)

    @property
    def equal_parts(self) -> int | None:
        """How many parts a Split with no sizes makes."""
        node = self.node
        if node.op_type != "Split" or any(node.input[1:]) or attribute_value(node, "split"):
            return None
        count = attribute_value(node, "num_outputs", len(node.output))
        return count if isinstance(count, int) and count > 0 else None

    @property
    def has_two_kinds_of_sizes(self) -> bool:
        """Whether an attribute has sizes, and so does an input that may say otherwise."""
        return attribute_value(self.node, "split") is not None and not all(self.constant)

    @property
    def is_unbind(self) -> bool:
        return is_unbind(self.node, next(iter(self.indices), None))

    @property
    def has_empty_axis(self) -> bool:
        """Whether an axis that the node cuts has nothing in it."""
        return 0 in (self.length, *(self._dims[r.axis] for r in self.ranges or ()))

    @property
    def is_misfit(self) -> bool:
        """Whether another length might suit the node better."""
        return self.has_length_fault or self.is_uneven or self.has_empty_axis

    @property
    def wanted_length(self) -> int | None:
        """A length of the axis that suits the node: the sum of its sizes, or one that divides."""
        if count := self.equal_parts:
            length = self.length if isinstance(self.length, int) else 0
            return count * max(1, -(-length // count))
        sizes = None if self.axis is None else self.with_length(None).sizes
        return None if sizes is None else sum(sizes)

    def suited(self) -> Cut:
        """The cut on a shape that suits the node, with nothing left empty that need not be."""
        if not self.is_misfit or self.shape is None:
            return self
        filled = replace(self, shape=tuple(_USUAL_LENGTH if n == 0 else n for n in self.shape))
        return filled if self.wanted_length is None else filled.with_length(self.wanted_length)

    @property
    def is_known(self) -> bool:
        """Whether there is enough to run the node."""
        pairs = zip(self.node.input[1:], self.indices, strict=True)
        has_indices = all(value is not None for name, value in pairs if name)
        return has_indices and self.element != 0 and all(isinstance(d, int) for d in self._dims)

    @property
    def element_count(self) -> int:
        """The size of the input. An empty axis counts as 1, since the others still cost loops."""
        return math.prod(max(dim, 1) for dim in self._dims if isinstance(dim, int))

    def with_length(self, length: Dim, axis: int | None = None) -> Cut:
        axis = self.axis if axis is None else axis
        if self.shape is None or axis is None:
            return self
        return replace(self, shape=(*self.shape[:axis], length, *self.shape[axis + 1 :]))

    def with_all_outputs(self) -> Cut:
        """A Split with an output for each part that `num_outputs` counts."""
        node = with_plain_names(self.node)
        node.output.extend([""] * ((self.equal_parts or 0) - len(node.output)))
        return replace(self, node=node)

    def with_open_axes_at(self, length: int) -> Cut:
        shape = self.shape and tuple(d if isinstance(d, int) else length for d in self.shape)
        return replace(self, shape=shape)

    def key(self) -> Hashable:
        """Equal for cuts that differ only in names."""
        form = with_plain_names(self.node).SerializeToString()
        return form, self.element, self.shape, tuple(map(value_key, self.indices)), self.constant

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the cached answers."""
        return Cut, (self.node, self.element, self.shape, self.indices, self.constant)


def value_key(value: Any, by_shape: bool = False) -> Hashable:
    """Equal for equal arrays. With `by_shape`, large ones count as equal if their shapes are."""
    if isinstance(value, list):
        return tuple(value_key(item, by_shape) for item in value)
    if value is None:
        return None
    if by_shape and value.size > 64:
        return value.dtype, value.shape
    return value.dtype, value.shape, tuple(value.flat) if value.dtype == object else value.tobytes()
