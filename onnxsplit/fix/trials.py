"""Try each rewrite on its own against the node that it replaces.

A run of the whole model misses the branches that it does not take, and may be impossible.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from onnx import NodeProto

from .._core import SplitError
from ..model import BOUNDS, Array, attribute_value, numpy_dtype, optional_input
from .difference import difference
from .evaluate import node_evaluator
from .patch import Patch, least_rank, rank_of
from .result import FixError
from .shapes import MAX_OUTPUTS
from .subjects import Subject, axis_length

_MAX_ELEMENTS = 2**24
_MAX_CHUNK = 2**10


def try_patch(patch: Patch, target: int) -> bool:
    """Whether any trial ran. Raises if the new nodes differ from the old ones on one."""
    subject = patch.edits[0][0]
    nodes = [node for _, made in patch.edits for node in made]
    readers = patch.meaning[1:] or patch.meaning
    outputs = [name for node in readers for name in node.output if name]
    old = node_evaluator(patch.meaning, outputs, subject.scope.opset)
    new = node_evaluator(nodes, outputs, target)
    ran = False
    for feeds in patch.trials:
        try:
            expected = dict(zip(outputs, old.run(None, feeds), strict=True))
        except (SplitError, IndexError):  # no valid input for the old nodes
            continue
        try:
            found = difference(expected, dict(zip(outputs, new.run(None, feeds), strict=True)))
        except (ValueError, IndexError, RuntimeError) as error:
            found = f"cannot be computed ({error})"
        if found:
            shape = feeds[subject.node.input[0]].shape
            raise FixError(
                f"its rewrite is wrong: on shape {shape}, output {found}", code="differs"
            )
        ran = True
    return ran


def axis_trials(subject: Subject, node: NodeProto, count: int) -> Iterator[dict[str, Array]]:
    """Inputs for a Split or SplitToSequence with at least `count` parts."""
    axis, shape = attribute_value(node, "axis", 0), subject.type(0).shape
    fixed = axis_length(shape, axis)
    for sizes in _sizes_to_try(subject, node, count, fixed):
        for length in [fixed] if fixed is not None else _lengths_to_try(node, sizes, count):
            dims = _small_shape(rank_of(shape) or least_rank([axis]) + 1, 2)
            dims[axis] = length
            if math.prod(dims) <= _MAX_ELEMENTS:
                given = {} if sizes is None else {node.input[1]: sizes}
                yield given | {node.input[0]: _numbered(dims)}


def _sizes_to_try(
    subject: Subject, node: NodeProto, count: int, length: int | None
) -> list[Array | None]:
    if not optional_input(node, 1):
        return [None]
    if (constant := subject.constant(1)) is not None:
        return [constant]
    dtype = numpy_dtype(subject.type(1).element) or np.dtype(np.int64)
    if subject.type(1).shape == ():
        return [np.array(chunk, dtype) for chunk in (1, 3)]
    count = min(axis_length(subject.type(1).shape, 0) or count, MAX_OUTPUTS)
    total = 2 * count + 1 if length is None else length
    edges = np.arange(count + 1) ** 2 * total // count**2
    return [np.diff(edges).astype(dtype)]


def _lengths_to_try(node: NodeProto, sizes: Array | None, count: int) -> list[int]:
    """The sum of the sizes, or lengths that leave the last part full, short and empty."""
    stated = attribute_value(node, "split") if sizes is None or sizes.ndim == 0 else sizes
    if stated is not None:
        return [int(sum(stated))]
    span = count * (1 if sizes is None else min(int(sizes), _MAX_CHUNK))
    return sorted({0, span - 1, span, span + 1, 2 * span - 2, 2 * span, 3 * span - 1})


def slice_trials(subject: Subject, node: NodeProto) -> Iterator[dict[str, Array]]:
    """Inputs for a Slice, if its bounds are constants."""
    values = {name: subject.constant(i) for i, name in enumerate(node.input) if i and name}
    bounds = {name: value for name, value in values.items() if value is not None}
    if len(bounds) == len(values):
        starts, _, axes, _ = (
            bounds.get(optional_input(node, i), attribute_value(node, key, ()))
            for i, key in enumerate(BOUNDS, 1)
        )
        rank = rank_of(subject.type(0).shape) or max(least_rank(axes), len(starts))
        for length in (3, 8):
            yield bounds | {node.input[0]: _numbered(_small_shape(rank, length))}


def _small_shape(rank: int, length: int) -> list[int]:
    return [length if axis < 4 else 1 for axis in range(rank)]


def _numbered(shape: Sequence[int]) -> Array:
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
