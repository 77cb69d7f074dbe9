"""The rules of SplitToSequence and Slice."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper
from oracle import (
    INT64_MAX,
    INT64_MIN,
    assert_same,
    kept_indices,
    parts_of,
    random_bits,
    sizes_by_chunk,
    sliced,
)

import onnxsplit
from onnxsplit import SplitError, infer_shapes, run_node, split_to_sequence

GRID = np.arange(18).reshape(2, 9)
FIVE = np.arange(5)
EXTREMES = [INT64_MIN, INT64_MIN + 1, -(2**32), -(2**31), 2**31, 2**32, INT64_MAX - 1, INT64_MAX]
indices = st.integers(-9, 9) | st.sampled_from(EXTREMES)
shapes = st.lists(st.integers(0, 7), min_size=1, max_size=4)
SLICE = helper.make_node("Slice", ["x", "starts", "ends", "axes", "steps"], ["y"])


def test_a_scalar_split_leaves_a_shorter_last_part():
    assert_same(split_to_sequence(GRID, 1, 4), parts_of(GRID, 1, [4, 4, 1]))


def test_keepdims_false_drops_the_axis():
    assert_same(split_to_sequence(GRID, -1, keepdims=False), list(GRID.T))
    assert_same(split_to_sequence(FIVE, keepdims=0), [np.array(i) for i in FIVE])
    assert np.shares_memory(split_to_sequence(GRID, 1, keepdims=False, copy=False)[3], GRID)


@pytest.mark.parametrize("split", [1, np.int32(1), [1, 1], np.array([1, 1], "i4")])
def test_keepdims_is_ignored_when_split_is_given(split):
    assert_same(split_to_sequence(GRID, 0, split, keepdims=False), parts_of(GRID, 0, [1, 1]))


@pytest.mark.parametrize("split", [None, 3])
def test_an_empty_axis_gives_an_empty_list(split):
    assert split_to_sequence(GRID[:0], 0, split) == []


def test_too_many_parts():
    with pytest.raises(SplitError, match="limit of 2"):
        split_to_sequence(np.broadcast_to(0, 2**40), 0, 2)


@settings(max_examples=300)
@given(
    shapes, st.integers(-5, 4), st.none() | indices | st.lists(indices, max_size=3), st.booleans()
)
def test_sequence_follows_the_oracle(shape, axis, split, keepdims):
    data = random_bits(shape, "i2")
    inputs = [] if split is None else [np.array(split, np.int64)]
    names = ["x", "split"][: 1 + len(inputs)]
    node = helper.make_node("SplitToSequence", names, ["y"], axis=axis, keepdims=int(keepdims))
    sizes = None
    if -data.ndim <= axis < data.ndim:
        if not isinstance(split, list):
            sizes = sizes_by_chunk(shape[axis], 1 if split is None else split)
        elif sum(split) == shape[axis] and min(split, default=0) >= 0:
            sizes = split
    calls = [
        lambda: split_to_sequence(data, axis, split, keepdims=keepdims),
        lambda: run_node(node, [data, *inputs], opset=11)[0],
        lambda: [np.empty(s) for s in infer_shapes(node, shape, *inputs, opset=24)[0]],
    ]
    if sizes is None:
        for call in calls:
            with pytest.raises(SplitError):
                call()
        return
    expected = parts_of(data, axis, sizes)
    if split is None and not keepdims:
        expected = [part.squeeze(axis) for part in expected]
    assert_same([calls[0](), calls[1]()], [expected, expected])
    assert [part.shape for part in calls[2]()] == [part.shape for part in expected]


@pytest.mark.parametrize(
    ("start", "end", "step", "expected"),
    [
        (-9, -9, -1, [0]),
        (-1, INT64_MAX, -1, []),
        (INT64_MAX, INT64_MIN, -1, [4, 3, 2, 1, 0]),
        (INT64_MAX, INT64_MIN, INT64_MIN, [4]),
        (INT64_MIN, INT64_MAX, INT64_MAX, [0]),
        (1, 2**70, 2, [1, 3]),
        (1000, 1000, 1, []),
    ],
)
def test_slice_clamping(start, end, step, expected):
    assert onnxsplit.slice(FIVE, [start], [end], steps=[step]).tolist() == expected


def test_slice_defaults_to_the_leading_axes():
    assert_same(onnxsplit.slice(GRID, [1], [2]), GRID[1:2])
    assert_same(onnxsplit.slice(np.array(3.5), [], []), np.array(3.5))


def test_slice_copy_modes():
    assert onnxsplit.slice(GRID, [0], [2]).flags.owndata
    assert np.shares_memory(onnxsplit.slice(GRID, [0], [1], copy=None), GRID)
    assert onnxsplit.slice(GRID, [0], [3], [1], copy=None).flags.owndata
    assert np.shares_memory(onnxsplit.slice(GRID, [8], [0], [1], [-2], copy=False), GRID)


@pytest.mark.parametrize(
    ("bounds", "code", "message"),
    [
        (([0], [1], [0], [0]), "zero-step", "steps [0] hold a step of 0"),
        (([0, 0], [1, 1], [1, -1]), "repeated-axis", "axes [1, -1] repeat axis 1"),
        (([0, 0], [1]), "bounds-length", "starts [0, 0] and ends [1] differ in length"),
        (([0], [1], [0], [1, 1]), "bounds-length", "steps [1, 1]"),
        ((0, [1]), "not-1d", "starts must be 1-D"),
        (([0], [[1]]), "not-1d", "ends must be 1-D"),
        (([0], [1], [2]), "axis-range", "axis 2"),
        (([0] * 3, [1] * 3), "axis-range", "axis 2"),
    ],
)
def test_slice_errors(bounds, code, message):
    with pytest.raises(SplitError, match=re.escape(message)) as caught:
        onnxsplit.slice(GRID, *bounds)
    assert caught.value.code == code


@settings(max_examples=500)
@given(shapes, st.data())
def test_slice_follows_the_oracle(shape, data):
    array = random_bits(shape, "f4")
    axes = data.draw(st.permutations(range(array.ndim)))[: data.draw(st.integers(0, array.ndim))]
    axes = [axis - array.ndim * data.draw(st.booleans()) for axis in axes]
    starts, ends, steps = (
        [data.draw(values) for _ in axes] for values in (indices, indices, indices.filter(bool))
    )
    bounds = [np.array(each, np.int64) for each in (starts, ends, axes, steps)]
    expected = sliced(array, starts, ends, axes, steps)
    assert_same(onnxsplit.slice(array, starts, ends, axes, steps), expected)
    assert_same(onnxsplit.slice(array, *bounds, copy=False), expected)
    assert_same(run_node(SLICE, [array, *bounds], opset=13), [expected])
    assert infer_shapes(SLICE, shape, *bounds) == [expected.shape]


@settings(max_examples=1000)
@given(indices, indices, indices.filter(bool))
def test_what_is_inferred_of_a_symbolic_slice_holds_at_every_length(start, end, step):
    [(inferred,)] = infer_shapes(SLICE, ["n"], [start], [end], [0], [step])
    for length in (0, 1, 2, 7, 20, 2**33, 2**62):
        kept = len(kept_indices(length, start, end, step))
        assert infer_shapes(SLICE, [length], [start], [end], [0], [step]) == [(kept,)]
        assert {"n": length, None: kept}.get(inferred, inferred) == kept
