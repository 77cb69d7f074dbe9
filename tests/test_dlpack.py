"""DLPack tensors as input and in `out=`, from an exporter that is built here with ctypes."""

import ctypes
import gc
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from ctypes import c_void_p as pointer

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from oracle import assert_same, parts_of, random_bits

import onnxsplit
from onnxsplit import SplitError, split

READ_ONLY, IS_COPIED = 1, 2
FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
CODES = {
    **{np.dtype(f"{kind}{size}"): code for code, kind in enumerate("iu") for size in (1, 2, 4, 8)},
    **dict.fromkeys(map(np.dtype, ["f2", "f4", "f8"]), 2),
    np.dtype(ml_dtypes.bfloat16): 4,
    **dict.fromkeys(map(np.dtype, ["c8", "c16"]), 5),
    np.dtype(bool): 6,
    **{np.dtype(getattr(ml_dtypes, f"float8_{name}")): 7 + i for i, name in enumerate(FLOAT8)},
}
Release = ctypes.CFUNCTYPE(None, pointer)
Export = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, POINTER(pointer))
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, c_char_p, pointer)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Description = structure(
    data=pointer,
    device=c_int32 * 2,
    rank=c_int32,
    code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    offset=c_uint64,
)
Legacy = structure(tensor=Description, context=pointer, release=Release)
Versioned = structure(
    version=c_uint32 * 2, context=pointer, release=Release, flags=c_uint64, tensor=Description
)
Exchange = structure(version=c_uint32 * 2, older=pointer, allocate=pointer, export=Export)
unreleased = {}


@Release
def release(address):
    del unreleased[address]


@pytest.fixture(autouse=True)
def _every_export_is_released():
    yield
    gc.collect()
    left = len(unreleased)
    unreleased.clear()
    assert left == 0


def integers(*values):
    return (c_int64 * len(values))(*values)


class Tensor:
    """Offers an array through DLPack alone. `changes` overrides fields of its description."""

    def __init__(self, array, flags=0, version=1, **changes):
        self.array, self.flags, self.version, self.changes = array, flags, version, changes

    def describe(self):
        array = self.array
        fields = {
            "data": array.ctypes.data - 24,
            "offset": 24,
            "device": (1, 0),
            "rank": array.ndim,
            "code": CODES[array.dtype],
            "bits": 8 * array.itemsize,
            "lanes": 1,
            "shape": integers(*array.shape),
            "strides": integers(*(stride // array.itemsize for stride in array.strides)),
        }
        return Description(**fields | self.changes)

    def hand_over(self, managed):
        unreleased[ctypes.addressof(managed)] = managed, self.array
        return ctypes.addressof(managed)

    def export(self):
        managed = Versioned((self.version, 1), None, release, self.flags, self.describe())
        return self.hand_over(managed)

    def __dlpack__(self, *, max_version):
        assert max_version >= (1, 0)
        return new_capsule(self.export(), b"dltensor_versioned", None)

    def __dlpack_device__(self):
        return self.changes.get("device", (1, 0))


class LegacyTensor(Tensor):
    def __dlpack__(self):
        address = self.hand_over(Legacy(self.describe(), None, release))
        return new_capsule(address, b"dltensor", None)


@Export
def export_from_c(tensor, exported):
    exported[0] = tensor.export()
    return 0


class TensorWithCInterface(Tensor):
    exchange = Exchange((1, 3), None, None, export_from_c)
    capsule_name = b"dlpack_exchange_api"  # the capsule keeps only a pointer to it
    __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(exchange), capsule_name, None)

    def __dlpack__(self, **_):
        pytest.fail("the C interface comes first")


every_kind = pytest.mark.parametrize("kind", [Tensor, LegacyTensor, TensorWithCInterface])
X = np.arange(24, dtype="f4").reshape(4, 6)


def with_attributes(kind, array, **attributes):
    tensor = kind(array)
    vars(tensor).update(attributes)
    return tensor


@every_kind
@pytest.mark.parametrize("dtype", CODES, ids=str)
def test_every_type_in_and_out(kind, dtype):
    x = random_bits((5, 7, 12), dtype)[::-1, :, ::2].transpose(2, 0, 1)
    expected = parts_of(x, 2, [3, 4])
    assert_same(split(kind(x), 2, [3, 4]), expected)
    out = [kind(np.zeros((6, 5, 3), dtype)), kind(np.zeros((6, 5, 4), dtype, "F"))]
    assert split(kind(x), 2, [3, 4], out=out) == out
    assert_same([tensor.array for tensor in out], expected)


def test_numpys_own_export():
    class Wrapper:
        __dlpack__ = X.T.__dlpack__

    assert_same(split(Wrapper(), 0, [2, 4]), parts_of(X.T, 0, [2, 4]))


def test_every_function_and_argument_takes_tensors():
    halves = parts_of(X, 1, [3, 3])
    assert_same(onnxsplit.split_to_sequence(Tensor(X), 1, 3), halves)
    assert_same([onnxsplit.slice(Tensor(X), [3], [6], [1])], halves[1:])
    node = helper.make_node("Split", ["x", "sizes"], ["a", "b"], axis=1)
    assert_same(onnxsplit.run_node(node, [Tensor(X), Tensor(np.array([3, 3]))]), halves)


def test_layouts_that_only_dlpack_has():
    assert_same(split(Tensor(X, strides=None), 1), parts_of(X, 1, [1] * 6))
    assert onnxsplit.slice(Tensor(np.array(7), shape=None, strides=None), [], []) == 7
    assert [p.shape for p in split(Tensor(X[:2, :0], data=None))] == [(1, 0)] * 2


@every_kind
def test_views_share_the_memory_and_keep_the_export_alive(kind):
    x = X.copy()
    top, bottom = split(kind(x), num_outputs=2, copy=False)
    assert np.shares_memory(top, x[:2])
    assert top.flags.writeable == (kind is not LegacyTensor)
    del top, x
    assert len(unreleased) == 1
    assert_same([bottom], [X[2:]])


def test_views_of_a_read_only_tensor_are_read_only():
    assert not split(Tensor(X, READ_ONLY), copy=False)[0].flags.writeable


@pytest.mark.parametrize("own", [np.asarray, np.copy, lambda x: 1 / 0])
def test_views_rest_on_the_tensors_own_array_if_that_is_the_same_memory(own):
    x = X.copy()
    part = split(with_attributes(Tensor, x, __array__=lambda *_, **__: own(x)), copy=False)[0]
    assert np.shares_memory(part, x)
    assert (part.base is x) == (own is np.asarray)


@every_kind
@pytest.mark.parametrize(("device", "name"), [((2, 1), "CUDA device 1"), ((99, 0), "type 99")])
def test_another_device_is_named(kind, device, name):
    tensor = kind(X.copy(), device=device)
    tensor.__array__ = lambda *_, **__: X
    with pytest.raises(TypeError, match=name):
        split(tensor)
    with pytest.raises(TypeError, match=rf"out\[0\].*{name}"):
        split(X, num_outputs=1, out=[tensor])


def test_the_export_has_the_last_word_on_the_device():
    tensor = Tensor(X, device=(8, 0))
    tensor.__dlpack_device__ = lambda: (1, 0)
    with pytest.raises(TypeError, match="Metal"):
        split(tensor)
    assert len(split(Tensor(X, device=(3, 0)))) == 4  # pinned host memory


def test_a_subclass_does_not_inherit_the_c_interface():
    class Subclass(TensorWithCInterface):
        def __dlpack__(self, **options):
            return Tensor(self.array + 1).__dlpack__(**options)

    assert_same(split(Subclass(X), num_outputs=1), [X + 1])


@every_kind
@pytest.mark.parametrize(
    ("flag", "value", "remedy"),
    [
        ("requires_grad", True, "detach"),
        ("is_neg", lambda: True, "resolve_neg"),
        ("is_conj", lambda: True, "resolve_conj"),
    ],
)
def test_memory_that_is_not_the_tensors_whole_value_is_refused(kind, flag, value, remedy):
    x = X.astype("c8")
    tensor = with_attributes(kind, x.copy(), **{flag: value})
    with pytest.raises(TypeError, match=remedy):
        split(tensor)
    with pytest.raises(TypeError, match=remedy):
        split(x, num_outputs=1, out=[tensor])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"lanes": 4}, TypeError, "4 lanes"),
        ({"code": 17, "bits": 4}, TypeError, "code 17, 4 bits"),
        ({"bits": 0}, TypeError, "0 bits"),
        ({"version": 2}, TypeError, "version 2"),
        ({"data": None}, TypeError, "no memory"),
        ({"rank": 65}, ValueError, "rank 65"),
        ({"rank": -1}, ValueError, "rank -1"),
        ({"shape": integers(4, -6)}, ValueError, "length -6"),
        ({"strides": integers(2**62, 1)}, ValueError, "axis 0"),
    ],
)
def test_an_export_that_is_no_array(changes, error, message):
    with pytest.raises(error, match=message):
        split(Tensor(X, **changes))


