"""Remove a sequence that a Loop collects into."""

from collections.abc import Iterator, Sequence
from functools import reduce

from ....analysis import NodeRecord
from ....model import Scope, TensorType, attribute_value, copy_of, node_label
from ....operators import is_op
from ...result import DeclinedError
from ...rewrite import Rewrite, Task
from .ends import READ_APART, final_readers, without_inserts
from .lists import is_one_shape
from .loop_bodies import CollectingLoop
from .loop_trials import joined_trial, scanned_trial
from .readers import Join


def without_collecting(task: Task) -> Iterator[Rewrite]:
    """One sequence in each pass. One that has to stay does not hold back the others."""
    record, declined = task.record, None
    for position in range(len(record.node.input) - 2):
        try:
            if record.fact(2 + position).type.is_sequence:
                yield _with_body_held(task, _rewrite(task, position))
        except DeclinedError as error:
            declined = declined or error
    if declined:
        raise declined


def _rewrite(task: Task, position: int) -> Rewrite:
    record, first = task.record, task.record.fact(2 + position).items
    loop = CollectingLoop(record.node, position)
    if first is None:
        raise DeclinedError("it appends to a sequence whose length is not fixed")
    if not (readers := final_readers(task, position)):
        raise DeclinedError("nothing reads the sequence that it collects")
    appends = (task.analysis.producer(_body(task), node.output[0]) for node in loop.appends)
    item = reduce(TensorType.common, (append.type(1) for append in appends if append))
    joins = {r: Join.of(r, item.rank) for r in readers if is_op(r.node, "ConcatFromSequence")}
    # A join that always runs fails on items that do not match, so what replaces it may too.
    sure = [join for reader, join in joins.items() if reader.scope is record.scope]
    is_even = is_one_shape(item) or any(join.stacks for join in sure)
    can_join_rows = item.rank is not None or set(joins.values()) <= {Join(0, stacks=True)}
    can_read_apart = not first or all(is_op(reader.node, *READ_APART) for reader in readers)
    if is_even and can_join_rows and can_read_apart and len(loop.appends) == 1:
        emit = task.emitter()
        loop.scanned(emit, item, len(first))
        trial = scanned_trial(task, loop, item.rank, len(first))
        return Rewrite({record: emit.take()}, "collects into a scan output", trials=[trial])
    if other := next((reader for reader in readers if reader not in joins), None):
        cause = "its items cannot be the rows of one scan output"
        raise DeclinedError(f"{cause}, and {node_label(other.node)} reads them")
    join, *others = set(joins.values())
    item = reduce(TensorType.common, (fact.type for fact in first), item)
    is_sure = sure and not any(readers.values())
    if others or not (is_sure or _always_fit(item, join)):
        raise DeclinedError("its items may differ in shape, and are not always joined in one way")
    if any(readers.values()):
        return without_inserts(task, position)
    return _joined(task, loop, item, join, list(readers))


def _always_fit(item: TensorType, join: Join) -> bool:
    loose = [axis for axis, dim in enumerate(item.shape or ()) if dim is None]
    return item.shape is not None and loose in ([], [join.axis] * (not join.stacks))


def _joined(
    task: Task, loop: CollectingLoop, item: TensorType, join: Join, readers: Sequence[NodeRecord]
) -> Rewrite:
    emit, count = task.emitter(), len(task.record.fact(2 + loop.position).items or ())
    whole = loop.joined(emit, item, join, count)
    edits = {task.record: emit.take()}
    for reader in readers:
        emit.identity(whole, reader.node.output[0])
        edits[reader] = emit.take(reader.node)
    trial = joined_trial(task, loop, item.rank, join, count)
    return Rewrite(edits, "joins its items turn by turn, in place of a sequence", trials=[trial])


def _body(task: Task) -> Scope:
    body = attribute_value(task.record.node, "body")
    return next(scope for scope in task.analysis.scopes if scope.body is body)


def _with_body_held(task: Task, rewrite: Rewrite) -> Rewrite:
    """The new Loop has a copy of the body, so edits of the old one wait for the next pass."""
    body = _body(task)
    for record in task.analysis.records:
        scope: Scope | None = record.scope
        while scope is not None and scope is not body:
            scope = scope.parent
        if scope is body and ("Sequence" in record.node.op_type or is_op(record.node, "Loop")):
            rewrite.edits[record] = [copy_of(record.node)]
    return rewrite
