"""Seeded property tests of the copy engine, on every instruction set and several thread counts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same, parts_of, random_bits, run_python, sizes_by_count

import onnxsplit
from onnxsplit import SplitError, split

NOISE = random_bits((2**23,), "u1")


@st.composite
def arrays(draw):
    dtype = np.dtype(draw(st.sampled_from(["u1", "i2", "f4", "i8", "c16", "S3"])))
    shape = draw(st.lists(st.integers(1, 7) | st.integers(1, 70), max_size=3))
    total = draw(st.sampled_from([2**8, 2**14, 2**18, 2**20])) + draw(st.integers(0, 999))
    length = max(1, total // (math.prod(shape) * dtype.itemsize))
    shape.insert(draw(st.integers(0, len(shape))), length)
    offset = draw(st.integers(0, 63))
    array = NOISE[offset : offset + math.prod(shape) * dtype.itemsize].view(dtype).reshape(shape)
    if draw(st.booleans()):
        steps = st.sampled_from([1, 1, 1, -1, 2, -3])
        array = array[tuple(slice(None, None, draw(steps)) for _ in shape)]
    if draw(st.booleans()):
        array = array.transpose(draw(st.permutations(range(array.ndim))))
    return array


@settings(max_examples=250)
@given(arrays(), st.data(), st.sampled_from([1, 2, 3, 8]))
def matches_numpy(array, data, threads):
    onnxsplit.set_num_threads(threads)
    axis = data.draw(st.integers(-array.ndim, array.ndim - 1))
    length = array.shape[axis]
    cuts = data.draw(st.lists(st.integers(0, length), max_size=8))
    sizes = np.diff([0, *sorted(cuts), length])
    if length <= 70 and data.draw(st.booleans()):
        sizes = [1] * length
    expected = parts_of(array, axis, sizes)
    split(NOISE, num_outputs=1)  # wakes the workers, which a small call would not
    assert_same(split(array, axis, sizes), expected)
    order = data.draw(st.sampled_from("CF"))
    out = [np.zeros(part.shape, part.dtype, order) for part in expected]
    assert_same(split(array, axis, sizes, out=out), expected)


def streams_large_copies():
    size = onnxsplit.get_config()["streaming_threshold"] + 12345
    flat = random_bits((size,), "u1")
    for sizes in ([1, 1, 1], [3, 8, 333], [5000, 70, 9000]):
        array = flat[: size - size % sum(sizes)].reshape(-1, sum(sizes))
        assert_same(split(array, 1, sizes), parts_of(array, 1, sizes))


@pytest.mark.parametrize("isa", onnxsplit.get_config()["available_isas"])
def test_instruction_set(isa):
    code = (
        "import conftest, onnxsplit, test_engine;"
        "test_engine.matches_numpy(); test_engine.streams_large_copies();"
        "print(onnxsplit.get_config()['isa'])"
    )
    assert run_python(code, ONNXSPLIT_ISA=isa) == isa


@pytest.mark.parametrize("lead", [0, 1, 16, 31, 32, 4095])
def test_long_rows_are_copied_wherever_the_target_lies_in_its_page(lead):
    width = 5003
    data, memory = random_bits((2 * width,), np.uint8), np.zeros(4 * width, np.uint8)
    start = 1 + (data.ctypes.data + lead - memory.ctypes.data - 1) % 4096
    split(data, 0, [width, width], out=np.split(memory[start : start + len(data)], 2))
    assert_same(memory, np.pad(data, (start, len(memory) - start - len(data))))


@settings(max_examples=300)
@given(st.integers(0, 40) | st.integers(0, 2**62), st.integers(1, 40))
def test_num_outputs_follows_the_oracle(length, count):
    data, sizes = np.broadcast_to(np.uint8(0), length), sizes_by_count(length, count)
    if sizes is None:
        with pytest.raises(SplitError):
            split(data, num_outputs=count, copy=False)
    else:
        assert [len(part) for part in split(data, num_outputs=count, copy=False)] == sizes
