"""Inputs on which a rewrite of one of our nodes would show a difference."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto

from ...analysis import Cut, NodeRecord
from ...model import Array, Dim, TensorType, attribute_value, numpy_dtype
from ...operators import OPERATORS, is_op
from ...samples import Feeds, generate
from ..rewrite import Rewrite, Trial

_TRUE_SHAPE_UP_TO, _MAX_ELEMENTS, _MAX_EDGE = 2**12, 2**26, 2**12
_INT64 = np.iinfo(np.int64)


def trials_of(rewrite: Rewrite) -> Iterator[Trial]:
    for record, nodes in rewrite.edits.items():
        if is_op(record.node, *OPERATORS):
            yield replace(node_trial(record), new=nodes, keeps_failures=not rewrite.lapse)


def node_trial(record: NodeRecord, reach: int = 0) -> Trial:
    """A trial of the node, with no new nodes yet. A sequence gets at least `reach` parts."""
    cut, node = record.cut(), record.bound()
    shapes = list(_shapes(record, cut))
    inputs, constants = {node.input[0]: _declared(cut, shapes)}, {}
    for position, (name, value) in enumerate(zip(node.input[1:], cut.indices, strict=True), 1):
        if isinstance(value, np.ndarray):
            constants[name] = value
        elif name:
            kind = record.type(position).without_symbols()
            inputs[name] = kind._replace(element=kind.element or TensorProto.INT64)
    samples = [
        {node.input[0]: generate(TensorProto.FLOAT, shape, "numbered")} | indices
        for template in shapes
        for shape, indices in _variants(record, cut, template, reach)
        if math.prod(shape) <= _MAX_ELEMENTS
    ]
    is_disputed = any(bounds.has_disputed_end for bounds in cut.ranges or ())
    outputs = list(filter(None, node.output))
    return Trial([node], [], inputs, outputs, samples, constants, has_two_meanings=is_disputed)


def _cut_axes(record: NodeRecord, cut: Cut) -> list[int] | None:
    """None if a run decides."""
    if cut.axis is not None:
        return [cut.axis]
    if cut.ranges is not None:
        return [bounds.axis for bounds in cut.ranges]
    axes = attribute_value(cut.node, "axes", record.constant(3))
    return None if axes is None else list(map(int, np.ravel(axes)))


def _shapes(record: NodeRecord, cut: Cut) -> Iterator[list[int | None]]:
    """The certain shape, shortened where the node does not cut. An unknown rank gives two."""
    axes = _cut_axes(record, cut)
    if cut.shape is None:
        least = max((axis + 1 if axis >= 0 else -axis for axis in axes or ()), default=2)
        yield from (list[int | None]([None] * rank) for rank in (least, least + 1))
        return
    shape = [dim if isinstance(dim, int) else None for dim in cut.shape]
    if cut.element_count > _TRUE_SHAPE_UP_TO and axes is not None:
        kept, most = {axis % len(shape) for axis in axes}, 2 if cut.element_count < 2**22 else 1
        shape = [d if i in kept or d is None else min(d, most) for i, d in enumerate(shape)]
    yield shape


def _declared(cut: Cut, shapes: list[list[int | None]]) -> TensorType:
    dims: Iterator[Dim] = (f"n{axis}" if d is None else d for axis, d in enumerate(shapes[0]))
    return TensorType(TensorProto.FLOAT, None if cut.shape is None else tuple(dims))


def _variants(
    record: NodeRecord, cut: Cut, template: list[int | None], reach: int
) -> Iterator[tuple[list[int], Feeds]]:
    """Each length and indices, with the other open axes at 2; then some with those empty."""
    axes = _cut_axes(record, cut)
    cut_axes = set(range(len(template)) if axes is None else (a % len(template) for a in axes))
    cases = list(
        _slice_cases(record, cut) if cut.axis is None else _split_cases(record, cut, reach)
    )
    has_others = any(d is None and i not in cut_axes for i, d in enumerate(template))
    for other, (length, indices) in itertools.product([2, 0][: 1 + has_others], cases):
        fill = ((length if i in cut_axes else other if i < 4 else 1) for i in range(len(template)))
        yield [f if d is None else d for d, f in zip(template, fill, strict=True)], indices


def _split_cases(record: NodeRecord, cut: Cut, reach: int) -> Iterator[tuple[int, Feeds]]:
    """Lengths that leave the last part full, short, empty and less, and sizes that do not fit."""
    count, given = max(cut.equal_parts or len(cut.node.output), reach), record.constant(1)
    span = count * (min(int(given), 2**10) if np.ndim(given) == 0 and given is not None else 1)
    lengths = {0, 1, span - 1, span, span + 1, 2 * span - 2, 2 * span, 2 * span + 1, 3 * span - 1}
    partial = record.fact(1).partial
    if cut.frozen_length is not None:
        lengths = {0, max(cut.frozen_length - 1, 0), cut.frozen_length, cut.frozen_length + 1}
    elif not all(cut.constant):
        least = sum(n for n in (() if partial is None else partial.flat) if isinstance(n, int))
        lengths = {0, max(least - 2, 0), least, least + 2 * count, least + 2 * count + 1}
    for length in [cut.length] if isinstance(cut.length, int) else sorted(lengths):
        if all(cut.constant):
            yield length, {} if not isinstance(given, list) else {cut.node.input[1]: given}
        else:
            yield from ((length, {cut.node.input[1]: s}) for s in _fed_sizes(record, length, count))


def _fed_sizes(record: NodeRecord, length: int, count: int) -> Iterator[Any]:
    kind, partial = record.type(1), record.fact(1).partial
    dtype = numpy_dtype(kind.element) or np.dtype(np.int64)
    if kind.shape == () and not kind.is_sequence and record.node.op_type == "SplitToSequence":
        yield from (np.array(chunk, dtype) for chunk in (1, 3, 0, length + 1))
        return
    known = [None] * count if partial is None else list(partial.flat)
    free = [position for position, size in enumerate(known) if not isinstance(size, int)]
    sizes = np.array([size if isinstance(size, int) else 0 for size in known], np.int64)
    left = length - int(sizes.sum())
    shares = np.diff(np.arange(len(free) + 1) ** 2 * left // max(len(free), 1) ** 2)
    moved = np.zeros(len(free), np.int64)
    moved[:1] += left + 1
    moved[-1:] -= left + 1
    even = shares * 0 + left // max(len(free), 1)
    for values in (shares, shares[::-1], even, shares + 1, shares // 2, shares * 0, shares + moved):
        sizes[free] = values
        yield _shaped(sizes.astype(dtype), kind, None if partial is None else partial.shape)


def _shaped(values: Array, kind: TensorType, shape: tuple[int, ...] | None) -> Any:
    if kind.is_sequence:
        return [np.reshape(value, [1] * (kind.rank or 0)) for value in values]
    return values.reshape(shape if shape is not None else [1] * ((kind.rank or 1) - 1) + [-1])


def _slice_cases(record: NodeRecord, cut: Cut) -> Iterator[tuple[int, Feeds]]:
    """Lengths on both sides of each bound, and fed bounds inside, outside and at the extremes."""
    positions = [i for i, name in enumerate(cut.node.input[1:], 1) if name]
    constants = [np.ravel(value) for value in cut.meant[1][:2] if value is not None]
    constants += [np.array(attribute_value(cut.node, key, ()), int) for key in ("starts", "ends")]
    edges = {abs(int(b)) for values in constants for b in values if abs(int(b)) < _MAX_EDGE}
    lengths = sorted({0, 1, 2, 7, 8, *(n + d for n in sorted(edges)[-2:] for d in (0, 1, 4))})
    if len(_cut_axes(record, cut) or (0, 1, 2)) > 1:
        lengths = [n for n in lengths if n <= 64]
    if all(isinstance(dim, int) for dim in cut.shape or [None]):
        lengths = lengths[:1]
    fed = [i for i in positions if not isinstance(record.constant(i), np.ndarray)]
    partials = [record.fact(i).partial for i in positions]
    count = next((partial.size for partial in partials if partial is not None), 1)
    pairs = [(0, 3), (1, -1), (-3, _INT64.max), (4, 1), (-1, _INT64.min), (-9, 9), (9, -9)]
    for length, (start, end) in itertools.product(lengths, pairs if fed else pairs[:1]):
        is_backward = start > end if start * end >= 0 else start > 0 and end < -1
        choices = [start, end, np.arange(count), -2 if is_backward or end == _INT64.min else 1]
        steps = record.constant(4)
        if end != _INT64.max or steps is None or np.all(np.array(steps) > 0):
            yield (
                length,
                {cut.node.input[i]: _fed_bound(record, i, choices[i - 1], count) for i in fed},
            )


def _fed_bound(record: NodeRecord, position: int, choice: Any, count: int) -> Any:
    kind, fact = record.type(position), record.fact(position)
    if fact.value is not None:
        return fact.value
    dtype = numpy_dtype(kind.element) or np.dtype(np.int64)
    limits = np.iinfo(dtype.name if dtype.kind in "iu" else "int8")
    count = count if fact.partial is None else fact.partial.size
    values = np.clip(np.resize(choice, count), limits.min, limits.max).astype(dtype)
    for index, known in enumerate(() if fact.partial is None else fact.partial.flat):
        values[index] = known if isinstance(known, int) else values[index]
    return _shaped(values, kind, None if fact.partial is None else fact.partial.shape)
