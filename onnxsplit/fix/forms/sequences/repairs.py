"""Repair a SplitToSequence in its place. A later pass removes it, if that can be done."""

from collections.abc import Iterator

import numpy as np

from ....analysis import NodeRecord, form_faults
from ....model import copy_of, is_from_pytorch, optional_input
from ...emit import Emitter
from ...rewrite import Rewrite, Task
from .trials import reader_trials

DROPS_THE_AXIS = "the axis is dropped, as PyTorch's unbind means"


def means_unbind(task: Task) -> bool:
    return task.record.cut().is_unbind and is_from_pytorch(task.analysis.model.proto)


def as_unbind(task: Task) -> Iterator[Rewrite]:
    if means_unbind(task):
        node = copy_of(task.record.node)
        del node.input[1:]
        edits = {task.record: [node]}
        message = f"removed the split input: {DROPS_THE_AXIS}"
        yield Rewrite(edits, message, trials=list(reader_trials(edits)))


def with_plain_sizes(task: Task) -> Iterator[Rewrite]:
    """Sizes that are a sequence, or of another rank or type."""
    record = task.record
    if not optional_input(record.node, 1) or not task.wants("form"):
        return
    faults = form_faults(record.bound(), record.scope.opset, [record.type(0), record.type(1)])
    if record.type(1).is_sequence or any(f.code in ("index-type", "not-1d") for f in faults):
        emit, node = task.emitter(), copy_of(record.node)
        node.input[1] = _sizes(emit, record)
        edits = {record: [*emit.take(), node]}
        yield Rewrite(edits, "its sizes are now a tensor of int64", trials=[*reader_trials(edits)])


def _sizes(emit: Emitter, record: NodeRecord) -> str:
    name, fact = record.node.input[1], record.fact(1)
    if (value := record.cut().meant[1][0]) is not None:
        return emit.constant(value.astype(np.int64))
    if not fact.type.is_sequence:
        is_chunk = fact.type.rank == 0
        return emit.as_indices(name, fact.type._replace(shape=None) if is_chunk else fact.type)
    joined = emit.node("ConcatFromSequence", [name], axis=0, new_axis=1)
    count = len(fact.items or ()) if fact.type.concrete_shape({}) in ((), (1,)) else 0
    return emit.as_int64(
        emit.node("Reshape", [joined, emit.tensor(count or -1)]), fact.type.element
    )
