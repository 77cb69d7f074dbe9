"""The ONNX rules in plain Python and NumPy, written from the operators' text, and shared helpers.

Nothing here uses onnxsplit. An invalid case gives None.
"""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)


def sizes_by_count(length, count):
    chunk = -(-length // count)
    last = length - chunk * (count - 1)
    return [chunk] * (count - 1) + [last] if last >= 0 else None


def sizes_by_chunk(length, chunk):
    return [min(chunk, length - start) for start in range(0, length, chunk)] if chunk > 0 else None


def parts_of(array, axis, sizes):
    lead = (slice(None),) * (axis % array.ndim)
    ends = np.cumsum(sizes, dtype=np.int64)
    return [array[(*lead, slice(end - size, end))] for size, end in zip(sizes, ends, strict=True)]


def kept_indices(length, start, end, step):
    start += length if start < 0 else 0
    end += length if end < 0 else 0
    if step > 0:
        return range(min(max(start, 0), length), min(max(end, 0), length), step)
    return range(min(max(start, 0), length - 1), min(max(end, -1), length - 1), step)


def sliced(array, starts, ends, axes, steps):
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        indices = list(kept_indices(array.shape[axis], start, end, step))
        array = array[(slice(None),) * (axis % array.ndim) + (np.array(indices, np.intp),)]
    return array


def random_bits(shape, dtype, seed=0):
    """Every bit pattern, so NaN payloads and signed zeros too."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(seed).bytes(math.prod(shape) * dtype.itemsize)
    return np.frombuffer(bytearray(data), dtype).reshape(shape)


def assert_same(actual, expected):
    """Bit for bit, for an array or nested lists of them."""
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for left, right in zip(actual, expected, strict=True):
            assert_same(left, right)
    elif expected is None:
        assert actual is None
    else:
        assert isinstance(actual, np.ndarray)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.hasobject:
            assert actual.tolist() == expected.tolist()
        else:
            assert actual.tobytes() == expected.tobytes()


def split_node(outputs, inputs=("x",), **attributes):
    names = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    return helper.make_node("Split", inputs, names, **attributes)


def model_of(nodes, inputs, outputs, opset=18, constants=None):
    """`inputs` maps names to sample arrays. Outputs are declared without a type."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    graph = helper.make_graph(
        nodes,
        "test",
        declared,
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def run_python(code, **environment):
    """Run code in a new interpreter that can import the test modules; return what it printed."""
    inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code],
        env=inherited | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"} | environment,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return (result.stdout + result.stderr).strip()
