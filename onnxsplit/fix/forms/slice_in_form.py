"""A Slice with the same bounds, in the form, types and ranks that its opset takes."""

from collections.abc import Iterator

from ...model import BOUNDS
from ..emit import portable_axis
from ..rewrite import Rewrite, Task
from .slice_bounds import SliceBounds


def propose(task: Task) -> Iterator[Rewrite]:
    if not task.wants("form", "blanks"):
        return
    bounds = SliceBounds(task)
    given = {key: value for key in BOUNDS if (value := bounds.given(key)) is not None}
    if not isinstance(axes := given.get("axes", ""), str):
        given["axes"] = [portable_axis(a, bounds.type.rank, bounds.emit.opset) for a in axes]
    bounds.emit.slice(bounds.data, given, bounds.output)
    yield bounds.rewrite(_message(bounds))


def as_last_resort(task: Task) -> Iterator[Rewrite]:
    """For `--plain`, where too little is known of a malformed node to make it plain."""
    return propose(task) if task.wants("plain") else iter(())


def _message(bounds: SliceBounds) -> str:
    old, types = bounds.node, [bounds.record.type(i) for i in range(1, len(bounds.node.input))]
    forms = ["inputs"] * any(old.input[1:]) + ["attributes"] * bool(old.attribute)
    new = "inputs" if len(bounds.emit.nodes[-1].input) > 1 else "attributes"
    if forms != [new]:
        return f"bounds as {' and '.join(forms)} -> as {new}"
    if any(kind.rank not in (None, 1) or kind.is_sequence for kind in types):
        return "bounds flattened to one dimension"
    if not old.output[0]:
        return "named its output"
    is_mixed = len({kind.element for kind in types} - {0}) > 1
    return "bounds as int64" if is_mixed or new == "inputs" else "axes counted from the front"