def test_a_capsule_is_taken_once():
    capsule = Tensor(X).__dlpack__(max_version=(1, 0))
    tensor = with_attributes(Tensor, X, __dlpack__=lambda **_: capsule)
    assert len(split(tensor)) == 4
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        split(tensor)


def test_an_exporter_that_declines():
    def raising(error):
        def export(**_):
            raise error

        return export

    tensor = with_attributes(Tensor, X, __dlpack__=raising(BufferError("has nulls")))
    with pytest.raises(BufferError, match="has nulls"):
        split(tensor)
    tensor.__array__ = lambda *_, **__: X.copy()
    assert_same(split(tensor, num_outputs=1), [X])
    with pytest.raises(TypeError, match=r"out\[0\] cannot be filled: has nulls"):
        split(X, num_outputs=1, out=[tensor])
    tensor.__dlpack__ = raising(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        split(tensor)


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (lambda x, first: Tensor(first.copy(), READ_ONLY), SplitError, "read-only"),
        (lambda x, first: Tensor(first.copy(), IS_COPIED), TypeError, "a copy"),
        (lambda x, first: Tensor(first.astype("i4")), TypeError, "dtype int32"),
        (lambda x, first: Tensor(first.T.copy()), SplitError, "shape"),
        (lambda x, first: Tensor(x[2:]), SplitError, "overlaps the input"),
        (lambda x, first: Tensor(first), SplitError, r"overlaps out\[1\]"),
        (lambda x, first: Tensor(first.copy(), strides=integers(0, 1)), SplitError, "overlap"),
    ],
)
def test_out_is_checked_before_a_byte_is_written(second, error, message):
    x, first = X.copy(), np.zeros((2, 6), "f4")
    with pytest.raises(error, match=message):
        split(Tensor(x), num_outputs=2, out=[Tensor(first), second(x, first)])
    assert not first.any()
