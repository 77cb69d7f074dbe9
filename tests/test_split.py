"""The rules of `split`, and its arguments."""

import array
import inspect
import re

import numpy as np
import pytest
from oracle import INT64_MAX, assert_same, parts_of

import onnxsplit
from onnxsplit import SplitError, split

SIX = np.arange(1, 7, dtype=np.float32)
GRID = np.arange(1, 13, dtype=np.float32).reshape(2, 6)


def values(parts):
    return [part.tolist() for part in parts]


def test_equal_parts_1d():
    assert values(split(SIX, 0, num_outputs=3)) == [[1, 2], [3, 4], [5, 6]]


def test_explicit_parts_on_the_default_axis():
    assert values(split(SIX, split=[2, 4])) == [[1, 2], [3, 4, 5, 6]]


@pytest.mark.parametrize("axis", [1, -1])
def test_2d(axis):
    assert values(split(GRID, axis, num_outputs=2)) == [
        [[1, 2, 3], [7, 8, 9]],
        [[4, 5, 6], [10, 11, 12]],
    ]
    assert values(split(GRID, axis, [2, 4])) == [[[1, 2], [7, 8]], [[3, 4, 5, 6], [9, 10, 11, 12]]]


def test_zero_sizes():
    assert [part.shape for part in split(SIX[:0], 0, [0, 0, 0])] == [(0,)] * 3
    assert_same(split(GRID, 1, [0, 2, 0, 4, 0]), parts_of(GRID, 1, [0, 2, 0, 4, 0]))


def test_without_sizes_parts_have_length_one():
    assert_same(split(GRID, 1), parts_of(GRID, 1, [1] * 6))
    assert split(SIX[:0]) == []


@pytest.mark.parametrize(
    ("length", "count", "sizes"),
    [
        (10, 4, [3, 3, 3, 1]),
        (7, 3, [3, 3, 1]),
        (7, 4, [2, 2, 2, 1]),
        (6, 4, [2, 2, 2, 0]),
        (0, 3, [0, 0, 0]),
        (1, 2, [1, 0]),
        (2**25 + 2, 2, [2**24 + 1] * 2),
        (2**62 + 1, 3, [2**62 // 3 + 1] * 2 + [2**62 // 3]),
    ],
)
def test_num_outputs(length, count, sizes):
    data = np.broadcast_to(np.uint8(0), length)
    assert [len(part) for part in split(data, num_outputs=count, copy=False)] == sizes


@pytest.mark.parametrize(
    "sizes",
    [
        (2, 4),
        range(2, 5, 2),
        array.array("i", [2, 4]),
        [np.int8(2), np.array(4)],
        np.array([2, 9, 4])[::2],
        *(np.array([2, 4], dtype) for dtype in ("i1", "i4", "u8", ">i8", object)),
    ],
    ids=repr,
)
def test_sizes_are_any_sequence_of_integers(sizes):
    assert_same(split(SIX, 0, sizes), [SIX[:2], SIX[2:]])


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (
            {"split": [4, 80]},
            "sizes-sum",
            "[4, 80] add up to 84, but axis 0 of shape (6,) has length 6",
        ),
        ({"split": []}, "sizes-sum", "[] add up to 0"),
        ({"split": [1] * 20}, "sizes-sum", "1, 1, and 8 more] add up to 20"),
        ({"split": [INT64_MAX, INT64_MAX, 8]}, "sizes-sum", "more than 2**63 - 1"),
        ({"split": [7, -1]}, "negative-size", "negative size -1 at index 1"),
        ({"split": [2**64 + 6]}, "overflow", str(2**64 + 6)),
        ({"split": np.array([2**64 - 1, 7], "u8")}, "overflow", str(2**64 - 1)),
        ({"split": [[2, 4]]}, "not-1d", "item 0"),
        ({"split": np.array([[2, 4]])}, "not-1d", "the rank is 2"),
        ({"split": [2, 4], "num_outputs": 2}, "sizes-and-num-outputs", "num_outputs=2"),
        ({"num_outputs": 0}, "num-outputs-range", "it is 0"),
        ({"num_outputs": 5}, "negative-last-part", "4 parts of ceil(6 / 5) = 2 leave -2"),
        ({"num_outputs": 2**24 + 1}, "too-many-parts", "16777217 parts"),
        ({"split": range(10**12)}, "too-many-parts", "1000000000000 sizes"),
        ({"split": range(2**70)}, "too-many-parts", "or more sizes"),
        (
            {"axis": 1},
            "axis-range",
            "axis 1 is out of range for shape (6,), whose axes are -1 to 0",
        ),
        ({"axis": -2}, "axis-range", "axis -2"),
        ({"axis": 2**32}, "axis-range", "axis 4294967296"),
    ],
)
def test_broken_rules(arguments, code, message):
    with pytest.raises(SplitError, match=re.escape(message)) as caught:
        split(SIX, **arguments)
    assert caught.value.code == code
    assert isinstance(caught.value, ValueError)


def test_a_scalar_cannot_be_split():
    with pytest.raises(SplitError, match="rank 0"):
        split(np.float32(1))


@pytest.mark.parametrize("two", [2, np.int64(2), np.array(2)])
def test_a_bare_integer_is_ambiguous(two):
    with pytest.raises(TypeError, match=r"num_outputs=2.*split_to_sequence\(\.\.\., split=2\)"):
        split(SIX, 0, two)


@pytest.mark.parametrize(
    "arguments",
    [
        {"split": [2.0, 4.0]},
        {"split": np.array([2.0, 4.0])},
        {"split": [True, 5]},
        {"split": [np.True_, 5]},
        {"split": np.ones(6, bool)},
        {"split": True},
        {"split": "24"},
        {"split": b"\x02\x04"},
        {"split": {2, 4}},
        {"split": np.ma.array([2, 4])},
        {"split": [np.ma.array(2, mask=True), 4]},
        {"axis": 0.0},
        {"axis": None},
        {"axis": False},
        {"num_outputs": 2.0},
        {"num_outputs": True},
        {"copy": "no"},
        {"sizes": [2, 4]},
        {"array": SIX},
    ],
    ids=repr,
)
def test_wrong_types(arguments):
    with pytest.raises(TypeError):
        split(SIX, **arguments)


def test_argument_counts():
    with pytest.raises(TypeError, match="missing the required argument 'array'"):
        split()
    with pytest.raises(TypeError, match="at most 3 positional"):
        split(SIX, 0, None, 2)


def test_keywords_need_not_be_interned():
    assert len(split(SIX, **{"".join(["num_", "outputs"]): 2})) == 2


def test_functions_are_the_c_functions_with_signatures():
    assert all(map(inspect.isbuiltin, [split, onnxsplit.split_to_sequence, onnxsplit.slice]))
    expected = "(array, axis=0, split=None, *, num_outputs=None, copy=True, out=None)"
    assert str(inspect.signature(split)) == expected
