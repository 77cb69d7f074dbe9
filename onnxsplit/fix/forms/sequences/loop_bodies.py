"""Rebuild a Loop that appends to a sequence, so that it collects into a tensor."""

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto

from ....model import (
    Array,
    TensorType,
    attribute_value,
    copy_of,
    names_read,
    node_label,
    numpy_dtype,
    optional_input,
    output_names,
)
from ....operators import is_op
from ...emit import END, Emitter
from ...result import DeclinedError
from .joins import branch_of, concatenate, if_else, join_sequence
from .readers import Join


class CollectingLoop:
    """A copy of a Loop, whose carried value at `position` is a sequence that only grows."""

    def __init__(self, loop: NodeProto, position: int) -> None:
        self.loop, self.position = copy_of(loop), position
        self.body: GraphProto = attribute_value(self.loop, "body")
        self.chain = _chain(self.body, position)
        self.appends = [node for node in self.chain if is_op(node, "SequenceInsert")]
        if not self.appends:
            raise DeclinedError("it carries a sequence, and does not append to it")

    def scanned(self, emit: Emitter, item: TensorType, count: int) -> None:
        """Make each turn's one item a scan output. Its rows follow the `count` first items."""
        loop, body, position = self.loop, self.body, self.position
        row, rows, sequence = emit.fresh("row"), emit.fresh("rows"), loop.output[position]
        emit.identity(self.appends[0].input[1], row)
        self._replace_chain(emit.take())
        first = loop.input[2 + position]
        del loop.input[2 + position], body.input[2 + position]
        del loop.output[position], body.output[1 + position]
        self._add_scan_output(_of_rank(item.element, item.rank).declare(row), rows)
        emit.nodes.append(loop)
        longer = emit.node("SplitToSequence", [rows], axis=0, keepdims=0)
        for number in reversed(range(count)):
            front = emit.node("SequenceAt", [first, emit.scalar(number)])
            longer = emit.node("SequenceInsert", [longer, front, emit.scalar(0)])
        emit.nodes[-1].output[0] = sequence

    def joined(self, emit: Emitter, item: TensorType, join: Join, count: int) -> str:
        """Carry the items already joined, from the `count` first ones on. Returns the whole."""
        loop, body, position = self.loop, self.body, self.position
        so_far, longer, whole = map(emit.fresh, ("so_far", "longer", "whole"))
        kind = _of_rank(item.element, None if item.rank is None else item.rank + join.stacks)
        added = concatenate(emit, [node.input[1] for node in self.appends], join)
        if not count:
            turn, turns = emit.fresh("turn"), emit.fresh("turns")
            emit.identity(body.input[0].name, turn)
            self._add_scan_output(TensorType(TensorProto.INT64).declare(turn), turns)
            is_later = emit.node("Greater", [turn, emit.scalar(0)])
            later, first_turn = branch_of(emit), branch_of(emit)
            later.node("Concat", [so_far, added], axis=join.axis)
            first_turn.node("Identity", [added])
            if_else(emit, is_later, later, first_turn, longer)
        else:
            emit.node("Concat", [so_far, added], [longer], axis=join.axis)
        self._replace_chain(emit.take())
        body.input[2 + position].CopyFrom(kind.declare(so_far))
        body.output[1 + position].CopyFrom(kind.declare(longer))
        if not count:
            first = emit.constant(_nothing(item, join))
        else:
            first = join_sequence(emit, loop.input[2 + position], join)
        loop.input[2 + position], loop.output[position] = first, whole
        emit.nodes.append(loop)
        if count:
            return whole
        return emit.cut(whole, join.axis, emit.checked_positive(emit.length(turns, 0)), END)

    def _add_scan_output(self, inner: ValueInfoProto, outer: str) -> None:
        self.loop.output.extend([""] * (len(self.body.output) - 1 - len(self.loop.output)))
        self.body.output.append(inner)
        self.loop.output.append(outer)

    def _replace_chain(self, nodes: list[NodeProto]) -> None:
        gone = {name for node in self.chain for name in (node.input[0], node.output[0])}
        kept = [copy_of(node) for node in self.body.node if gone.isdisjoint(node.output)]
        self.body.ClearField("node")
        self.body.node.extend([*kept, *nodes])
        for index in reversed(range(len(self.body.value_info))):
            if self.body.value_info[index].name in gone:
                del self.body.value_info[index]


def _chain(body: GraphProto, position: int) -> list[NodeProto]:
    """The nodes from the carried sequence to the next turn's. Nothing else may read it."""
    chain, name, outputs = [], body.input[2 + position].name, output_names(body)
    links = {name}
    for node in body.node:
        if links.isdisjoint(names_read(node)):
            continue
        is_append = is_op(node, "SequenceInsert") and not optional_input(node, 2)
        if not (is_append or is_op(node, "Identity")) or node.input[0] != name:
            raise DeclinedError(f"its body does more than append, at {node_label(node)}")
        chain.append(copy_of(node))
        links.add(name := node.output[0])
    if outputs[1 + position] != name or sum(output in links for output in outputs) > 1:
        raise DeclinedError("its body passes on another sequence than it was given")
    return chain


def _of_rank(element: int, rank: int | None) -> TensorType:
    return TensorType(element, None if rank is None else (None,) * rank)


def _nothing(item: TensorType, join: Join) -> Array:
    """What the first turn ignores. It has the items' fixed lengths, for inference to keep."""
    if (dtype := numpy_dtype(item.element)) is None:
        raise DeclinedError("the type of its items is unknown")
    if item.shape is None:
        return np.zeros(0, dtype)
    shape = [dim if isinstance(dim, int) else 0 for dim in item.shape]
    shape[join.axis : join.axis + (not join.stacks)] = [0]
    return np.zeros(shape, dtype)
