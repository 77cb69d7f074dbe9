"""Element types, layouts and the `copy` modes."""

import itertools
import sys
from collections import deque

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from oracle import assert_same, parts_of, random_bits

import onnxsplit
from onnxsplit import split

PLAIN_TYPES = [
    *"?bBhHiIqQefdFD",
    *("M8[ns]", "m8[s]", "S5", "V7", ">i4", ">c16", [("a", "u1"), ("b", ">f8", 2)]),
    *(ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4),
]
TEXT_TYPES = ["O", "U40", [("name", "O")], "T"]
BASE = random_bits((6, 50, 7), "f4")
LAYOUTS = {
    "contiguous": BASE,
    "strided": BASE[::2, 1::3],
    "reversed": BASE[::-1, ::-1, ::-1],
    "cropped": BASE[1:, 3:40, 2:],
    "fortran": np.asfortranarray(BASE),
    "transposed": BASE.transpose(1, 2, 0),
    "broadcast": np.broadcast_to(BASE[:, :1, :1], (6, 300, 7)),
    "windows": sliding_window_view(BASE[0].ravel(), 5)[None],
    "unaligned": random_bits((8401,), "u1")[1:].view("f4").reshape(BASE.shape),
    "field": random_bits((6, 50, 7), [("a", "u1"), ("b", "f4")])["b"],
    "read-only": np.frombuffer(BASE.tobytes(), "f4").reshape(BASE.shape),
    "empty": BASE[:, :0],
}


