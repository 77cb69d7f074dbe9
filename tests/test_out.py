"""split(..., out=arrays)."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from oracle import assert_same, parts_of, random_bits

from onnxsplit import SplitError, split

DATA = random_bits((500, 6), "i4")
EXPECTED = parts_of(DATA, 1, [2, 4])


def zeros(columns, dtype="i4"):
    return np.zeros((500, columns), dtype)


def test_fills_and_returns_the_same_arrays():
    out = (zeros(2), zeros(4))
    parts = split(DATA, 1, [2, 4], out=out)
    assert [id(part) for part in parts] == [id(array) for array in out]
    assert_same(parts, EXPECTED)


def test_any_layout():
    spaced = zeros(8)
    out = [np.asfortranarray(zeros(2)), spaced[::-1, ::2]]
    assert_same(split(DATA, 1, [2, 4], out=out), EXPECTED)
    assert not spaced[:, 1::2].any()


def test_columns_of_the_buffer_that_holds_the_input():
    buffer = zeros(12)
    buffer[:, :6] = DATA
    split(buffer[:, :6], 1, [2, 4], out=[buffer[:, 10:], buffer[:, 6:10]])
    assert_same(buffer, np.hstack([DATA, *EXPECTED[::-1]]))


def test_interleaved_arrays_with_unlike_steps():
    buffer = np.zeros(40, int)
    out = [buffer[0:16:5], buffer[1:8:2][:2], buffer[8:14:3]]
    assert_same(split(np.arange(8), 0, [4, 2, 2], out=out), parts_of(np.arange(8), 0, [4, 2, 2]))


@pytest.mark.parametrize("step", [1, 2])
def test_many_interleaved_columns_are_not_compared_in_pairs(step, monkeypatch):
    monkeypatch.delattr(np, "shares_memory")
    data = random_bits((2, 3, 5000, 3), "u2")
    buffer = np.zeros((2, 3, 5000, 3 * step), "u2")[..., ::step]
    split(data, 2, out=[buffer[:, :, i : i + 1] for i in reversed(range(5000))])
    assert_same(buffer, data[:, :, ::-1])


@settings(max_examples=500)
@given(st.data())
def test_overlap_is_found_exactly(data):
    buffer = np.zeros((4, 6, 8), "u1")

    def window(length):
        step = data.draw(st.integers(1, 3))
        start = data.draw(st.integers(0, length - 1 - step))
        return slice(start, start + step + 1, step)

    views = [np.flip(buffer[tuple(map(window, buffer.shape))], axis) for axis in range(3)]
    ones = np.ones((6, 2, 2), "u1")
    if any(np.shares_memory(*pair) for pair in itertools.combinations(views, 2)):
        with pytest.raises(SplitError, match="overlaps"):
            split(ones, num_outputs=3, out=views)
    else:
        split(ones, num_outputs=3, out=views)
        assert buffer.sum() == ones.size


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (zeros(3), SplitError, r"out\[1\] has shape \(500, 3\), but its part has shape \(500, 4\)"),
        (zeros(4).ravel(), SplitError, "shape"),
        (zeros(4, "f4"), TypeError, "dtype float32, but the input has dtype int32"),
        (zeros(4, ">i4"), TypeError, "dtype"),
        (read_only(zeros(4)), SplitError, "read-only"),
        (DATA[:, 1:5], SplitError, r"out\[1\] overlaps the input"),
        (DATA.ravel()[:2000].reshape(500, 4), SplitError, "overlaps the input"),
        (as_strided(zeros(4), strides=(4, 4)), SplitError, "items may overlap"),
        (np.ma.array(zeros(4)), TypeError, "mask"),
        (zeros(4).tolist(), TypeError, "DLPack tensor, not list"),
    ],
    ids=range(10),
)
def test_nothing_is_written_unless_every_array_is_right(second, error, message):
    first = zeros(2)
    with pytest.raises(error, match=message):
        split(DATA, 1, [2, 4], out=[first, second])
    assert not first.any()


def test_outputs_must_not_overlap_each_other():
    buffer = zeros(5)
    for out in ([buffer[:, :3], buffer[:, 2:]], [zeros(3)] * 2):
        with pytest.raises(SplitError, match=r"out\[0\] overlaps out\[1\]"):
            split(DATA, 1, [3, 3], out=out)
    assert not buffer.any()


def test_out_itself_is_checked():
    with pytest.raises(SplitError, match="out has 1 arrays, but there are 2 parts"):
        split(DATA, 1, [2, 4], out=[zeros(2)])
    with pytest.raises(TypeError, match="list of arrays"):
        split(DATA, 1, [6], out=zeros(6))
    with pytest.raises(SplitError, match="copy=False"):
        split(DATA, 1, [6], out=[zeros(6)], copy=False)


def test_an_overlap_that_is_too_hard_to_rule_out_is_refused():
    rng, buffer = np.random.default_rng(0), np.zeros(2**27, np.uint8)

    def scattered(offset):
        strides = [int(rng.integers(900, 1100))]
        for _ in range(15):
            strides.append(sum(strides) + int(rng.integers(1, 900)))
        return as_strided(buffer[offset:], (2,) * 16, strides)

    with pytest.raises(SplitError, match="may overlap the input"):
        split(scattered(0), 0, [2], out=[scattered(7)])
