"""Valid sizes and bounds, for a node that takes them from generated data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model import Array
from .cut import Cut


def with_made_up_indices(cut: Cut, free: Sequence[bool], fixed_length: Sequence[bool]) -> Cut:
    """Replace the `free` index inputs. Types and ranks stay, so faults in those still show."""
    arrays = [value if isinstance(value, np.ndarray) else None for value in cut.indices]
    counts = [
        a.size for a, fixed in zip(arrays, fixed_length, strict=True) if a is not None and fixed
    ]
    default = len(cut.node.output) if cut.node.op_type == "Split" else 1
    indices = list(cut.indices)
    for position, value in enumerate(arrays[:4]):
        if value is not None and free[position]:
            is_fixed = fixed_length[position] or value.ndim != 1
            count = value.size if is_fixed else next(iter(counts), default)
            values = _bounds(cut, position, count) if cut.axis is None else _sizes(cut, count)
            if value.ndim == 0 and cut.node.op_type == "SplitToSequence":
                values = np.maximum(values // 2, 1)
            indices[position] = values.astype(value.dtype).reshape(value.shape if is_fixed else -1)
    return replace(cut, indices=tuple(indices))


def _sizes(cut: Cut, count: int) -> Array:
    assert isinstance(cut.length, int)
    return np.diff(np.arange(count + 1) * cut.length // max(count, 1))


def _bounds(cut: Cut, position: int, count: int) -> Array:
    """The last two elements of each leading axis."""
    longest = max((dim for dim in cut.shape or () if isinstance(dim, int)), default=0)
    starts, ends, axes, steps = -2, longest, np.arange(count), 1
    return np.broadcast_to((starts, ends, axes, steps)[position], count)