def halves(array, axis):
    return [array.shape[axis] // 2, array.shape[axis] - array.shape[axis] // 2]


@pytest.mark.parametrize("dtype", PLAIN_TYPES, ids=lambda dtype: str(np.dtype(dtype)))
def test_every_bit_is_kept(dtype):
    data = random_bits((301, 6), dtype)
    assert_same(split(data, 1, [1, 2, 3]), parts_of(data, 1, [1, 2, 3]))
    assert_same(onnxsplit.slice(data, [300], [0], [0], [-2]), data[300:0:-2])


@pytest.mark.parametrize("dtype", TEXT_TYPES, ids=str)
@pytest.mark.parametrize("copy", [True, False, None])
def test_text_outlives_its_input(dtype, copy):
    def make():
        return np.array([f"é{i}" * (i % 9) for i in range(1200)]).astype(dtype).reshape(300, 4)

    parts = split(make(), 1, [1, 3], copy=copy)
    assert_same(parts, parts_of(make(), 1, [1, 3]))


def test_out_must_have_the_very_same_text_type():
    for dtype in TEXT_TYPES:
        other = np.dtypes.StringDType(na_object=None) if dtype == "T" else "U41"
        with pytest.raises(TypeError, match="dtype"):
            split(np.zeros(2, other), num_outputs=1, out=[np.zeros(2, dtype)])


def test_objects_are_referenced_once_for_each_copy():
    item = object()
    data = np.full((40000, 3), item)
    before = sys.getrefcount(item)
    parts = split(data, 1, [1, 2])
    assert sys.getrefcount(item) == before + data.size
    split(data, 1, [1, 2], out=parts)
    assert sys.getrefcount(item) == before + data.size
    del parts
    assert sys.getrefcount(item) == before


@pytest.mark.parametrize("dtype", ["V0", "S0"])
def test_items_of_no_bytes(dtype):
    data = np.ndarray((4, 2), dtype)
    assert_same(split(data, 0, [1, 3]), [data[:1], data[1:]])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", range(3))
class TestLayouts:
    def test_copies_own_their_data(self, layout, axis):
        data = LAYOUTS[layout]
        parts = split(data, axis, halves(data, axis))
        assert_same(parts, parts_of(data, axis, halves(data, axis)))
        for part in parts:
            flags = part.flags
            assert (flags.c_contiguous, flags.writeable, flags.owndata, flags.aligned) == (
                True,
            ) * 4
            assert part.base is None
        assert not any(
            np.may_share_memory(*pair) for pair in itertools.combinations([data, *parts], 2)
        )

    def test_views(self, layout, axis):
        data = LAYOUTS[layout]
        parts = split(data, axis, halves(data, axis), copy=False)
        assert_same(parts, parts_of(data, axis, halves(data, axis)))
        for part in parts:
            assert part.flags.writeable == data.flags.writeable
            assert np.shares_memory(part, data) == (part.size > 0)

    def test_copy_none_copies_only_what_is_scattered(self, layout, axis):
        data = LAYOUTS[layout]
        expected = parts_of(data, axis, halves(data, axis))
        parts = split(data, axis, halves(data, axis), copy=None)
        assert_same(parts, expected)
        for part, view in zip(parts, expected, strict=True):
            assert part.flags.c_contiguous
            assert part.flags.owndata != view.flags.c_contiguous


def test_copy_none_mixes_views_and_copies():
    data = BASE[0, ::2]
    parts = split(data, 0, [3, 1, 5, 6, 1, 9], copy=None)
    assert [part.flags.owndata for part in parts] == [True, False, True, True, False, True]
    assert_same(parts, parts_of(data, 0, [3, 1, 5, 6, 1, 9]))


def test_a_view_of_a_read_only_array_cannot_be_made_writeable():
    with pytest.raises(ValueError, match="WRITEABLE"):
        split(LAYOUTS["read-only"], copy=False)[0].flags.writeable = True


def test_the_highest_rank():
    data = random_bits((2,) * 10 + (1,) * 54, "i2").T
    assert_same(split(data, -3), parts_of(data, -3, [1, 1]))


def test_array_likes_and_subclasses_give_plain_arrays():
    class Tagged(np.ndarray):
        pass

    grid = np.array([[1, 2], [3, 4]])
    for data in (grid.tolist(), memoryview(grid), grid.view(Tagged)):
        for copy in (True, False):
            parts = split(data, 1, copy=copy)
            assert_same(parts, parts_of(grid, 1, [1, 1]))
            assert {type(part) for part in parts} == {np.ndarray}


def test_a_mask_is_never_dropped():
    masked = np.ma.array([1, 2], mask=[0, 1])

    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return masked

    for data in (masked, [masked, masked], [[masked]], Wrapper(), deque([masked]), [Wrapper()]):
        with pytest.raises(TypeError, match="mask"):
            split(data)


def test_memory_mapped_input(tmp_path):
    data = random_bits((1024, 100), "f4")  # ends at the end of a page
    data.tofile(tmp_path / "data")
    mapped = np.memmap(tmp_path / "data", "f4", "r", shape=data.shape)
    assert_same(split(mapped, 1, [97, 1, 2]), parts_of(data, 1, [97, 1, 2]))
    views = split(mapped, 0, num_outputs=2, copy=False)
    del mapped
    assert_same(views, parts_of(data, 0, [512, 512]))


@pytest.mark.slow
def test_over_4_gib():
    rows = 2**32 // 3 + 1000
    data = np.zeros((rows, 3), np.uint8)  # untouched pages take no memory
    data[-1000:] = random_bits((1000, 3), "u1")
    for axis, sizes in ((1, [1, 2]), (0, [rows - 10, 10])):
        parts = split(data, axis, sizes)
        for part, view in zip(parts, parts_of(data, axis, sizes), strict=True):
            assert part.shape == view.shape
            assert_same(part[-2000:], view[-2000:])
            assert np.count_nonzero(part) == np.count_nonzero(view[-2000:])
        del parts, part
    assert_same(onnxsplit.slice(data.ravel(), [2**32], [2**33]), data.ravel()[2**32 :])


def test_an_object_with_the_array_interface_is_not_read_as_a_sequence():
    values = np.array([1, 3])

    class Record:
        __array_interface__ = values.__array_interface__

        def __getitem__(self, field):
            return {"name": "values"}[field]

    assert_same(split(Record()), [values[:1], values[1:]])
    assert [len(part) for part in split(np.arange(4), 0, Record())] == [1, 3]
