"""A Slice whose bounds the graph clamps, or a Gather, for a target that fails on plainer forms."""

from collections.abc import Callable, Iterator

from ..emit import Index
from ..rewrite import Rewrite, Task
from .axis_span import AxisSpan
from .slice_bounds import SliceBounds
from .slice_in_range import Entry, entries_of


def clamped(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    entries = entries_of(bounds) if task.wants("target") else []
    if all(step > 0 for *_, step in entries) and not _is_settled(bounds, entries):
        _axis_by_axis(bounds, entries, AxisSpan.as_slice)
        yield bounds.rewrite("bounds clamped in the graph")
        if not bounds.is_constant:
            bounds = SliceBounds(task)
            _axis_by_axis(bounds, entries_of(bounds), AxisSpan.as_narrow_slice)
            yield bounds.rewrite("bounds compared as floats, and clamped in the graph")


def gathered(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    entries = entries_of(bounds) if task.wants("target") else []
    # A backward end that only a run knows might be one that onnxruntime reads in its own way.
    if entries and not any(step < 0 and isinstance(end, str) for _, end, _, step in entries):
        _axis_by_axis(bounds, entries, AxisSpan.as_gather)
        indices = "constant indices" if _is_settled(bounds, entries) else "computed indices"
        yield bounds.rewrite(f"replaced by Gather, with {indices}")
        if not bounds.is_constant:
            bounds = SliceBounds(task)
            _axis_by_axis(bounds, entries_of(bounds), AxisSpan.as_narrow_gather)
            yield bounds.rewrite("bounds compared as floats, and replaced by Gather")


def _axis_by_axis(
    bounds: SliceBounds, entries: list[Entry], write: Callable[[AxisSpan, str], str]
) -> None:
    data = bounds.data
    for position, (start, end, axis, step) in enumerate(entries, 1):
        fixed = bounds.type.length(axis)
        length: Index = bounds.emit.length(data, axis) if fixed is None else fixed
        span = AxisSpan(bounds.emit, data, axis, length, start, end, step)
        data = write(span, bounds.output * (position == len(entries)))


def _is_settled(bounds: SliceBounds, entries: list[Entry]) -> bool:
    """Whether the items that are taken are the same in every run."""
    lengths = [bounds.type.length(axis) for _, _, axis, _ in entries]
    return not entries or (bounds.is_constant and None not in lengths)
