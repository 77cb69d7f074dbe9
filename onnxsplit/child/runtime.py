"""Run models with onnxruntime. Only code in the child process may import this module."""

import ctypes
import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from onnx import GraphProto, ModelProto, TensorProto, defs, helper, numpy_helper

from ..model import Array, element_type, numpy_dtype

# Types that onnxruntime converts to and from NumPy itself. The others travel as raw bytes.
_NUMPY_TYPES = re.compile(r"tensor\((u?int(8|16|32|64)|float|float16|double|bool|string)\)")

onnxruntime.set_seed(0)  # a model with random operators then gives the same shapes each time


class UnsupportedError(Exception):
    """onnxruntime has no kernel for an operator or an element type."""


class Session:
    """A model, given as bytes or as a path, loaded on the CPU.

    Its inputs and outputs are arrays, bfloat16 and the like included, or lists of them.
    """

    def __init__(self, model: bytes | str, threads: int = 1, optimize: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False  # an idle session then holds no memory
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:
            if re.search("NOT_IMPLEMENTED|not currently registered or supported", str(error)):
                raise UnsupportedError(str(error)) from None
            raise
        outputs = self._session.get_outputs()
        self._names = [output.name for output in outputs]
        self._tensors = [output.name for output in outputs if output.type.startswith("tensor(")]
        self._has_raw_outputs = any(_is_raw(output.type) for output in outputs)

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        results = self._fetch_tensors(feeds) if self._has_raw_outputs else {}
        if rest := [name for name in self._names if name not in results]:
            plain = {name: _to_ort_value(v) if _is_ml_dtype(v) else v for name, v in feeds.items()}
            results.update(zip(rest, self._session.run(rest, plain), strict=True))
        return [results[name] for name in self._names]

    def _fetch_tensors(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Only this call returns raw types, and it handles neither sequences nor text inputs."""
        if any(isinstance(v, list) or v.dtype.kind in "OSU" for v in feeds.values()):
            raise UnsupportedError(
                "onnxruntime's Python API cannot take strings or sequences in a run that returns "
                "bfloat16 or a smaller type"
            )
        values = {name: _to_ort_value(array) for name, array in feeds.items()}
        fetched = self._session.run_with_ort_values(self._tensors, values)
        return dict(zip(self._tensors, map(_from_ort_value, fetched), strict=True))


def describe() -> tuple[str, int]:
    return str(onnxruntime.__version__), newest_opset()


def model_of(graph: GraphProto, opsets: Mapping[str, int]) -> ModelProto:
    """Wrap a graph in an IR version that every supported onnxruntime loads."""
    imports = [helper.make_opsetid(domain, opset) for domain, opset in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=8)


@functools.cache
def newest_opset() -> int:
    """The newest opset that onnxruntime loads, found by trying."""
    return next(opset for opset in range(defs.onnx_opset_version(), 0, -1) if _loads(opset))


def _loads(opset: int) -> bool:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "probe", [x], [y])
    try:
        Session(model_of(graph, {"": opset}).SerializeToString())
    except Exception:
        return False
    return True


def _is_raw(type_name: str) -> bool:
    return type_name.startswith("tensor(") and not _NUMPY_TYPES.fullmatch(type_name)


def _is_ml_dtype(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.type.__module__ == "ml_dtypes"


def _to_ort_value(array: Array) -> Any:
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
        array.shape, element_type(array.dtype)
    )
    raw = numpy_helper.from_array(array).raw_data  # this packs the 4-bit types
    ctypes.memmove(value.data_ptr(), raw, len(raw))
    return value


def _from_ort_value(value: Any) -> Any:
    if not _is_raw(value.data_type()):
        return value.numpy()
    # A blank tensor of the same type and shape knows how many bytes the packed types take.
    tensor = numpy_helper.from_array(np.zeros(value.shape(), numpy_dtype(value.element_type())))
    tensor.raw_data = ctypes.string_at(value.data_ptr(), len(tensor.raw_data))
    return numpy_helper.to_array(tensor)
