"""Leave out a part that is always empty and only feeds Concat nodes."""

from collections.abc import Iterator

from onnx import NodeProto

from ...analysis import Analysis, NodeRecord
from ...model import attribute_value, copy_of, counted, has_references
from ...operators import is_op
from ..rewrite import Rewrite, Task
from .slice_bounds import written_ranges
from .split_parts import SplitParts


def split_without_them(task: Task) -> Iterator[Rewrite]:
    if not task.wants("plain", "target"):
        return
    parts, dropped = SplitParts(task), droppable_outputs(task.record, task.analysis)
    if dropped and parts.fixed_sizes is not None:
        pairs = zip(parts.fixed_sizes, parts.outputs, strict=True)
        sizes, outputs = zip(*(pair for pair in pairs if pair[1] not in dropped), strict=True)
        if len(outputs) == 1 and parts.is_sure_to_fit:
            parts.emit.identity(parts.data, outputs[0])
        else:
            parts.emit.split(parts.data, parts.axis, list(sizes), outputs)
        rewrite = parts.rewrite(f"left out {counted(len(dropped), 'empty part')} that Concat read")
        rewrite.edits |= _shortened_readers(task, dropped)
        yield rewrite


def no_slice(task: Task) -> Iterator[Rewrite]:
    if dropped := droppable_outputs(task.record, task.analysis):
        edits = {task.record: [], **_shortened_readers(task, dropped)}
        yield Rewrite(edits, "removed, because it is empty and only Concat reads it")


def droppable_outputs(record: NodeRecord, analysis: Analysis) -> list[str]:
    """Each Concat keeps an input, and a Split keeps a part."""
    is_split = record.node.op_type == "Split"
    if record.cut().sizes is None if is_split else written_ranges(record) is None:
        return []
    dropped: list[str] = []
    for position, name in enumerate(record.node.output):
        readers = analysis.readers(record.scope, name)
        if not name or not readers or (is_split and len(dropped) + 1 == len(record.node.output)):
            continue
        kind = record.output_fact(position).type
        if all(
            isinstance(reader, NodeRecord)
            and is_op(reader.node, "Concat")
            and not has_references(reader.node)
            and kind.length(attribute_value(reader.node, "axis", 0)) == 0
            and set(reader.node.input) - {name, *dropped}
            for reader in readers
        ):
            dropped.append(name)
    return dropped


def _shortened_readers(task: Task, dropped: list[str]) -> dict[NodeRecord, list[NodeProto]]:
    edits = {}
    for name in dropped:
        for reader in task.analysis.readers(task.record.scope, name):
            assert isinstance(reader, NodeRecord)
            node = copy_of(reader.node)
            node.input[:] = [kept for kept in node.input if kept not in dropped]
            if len(node.input) == 1:
                node.op_type = "Identity"
                node.ClearField("attribute")
            edits[reader] = [node]
    return edits
