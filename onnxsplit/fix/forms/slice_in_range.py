"""A Slice with all its inputs, axes that count from the front, and bounds inside the axis."""

from collections.abc import Iterator

from ...analysis import Range
from ...model import counted
from ..emit import END, Index
from ..rewrite import Rewrite, Task
from .slice_bounds import SliceBounds

Entry = tuple[Index, Index, int, int]  # start, end, axis and step


def as_one_node(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    if len(entries := entries_of(bounds)) > 1:
        _emit(bounds, bounds.data, entries, bounds.output)
        yield bounds.rewrite("bounds brought into range")


def axis_by_axis(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    data, entries = bounds.data, entries_of(bounds)
    for position, entry in enumerate(entries, 1):
        data = _emit(bounds, data, [entry], bounds.output * (position == len(entries)))
    if len(entries) > 1:
        yield bounds.rewrite(
            f"replaced by {counted(len(entries), 'Slice node')}, one for each axis"
        )
    elif entries:
        start, end, axis, step = entries[0]
        where = f"from {start} to {end} by {step}" if bounds.is_constant else "with the same bounds"
        yield bounds.rewrite(f"written out in full: axis {axis} {where}")


def entries_of(bounds: SliceBounds) -> list[Entry]:
    if bounds.is_constant:
        cutting = [r for r in bounds.ranges or () if not takes_everything(r, bounds.cut.shape)]
        return [in_range(r, bounds.type.length(r.axis)) for r in cutting]
    return [
        (bounds.entry("starts", i), bounds.entry("ends", i), r.axis, r.step)
        for i, r in enumerate(bounds.ranges or ())
    ]


def _emit(bounds: SliceBounds, data: str, entries: list[Entry], output: str) -> str:
    columns = map(bounds.emit.vector, zip(*entries, strict=True))
    given = dict(zip(("starts", "ends", "axes", "steps"), columns, strict=True))
    return bounds.emit.slice(data, given, output)


def takes_everything(bounds: Range, shape: tuple[object, ...] | None) -> bool:
    if bounds.items is not None and shape is not None and isinstance(n := shape[bounds.axis], int):
        return bounds.items == range(n)
    return bounds.step == 1 and bounds.end == END and (bounds.start == 0 or bounds.start <= -END)


def in_range(bounds: Range, length: int | None) -> tuple[int, int, int, int]:
    """The least start, end and step that take the same items, with the axis before the step."""
    axis, start, end, step, items = bounds
    if items is not None and not items:
        return 0, 0, axis, 1
    if items is None or length is None:
        front, back = (0, END) if step > 0 else (-END, -1)
        return front if start <= -END else back if start == END else start, end, axis, step
    if len(items) == 1 or step > 0:
        return items[0], items[-1] + 1, axis, step if len(items) > 1 else 1
    # -1 would count from the end, so the place before the front is one past -length.
    return items[0], items[-1] - 1 if items[-1] else -length - 1, axis, step
