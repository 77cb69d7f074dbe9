"""Hold a growing sequence in one tensor, which a Loop or an If can pass on in its place."""

from typing import NamedTuple

import numpy as np

from ....model import TensorType, numpy_dtype
from ...emit import Emitter
from ...result import DeclinedError
from .joins import branch_of, if_else, join_sequence
from .readers import Join

ROWS = Join(0, stacks=True)


class Packed(NamedTuple):
    """A tensor that holds a sequence. `has_items` is None where only a run can tell."""

    name: str
    has_items: bool | None


class Packing(NamedTuple):
    """The tensor has a row for each item if `join` is `ROWS`, and else one row with them joined.

    With no items it has no row, which tells it from a join of items that are empty.
    """

    item: TensorType
    join: Join

    @property
    def type(self) -> TensorType:
        rank = self.item.rank
        return TensorType(self.item.element, None if rank is None else (None,) * (rank + 1))

    def pack(self, emit: Emitter, sequence: str, count: int | None) -> Packed:
        if count is not None:
            return Packed(self._joined(emit, sequence) if count else self._nothing(emit), count > 0)
        some, none, output = branch_of(emit), branch_of(emit), emit.fresh("items")
        self._joined(some, sequence)
        self._nothing(none)
        count_name = emit.node("SequenceLength", [sequence])
        if_else(emit, emit.node("Greater", [count_name, emit.scalar(0)]), some, none, output)
        return Packed(output, None)

    def insert(self, emit: Emitter, packed: Packed, item: str, in_front: bool) -> Packed:
        row = emit.unsqueeze(item, 0)
        pair = [row, packed.name] if in_front else [packed.name, row]
        axis = self.join.axis + (self.join != ROWS and self.join.axis >= 0)
        if packed.has_items is not None:
            return Packed(emit.node("Concat", pair, axis=axis) if packed.has_items else row, True)
        some, none, output = branch_of(emit), branch_of(emit), emit.fresh("items")
        some.node("Concat", pair, axis=axis)
        none.node("Identity", [row])
        has_items = emit.node("Greater", [emit.length(packed.name, 0), emit.scalar(0)])
        if_else(emit, has_items, some, none, output)
        return Packed(output, True)

    def unpack(self, emit: Emitter, packed: Packed, output: str) -> None:
        """Rows become a sequence that the next pass removes. Joined items become their join."""
        if self.join == ROWS:
            emit.node("SplitToSequence", [packed.name], [output], axis=0, keepdims=0)
        else:
            emit.squeeze(packed.name, 0, output)  # like the join, it fails if there are no items

    def _joined(self, emit: Emitter, sequence: str) -> str:
        whole = join_sequence(emit, sequence, self.join)
        return whole if self.join == ROWS else emit.unsqueeze(whole, 0)

    def _nothing(self, emit: Emitter) -> str:
        """It has the items' fixed lengths, for inference to keep."""
        if (dtype := numpy_dtype(self.item.element)) is None:
            raise DeclinedError("the type of its items is unknown")
        lengths = [dim if isinstance(dim, int) else 0 for dim in self.item.shape or ()]
        return emit.constant(np.zeros([0, *lengths], dtype))
