"""Trials of a sequence's readers. Each gets its own, since one that fails would hide the others."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from onnx import NodeProto, TensorProto, helper

from ....analysis import NodeRecord
from ....model import Array, TensorType, attribute_value, numpy_dtype
from ....operators import is_op
from ....samples import Feeds, generate
from ...rewrite import Task, Trial
from ...verify.trial_inputs import node_trial
from .joins import join_sequence
from .packing import ROWS, Packing
from .readers import EDITORS, fixed_position, has_position, position_input

_Edits = Mapping[NodeRecord, list[NodeProto]]
_USUAL_COUNT, _MAX_COUNT = 3, 2**12


def reader_trials(edits: _Edits) -> Iterator[Trial]:
    """For a SplitToSequence, which is the first to be edited, and its readers."""
    record, *readers = edits
    count = len(record.fact(1).items or ()) or record.type(1).length(0)
    if any(record.node.output[0] in node.output for node in edits[record]):
        yield replace(node_trial(record, count or _USUAL_COUNT), new=edits[record])
    for group in _groups(readers):
        reach = max(_USUAL_COUNT, *(abs(fixed_position(reader) or 0) + 1 for reader in group))
        base = replace(node_trial(record, count or min(reach, _MAX_COUNT)), new=edits[record])
        yield _with_readers(base, group, edits, len(record.cut().sizes or ()) or count or reach)


def list_trials(edits: _Edits, sources: Mapping[NodeRecord, NodeRecord]) -> Iterator[Trial]:
    """For a list, its edits and their readers. `sources` has the maker of what each one reads."""
    by_maker = defaultdict(list)
    for reader, maker in sources.items():
        by_maker[maker].append(reader)
    for maker, readers in by_maker.items():
        for group in _groups(readers):
            chain = [maker]
            while chain[-1] in sources:
                chain.append(sources[chain[-1]])
            first, *editors = chain[::-1]
            kinds = [first.type(i) for i in range(len(first.node.input))]
            start = helper.make_node(first.node.op_type, first.node.input, first.node.output)
            base = _list_trial(start, kinds, editors, group[0])
            yield _with_readers(replace(base, new=edits[maker]), group, edits, len(base.inputs))


def insert_trials(
    sequence: str, inserts: Sequence[NodeRecord], reader: NodeRecord, new: list[NodeProto]
) -> Iterator[Trial]:
    """For a reader behind inserts into a sequence that is empty, and into one that is not."""
    for op_type, items in (("SequenceEmpty", []), ("SequenceConstruct", ["item 0", "item 1"])):
        start = helper.make_node(op_type, items, [sequence])
        base = replace(_list_trial(start, [], inserts, reader), new=[start])
        yield _with_readers(base, [reader], {reader: new}, 0)


def packing_trials(task: Task, packing: Packing, ends: Sequence[bool]) -> Iterator[Trial]:
    """Pack no items or two, insert none or some at those `ends`, and unpack. Loop and If only
    pass the tensor on, so each way through them is such a series."""
    join, rank = packing.join, packing.item.rank
    rank = abs(join.axis) + 1 if rank is None else rank
    kind = TensorType(TensorProto.FLOAT, (None,) * rank)
    packing = packing._replace(item=kind)
    for items, is_counted, fronts in product(([], ["a", "b"]), (True, False), ([], [*ends] * 2)):
        names = [*items, *(f"item {number}" for number in range(len(fronts)))]
        old, emit = task.emitter(), task.emitter()
        maker = "SequenceConstruct" if items else "SequenceEmpty"
        sequence = old.node(maker, items)
        packed = packing.pack(emit, emit.node(maker, items), len(items) if is_counted else None)
        for name, in_front in zip(names[len(items) :], fronts, strict=True):
            position = [old.scalar(0)] if in_front else []
            sequence = old.node("SequenceInsert", [sequence, name, *position])
            packed = packing.insert(emit, packed, name, in_front)
        output = sequence if join == ROWS else join_sequence(old, sequence, join)
        if names:
            packing.unpack(emit, packed, output)
            samples = _item_samples(names, rank, join.axis)[: 2 if join == ROWS else None]
            yield Trial(old.take(), emit.take(), dict.fromkeys(names, kind), [output], samples)


def _item_samples(names: Sequence[str], rank: int, axis: int) -> list[Feeds]:
    """Items that are alike, that are empty, and that differ along the axis of a join."""
    samples: list[Feeds] = [{}, {}, {}]
    for number, name in enumerate(names):
        # Not 0 beside 1 alone: onnxruntime stacks those, and leaves the output undefined.
        ragged = [(number + 1) % 3 if i in (axis, axis + rank) else 2 for i in range(rank)]
        for feeds, shape in zip(samples, ([2] * rank, [0] * rank, ragged), strict=True):
            feeds[name] = np.asarray(generate(TensorProto.FLOAT, shape, "numbered") + 1000 * number)
    return samples


def _groups(readers: Iterable[NodeRecord]) -> Iterable[list[NodeRecord]]:
    """Constant positions in one scope can be tried together."""
    groups: dict[Hashable, list[NodeRecord]] = defaultdict(list)
    for reader in (r for r in readers if not is_op(r.node, "Identity", *EDITORS)):
        groups[reader if fixed_position(reader) is None else reader.scope].append(reader)
    return groups.values()


def _list_trial(
    start: NodeProto, kinds: list[TensorType], editors: Sequence[NodeRecord], reader: NodeRecord
) -> Trial:
    old, constants = [start], dict[str, Array]()
    for editor in editors:
        old.append(_reading(old[-1].output[0], editor, constants))
    inserts = [editor for editor in editors if is_op(editor.node, "SequenceInsert")]
    names = list(dict.fromkeys([*start.input, *(insert.node.input[1] for insert in inserts)]))
    axis = attribute_value(reader.bound(), "axis", 0)
    ranks = [kind.rank for kind in (*kinds, *(insert.type(1) for insert in inserts))]
    rank = next((rank for rank in ranks if rank is not None), abs(axis) + 1)
    samples = _item_samples(names, rank, axis)
    is_stacked = is_op(reader.node, "SequenceAt") and fixed_position(reader) is None
    inputs = dict.fromkeys(names, TensorType(TensorProto.FLOAT, (None,) * rank))
    return Trial(old, [], inputs, [], samples[:2] if is_stacked else samples, constants)


def _with_readers(base: Trial, group: Sequence[NodeRecord], edits: _Edits, count: int) -> Trial:
    """A position that is computed is fed: inside, at both ends, and past them."""
    constants, inputs, samples = dict(base.constants), dict(base.inputs), base.samples
    sequence, (first, *_) = base.old[-1].output[0], group
    old = [*base.old, *(_reading(sequence, reader, constants) for reader in group)]
    if has_position(first) and fixed_position(first) is None:
        name, kind = first.node.input[1], first.type(1)
        shape = (1,) * (kind.rank or 0)
        inputs[name] = TensorType(kind.element or TensorProto.INT64, shape)
        positions = sorted({0, 1, -1, count - 1, count, -count, -count - 1})
        values = [np.full(shape, p, numpy_dtype(inputs[name].element)) for p in positions]
        samples = [{**feeds, name: value} for feeds, value in product(samples, values)]
    new = [*base.new, *(node for reader in group for node in edits[reader])]
    return Trial(old, new, inputs, [reader.node.output[0] for reader in group], samples, constants)


def _reading(sequence: str, reader: NodeRecord, constants: dict[str, Array]) -> NodeProto:
    """The reader, straight on the sequence. A constant position is added to `constants`."""
    node = reader.bound()
    node.input[0] = sequence
    if (position := fixed_position(reader)) is not None:
        node.input[position_input(node)] = name = f"position {position}"
        constants[name] = np.array(position)
    return node
