"""The items that a start, an end and a step take of one axis, worked out in the graph.

Some runtimes clamp no bound on a dynamic axis, or take no step there. A Min or Max that
changes nothing is left out: behind one, tract no longer recognises a length that the model states.
"""

from dataclasses import dataclass
from functools import cached_property

from onnx import TensorProto

from ..emit import Emitter, Index
from ..result import DeclinedError

_BEYOND_ANY_LENGTH = 2**62
_MAX_LISTED_INDICES = 2**16
_RANGE_OPSET, _INTEGER_MIN_OPSET = 11, 12


@dataclass
class AxisSpan:
    """`start` and `end` are as Slice takes them. `length` is that of the axis."""

    emit: Emitter
    data: str
    axis: int
    length: Index
    start: Index
    end: Index
    step: int = 1

    def as_slice(self, output: str) -> str:
        """A Slice whose bounds lie inside the axis, and in order. The step must be positive."""
        emit, end = self.emit, self._stop
        if self._first != 0 and end != self.length:
            end = self._extreme("Max", self._first, end)
        bounds = {"starts": emit.vector([self._first]), "ends": emit.vector([end])}
        return emit.slice(self.data, bounds | {"axes": [self.axis], "steps": [self.step]}, output)

    def as_narrow_slice(self, output: str) -> str:
        """For a runtime that keeps only 32 bits of a fed int64, unless it is cast to a float."""
        self.start, self.end = self._narrowed(self.start), self._narrowed(self.end)
        return self.as_slice(output)

    def as_gather(self, output: str) -> str:
        """Constant indices where they are known. Else a Range from 0 by 1 that is then scaled,
        since onnxruntime's optimiser turns a backward Range and its Gather into an empty Slice.
        """
        emit, size = self.emit, abs(self.step)
        if isinstance(self._first, int) and isinstance(self._stop, int):
            items = range(self._first, self._stop, self.step)
            if len(items) <= _MAX_LISTED_INDICES:
                return self._gather(emit.tensor(items), output)
        if emit.opset < _RANGE_OPSET:
            raise DeclinedError(f"its bounds are not fixed, and opset {emit.opset} has no Range")
        low, high = (self._first, self._stop) if self.step > 0 else (self._stop, self._first)
        span = emit.arithmetic("Sub", high, low)
        if low != self._bottom:
            span = self._extreme("Max", span, 0)
        if size >= _BEYOND_ANY_LENGTH:
            count, step = self._extreme("Min", span, 1), 1
        else:
            count = emit.arithmetic("Div", emit.arithmetic("Add", span, size - 1), size)
            step = self.step
        zero = emit.scalar(0)
        limit = emit.node("Gather", [emit.tensor(count), zero])
        steps = emit.arithmetic("Mul", emit.node("Range", [zero, limit, emit.scalar(1)]), step)
        return self._gather(emit.tensor(emit.arithmetic("Add", steps, self._first)), output)

    def as_narrow_gather(self, output: str) -> str:
        """For a runtime that overflows when it adds the length to a huge bound."""
        self.start, self.end = self._narrowed(self.start), self._narrowed(self.end)
        return self.as_gather(output)

    def _gather(self, indices: str, output: str) -> str:
        outputs = [output] * bool(output)
        return self.emit.node("Gather", [self.data, indices], outputs, axis=self.axis)

    @property
    def _bottom(self) -> int:
        return 0 if self.step > 0 else -1

    @cached_property
    def _top(self) -> Index:
        return self.length if self.step > 0 else self.emit.arithmetic("Add", self.length, -1)

    @cached_property
    def _first(self) -> Index:
        return self._clamped(self.start, 0)

    @cached_property
    def _stop(self) -> Index:
        return self._clamped(self.end, self._bottom)

    def _narrowed(self, bound: Index) -> Index:
        """Rounding keeps the order, so a bound that is beyond the axis as a float truly is."""
        if isinstance(bound, int):
            return bound
        emit, back = self.emit, self.emit.tensor(self.length)
        front = emit.node("Sub", [emit.tensor(-1), back])
        wide, low, high = (
            emit.node("Cast", [v], to=TensorProto.FLOAT) for v in (bound, front, back)
        )
        bound = emit.node("Where", [emit.node("Greater", [wide, high]), back, bound])
        return emit.node("Where", [emit.node("Less", [wide, low]), front, bound])

    def _clamped(self, bound: Index, least: int) -> Index:
        emit = self.emit
        if isinstance(bound, str):
            wrapped = emit.tensor(emit.arithmetic("Add", bound, self.length))
            is_negative = emit.node("Less", [bound, emit.tensor(0)])
            place = emit.node("Where", [is_negative, wrapped, bound])
            return self._extreme("Min", self._extreme("Max", place, least), self._top)
        if bound >= _BEYOND_ANY_LENGTH or (bound == -1 and self.step < 0):
            return self._top
        if bound > 0 or (bound == 0 and self.step < 0):
            return self._extreme("Min", self._top, bound)
        inside: Index = least
        if -_BEYOND_ANY_LENGTH < bound < 0:
            inside = self._extreme("Max", emit.arithmetic("Add", self.length, bound), least)
        # On an empty axis, a backward start has no item 0 to stand on.
        return self._extreme("Min", inside, self._top) if least == 0 > self.step else inside

    def _extreme(self, op_type: str, left: Index, right: Index) -> Index:
        """Min or Max."""
        if isinstance(left, int) and isinstance(right, int):
            return min(left, right) if op_type == "Min" else max(left, right)
        pair = [self.emit.tensor(left), self.emit.tensor(right)]
        if self.emit.opset >= _INTEGER_MIN_OPSET:
            return self.emit.node(op_type, pair)
        comparison = self.emit.node("Less" if op_type == "Min" else "Greater", pair)
        return self.emit.node("Where", [comparison, *pair])
