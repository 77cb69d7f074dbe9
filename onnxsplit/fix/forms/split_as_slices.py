"""A Split as one Slice for each part, or for a target that fails on those, one Gather.

Slice clamps where Split fails, and would silently drop what sizes that are too small leave over. So
unless the sizes are sure to fit, each Slice starts from a value that is checked.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...model import counted
from ..emit import END, Index
from ..rewrite import Rewrite, Task
from .axis_span import AxisSpan
from .split_parts import SplitParts, describe_sizes


def guarded(task: Task) -> Iterator[Rewrite]:
    for kind in _kinds(task):
        parts = SplitParts(task)
        zero = 0 if parts.is_sure_to_fit else parts.emit.checked_zero(_misfit(parts))
        yield _one_node_each(parts, kind, zero, "")


def unguarded(task: Task) -> Iterator[Rewrite]:
    for kind in _kinds(task):
        if not (parts := SplitParts(task)).is_sure_to_fit:
            yield _one_node_each(parts, kind, 0, "sizes or a length that do not fit no longer fail")


def _kinds(task: Task) -> tuple[str, ...]:
    return ("Slice", "Gather") if task.wants("target") else ("Slice",)


def _one_node_each(parts: SplitParts, kind: str, zero: Index, lapse: str) -> Rewrite:
    emit = parts.emit
    for output, (edge, end) in zip(parts.used, pairwise(edges(parts)), strict=False):
        if not output:
            continue
        start = emit.arithmetic("Add", edge, zero)
        if kind == "Slice":
            emit.cut(parts.data, parts.axis, start, end, output)
        else:
            AxisSpan(emit, parts.data, parts.axis, parts.length, start, end).as_gather(output)
    is_given = parts.has_sizes and parts.fixed_sizes is None
    detail = "the same sizes" if is_given else describe_sizes(parts.fixed_sizes)
    made = counted(sum(map(bool, parts.used)), f"{kind} node")
    return parts.rewrite(f"replaced by {made} with {detail}", lapse)


def edges(parts: SplitParts) -> list[Index]:
    """Where each part starts, and where the last one that is used ends.

    Behind a computed size, an edge counts from the end of the axis if the sizes there are fixed.
    """
    emit, sizes = parts.emit, parts.known_sizes
    last_used = max((i for i, name in enumerate(parts.used) if name), default=-1)
    found: list[Index] = [0]
    for position, size in enumerate(sizes[: last_used + 1]):
        rest = sizes[position + 1 :]
        if size is not None and isinstance(found[-1], int) and 0 <= found[-1] < END:
            found.append(found[-1] + size)
        elif None not in rest:
            found.append(-sum(filter(None, rest)) or END)
        elif parts.has_sizes:
            given = emit.item(parts.given_sizes, position) if size is None else size
            found.append(emit.arithmetic("Add", found[-1], given))
        else:
            found.append(emit.arithmetic("Mul", parts.chunk, position + 1))
    return found


def _misfit(parts: SplitParts) -> Index:
    """A value that is 0 where the Split runs, and above 0 where it fails."""
    emit, length = parts.emit, parts.length
    if parts.fixed_sizes is not None:
        return emit.magnitude(emit.arithmetic("Sub", length, sum(parts.fixed_sizes)))
    if parts.rounds_up:
        return emit.arithmetic("Sub", emit.magnitude(parts.last), parts.last)
    if not parts.has_sizes:
        return emit.arithmetic("Sub", length, emit.arithmetic("Mul", parts.chunk, parts.count))
    # |size| + |length - size| is the length only for a size from 0 to the length.
    sizes = parts.given_sizes
    if parts.record.type(1).length(0) != parts.count:
        sizes = emit.node("Reshape", [sizes, emit.tensor(parts.count)])
    rests = emit.magnitude(emit.node("Sub", [emit.tensor(length), sizes]))
    spans = emit.arithmetic("Add", emit.magnitude(sizes), rests)
    outside = emit.node("ReduceSum", [emit.magnitude(emit.arithmetic("Sub", spans, length))])
    left_over = emit.node("Sub", [emit.tensor(length), emit.node("ReduceSum", [sizes])])
    return emit.magnitude(emit.arithmetic("Add", outside, emit.magnitude(left_over)))
