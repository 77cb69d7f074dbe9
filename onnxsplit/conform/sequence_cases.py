"""The cases for SplitToSequence.

None has a size of 0, which one sentence of the spec allows and another forbids.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper

from ..model import Array, versions
from .case import (
    INT64_MAX,
    NEWEST_OPSET,
    PLAIN,
    Case,
    cut,
    element_types,
    make_case,
    sample,
    special_floats,
)

# topic, variant, shape, axis, split, sizes (None if the case is invalid)
_Row = tuple[str, str, tuple[int, ...], int | None, Any, list[int] | None]
_WITH_SPLIT: list[_Row] = [
    ("scalar split", "even", (2, 6), 1, 2, [2, 2, 2]),
    ("scalar split", "of 1", (3, 2), 0, 1, [1, 1, 1]),
    ("shorter last part", "9 by 4", (9,), 0, 4, [4, 4, 1]),
    ("shorter last part", "7 by 5", (2, 7, 3), 1, 5, [5, 2]),
    ("split beyond the length", "", (3,), 0, 8, [3]),
    ("split beyond the length", "int64 max", (3,), 0, INT64_MAX, [3]),
    ("explicit sizes", "", (2, 6), 1, [1, 2, 3], [1, 2, 3]),
    ("explicit sizes", "one part", (4, 2), 0, [4], [4]),
    ("default axis", "", (4, 4), None, [1, 3], [1, 3]),
    ("negative axis", "", (2, 5, 2), -2, 3, [3, 2]),
    ("empty input", "scalar split", (0, 2), 0, 2, []),
    ("empty input", "off the axis", (0, 4), 1, 2, [2, 2]),
    ("scalar split below 1", "zero", (6,), 0, 0, None),
    ("scalar split below 1", "negative", (6,), 0, -2, None),
    ("wrong sum", "short", (6,), 0, [2, 3], None),
    ("wrong sum", "long", (6,), 0, [4, 4], None),
    ("wrong sum", "one size", (6,), 0, [2], None),
    ("sum that wraps", "", (6,), 0, [INT64_MAX, INT64_MAX, 8], None),
    ("negative size", "", (6,), 0, [7, -1], None),
    ("sizes not 1-D", "", (6,), 0, [[2, 4]], None),
    ("axis out of range", "high", (4, 4), 2, 2, None),
    ("axis out of range", "low", (4, 4), -3, 2, None),
    ("axis out of range", "33 bits", (4, 4), 2**32, 2, None),
    ("scalar input", "", (), 0, 1, None),
]


def sequence_cases() -> Iterator[Case]:
    first, *_ = opsets = versions("SplitToSequence")
    for opset in range(first, NEWEST_OPSET + 1):
        yield _case(opset, PLAIN, "", sample((6,)), [2, 4], [2, 4])
    for opset in opsets:
        yield from _with_split(opset)
        yield from _keepdims(opset)
        for name, dtype in element_types("SplitToSequence", opset).items():
            yield _case(opset, f"{name} data", "", sample((3, 5), dtype), [2, 3], [2, 3], axis=1)


def _case(
    opset: int,
    topic: str,
    variant: str,
    data: Array,
    split: Any,
    expected: Sequence[int] | None,
    *,
    drop_axis: bool = False,
    index_type: DTypeLike = np.int64,
    **attributes: Any,
) -> Case:
    values = {"x": data} if split is None else {"x": data, "split": np.array(split, index_type)}
    node = helper.make_node("SplitToSequence", list(values), ["parts"], **attributes)
    if expected is None:
        return make_case(node, opset, topic, variant, values, None)
    axis = attributes.get("axis") or 0
    parts = [part.squeeze(axis) if drop_axis else part for part in cut(data, axis, expected)]
    return make_case(node, opset, topic, variant, values, [parts])


def _with_split(opset: int) -> Iterator[Case]:
    case = partial(_case, opset)
    for topic, variant, shape, axis, split, sizes in _WITH_SPLIT:
        yield case(topic, variant, sample(shape), split, sizes, axis=axis)
    data = sample((5,))
    yield case("int32 split", "scalar", data, 2, [2, 2, 1], index_type=np.int32)
    yield case("int32 split", "1d", data, [2, 3], [2, 3], index_type=np.int32)
    yield case("sizes of a wrong type", "", data, [2, 3], None, index_type=np.float32)
    yield case("special floats", "", special_floats(), 3, [3, 3])


def _keepdims(opset: int) -> Iterator[Case]:
    case, data, ones = partial(_case, opset), sample((2, 3)), [1, 1, 1]
    yield case("no split", "", data, None, ones, axis=1)
    yield case("no split", "keepdims 1", data, None, [1, 1], keepdims=1)
    yield case("empty input", "no split", sample((0, 2)), None, [])
    dropped = partial(case, "keepdims 0", split=None, expected=ones, drop_axis=True, keepdims=0)
    yield dropped("last axis", data, axis=1)
    yield dropped("negative axis", sample((1, 3, 1)), axis=-2)
    yield dropped("to scalars", sample((3,)))
    ignored = partial(case, "keepdims 0 beside split", data=data, axis=1, keepdims=0)
    yield ignored("scalar 1", split=1, expected=ones)
    yield ignored("scalar 2", split=2, expected=[2, 1])
    yield ignored("ones", split=ones, expected=ones)
