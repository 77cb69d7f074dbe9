"""Valid sizes and bounds, for a node that takes them from generated data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..model import Array
from .cut import Cut


def with_made_up_indices(
    cut: Cut, free: Sequence[bool], fixed_length: Sequence[bool], partials: Mapping[str, Array]
) -> Cut:
    """Replace the `free` index inputs. Types, ranks and certain elements stay as they are."""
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
            known = list(np.ravel(partials.get(cut.node.input[position + 1], [None] * count)))
            is_open = np.array([not isinstance(item, int) for item in known], bool)
            values = np.array([item if isinstance(item, int) else 0 for item in known], np.int64)
            if cut.axis is None:
                values[is_open] = _bounds(cut, position, len(known))[is_open]
            else:
                values[is_open] = _sizes(cut, int(values.sum()), int(is_open.sum()))
            if value.ndim == 0 and cut.node.op_type == "SplitToSequence":
                values = np.maximum(values // 2, 1)
            indices[position] = values.astype(value.dtype).reshape(value.shape if is_fixed else -1)
    return replace(cut, indices=tuple(indices))


def _sizes(cut: Cut, taken: int, count: int) -> Array:
    assert isinstance(cut.length, int)
    return np.diff(np.arange(count + 1) * max(cut.length - taken, 0) // max(count, 1))


def _bounds(cut: Cut, position: int, count: int) -> Array:
    """The last two elements of each leading axis."""
    longest = max((dim for dim in cut.shape or () if isinstance(dim, int)), default=0)
    starts, ends, axes, steps = -2, longest, np.arange(count), 1
    return np.broadcast_to((starts, ends, axes, steps)[position], count)
