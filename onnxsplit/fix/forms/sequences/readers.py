"""The nodes that read a sequence."""

from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from ....analysis import Analysis, NodeRecord
from ....model import attribute_value, node_label, optional_input
from ....operators import is_op
from ...emit import Emitter
from ...result import DeclinedError

EDITORS = ("SequenceInsert", "SequenceErase")
_INPUT_COUNTS = {
    "SequenceAt": (2,),
    "SequenceLength": (1,),
    "ConcatFromSequence": (1,),
    "SequenceInsert": (2, 3),
    "SequenceErase": (1, 2),
    "Identity": (1,),
}


class Join(NamedTuple):
    """The attributes of a ConcatFromSequence."""

    axis: int
    stacks: bool

    @classmethod
    def of(cls, reader: NodeRecord, rank: int | None) -> Join:
        """The axis is not negative if the `rank` of the items is known."""
        node = reader.bound()
        axis, stacks = attribute_value(node, "axis"), bool(attribute_value(node, "new_axis", 0))
        if axis is None or (rank is not None and not -rank - stacks <= axis < rank + stacks):
            raise DeclinedError(f"{node_label(node)} has no valid axis")
        return cls(axis if rank is None else axis % (rank + stacks), stacks)


def readers_of(analysis: Analysis, maker: NodeRecord) -> list[NodeRecord]:
    """What reads a sequence, through Identity nodes too. Declines any but sequence operators."""
    found, pending = [], [(maker.scope, name) for name in maker.node.output[:1]]
    while pending:
        for reader in analysis.readers(*pending.pop()):
            if isinstance(reader, str):
                raise DeclinedError(f"its sequence goes to {reader}")
            require_known(reader.node)
            if is_op(reader.node, "Identity") and _is_read(analysis, reader):
                pending.append((reader.scope, reader.node.output[0]))
            else:
                found.append(reader)
    return found


def _is_read(analysis: Analysis, record: NodeRecord) -> bool:
    return bool(analysis.readers(record.scope, record.node.output[0]))


def require_known(node: NodeProto) -> None:
    if node.op_type not in _INPUT_COUNTS:
        raise DeclinedError(f"its sequence goes to {node_label(node)}")
    if len(node.output) != 1 or not node.output[0]:
        raise DeclinedError(f"{node_label(node)} does not have one output")
    if len(node.input) not in _INPUT_COUNTS[node.op_type]:
        raise DeclinedError(f"{node_label(node)} has the wrong number of inputs")


def has_position(reader: NodeRecord) -> bool:
    return bool(optional_input(reader.node, position_input(reader.node)))


def inserts_at_an_end(reader: NodeRecord) -> bool:
    is_insert = is_op(reader.node, "SequenceInsert")
    return is_insert and (not has_position(reader) or fixed_position(reader) == 0)


def position_input(node: NodeProto) -> int:
    return 2 if node.op_type == "SequenceInsert" else 1


def fixed_position(reader: NodeRecord) -> int | None:
    value = reader.constant(position_input(reader.node))
    is_index = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind == "i"
    return int(value.item()) if is_index else None


def position_tensor(emit: Emitter, reader: NodeRecord, rank: int) -> str:
    """The position of a SequenceAt, as a scalar or of shape (1,)."""
    if (position := fixed_position(reader)) is not None:
        return emit.tensor(position) if rank else emit.scalar(position)
    if reader.type(1).shape == (1,) * rank:
        return optional_input(reader.node, 1)
    return emit.node("Reshape", [reader.node.input[1], emit.tensor([1] * rank)])
