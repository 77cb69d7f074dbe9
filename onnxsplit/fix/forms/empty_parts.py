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
    """Other empty Slices that feed only the same Concat go too, so that one pass takes them all."""
    record, analysis = task.record, task.analysis
    if not (dropped := droppable_outputs(record, analysis)):
        return
    edits: dict[NodeRecord, list[NodeProto]] = {record: []}
    concat = analysis.readers(record.scope, dropped[0])[0]
    assert isinstance(concat, NodeRecord)
    for name in [name for name in dict.fromkeys(concat.node.input) if name != dropped[0]][1:]:
        other = analysis.producer(concat.scope, name)
        is_alike = other and other.scope is record.scope and is_op(other.node, "Slice")
        is_alike = is_alike and analysis.readers(record.scope, name) == [concat]
        if other and is_alike and droppable_outputs(other, analysis):
            edits[other] = []
            dropped.append(name)
    others = f", like {counted(len(edits) - 1, 'other Slice')}" if len(edits) > 1 else ""
    message = f"removed{others}, because it is empty and only Concat reads it"
    yield Rewrite(edits | _shortened_readers(task, dropped), message)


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
            and isinstance(axis := attribute_value(reader.node, "axis", 0), int)
            and kind.length(axis) == 0
            and set(reader.node.input) - {name, *dropped}
            for reader in readers
        ):
            dropped.append(name)
    return dropped


def _shortened_readers(task: Task, dropped: list[str]) -> dict[NodeRecord, list[NodeProto]]:
    edits, gone = {}, set(dropped)
    readers = (r for name in dropped for r in task.analysis.readers(task.record.scope, name))
    for reader in dict.fromkeys(readers):
        assert isinstance(reader, NodeRecord)
        node = copy_of(reader.node)
        node.input[:] = [kept for kept in node.input if kept not in gone]
        if len(node.input) == 1:
            node.op_type = "Identity"
            node.ClearField("attribute")
        edits[reader] = [node]
    return edits
