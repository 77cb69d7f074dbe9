"""A sequence whose items are tensors with names: SequenceConstruct, and edits of one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from ....analysis import NodeRecord
from ....model import TensorType, node_label
from ....operators import is_op
from ...emit import Emitter
from ...result import DeclinedError
from ...rewrite import Rewrite, Task
from .joins import concatenate
from .readers import EDITORS, Join, fixed_position, has_position, position_tensor, readers_of
from .report import with_its
from .trials import list_trials


class Item(NamedTuple):
    name: str
    type: TensorType


def without_the_list(task: Task) -> Iterator[Rewrite]:
    """For SequenceConstruct and SequenceEmpty."""
    record = task.record
    items = [Item(name, record.type(i)) for i, name in enumerate(record.node.input)]
    edits, sources = list_edits(task, items)
    message = with_its(list(edits)[1:], "tensors")
    yield Rewrite(edits, message, trials=list(list_trials(edits, sources)))


def list_edits(
    task: Task, first: Sequence[Item]
) -> tuple[dict[NodeRecord, list[NodeProto]], dict[NodeRecord, NodeRecord]]:
    """New nodes for all that follows from the task's sequence, and whose sequence each one read."""
    edits: dict[NodeRecord, list[NodeProto]] = {task.record: []}
    sources, pending = {}, [(task.record, list(first))]
    while pending:
        maker, items = pending.pop()
        head, stack = task.emitter(maker), ""
        for reader in readers_of(task.analysis, maker):
            sources[reader], emit, output = maker, task.emitter(reader), reader.node.output[0]
            if is_op(reader.node, *EDITORS):
                pending.append((reader, _edited(items, reader)))
            elif is_op(reader.node, "SequenceLength"):
                emit.constant(np.array(len(items), np.int64), output)
            elif is_op(reader.node, "ConcatFromSequence"):
                join_items(emit, items, reader)
            elif is_op(reader.node, "SequenceAt") and fixed_position(reader) is not None:
                emit.identity(items[_position(reader, len(items))].name, output)
            elif is_op(reader.node, "SequenceAt"):
                stack = stack or _stack(head, items, reader)
                emit.node("Gather", [stack, position_tensor(emit, reader, 0)], [output], axis=0)
            edits[reader] = emit.take(reader.node)
        edits[maker] = head.take()
    return edits, sources


def join_items(emit: Emitter, items: Sequence[Item], reader: NodeRecord) -> None:
    if not items:
        raise DeclinedError(f"{node_label(reader.node)} joins an empty sequence")
    join = Join.of(reader, items[0].type.rank)
    for axis in range(items[0].type.rank or 0):
        lengths = {item.type.length(axis) for item in items} - {None}
        if len(lengths) > 1 and (join.stacks or axis != join.axis):
            raise DeclinedError(f"{node_label(reader.node)} joins items that do not match")
    concatenate(emit, [item.name for item in items], join, reader.node.output[0])


def is_one_shape(kind: TensorType) -> bool:
    """Whether all values of the type have the same shape in one run."""
    return kind.shape is not None and None not in kind.shape


def _stack(head: Emitter, items: Sequence[Item], reader: NodeRecord) -> str:
    if len({item.type.shape for item in items}) != 1 or not is_one_shape(items[0].type):
        cause = "reads it at a position that is not constant, and its items may differ in shape"
        raise DeclinedError(f"{node_label(reader.node)} {cause}")
    return concatenate(head, [item.name for item in items], Join(0, stacks=True))


def _edited(items: list[Item], editor: NodeRecord) -> list[Item]:
    edited = list(items)
    if is_op(editor.node, "SequenceErase"):
        del edited[_position(editor, len(items))]
    else:
        edited.insert(_position(editor, len(items)), Item(editor.node.input[1], editor.type(1)))
    return edited


def _position(reader: NodeRecord, count: int) -> int:
    last = count if is_op(reader.node, "SequenceInsert") else count - 1
    position, label = fixed_position(reader) if has_position(reader) else last, reader.label
    if position is None:
        raise DeclinedError(f"{label} edits it at a position that is not constant")
    if not -count <= position <= last:
        raise DeclinedError(f"{label} names position {position} of {count} items")
    return position
