"""One node with one input shape and one set of sizes or bounds, and what the spec makes of it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from onnx import NodeProto, helper

from .._core import SplitError, infer_shapes
from ..model import BOUNDS, Array, Dim, Shape, attribute_value, form_error, is_unbind

# Errors that another length of the axis would cure.
LENGTH_ERRORS = ("sizes-sum", "uneven-split", "negative-last-part")


@dataclass(frozen=True, eq=False)
class Case:
    node: NodeProto
    opset: int | None
    element: int
    shape: Shape
    indices: tuple[Array | None, ...]  # the inputs after the first; None if absent or unknown
    constant: tuple[bool, ...]  # which of those the model fixes

    @cached_property
    def reading_opset(self) -> int | None:
        """A node in the wrong form for its opset is read by its form, to find its other faults."""
        return None if form_error(self.node, self.opset) else self.opset

    @cached_property
    def _inferred(self) -> list[Any] | SplitError:
        # A blank output still takes its part.
        node = self.node if all(self.node.output) else renamed(self.node, name_blanks=True)
        try:
            return infer_shapes(node, self.shape, *self.indices, opset=self.reading_opset)
        except SplitError as error:
            return error

    @property
    def error(self) -> SplitError | None:
        return self._inferred if isinstance(self._inferred, SplitError) else None

    @property
    def has_length_error(self) -> bool:
        return self.error is not None and self.error.code in LENGTH_ERRORS

    @property
    def parts(self) -> list[Shape] | None:
        """The shape of each output, or of each element of the sequence."""
        if isinstance(self._inferred, SplitError):
            return None
        parts = self._inferred[0] if self.node.op_type == "SplitToSequence" else self._inferred
        return parts if isinstance(parts, list) else None

    @cached_property
    def axis(self) -> int | None:
        """The axis that is split, counted from the front. Slice has none."""
        axis, rank = attribute_value(self.node, "axis", 0), len(self.shape)
        is_valid = isinstance(axis, int) and -rank <= axis < rank
        return axis % rank if is_valid and self.node.op_type != "Slice" else None

    @property
    def length(self) -> Dim:
        return None if self.axis is None else self.shape[self.axis]

    @cached_property
    def sizes(self) -> list[int] | None:
        """The length of each part, if the node is valid and they are known."""
        if self.axis is None or self.parts is None:
            return None
        rank = len(self.shape)
        sizes = [part[self.axis] if len(part) == rank else 1 for part in self.parts]
        known = [size for size in sizes if isinstance(size, int)]
        return known if len(known) == len(sizes) else None

    @cached_property
    def frozen_length(self) -> int | None:
        """The one length of the axis that constant sizes allow."""
        if self.axis is None or not all(self.constant):
            return None
        given = self.indices[0].tolist() if self.indices and self.indices[0] is not None else None
        sizes = attribute_value(self.node, "split", given)
        if not isinstance(sizes, list) or self.with_length(None).error:
            return None
        total = sum(map(int, sizes))
        return total if total < 2**63 else None

    @property
    def equal_parts(self) -> int | None:
        """How many parts a Split with no sizes makes."""
        node = self.node
        if node.op_type != "Split" or any(node.input[1:]) or attribute_value(node, "split"):
            return None
        count = attribute_value(node, "num_outputs", len(node.output))
        return count if isinstance(count, int) and count > 0 else None

    @property
    def is_uneven(self) -> bool:
        """Whether the node relies on the rule for a shorter or empty last part."""
        count, length = self.equal_parts, self.length
        if self.error or not count or count == 1 or not isinstance(length, int):
            return False
        return length % count != 0 or length == 0

    @property
    def is_unbind(self) -> bool:
        return is_unbind(self.node, next(iter(self.indices), None))

    @property
    def wanted_length(self) -> int | None:
        """A length of the axis that suits the node: the frozen one, or one that divides."""
        if count := self.equal_parts:
            length = self.length if isinstance(self.length, int) else 0
            return count * max(1, -(-length // count))
        return self.frozen_length

    @property
    def is_known(self) -> bool:
        """Whether there is enough to run the node."""
        pairs = zip(self.node.input[1:], self.indices, strict=True)
        has_indices = all(value is not None for name, value in pairs if name)
        return has_indices and self.element != 0 and all(isinstance(d, int) for d in self.shape)

    @property
    def is_empty(self) -> bool:
        return all(0 in part for part in self.parts or ())

    @property
    def element_count(self) -> int:
        """The size of the input. An empty axis counts as 1, since the others still cost loops."""
        return math.prod(max(dim, 1) for dim in self.shape if isinstance(dim, int))

    def bounds(self) -> list[tuple[int, int, int, int]]:
        """Start, end, axis and step for each axis of a valid Slice."""
        given = {n: v.tolist() for n, v in zip(BOUNDS, self.indices, strict=False) if v is not None}
        starts, ends, axes, steps = (attribute_value(self.node, n, given.get(n)) for n in BOUNDS)
        axes = [axis % len(self.shape) for axis in axes or range(len(starts))]
        return list(zip(starts, ends, axes, steps or [1] * len(starts), strict=True))

    def with_length(self, length: Dim) -> "Case":
        shape = tuple(length if axis == self.axis else dim for axis, dim in enumerate(self.shape))
        return replace(self, shape=shape)

    def key(self) -> Hashable:
        """Equal for cases that differ only in names."""
        node = self.node
        form = (
            node.op_type,
            tuple(attribute.SerializeToString() for attribute in node.attribute),
            tuple(map(bool, node.input)),
            tuple(map(bool, node.output)),
        )
        values = tuple(v if v is None else (v.dtype, v.shape, v.tobytes()) for v in self.indices)
        return form, self.opset, self.element, self.shape, values, self.constant


def renamed(node: NodeProto, name_blanks: bool = False) -> NodeProto:
    """A copy with plain names: inputs x0, x1 and so on, and outputs y0, y1."""
    inputs = [name and f"x{i}" for i, name in enumerate(node.input)]
    outputs = [f"y{i}" if name or name_blanks else "" for i, name in enumerate(node.output)]
    copy = helper.make_node(node.op_type, inputs, outputs, "node", domain=node.domain)
    copy.attribute.extend(node.attribute)
    return copy
