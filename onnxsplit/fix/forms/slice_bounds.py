"""What a Slice means, in the terms that its forms need."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...analysis import NodeRecord, Range
from ...model import BOUNDS, attribute_value, optional_input
from ..emit import Index, Indices
from ..rewrite import Rewrite, Task


def written_ranges(record: NodeRecord) -> list[Range] | None:
    """A range for each axis, if the axes and steps are constants.

    Starts and ends that only a run knows read as 0. None too where runtimes dispute what the bounds
    mean, since other bounds would then give other results on some.
    """
    cut = record.cut()
    indices = list(cut.indices)
    counts = [record.fact(i + 1).partial for i in range(len(indices))]
    count = next((partial.size for partial in counts if partial is not None), None)
    for position in range(min(2, len(indices))):
        if indices[position] is None and cut.node.input[position + 1] and count is not None:
            indices[position] = np.zeros(count, np.int64)
    ranges = replace(cut, indices=tuple(indices)).ranges
    if ranges is None or any(r.has_disputed_end for r in ranges):
        return None
    return ranges if cut.ranges is not None else [r._replace(items=None) for r in ranges]


class SliceBounds:
    """A Slice's bounds, as numbers where they are certain, and an emitter for what replaces it."""

    def __init__(self, task: Task) -> None:
        self.record, self.emit = task.record, task.emitter()
        self.node, self.cut = task.record.bound(), task.record.cut()
        self.data, self.type = self.node.input[0], task.record.type(0)
        self.output = self.node.output[0] or self.emit.fresh("unused")
        self.ranges = written_ranges(task.record)
        self.is_constant = self.cut.ranges is not None

    def given(self, key: str) -> Indices | None:
        """One of `BOUNDS`, as numbers or as a vector of int64. None if the node lacks it."""
        return self._numbers(key) if key not in self._computed else self._computed[key]

    def _numbers(self, key: str) -> list[int] | None:
        node, values = self.cut.meant
        position = BOUNDS.index(key)
        if optional_input(node, position + 1):
            return None if values[position] is None else list(map(int, values[position]))
        listed: list[int] | None = attribute_value(node, key)
        return listed

    @cached_property
    def _computed(self) -> dict[str, str]:
        return {
            key: self.emit.as_indices(name, self.record.type(position))
            for position, key in enumerate(BOUNDS, 1)
            if (name := optional_input(self.node, position)) and self._numbers(key) is None
        }

    def entry(self, key: str, position: int) -> Index:
        """The start or end of one range."""
        given = self.given(key)
        assert given is not None
        is_alone = isinstance(given, str) and len(self.ranges or ()) == 1
        return given if isinstance(given, str) and is_alone else self.emit.item(given, position)

    def rewrite(self, message: str) -> Rewrite:
        """Hand over the nodes that have been emitted."""
        return Rewrite({self.record: self.emit.take(self.record.node)}, message)
