"""Threads, hostile arguments, the buffer cache and leaks."""

import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper
from oracle import assert_same, model_of, parts_of, random_bits, run_python, split_node

import onnxsplit
from onnxsplit import split

LARGE = random_bits((200000, 5), "f4")
LARGE_PARTS = [part.copy() for part in parts_of(LARGE, 1, [1, 4])]


def cached_bytes():
    return onnxsplit.get_config()["cache_bytes"]


def test_many_threads_while_the_settings_change():
    prepared = onnxsplit.prepare_node(split_node(2, split=[1, 4], axis=1))

    def work(index):
        for turn in range(20):
            assert_same(prepared(LARGE) if turn % 2 else split(LARGE, 1, [1, 4]), LARGE_PARTS)
            onnxsplit.set_num_threads(1 + (index + turn) % 6)
            if turn == index:
                onnxsplit.release_memory()

    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, range(8)))) == 8


def test_other_threads_run_during_a_large_copy():
    data, ticks, stop = np.zeros(2**25, np.uint8), [], threading.Event()

    def tick():
        while not stop.wait(0.0001):
            ticks.append(1)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release of the GIL lets the thread in
    thread = threading.Thread(target=tick)
    try:
        thread.start()
        ticks.clear()
        progressed = any(split(data, num_outputs=2) and ticks for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        stop.set()
        thread.join()
    assert progressed


def test_exit_with_live_workers_outputs_and_callers():
    code = """
import threading, numpy as np, onnxsplit
onnxsplit.set_num_threads(4)
x = np.ones((10**6, 4), "f4")
kept = onnxsplit.split(x, 1)
def forever():
    while True:
        onnxsplit.split(x, 1)
threading.Thread(target=forever, daemon=True).start()
print(len(onnxsplit.split(x, 1)))
"""
    assert run_python(code) == "4"


class Meddler:
    def __init__(self, value, action):
        self.value, self.action = value, action

    def __index__(self):
        self.action()
        return self.value


def test_index_that_empties_the_list_of_sizes():
    sizes = [1]
    sizes += [Meddler(2, sizes.clear), 3]
    assert [len(part) for part in split(np.arange(6), 0, sizes)] == [1, 2, 3]


def test_index_that_shrinks_the_array():
    data = np.arange(100000)
    shrink = Meddler(50000, lambda: data.resize(4, refcheck=False))
    with pytest.raises(onnxsplit.SplitError, match="has length 4"):
        split(data, 0, [shrink, 50000])
    data.resize(100000, refcheck=False)
    assert onnxsplit.slice(data, [0], [shrink]).shape == (4,)


def test_array_that_changes_the_other_arguments():
    sizes, out = np.array([2, 4]), [np.zeros(2, int), np.zeros(4, int)]

    class Shifty:
        def __array__(self, dtype=None, copy=None):
            sizes[:] = [600, -594]
            out[1].resize(1, refcheck=False)
            out.clear()
            return np.arange(6)

    with pytest.raises(onnxsplit.SplitError, match=r"out\[1\] has shape \(1,\)"):
        split(Shifty(), 0, sizes, out=out)


def test_a_finalizer_that_shrinks_the_array():
    code = """
import gc, numpy as np, onnxsplit
x, sizes = np.ones((2, 2**22)), [1, 1]
class Garbage:
    def __del__(self):
        x.resize(1, refcheck=False)
gc.collect()
spare_lists = [[] for _ in range(200)]  # so that the result is a new allocation
garbage = Garbage()
garbage.cycle = garbage
del garbage
gc.set_threshold(1)
try:
    print(onnxsplit.split(x, 0, sizes)[1].shape)
except onnxsplit.SplitError as error:
    print(error)
"""
    printed = run_python(code)
    assert "length 1" in printed or "(1, 4194304)" in printed  # before or after the call


def test_an_output_tensor_that_shrinks_the_array():
    data, first = np.ones((2, 2**20)), np.zeros((1, 2**20))

    class Shifty:
        __dlpack_device__ = first.__dlpack_device__

        def __dlpack__(self, **options):
            data.resize(1, refcheck=False)
            return first.__dlpack__(**options)

    with pytest.raises(RuntimeError, match="was resized"):
        split(data, 0, [1, 1], out=[Shifty(), first.copy()])
    assert not first.any()


def test_no_code_of_a_subclass_runs_between_the_checks_and_the_write():
    first = np.zeros((1, 4))

    class Shifty(np.ndarray):
        @property
        def __class__(self):
            first.resize(1, refcheck=False)
            return np.ndarray

    split(np.ones((2, 4)), 0, [1, 1], out=[first, np.zeros((1, 4)).view(Shifty)])
    assert first.tolist() == [[1] * 4]


def test_an_interrupt_in_an_attribute_look_up_is_not_swallowed():
    class Sizes:
        def __getattr__(self, name):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        split([1, 2], 0, Sizes())


def test_index_that_changes_the_node_and_its_inputs():
    node, inputs = split_node(2, ["x", "sizes"]), [np.arange(6)]
    inputs.append([Meddler(2, lambda: (inputs.clear(), node.Clear())), 4])
    assert [len(part) for part in onnxsplit.run_node(node, inputs)] == [2, 4]


def test_buffers_are_recycled_until_released():
    onnxsplit.release_memory()
    addresses = {part.ctypes.data for part in split(LARGE, 1, [1, 4])}
    assert cached_bytes() >= LARGE.nbytes
    parts = split(LARGE, 1, [1, 4])
    assert ({part.ctypes.data for part in parts}, cached_bytes()) == (addresses, 0)
    del parts
    onnxsplit.release_memory()
    assert cached_bytes() == 0


def test_a_recycled_output_can_be_resized():
    split(LARGE, 1, [1, 4])
    part = split(LARGE, 1, [1, 4])[0]
    part.resize((900000, 1), refcheck=False)
    assert_same(part[:200000], LARGE_PARTS[0])
    assert not part[200000:].view("u4").any()
    part.resize((3, 1), refcheck=False)
    assert_same(part, LARGE_PARTS[0][:3])


def test_tracemalloc_sees_outputs_come_and_go():
    only_numpy = [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]

    def traced():
        return sum(
            trace.size for trace in tracemalloc.take_snapshot().filter_traces(only_numpy).traces
        )

    tracemalloc.start()
    parts = split(LARGE, 1, [1, 4]) + split(LARGE[:2], 1)
    during = traced()
    del parts
    after = traced()
    tracemalloc.stop()
    assert (during, after) == (LARGE.nbytes + LARGE[:2].nbytes, 0)


def test_a_users_allocator_is_respected():
    code = """
import ctypes as c, os, numpy as np, onnxsplit
libc, live = c.CDLL("ucrtbase" if os.name == "nt" else None), {}
libc.calloc.restype = c.c_void_p
def allocate(count, size):
    address = libc.calloc(c.c_size_t(count), c.c_size_t(size))
    live[address] = count * size
    return address
def free(_, address, size):
    assert live.pop(address) == size
    libc.free(c.c_void_p(address))
P, N = c.c_void_p, c.c_size_t
hooks = [c.CFUNCTYPE(P, P, N)(lambda _, n: allocate(1, n)),
         c.CFUNCTYPE(P, P, N, N)(lambda _, n, m: allocate(n, m)), None,
         c.CFUNCTYPE(None, P, P, N)(free)]
class Handler(c.Structure):
    _fields_ = [("name", c.c_char * 127), ("version", c.c_uint8), ("allocator", P * 5)]
handler, name = Handler(b"mine", 1, (None, *(c.cast(hook, P) for hook in hooks))), b"mem_handler"
capsule = c.PYFUNCTYPE(c.py_object, P, c.c_char_p, P)(("PyCapsule_New", c.pythonapi))
pointer = c.PYFUNCTYPE(c.POINTER(P), c.py_object, P)(("PyCapsule_GetPointer", c.pythonapi))
from numpy._core._multiarray_umath import _ARRAY_API
set_handler = c.PYFUNCTYPE(c.py_object, c.py_object)(pointer(_ARRAY_API, None)[304])
x = np.ones((10**5, 3), "u1")
default = set_handler(capsule(c.addressof(handler), name, None))
parts = onnxsplit.split(x, 1, [1, 2])
set_handler(default)
print(sorted(live.values()))
del parts
print(live, onnxsplit.get_config()["cache_bytes"])
"""
    assert run_python(code).splitlines() == ["[100000, 200000]", "{} 0"]


@pytest.mark.parametrize("rounds", [2000, pytest.param(60000, marks=pytest.mark.slow)])
def test_nothing_leaks(rounds):
    """The slow case makes over a million calls."""
    x, sizes, item = np.zeros((40, 40), [("a", "f4")]), np.ones(40, np.int64), object()
    objects, out = np.full((2, 2), item), [np.zeros_like(x)]
    node = split_node(2, ["x", "s"], name="n")
    sliced = helper.make_node("Slice", ["x"], [""], starts=[0] * 20, ends=[1] * 20)
    floats, symbol = np.zeros(4, "f4"), "".join(["sym", "bol"])
    model = onnxsplit.backend.prepare(model_of([split_node(2)], {"x": floats}, ["y0"], 13))
    calls = [
        lambda: split(x, 1, [1, 39]),
        lambda: split(x, 1, sizes, copy=False),
        lambda: split(objects, 1, copy=None),
        lambda: split(x, 0, [40], out=out),
        lambda: onnxsplit.split_to_sequence(objects, keepdims=False),
        lambda: onnxsplit.slice(x, sizes[:1], [30], None, (2,)),
        lambda: onnxsplit.run_node(node, [x, [1, 39]]),
        lambda: onnxsplit.prepare_node(node)(x, [1, 39]),
        lambda: onnxsplit.infer_shapes(node, (symbol, symbol), [1, 1]),
        lambda: model.run([floats]),
    ]
    failing_calls = [
        lambda: split(x, 0, [40], out=[x]),
        lambda: split(x, 0, [20, 20], out=[x[:20], item]),
        lambda: split(x, 0, [1] * 41),
        lambda: split(x, 0, [*sizes, item]),
        lambda: split(x, 0, sizes.astype("u1")[1:]),
        lambda: onnxsplit.run_node(sliced, [x]),
        lambda: onnxsplit.prepare_node(node)(x, sizes),
        lambda: onnxsplit.prepare_node(node, opset=11),
        lambda: model.run({"y": floats}),
    ]

    def measure(count):
        for _ in range(count):
            for call in calls:
                call()
            for call in failing_calls:
                with pytest.raises((ValueError, TypeError)):
                    call()
        gc.collect()
        watched = (x, x.dtype, sizes, item, objects, out[0], node, floats, symbol)
        return [sys.getrefcount(each) for each in watched], tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    counts_before, bytes_before = measure(500)
    counts_after, bytes_after = measure(rounds)
    tracemalloc.stop()
    assert counts_after == counts_before
    # Room for the interpreter's caches; a block leaked each round is more.
    assert bytes_after - bytes_before < 30000
