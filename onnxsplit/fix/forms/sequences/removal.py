"""Remove a SplitToSequence together with its readers."""

from collections.abc import Iterator, Sequence

from onnx import NodeProto

from ....analysis import NodeRecord
from ....model import TensorType, attribute_value, node_label
from ....operators import is_op
from ...result import DeclinedError, FixError
from ...rewrite import Rewrite, Task
from ..split_parts import describe_sizes
from .lists import Item, join_items, list_edits
from .parts import SequenceParts
from .readers import EDITORS, Join, fixed_position, readers_of
from .repairs import DROPS_THE_AXIS, means_unbind
from .report import with_its
from .trials import reader_trials

_MAX_UNREAD_PARTS = 64  # beyond this, cutting out the parts that are read beats a Split
_TWO_MEANINGS = (
    "with keepdims=0 and a split of 1 the spec keeps the axis and onnxruntime drops it; "
    "remove the split input to drop the axis, or set keepdims=1 to keep it"
)


def as_one_split(task: Task) -> Iterator[Rewrite]:
    """Where the number of parts is known, and some reader wants them one by one."""
    parts, readers = _removable(task)
    served = [reader for reader in readers if _wants_parts(parts, reader)]
    only_picks = all(is_op(reader.node, "SequenceAt") for reader in served)
    if not parts.count or not served or task.record.is_disputed(0, parts.axis):
        return
    if only_picks and parts.count > len(served) + _MAX_UNREAD_PARTS:
        return
    items = _split(parts, parts.count, served)
    edits = {}
    if any(is_op(reader.node, *EDITORS) for reader in served):
        list_edits(task, items)  # it declines unless the next pass can remove the list
        parts.head.node("SequenceConstruct", [item.name for item in items], parts.node.output)
    for reader in (reader for reader in served if not is_op(reader.node, *EDITORS)):
        emit, output = task.emitter(reader), reader.node.output[0]
        if is_op(reader.node, "ConcatFromSequence"):
            join_items(emit, items, reader)
        elif (part := items[fixed_position(reader) or 0].name) != output:
            emit.identity(part, output)
        edits[reader] = emit.take(reader.node)
    edits |= {r: _from_the_data(task, parts, r) for r in readers if r not in served}
    yield _rewrite(parts, readers, edits, f"Split with {describe_sizes(parts.sizes)}")


def without_a_split(task: Task) -> Iterator[Rewrite]:
    parts, readers = _removable(task)
    edits = {reader: _from_the_data(task, parts, reader) for reader in readers}
    made = {node.op_type for nodes in edits.values() for node in nodes}
    outcome = next((op for op in ("Transpose", "Slice", "Gather") if op in made), "tensors")
    yield _rewrite(parts, readers, edits, outcome)


def _removable(task: Task) -> tuple[SequenceParts, list[NodeRecord]]:
    record, readers = task.record, readers_of(task.analysis, task.record)
    parts = SequenceParts(task)
    if parts.split and record.type(1).rank is None:
        raise DeclinedError("it is unknown whether its split is one length or a list of sizes")
    may_be_1 = parts.split and not parts.has_sizes and record.constant(1) is None
    may_drop = may_be_1 and not attribute_value(parts.node, "keepdims", 1)
    if may_drop or (parts.is_unbind and not means_unbind(task)):
        raise DeclinedError(_TWO_MEANINGS)
    for reader in readers:
        position = fixed_position(reader) if is_op(reader.node, "SequenceAt") else None
        count = parts.count
        if position is not None and count is not None and not -count <= position < count:
            raise FixError(f"{node_label(reader.node)} reads position {position} of {count} parts")
    return parts, readers


def _wants_parts(parts: SequenceParts, reader: NodeRecord) -> bool:
    if is_op(reader.node, "ConcatFromSequence"):
        restores = parts.restores(Join.of(reader, parts.item_rank))
        is_view = parts.even_size and parts.item_rank is not None
        return not (is_view or (restores and parts.is_sure_to_fit))
    is_pick = is_op(reader.node, "SequenceAt") and fixed_position(reader) is not None
    return is_pick or is_op(reader.node, *EDITORS)


def _split(parts: SequenceParts, count: int, served: Sequence[NodeRecord]) -> list[Item]:
    """Where it can, the Split makes a reader's output itself."""
    head, names = parts.head, [""] * count
    for reader in served:
        is_beside = is_op(reader.node, "SequenceAt") and reader.scope is parts.record.scope
        if is_beside and not parts.drops_axis and not names[fixed_position(reader) or 0]:
            names[fixed_position(reader) or 0] = reader.node.output[0]
    names = [name or head.fresh(f"part_{i}") for i, name in enumerate(names)]
    head.split(parts.data, parts.axis, parts.sizes or parts.given_sizes, names)
    if parts.drops_axis:
        only_picks = all(is_op(reader.node, "SequenceAt") for reader in served)
        read = {(fixed_position(r) or 0) % count for r in served} if only_picks else range(count)
        for position in sorted(read):
            part, names[position] = names[position], head.fresh(f"item_{position}")
            head.squeeze(part, parts.axis, names[position])
    fact = parts.record.output_fact()
    types = [item.type for item in fact.items or [fact] * count]
    return [Item(n, TensorType(t.element, t.shape)) for n, t in zip(names, types, strict=True)]


def _from_the_data(task: Task, parts: SequenceParts, reader: NodeRecord) -> list[NodeProto]:
    emit, output = task.emitter(reader), reader.node.output[0]
    if is_op(reader.node, *EDITORS):
        raise DeclinedError(f"{node_label(reader.node)} edits it, and its length is not fixed")
    if is_op(reader.node, "SequenceAt"):
        parts.pick(emit, reader)
    elif is_op(reader.node, "SequenceLength"):
        parts.measure(emit, output)
    elif is_op(reader.node, "ConcatFromSequence"):
        parts.join(emit, Join.of(reader, parts.item_rank), output)
    return emit.take(reader.node)


def _rewrite(
    parts: SequenceParts,
    readers: Sequence[NodeRecord],
    edits: dict[NodeRecord, list[NodeProto]],
    outcome: str,
) -> Rewrite:
    cuts = (name for node in parts.head.nodes if node.op_type == "Split" for name in node.output)
    edits = {parts.record: parts.head.take(parts.node, list(cuts)), **edits}
    message = with_its(readers, outcome) + f"; {DROPS_THE_AXIS}" * parts.is_unbind
    return Rewrite(edits, message, trials=list(reader_trials(edits)))
