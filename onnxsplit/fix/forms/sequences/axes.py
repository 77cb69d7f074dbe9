"""Move, divide and merge axes, also of empty tensors.

In a Reshape a 0 copies the length in its place, so each Reshape here keeps the rank.
"""

from collections.abc import Mapping, Sequence

from ....model import Dim
from ...emit import Emitter, Index


def move_axis(emit: Emitter, data: str, rank: int, source: int, destination: int) -> str:
    order = list(range(rank))
    order.insert(destination, order.pop(source))
    return data if source == destination else emit.node("Transpose", [data], perm=order)


def divide_axis(emit: Emitter, data: str, shape: Sequence[Dim], axis: int, size: Index) -> str:
    """An axis that is not empty becomes two, the second of `size`. It fails on a remainder."""
    if size == 1:
        return emit.unsqueeze(data, axis + 1)
    length = shape[axis]
    if isinstance(length, int) and isinstance(size, int) and length % size == 0:
        count: Index = length // size
    else:
        whole = emit.length(data, axis)
        count = emit.arithmetic("Div", whole, size)
        covered = emit.arithmetic("Mul", count, size)
        count = emit.arithmetic(
            "Add", count, emit.checked_zero(emit.arithmetic("Sub", whole, covered))
        )
    lengths = {axis: count, axis + 1: size}
    return _reshape(emit, emit.unsqueeze(data, axis), len(shape) + 1, lengths)


def merge_axes(emit: Emitter, data: str, shape: Sequence[Dim], axis: int) -> str:
    """An axis that is not empty and the next one become one."""
    others = [*shape[:axis], *shape[axis + 2 :]]
    if all(isinstance(dim, int) and dim > 0 for dim in others):
        length: Index = -1
    else:
        length = emit.arithmetic("Mul", emit.length(data, axis), emit.length(data, axis + 1))
    output = emit.fresh("merged")
    emit.squeeze(_reshape(emit, data, len(shape), {axis: 1, axis + 1: length}), axis, output)
    return output


def _reshape(emit: Emitter, data: str, rank: int, lengths: Mapping[int, Index]) -> str:
    """The shape is a sum: onnxruntime's optimiser turns a Concat into a -1, unfit if empty."""
    fixed = [n if isinstance(n := lengths.get(axis, 0), int) else 0 for axis in range(rank)]
    shape = emit.tensor(fixed)
    for axis, length in lengths.items():
        if isinstance(length, str):
            one_hot = emit.tensor([int(other == axis) for other in range(rank)])
            shape = emit.node("Add", [shape, emit.node("Mul", [one_hot, length])])
    return emit.node("Reshape", [data, shape])
