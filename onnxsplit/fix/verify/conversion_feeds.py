"""Inputs on which two versions of a node would differ, if they can.

Little here knows what an operator accepts: the feeds that the old node rejects are dropped.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from onnx import TensorProto, defs

from ...model import Array, Shape, TensorType, attribute_value
from ...samples import Feeds, generate
from ..opsets.lone_node import LoneNode

type _Shapes = dict[str, tuple[int, ...]]

_PERIOD = 12  # a shortened length keeps its remainder by each of the usual strides
_MAX_ELEMENTS = {True: 2**19, False: 2**25}
# For the lengths that are not fixed, from the last axis back, which is how they broadcast.
_FREE_LENGTHS = [(4,), (5, 6, 3), (8, 7, 1)]
_LAST_RESORTS = [(2,), (1,)]  # for complex numbers, index tuples and the like
_RANKS = (2, 3, 4, 5)
_SCALES = [(2, 2), (0.6, 0.6), (1.7, 0.4), (1.1, 0.5), (0.75, 3)]
_BY_CHANNEL = ("BatchNormalization", "ConvTranspose", "GroupNormalization")


def feeds_for(lone: LoneNode, shorten: bool) -> list[Feeds]:
    """Odd, even and empty shapes, with signed, tied and large values.

    With `shorten`, long fixed lengths are cut down, which the node's settings may not allow.
    Without, more shapes are tried.
    """
    distinct = {tuple(shapes.items()): shapes for shapes in _shapes(lone, shorten)}
    choices = [
        shapes
        for shapes in distinct.values()
        if all(math.prod(shape) <= _MAX_ELEMENTS[shorten] for shape in shapes.values())
    ]
    filled = [shapes for shapes in choices if all(map(math.prod, shapes.values()))]
    choices.sort(key=lambda shapes: shapes not in filled)  # a crash on empty data ends the run
    turns = len(_SCALES) if lone.node.op_type in ("Resize", "Upsample") else 3
    return [
        {name: _values(lone, name, shapes, turn) for name in shapes}
        for shapes in choices
        for turn in range(turns if shapes in filled or not filled else 1)
    ]


def fed_types(lone: LoneNode) -> dict[str, TensorType]:
    """What holds for all of the feeds."""
    return {
        name: TensorType(
            _element(lone, name),
            kind.shape
            and tuple(n if isinstance(n, int) and n < _PERIOD else None for n in kind.shape),
        )
        for name, kind in lone.types.items()
        if name not in lone.constants
    }


def _element(lone: LoneNode, name: str) -> int:
    """An input's element type. If it is unknown, any that the operator takes."""
    if element := lone.types[name].element or lone.likely_types[name].element:
        return element
    return TensorProto.FLOAT if "tensor(float)" in _formal(lone, name).types else TensorProto.INT64


def _formal(lone: LoneNode, name: str) -> defs.OpSchema.FormalParameter:
    formals = defs.get_schema(lone.node.op_type, lone.opset).inputs
    return formals[min(list(lone.node.input).index(name), len(formals) - 1)]


def _shapes(lone: LoneNode, shorten: bool) -> Iterator[_Shapes]:
    fed = [name for name in lone.types if name not in lone.constants]
    likely = {name: _likely_shape(lone, name) for name in fed}
    choices = _FREE_LENGTHS if shorten else _FREE_LENGTHS + _LAST_RESORTS
    has_ranks = all(shape is not None for shape in likely.values())
    for rank in _RANKS[:1] if has_ranks else _RANKS:
        blank = {name: _unranked(lone, name, rank) for name in fed}
        stated = {name: blank[name] if s is None else s for name, s in likely.items()}
        certain = {n: lone.types[n].shape or (None,) * len(stated[n]) for n in fed}
        patterns = [(stated, _FREE_LENGTHS[0]), *((certain, free) for free in choices)]
        for index, (known, free) in enumerate(patterns):
            shapes = {name: _filled(lone, known, name, free) for name in fed}
            if shorten:
                shapes = {name: tuple(map(_short, shape)) for name, shape in shapes.items()}
            yield shapes
            if not index:
                yield from _emptied(shapes, certain)


