"""A Split that stays a Split, in the form of its opset."""

from collections.abc import Iterator

from ...model import copy_of
from ..emit import allows
from ..rewrite import Rewrite, Task
from .split_parts import SplitParts, named


def with_named_outputs(task: Task) -> Iterator[Rewrite]:
    if task.reasons == {"blanks"}:
        node, emit = copy_of(task.record.node), task.emitter()
        blanks = list(node.output).count("")
        node.output[:] = [name or emit.fresh(f"unused_{i}") for i, name in enumerate(node.output)]
        yield Rewrite({task.record: [node]}, named(blanks))


def with_fixed_sizes(task: Task) -> Iterator[Rewrite]:
    """Not where onnx infers another length: its checker and onnxruntime would refuse the sizes."""
    parts = SplitParts(task)
    if parts.fixed_sizes is not None and not task.record.is_disputed(0, parts.axis):
        yield parts.as_split(parts.fixed_sizes)


def with_given_sizes(task: Task) -> Iterator[Rewrite]:
    parts = SplitParts(task)
    if parts.has_sizes and parts.fixed_sizes is None:
        yield parts.as_split(parts.given_sizes, "the same sizes")


def without_sizes(task: Task) -> Iterator[Rewrite]:
    """The same rule for the parts, where the opset has it. `num_outputs` takes more lengths."""
    parts = SplitParts(task)
    if parts.has_sizes or task.wants("uneven") or task.record.is_disputed(0, parts.axis):
        return
    is_counted = allows(parts.emit.opset, "Split", 1, num_outputs=1)
    if is_counted == parts.rounds_up or parts.count == 1:
        count = parts.count if is_counted else None
        parts.emit.node("Split", [parts.data], parts.outputs, axis=parts.axis, num_outputs=count)
        yield parts.rewrite("" if "" in parts.used else f"axis {parts.axis} written out")


def with_computed_sizes(task: Task) -> Iterator[Rewrite]:
    parts = SplitParts(task)
    if not parts.has_sizes and parts.fixed_sizes is None:
        last = parts.last if parts.rounds_up else parts.chunk
        yield parts.as_split(parts.emit.vector([*[parts.chunk] * (parts.count - 1), last]))
