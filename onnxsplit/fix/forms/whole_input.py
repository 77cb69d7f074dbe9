"""No node at all, for one that passes its whole input on."""

from collections.abc import Iterator

from ..rewrite import Rewrite, Task
from .slice_bounds import SliceBounds
from .slice_in_range import takes_everything
from .split_parts import SplitParts


def for_split(task: Task) -> Iterator[Rewrite]:
    parts = SplitParts(task)
    if task.wants("plain", "target") and parts.count == 1 and parts.is_sure_to_fit:
        parts.emit.identity(parts.data, parts.outputs[0])
        yield parts.rewrite("removed, because it has only one part")


def for_slice(task: Task) -> Iterator[Rewrite]:
    bounds = SliceBounds(task)
    is_whole = all(takes_everything(each, bounds.cut.shape) for each in bounds.ranges or ())
    if bounds.is_constant and bounds.ranges is not None and is_whole:
        bounds.emit.identity(bounds.data, bounds.output)
        yield bounds.rewrite("removed, because it takes everything")
