"""Valid sizes and bounds, for a node that takes them from generated data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model import Array
from .case import Case


def with_stand_ins(case: Case, free: Sequence[bool], fixed_length: Sequence[bool]) -> Case:
    """Replace the `free` index inputs. Types and ranks stay, so faults in those still show."""
    pairs = zip(case.indices, fixed_length, strict=True)
    counts = [value.size for value, fixed in pairs if value is not None and fixed]
    default = len(case.node.output) if case.node.op_type == "Split" else 1
    indices = list(case.indices)
    for position, value in enumerate(case.indices):
        if value is not None and free[position] and value.ndim <= 1 and position < 4:
            count = (
                value.size
                if fixed_length[position] or not value.ndim
                else next(iter(counts), default)
            )
            values = _bounds(case, position, count) if case.axis is None else _sizes(case, count)
            if value.ndim == 0:  # the length of each part of a sequence
                values = np.array(max(values[0] // 2, 1))
            indices[position] = values.astype(value.dtype)
    return replace(case, indices=tuple(indices))


def _sizes(case: Case, count: int) -> Array:
    assert isinstance(case.length, int)
    return np.diff(np.arange(count + 1) * case.length // max(count, 1))


def _bounds(case: Case, position: int, count: int) -> Array:
    """The last two elements of each leading axis."""
    longest = max((dim for dim in case.shape if isinstance(dim, int)), default=0)
    starts, ends, axes, steps = -2, longest, np.arange(count), 1
    return np.broadcast_to((starts, ends, axes, steps)[position], count)
