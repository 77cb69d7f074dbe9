"""A Slice whose bounds the graph clamps, or a Gather, for a target that fails on plainer forms."""

from collections.abc import Callable, Iterator

from ..emit import Index
from ..rewrite import Rewrite, Task
from .axis_span import AxisSpan
from .slice_bounds import SliceBounds
from .slice_in_range import Entry, emit_entries, entries_of

_MAX_LISTED_INDICES = 2**16


def clamped(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    if task.wants("target") and all(step > 0 for *_, step in entries_of(bounds)):
        yield from _axis_by_axis(bounds, AxisSpan.as_slice, "bounds clamped in the graph")


def gathered(task: Task) -> Iterator[Rewrite]:
    if task.wants("target"):
        message = "replaced by Gather, with indices computed in the graph"
        yield from _axis_by_axis(SliceBounds(task), AxisSpan.as_gather, message)


def listed(task: Task) -> Iterator[Rewrite]:
    """A Gather with constant indices for each axis, where all of those are fixed."""
    bounds = SliceBounds(task)
    emit, data, ranges = bounds.emit, bounds.data, bounds.ranges or []
    if not task.wants("target") or not ranges:
        return
    for each in ranges:
        if each.items is None or len(each.items) > _MAX_LISTED_INDICES:
            return
        outputs = [bounds.output] * (each is ranges[-1])
        data = emit.node("Gather", [data, emit.tensor(each.items)], outputs, axis=each.axis)
    yield bounds.rewrite("replaced by Gather, with constant indices")


def _axis_by_axis(
    bounds: SliceBounds, write: Callable[[AxisSpan, str], str], message: str
) -> Iterator[Rewrite]:
    """An axis of fixed length with constant bounds keeps its Slice."""
    data, entries = bounds.data, entries_of(bounds)
    # A backward end that only a run knows might be one that onnxruntime reads in its own way.
    if any(step < 0 and isinstance(end, str) for _, end, _, step in entries):
        return
    if all(_is_settled(bounds, entry) for entry in entries):
        return
    for position, entry in enumerate(entries, 1):
        (start, end, axis, step), output = entry, bounds.output * (position == len(entries))
        if _is_settled(bounds, entry):
            data = emit_entries(bounds, data, [entry], output)
            continue
        fixed = bounds.type.length(axis)
        length: Index = bounds.emit.length(data, axis) if fixed is None else fixed
        data = write(AxisSpan(bounds.emit, data, axis, length, start, end, step), output)
    yield bounds.rewrite(message)


def _is_settled(bounds: SliceBounds, entry: Entry) -> bool:
    return bounds.is_constant and bounds.type.length(entry[2]) is not None
