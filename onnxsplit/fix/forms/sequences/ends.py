"""Take items that are inserted at its ends out of a sequence whose length is not fixed."""

from collections.abc import Iterator

from ....analysis import NodeRecord
from ....model import copy_of, node_label
from ....operators import is_op
from ...emit import Emitter
from ...result import DeclinedError
from ...rewrite import Rewrite, Task, Trial
from .joins import branch_of, concatenate, if_else, join_sequence
from .readers import EDITORS, Join, has_position, inserts_at_an_end, readers_of
from .trials import insert_trials


def for_split(task: Task) -> Iterator[Rewrite]:
    readers = readers_of(task.analysis, task.record)
    if task.record.output_fact().items is None and any(is_op(r.node, *EDITORS) for r in readers):
        yield _without_inserts(task)


def _final_readers(task: Task) -> dict[NodeRecord, list[NodeRecord]]:
    """What reads the sequence in the end, each with the inserts on the way to it."""
    found = {}
    pending = [(r, list[NodeRecord]()) for r in readers_of(task.analysis, task.record)]
    for reader, inserts in pending:
        node = reader.node
        if inserts_at_an_end(reader):
            pending += [(r, [*inserts, reader]) for r in readers_of(task.analysis, reader)]
        elif is_op(node, *EDITORS):
            raise DeclinedError(f"{node_label(node)} edits it, and its length is not fixed")
        elif inserts and not is_op(node, "ConcatFromSequence", "SequenceLength"):
            cause = "reads it after an insert, and its length is not fixed"
            raise DeclinedError(f"{node_label(node)} {cause}")
        else:
            found[reader] = inserts
    return found


def _without_inserts(task: Task) -> Rewrite:
    """Afterwards the readers of the longer sequences read the task's."""
    record, trials = task.record, list[Trial]()
    sequence, edits = record.node.output[0], {record: [copy_of(record.node)]}
    for reader, inserts in _final_readers(task).items():
        if inserts:
            _read(emit := task.emitter(reader), sequence, inserts, reader)
            edits |= {insert: [] for insert in inserts} | {reader: emit.take(reader.node)}
            trials += insert_trials(sequence, inserts, reader, edits[reader])
    if not trials:
        raise DeclinedError("it has an insert that nothing reads")
    return Rewrite(edits, "the items inserted at its ends are now joined apart", trials=trials)


def _read(emit: Emitter, sequence: str, inserts: list[NodeRecord], reader: NodeRecord) -> None:
    count, output = emit.node("SequenceLength", [sequence]), reader.node.output[0]
    if is_op(reader.node, "SequenceLength"):
        emit.node("Add", [count, emit.scalar(len(inserts))], [output])
        return
    join = Join.of(reader, inserts[0].type(1).rank)
    before = [r.node.input[1] for r in reversed(inserts) if has_position(r)]
    after = [r.node.input[1] for r in inserts if not has_position(r)]
    front, back = ([concatenate(emit, names, join)] if names else [] for names in (before, after))
    some, none = branch_of(emit), branch_of(emit)
    some.node("Concat", [*front, join_sequence(some, sequence, join), *back], axis=join.axis)
    none.node("Concat", [*front, *back], axis=join.axis)
    has_items = emit.node("Greater", [count, emit.scalar(0)])
    if_else(emit, has_items, some, none, output)
