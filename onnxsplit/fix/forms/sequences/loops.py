"""Remove a sequence that grows in a Loop or an If."""

from collections.abc import Iterator
from functools import reduce

from ....analysis import Fact, NodeRecord
from ....model import Scope, TensorType, copy_of, names_read, subgraphs
from ....operators import is_op
from ...result import DeclinedError
from ...rewrite import Rewrite, Task
from .carrying import Carrier
from .chains import Chain, follow, scope_of, side_readers
from .lists import is_one_shape
from .packing import ROWS, Packing
from .readers import Join, has_position
from .scan_outputs import scan, scan_trial
from .trials import packing_trials


def without_collecting(task: Task) -> Iterator[Rewrite]:
    """One sequence in each pass. One that has to stay does not hold back the others."""
    record, declined = task.record, DeclinedError("no node before it makes its sequence")
    for name in names_read(record.node):
        try:
            maker = task.analysis.producer(record.scope, name)
            first = maker.output_fact([*maker.node.output].index(name)) if maker else Fact()
            if first.type.is_sequence:
                chain = follow(task.analysis, record.scope, name, record.place.index)
                if not chain.links or chain.links[0].record is not record:
                    raise DeclinedError("it does more to a sequence than add at its ends")
                yield _with_graphs_held(task, _rewrite(task, chain, first))
                return
        except DeclinedError as error:
            declined = error
    raise declined


def _rewrite(task: Task, chain: Chain, first: Fact) -> Rewrite:
    readers = side_readers(task.analysis, chain)
    inserts = [k.record for k in chain.nested_links() if is_op(k.record.node, "SequenceInsert")]
    count = None if first.items is None else len(first.items)
    kinds = [insert.type(1) for insert in inserts]
    kinds += [first.type._replace(is_sequence=False)] * (count != 0 or not kinds)
    packing = _packing(reduce(TensorType.common, kinds), chain, readers)
    if packing.join == ROWS and count is not None and _can_scan(chain, count, readers):
        return _scanned(task, chain, packing.item, count)
    emit = task.emitter()
    carrier = Carrier(task, packing, readers if packing.join == ROWS else ())
    edits, packed = carrier.edits(chain, packing.pack(emit, chain.start, count))
    edits[task.record][:0] = emit.take()
    for reader in () if packing.join == ROWS else readers[chain.scope, chain.end]:
        packing.unpack(emit, packed, reader.node.output[0])
        edits[reader] = emit.take(reader.node)
    trials = list(packing_trials(task, packing, sorted(set(map(has_position, inserts)))))
    return Rewrite(edits, "passes on a tensor in place of a sequence", trials=trials)


def _packing(
    item: TensorType, chain: Chain, readers: dict[tuple[Scope, str], list[NodeRecord]]
) -> Packing:
    every = [reader for group in readers.values() for reader in group]
    joins = {r: Join.of(r, item.rank) for r in every if is_op(r.node, "ConcatFromSequence")}
    last = readers.get((chain.scope, chain.end), [])
    # A join that always runs fails on items that do not match, so what replaces it may too.
    sure = [joins[r] for r in last if r in joins and r.scope is chain.scope]
    if is_one_shape(item) or any(join.stacks for join in sure):
        if item.rank is None and set(joins.values()) - {ROWS}:
            raise DeclinedError("the rank of its items is unknown, and they are joined")
        return Packing(item, ROWS)
    if other := next((r for r in every if r not in joins or r not in last), None):
        raise DeclinedError(f"its items may differ in shape, and {other.label} reads them")
    join, *others = set(joins.values()) or [ROWS]
    loose = [axis for axis, dim in enumerate(item.shape or ()) if dim is None]
    if others or join.stacks or not (sure or loose == [join.axis]):
        raise DeclinedError("its items may differ in shape, and are not always joined in one way")
    return Packing(item, join)


def _can_scan(chain: Chain, count: int, readers: dict[tuple[Scope, str], list[NodeRecord]]) -> bool:
    """Whether each turn appends one item, and the next pass can remove what reads the rows."""
    loop, *later = chain.links
    if not is_op(loop.record.node, "Loop") or any(link.chains for link in later):
        return False
    steps = [k.record for k in loop.chains[0].links if not is_op(k.record.node, "Identity")]
    is_one_append = [(r.node.op_type, has_position(r)) for r in steps] == [
        ("SequenceInsert", False)
    ]
    is_picked = any(is_op(r.node, "SequenceAt") for group in readers.values() for r in group)
    is_read_after = all(scope is chain.scope for scope, _ in readers)
    return is_one_append and is_read_after and not (is_picked and (count or later))


def _scanned(task: Task, chain: Chain, item: TensorType, count: int) -> Rewrite:
    record, _, position, (body,) = chain.links[0]
    emit, links = task.emitter(), [body.start, *(link.output for link in body.links)]
    scan(emit, record.node, position, links, item, count)
    edits = {record: emit.take()}
    trial = scan_trial(emit, record.node, position, item.rank or 0, count)
    return Rewrite(edits, "collects into a scan output", trials=[trial])


def _with_graphs_held(task: Task, rewrite: Rewrite) -> Rewrite:
    """The new nodes have copies of their graphs, so edits of the old ones wait for a pass."""
    graphs = [graph for record in rewrite.edits for _, graph in subgraphs(record.node)]
    held = {scope_of(task.analysis, graph) for graph in graphs}
    for record in task.analysis.records:
        scope: Scope | None = record.scope
        while scope is not None and scope not in held:
            scope = scope.parent
        if scope and ("Sequence" in record.node.op_type or subgraphs(record.node)):
            rewrite.edits[record] = [copy_of(record.node)]
    return rewrite