def _likely_shape(lone: LoneNode, name: str) -> Shape | None:
    certain, likely = lone.types[name], lone.likely_types[name]
    return likely.shape if certain.rank in (None, likely.rank) else certain.shape


def _unranked(lone: LoneNode, name: str, rank: int) -> Shape:
    """The shape of an input of unknown rank, beside data of that rank."""
    formal = _formal(lone, name).name
    if formal in ("scales", "sizes", "shape"):
        return (rank,)
    return () if formal in ("min", "max", "constant_value", "k") else (None,) * rank


def _filled(
    lone: LoneNode, known: Mapping[str, Shape], name: str, free: tuple[int, ...]
) -> tuple[int, ...]:
    """A length that is not fixed follows the inputs that it must probably match."""
    shape = list(known[name])
    others = [*known.values()]
    is_updates = _formal(lone, name).name == "updates" and lone.node.op_type != "ScatterND"
    if is_updates or lone.node.op_type.endswith("Normalization"):
        others[:0] = [value.shape for value in lone.constants.values()]
    if lone.node.op_type in _BY_CHANNEL:
        others = []
        if name == lone.node.input[0] and len(shape) > 1 and shape[1] is None:
            shape[1] = lone.types[lone.node.input[1]].length(0)
    if lone.node.op_type == "Squeeze":
        axes = attribute_value(lone.node, "axes", next(iter(lone.constants.values()), ()))
        squeezed = {axis % max(len(shape), 1) for axis in np.ravel(axes)}
        shape = [1 if axis in squeezed else length for axis, length in enumerate(shape)]
    lengths = []
    for back, length in enumerate(reversed(shape), 1):
        aligned = (other[-back] for other in others if len(other) >= back)
        matched = (n for n in aligned if isinstance(n, int) and (n > 1 or is_updates))
        lengths.append(
            length if isinstance(length, int) else next(matched, free[(back - 1) % len(free)])
        )
    return tuple(reversed(lengths))


def _short(length: int) -> int:
    return length if length < _PERIOD else _PERIOD + length % _PERIOD


def _emptied(shapes: _Shapes, certain: Mapping[str, Shape]) -> Iterator[_Shapes]:
    """Each free axis of the data at length 0, and then all of them."""
    data = next(iter(certain.values()), ())
    free = [axis - len(data) for axis, length in enumerate(data) if length is None]
    for axes in [*([axis] for axis in free), free, free[1:]]:
        yield {
            name: tuple(
                0 if axis - len(shape) in axes and certain[name][axis] is None else length
                for axis, length in enumerate(shape)
            )
            for name, shape in shapes.items()
        }


def _values(lone: LoneNode, name: str, shapes: _Shapes, turn: int) -> Array:
    plain = generate(_element(lone, name), shapes[name], seed=turn + len(_SCALES) * int(name[1:]))
    formal, data = _formal(lone, name).name, shapes.get(lone.node.input[0], ())
    if formal in ("scales", "sizes"):
        scales = np.array([1] * plain.size + [*_SCALES[turn]])[2:]
        lengths = [data[axis] for axis in attribute_value(lone.node, "axes", range(len(data)))]
        values = scales if formal == "scales" else np.resize(lengths, scales.shape) * scales
    elif formal == "shape" and plain.size >= len(data):
        values = np.array([1] * (plain.size - len(data)) + [*reversed(data)])
    elif formal == "size" or formal.endswith("_scale"):
        values = plain * 5  # neither 0 nor negative
    elif plain.dtype.kind in "iu":
        numbers = generate(TensorProto.INT64, plain.shape, "numbered")
        values = (plain, (numbers + 2) % 5 + 2, (numbers * 2 + 2) % 5 - 2)[turn % 3]
    elif "float" in plain.dtype.name and (turn or name == lone.node.input[0]):
        signed = (plain.astype(np.float32) - 1) * 4
        values = (signed, signed.round(), signed * 60)[turn % 3]
    else:
        return plain
    return np.asarray(values).astype(plain.dtype)
