"""The cases for Slice.

None repeats an axis, which the spec leaves undefined. From opset 10, none omits `axes` and has
fewer starts than the rank, since the spec then states two defaults.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper

from ..model import Array, versions
from .case import (
    INT64_MAX,
    INT64_MIN,
    NEWEST_OPSET,
    PLAIN,
    Case,
    Value,
    element_types,
    make_case,
    pick,
    sample,
    special_floats,
)

_BOUNDS_AS_INPUTS = 10
_NAMES = ("starts", "ends", "axes", "steps")

# On five elements: topic, variant, start, end, step, the indices that are kept
_ONE_AXIS = [
    ("bounds in range", "whole", 0, 5, None, [0, 1, 2, 3, 4]),
    ("bounds in range", "one element", 4, 5, None, [4]),
    ("negative bounds", "start", -2, 5, None, [3, 4]),
    ("negative bounds", "end", 0, -1, None, [0, 1, 2, 3]),
    ("clamped bounds", "end", 3, 1000, None, [3, 4]),
    ("clamped bounds", "start", -1000, 2, None, [0, 1]),
    ("empty result", "equal bounds", 2, 2, None, []),
    ("empty result", "crossed bounds", 4, 1, None, []),
    ("empty result", "start past the end", 1000, 2000, None, []),
    ("extreme bounds", "whole", INT64_MIN, INT64_MAX, None, [0, 1, 2, 3, 4]),
    ("extreme bounds", "crossed", INT64_MAX, INT64_MIN, None, []),
    ("extreme bounds", "33 bits", 1, 2**32 + 2, None, [1, 2, 3, 4]),
    ("positive step", "2", 0, 5, 2, [0, 2, 4]),
    ("positive step", "3", 1, 5, 3, [1, 4]),
    ("positive step", "beyond the length", 1, 5, 9, [1]),
    ("negative step", "inside", 3, 0, -1, [3, 2, 1]),
    ("negative step", "reversal", -1, INT64_MIN, -1, [4, 3, 2, 1, 0]),
    ("negative step", "clamped", 1000, -1000, -2, [4, 2, 0]),
    ("negative step", "end of minus 1", 4, -1, -1, []),
    ("negative step", "crossed", 1, 3, -1, []),
    ("backward from before the start", "", -9, -9, -1, [0]),
    ("backward to a huge end", "int64", -1, INT64_MAX, -1, []),
    ("backward to a huge end", "int32", -1, 2**31 - 1, -1, []),
    ("extreme step", "forward", 1, 5, INT64_MAX, [1]),
    ("extreme step", "backward", 3, INT64_MIN, INT64_MIN, [3]),
]

# topic, variant, shape, (starts, ends, axes, steps), the indices kept on each axis or None
_Row = tuple[str, str, tuple[int, ...], Sequence[Any], dict[int, list[int]] | None]
_MANY_AXES: list[_Row] = [
    ("default axes", "all", (3, 4), ([1, 0], [3, 2]), {0: [1, 2], 1: [0, 1]}),
    ("several axes", "unordered", (3, 2, 4), ([1, 0], [3, 2], [2, 0]), {2: [1, 2], 0: [0, 1]}),
    ("several axes", "steps", (3, 4), ([2, 0], [0, 4], [0, 1], [-1, 3]), {0: [2, 1], 1: [0, 3]}),
    ("steps without axes", "", (5, 2), ([0, 0], [5, 2], None, [2, 1]), {0: [0, 2, 4]}),
    ("negative axis", "", (2, 4, 3), ([1], [3], [-2]), {1: [1, 2]}),
    ("empty input", "on the axis", (0, 3), ([0], [2], [0]), {0: []}),
    ("empty input", "off the axis", (0, 3), ([1], [3], [1]), {1: [1, 2]}),
    ("empty input", "backward", (0,), ([-1], [INT64_MIN], [0], [-1]), {0: []}),
    ("step of 0", "", (5,), ([0], [5], [0], [0]), None),
    ("axis out of range", "high", (4, 4), ([0], [2], [2]), None),
    ("axis out of range", "low", (4, 4), ([0], [2], [-3]), None),
    ("axis out of range", "33 bits", (4, 4), ([0], [2], [2**32]), None),
    ("axis out of range", "default axes", (4,), ([0, 0], [2, 2]), None),
    ("lists of unlike lengths", "ends", (4, 4), ([0, 0], [2]), None),
    ("lists of unlike lengths", "axes", (4, 4), ([0, 0], [2, 2], [0]), None),
    ("lists of unlike lengths", "steps", (4, 4), ([0], [2], [0], [1, 1]), None),
    ("no ends", "", (5,), ([1],), None),
]


def slice_cases() -> Iterator[Case]:
    plain = partial(_case, variant="", data=sample((5,)), bounds=([1], [3]))
    for opset in range(1, NEWEST_OPSET + 1):
        yield plain(opset, PLAIN, kept={0: [1, 2]})
    for opset in versions("Slice"):
        yield from _bounds(opset)
        yield from _element_types(opset)
        if opset >= _BOUNDS_AS_INPUTS:
            yield from _index_tensors(opset)
            yield plain(opset, "bounds attributes from 10", kept=None, wrong_form=True)
    yield _case(1, "default axes", "leading", sample((3, 4)), ([1], [2]), {0: [1]})
    for opset in (1, 9):
        yield plain(opset, "bounds inputs before 10", kept=None, wrong_form=True)


def _case(
    opset: int,
    topic: str,
    variant: str,
    data: Array,
    bounds: Sequence[Any],
    kept: Mapping[int, Sequence[int]] | None,
    *,
    index_type: DTypeLike = np.int64,
    wrong_form: bool = False,
) -> Case:
    given = {name: value for name, value in zip(_NAMES, bounds, strict=False) if value is not None}
    values = {"x": data}
    if (opset < _BOUNDS_AS_INPUTS) != wrong_form:
        node = helper.make_node("Slice", ["x"], ["y"], **given)
    else:
        inputs = [name if name in given else "" for name in _NAMES[: len(bounds)]]
        node = helper.make_node("Slice", ["x", *inputs], ["y"])
        values |= {name: np.array(value, index_type) for name, value in given.items()}
    for axis, indices in (kept or {}).items():
        data = pick(data, axis, indices)
    outputs: list[Value] | None = None if kept is None else [data]
    return make_case(node, opset, topic, variant, values, outputs)


def _bounds(opset: int) -> Iterator[Case]:
    one_axis: list[_Row] = [
        (topic, variant, (5,), ([start], [end], [0], *([[step]] if step else [])), {0: kept})
        for topic, variant, start, end, step, kept in _ONE_AXIS
    ]
    for topic, variant, shape, bounds, kept in one_axis + _MANY_AXES:
        if opset >= _BOUNDS_AS_INPUTS or len(bounds) < len(_NAMES):  # Slice-1 has no steps.
            yield _case(opset, topic, variant, sample(shape), bounds, kept)


def _element_types(opset: int) -> Iterator[Case]:
    case = partial(_case, opset, variant="")
    for name, dtype in element_types("Slice", opset).items():
        data = sample((3, 5), dtype)
        yield case(f"{name} data", data=data, bounds=([1], [4], [1]), kept={1: [1, 2, 3]})
    yield case("special floats", data=special_floats(), bounds=([0], [6]), kept={0: range(6)})


def _index_tensors(opset: int) -> Iterator[Case]:
    case, data = partial(_case, opset), sample((5,))
    reversal = ([-1], [-(2**31)], [0], [-2])
    yield case("int32 bounds", "", data, ([1], [2**31 - 1]), {0: range(1, 5)}, index_type=np.int32)
    yield case("int32 bounds", "backward", data, reversal, {0: [4, 2, 0]}, index_type=np.int32)
    yield case("bounds not 1-D", "scalars", data, (1, 3), None)
    yield case("bounds not 1-D", "matrices", data, ([[1]], [[3]]), None)
    yield case("bounds of a wrong type", "", data, ([1], [3]), None, index_type=np.float32)
