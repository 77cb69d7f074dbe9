"""The cases for Split."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from ..model import Array, versions
from .case import (
    INT64_MAX,
    NEWEST_OPSET,
    PLAIN,
    Case,
    Value,
    cut,
    element_types,
    make_case,
    sample,
    special_floats,
)

# The suite states the forms itself, as it does the results.
_SIZES_AS_INPUT = 13
_NUM_OUTPUTS = 18

# topic, variant, shape, axis, sizes
_VALID = [
    ("explicit sizes", "1d", (6,), 0, [2, 4]),
    ("explicit sizes", "first axis", (5, 3), 0, [1, 3, 1]),
    ("explicit sizes", "middle axis", (2, 7, 3), 1, [4, 1, 2]),
    ("explicit sizes", "last axis", (2, 3, 5), 2, [3, 2]),
    ("explicit sizes", "rank 6", (2, 1, 3, 4, 1, 2), 3, [1, 3]),
    ("explicit sizes", "long rows", (3, 1031), 1, [1, 513, 517]),
    ("default axis", "", (4, 4), None, [1, 3]),
    ("negative axis", "last", (2, 5), -1, [2, 3]),
    ("negative axis", "first", (3, 2, 2), -3, [2, 1]),
    ("one output", "", (2, 3), 1, [3]),
    ("many outputs", "", (2, 70), 1, [1] * 70),
    ("a size of 0", "first", (2, 4), 1, [0, 4]),
    ("a size of 0", "middle", (4, 2), 0, [1, 0, 3]),
    ("a size of 0", "last", (4,), 0, [4, 0]),
    ("empty input", "on the axis", (0,), 0, [0, 0, 0]),
    ("empty input", "off the axis", (0, 5), 1, [2, 3]),
]

# topic, variant, shape, axis, sizes, number of outputs
_INVALID = [
    ("wrong sum", "short", (6,), 0, [2, 3], 2),
    ("wrong sum", "long", (2, 6), 1, [4, 80], 2),
    ("sum that wraps", "", (6,), 0, [INT64_MAX, INT64_MAX, 8], 3),
    ("negative size", "right sum", (6,), 0, [7, -1], 2),
    ("negative size", "as the rest", (6,), 0, [2, -1], 2),
    ("sizes unlike outputs", "more", (6,), 0, [2, 2, 2], 2),
    ("sizes unlike outputs", "fewer", (6,), 0, [3, 3], 3),
    ("axis out of range", "high", (4, 4), 2, [2, 2], 2),
    ("axis out of range", "low", (4, 4), -3, [2, 2], 2),
    ("axis out of range", "33 bits", (4, 4), 2**32, [2, 2], 2),
    ("scalar input", "", (), 0, [1], 1),
]

# topic, length, sizes
_COUNTED = [
    ("even num_outputs", 6, [2, 2, 2]),
    ("even num_outputs", 5, [5]),
    ("even num_outputs", 4, [1, 1, 1, 1]),
    ("uneven num_outputs", 7, [3, 3, 1]),
    ("uneven num_outputs", 10, [3, 3, 3, 1]),
    ("uneven num_outputs", 7, [2, 2, 2, 1]),
    ("uneven num_outputs", 3, [2, 1]),
    ("empty last part", 6, [2, 2, 2, 0]),
    ("empty last part", 2, [1, 1, 0]),
    ("empty last part", 0, [0, 0, 0]),
]


def split_cases() -> Iterator[Case]:
    for opset in range(1, NEWEST_OPSET + 1):
        yield _sized(opset, PLAIN, "", sample((6,)), 0, [2, 4], valid=True)
        yield from _wrong_forms(opset)
    for opset in versions("Split"):
        yield from _explicit_sizes(opset)
        yield from _element_types(opset)
        yield from _num_outputs(opset) if opset >= _NUM_OUTPUTS else _equal_parts(opset)
        if opset >= _SIZES_AS_INPUT:
            yield from _bad_size_tensors(opset)
    floats = np.array([2, 4], np.float32)
    yield _case(1, "sizes as a float input", "", sample((6,)), 2, [2, 4], floats, axis=0)
    yield _case(1, "fractional sizes", "", sample((6,)), 2, None, np.array([2.5, 3.5]), axis=0)


def _case(
    opset: int,
    topic: str,
    variant: str,
    data: Array,
    outputs: int | list[str],
    expected: Sequence[int] | None,
    sizes: Array | None = None,
    **attributes: Any,
) -> Case:
    """A Split whose outputs have the lengths `expected`, or which is invalid if that is None."""
    names = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    if sizes is not None and opset == 1:
        sizes = sizes.astype(data.dtype)
    values = {"x": data} if sizes is None else {"x": data, "sizes": sizes}
    node = helper.make_node("Split", list(values), names, **attributes)
    results: list[Value] | None = None
    if expected is not None:
        parts = cut(data, attributes.get("axis") or 0, expected)
        results = [part for part, name in zip(parts, names, strict=True) if name]
    return make_case(node, opset, topic, variant, values, results)


def _sized(
    opset: int,
    topic: str,
    variant: str,
    data: Array,
    axis: int | None,
    sizes: list[int],
    *,
    valid: bool,
    outputs: int | list[str] | None = None,
) -> Case:
    """A Split with explicit sizes in the form of its opset."""
    outputs = len(sizes) if outputs is None else outputs
    case = partial(_case, opset, topic, variant, data, outputs, sizes if valid else None, axis=axis)
    if opset < _SIZES_AS_INPUT:
        return case(split=sizes)
    return case(np.array(sizes, np.int64))


def _explicit_sizes(opset: int) -> Iterator[Case]:
    case = partial(_sized, opset)
    for topic, variant, shape, axis, sizes in _VALID:
        if axis is not None or opset > 1:  # Split-1 states no default axis.
            yield case(topic, variant, sample(shape), axis, sizes, valid=True)
    for topic, variant, shape, axis, sizes, count in _INVALID:
        yield case(topic, variant, sample(shape), axis, sizes, valid=False, outputs=count)
    data = sample((2, 6))
    yield case("blank outputs", "", data, 1, [1, 2, 3], valid=True, outputs=["", "y", ""])
    yield case("special floats", "", special_floats(), 0, [2, 4], valid=True)


def _element_types(opset: int) -> Iterator[Case]:
    for name, dtype in element_types("Split", opset).items():
        yield _sized(opset, f"{name} data", "", sample((3, 5), dtype), 1, [2, 3], valid=True)


def _equal_parts(opset: int) -> Iterator[Case]:
    case = partial(_case, opset)
    yield case("equal parts", "1d", sample((6,)), 3, [2, 2, 2], axis=0)
    yield case("equal parts", "last axis", sample((3, 8)), 2, [4, 4], axis=1)
    yield case("equal parts", "one output", sample((3, 2)), 1, [3], axis=0)
    yield case("empty input", "equal parts", sample((0,)), 3, [0, 0, 0], axis=0)
    yield case("uneven with no sizes", "7 into 3", sample((7,)), 3, None, axis=0)
    yield case("uneven with no sizes", "2 into 3", sample((2,)), 3, None, axis=0)
    if opset >= _SIZES_AS_INPUT:
        data = sample((6,))
        node = helper.make_node("Split", ["x", ""], ["y0", "y1"])
        yield make_case(node, opset, "blank sizes input", "", {"x": data}, [*cut(data, 0, [3, 3])])


def _num_outputs(opset: int) -> Iterator[Case]:
    case = partial(_case, opset)
    for topic, length, sizes in _COUNTED:
        count = len(sizes)
        variant = f"{length} into {count}"
        yield case(topic, variant, sample((length,)), count, sizes, num_outputs=count)
        data = sample((2, length, 3))
        yield case(topic, f"{variant} 3d", data, count, sizes, axis=-2, num_outputs=count)
    # The length is not exact in float32. The other axis is empty, which keeps the case small.
    long, halves = sample((0, 2**25 + 2)), [2**24 + 1] * 2
    yield case("length beyond float32", "", long, 2, halves, axis=1, num_outputs=2)
    yield case("omitted outputs", "6 into 3", sample((6,)), 2, [2, 2], num_outputs=3)
    yield case("omitted outputs", "10 into 4", sample((10,)), 3, [3, 3, 3], num_outputs=4)
    yield case("blank outputs", "counted", sample((6,)), ["", "y", ""], [2, 2, 2], num_outputs=3)
    yield case("negative last part", "5 into 4", sample((5,)), 4, None, num_outputs=4)
    yield case("negative last part", "1 into 3", sample((1,)), 3, None, num_outputs=3)
    yield case("more outputs than num_outputs", "", sample((6,)), 3, None, num_outputs=2)
    yield case("num_outputs below 1", "zero", sample((6,)), 1, None, num_outputs=0)
    yield case("num_outputs below 1", "negative", sample((6,)), 2, None, num_outputs=-2)
    yield case("no outputs", "", sample((6,)), 0, None, num_outputs=2)


def _bad_size_tensors(opset: int) -> Iterator[Case]:
    case, data = partial(_case, opset), sample((6,))
    yield case("sizes not 1-D", "scalar", data, 1, None, np.array(6, np.int64))
    yield case("sizes not 1-D", "matrix", data, 2, None, np.array([[2, 4]], np.int64))
    yield case("sizes of a wrong type", "int32", data, 2, None, np.array([2, 4], np.int32))
    yield case("sizes of a wrong type", "float", data, 2, None, np.array([2, 4], np.float32))


def _wrong_forms(opset: int) -> Iterator[Case]:
    """The forms of other opsets, on both sides of each change."""
    sizes = np.array([3, 3], np.int64)
    case = partial(_case, opset, variant="", data=sample((6,)), outputs=2, expected=None, axis=0)
    if opset in (2, 11, 12):
        yield case("sizes input before 13", sizes=sizes)
    if opset in (13, 17, 18):
        yield case("sizes attribute from 13", split=[3, 3])
    if opset in (11, 13, 17):
        yield case("num_outputs before 18", num_outputs=2)
    if opset in (18, 19):
        yield case("neither sizes nor num_outputs")
        yield case("both sizes and num_outputs", sizes=sizes, num_outputs=2)
