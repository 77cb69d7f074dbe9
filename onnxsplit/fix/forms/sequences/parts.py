"""The parts of a SplitToSequence, read straight from the tensor that it cuts."""

from functools import cached_property
from itertools import accumulate

import numpy as np

from ....analysis import NodeRecord
from ....model import attribute_value, optional_input
from ...emit import END, Emitter, Index
from ...result import DeclinedError
from ...rewrite import Task
from .axes import divide_axis, merge_axes, move_axis
from .readers import Join, fixed_position, position_tensor


class SequenceParts:
    """What readers share is emitted once, into `head`, for the place of the SplitToSequence.

    It fails wherever that node fails, and nowhere else: a reader may be in a branch not taken.
    """

    def __init__(self, task: Task) -> None:
        self.record, self.head = task.record, task.emitter()
        self.node, cut = task.record.bound(), task.record.cut()
        self.data, self.type = self.node.input[0], task.record.type(0)
        self.axis: int = attribute_value(self.node, "axis", 0) if cut.axis is None else cut.axis
        self.split, self.is_unbind = optional_input(self.node, 1), cut.is_unbind
        keeps = attribute_value(self.node, "keepdims", 1)
        self.drops_axis = not keeps and (not self.split or cut.is_unbind)
        self.has_sizes = bool(self.split) and task.record.type(1).rank != 0
        self.sizes = cut.sizes
        self.is_sure_to_fit = self.sizes is not None and isinstance(cut.length, int)
        self.count = len(self.sizes) if self.sizes is not None else task.record.type(1).length(0)
        self.item_rank = None if self.type.rank is None else self.type.rank - self.drops_axis

    @cached_property
    def even_size(self) -> int | None:
        """The one length of all parts, if that is certain and the node cannot fail."""
        if self.is_sure_to_fit and len(distinct := set(self.sizes or ())) == 1:
            return distinct.pop() or None
        return 1 if not self.has_sizes and self._chunk == 1 else None

    def pick(self, emit: Emitter, reader: NodeRecord) -> None:
        """SequenceAt. Gather looks the position up, so that one out of range still fails."""
        output, position = reader.node.output[0], fixed_position(reader)
        if self.even_size == 1:
            index = position_tensor(emit, reader, 0 if self.drops_axis else 1)
            emit.node("Gather", [self.data, index], [output], axis=self.axis)
        elif self.even_size and position is None and self.axis >= 0:
            index = position_tensor(emit, reader, 0)
            emit.node("Gather", [self._stacked, index], [output], axis=self.axis)
        elif self.is_sure_to_fit and position is not None:
            starts, ends = self._edges[:-1], self._edges[1:]
            emit.cut(self.data, self.axis, starts[position], ends[position], output)
        else:
            index = position_tensor(emit, reader, 1)
            start, end = (emit.node("Gather", [bounds, index]) for bounds in self._bounds)
            emit.cut(self.data, self.axis, start, end, output)

    def measure(self, emit: Emitter, output: str) -> None:
        """SequenceLength."""
        if self.is_sure_to_fit:
            emit.constant(np.array(self.count, np.int64), output)
        elif self.even_size:
            emit.node("Gather", [emit.node("Shape", [self.data]), emit.scalar(self.axis)], [output])
        else:
            count = emit.node("Shape", [self._bounds[0]])
            checked = emit.tensor(emit.arithmetic("Add", count, self._zero))
            emit.node("Gather", [checked, emit.scalar(0)], [output])

    def restores(self, join: Join) -> bool:
        """Whether the join puts the parts back as they were."""
        return join == (self.axis, self.drops_axis) and (self.axis >= 0 or not self.drops_axis)

    def join(self, emit: Emitter, join: Join, output: str) -> None:
        """ConcatFromSequence, which fails on an empty sequence and on parts that do not match."""
        if self.restores(join):
            emit.identity(self._with_a_part(emit), output)
            return
        if self.type.shape is None:
            raise DeclinedError("the rank of its input is unknown, and its parts are joined")
        if self.has_sizes and not self.even_size:
            raise DeclinedError("its sizes may differ, and its parts are joined on another axis")
        data, shape = self._with_a_part(emit), list(self.type.shape)
        if not self.drops_axis:
            size = self.even_size or self._first_size(emit)
            data = divide_axis(emit, data, shape, self.axis, size)
            shape[self.axis : self.axis + 1] = [self.count, self.even_size]
        data = move_axis(emit, data, len(shape), self.axis, join.axis)
        shape.insert(join.axis, shape.pop(self.axis))
        emit.identity(data if join.stacks else merge_axes(emit, data, shape, join.axis), output)

    @cached_property
    def given_sizes(self) -> str:
        return self.head.as_int64(self.split, self.record.type(1).element)

    @cached_property
    def _chunk(self) -> Index:
        if not self.split:
            return 1
        if (value := self.record.constant(1)) is not None:
            return int(value)
        return self.head.node("Reshape", [self.given_sizes, self.head.tensor(1)])

    @cached_property
    def _length(self) -> Index:
        fixed = self.type.length(self.axis)
        return self.head.length(self.data, self.axis) if fixed is None else fixed

    @cached_property
    def _edges(self) -> list[int]:
        return list(accumulate(self.sizes or (), initial=0))

    @cached_property
    def _stacked(self) -> str:
        shape, size = self.type.shape or (), self.even_size or 1
        return divide_axis(self.head, self.data, shape, self.axis, size)

    @cached_property
    def _zero(self) -> Index:
        """A 0 that fails unless the sizes are not negative and add up, or the chunk is positive."""
        head = self.head
        if self.is_sure_to_fit or (not self.has_sizes and isinstance(self._chunk, int)):
            return 0
        if not self.has_sizes:
            less = head.arithmetic("Sub", self._chunk, 1)
            return head.checked_zero(head.arithmetic("Sub", head.magnitude(less), less))
        if self.sizes is not None:
            return head.checked_zero(self._distance(sum(self.sizes)))
        totals = (self.given_sizes, head.magnitude(self.given_sizes))
        plain, unsigned = (self._distance(head.node("ReduceSum", [sizes])) for sizes in totals)
        return head.checked_zero(head.arithmetic("Add", plain, unsigned))

    def _distance(self, total: Index) -> str:
        return self.head.magnitude(self.head.arithmetic("Sub", self._length, total))

    @cached_property
    def _bounds(self) -> tuple[str, str]:
        """Where each part starts and ends. Slice clamps the end of a last part that is short."""
        head = self.head
        if self.sizes is not None:
            starts, ends = head.tensor(self._edges[:-1]), head.tensor(self._edges[1:])
        elif self.has_sizes:
            ends = head.node("CumSum", [self.given_sizes, head.scalar(0)])
            starts = head.node("Sub", [ends, self.given_sizes])
        else:
            length = head.node("Gather", [head.node("Shape", [self.data]), head.scalar(self.axis)])
            step = head.scalar(self._chunk) if isinstance(self._chunk, int) else self.given_sizes
            starts = head.node("Range", [head.scalar(0), length, step])
            ends = head.node("Add", [starts, step])
        return head.tensor(head.arithmetic("Add", starts, self._zero)), ends

    def _first_size(self, emit: Emitter) -> Index:
        """A chunk that is longer than the axis gives one part, of the axis's length."""
        if self.sizes:
            return self.sizes[0]
        pair = emit.node("Concat", [emit.tensor(self._chunk), emit.tensor(self._length)], axis=0)
        return emit.node("ReduceMin", [pair])

    def _with_a_part(self, emit: Emitter) -> str:
        """The data, behind a check that the sequence is valid and not empty."""
        zero = self._zero
        if not self.count:
            extent = emit.node("Shape", [self.given_sizes]) if self.has_sizes else self._length
            zero = emit.arithmetic("Add", zero, emit.checked_positive(extent))
        return self.data if zero == 0 else emit.cut(self.data, self.axis, zero, END)
