"""onnxruntime's CPU provider, called directly.

Its own `onnxruntime.backend` runs onnx's checker first, skips opsets 2 to 4 and cannot pass
bfloat16, so it would test the wrapper and not the runtime.
"""

import copy
import ctypes
import functools
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from onnx import TensorProto, defs, helper, numpy_helper

from ..model import Array, TensorType, build_model, element_type, numpy_dtype
from ..samples import Feeds
from .protocol import ModelSource, NoSupportError, Session

# Types that onnxruntime converts to and from NumPy itself. The others travel as raw bytes.
_NUMPY_TYPES = re.compile(r"tensor\((u?int(8|16|32|64)|float|float16|double|bool|string)\)")
_LACKS = re.compile("NOT_IMPLEMENTED|not currently registered or supported|under development")


@dataclass(frozen=True)
class OnnxRuntime:
    """`optimize` is how users run it. Without, no fusion rounds two models differently."""

    optimize: bool = True
    install = "pip install onnxruntime"

    def version(self) -> str:
        return str(_package().__version__)

    def load(self, model: ModelSource) -> Session:
        package, is_file = _package(), isinstance(model, Path)
        options = package.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 0 if is_file else 1  # a pool costs more than a node does
        options.enable_cpu_mem_arena = False  # an idle session then holds no memory
        if not self.optimize:
            options.graph_optimization_level = package.GraphOptimizationLevel.ORT_DISABLE_ALL
        source = str(model) if isinstance(model, Path) else model.SerializeToString()
        try:
            session = package.InferenceSession(
                source, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:
            # The scratch file means nothing to the user.
            message = str(error).replace(f"Load model from {model if is_file else ''} failed:", "")
            raise (NoSupportError if _LACKS.search(message) else RuntimeError)(message) from None
        return functools.partial(_run, session, [(o.name, o.type) for o in session.get_outputs()])


@functools.cache
def _package() -> ModuleType:
    import onnxruntime

    onnxruntime.set_seed(0)  # a model with random operators then gives the same shapes each time
    return onnxruntime  # type: ignore[no-any-return]


@functools.cache
def newest_opset() -> int:
    """The newest opset that onnxruntime loads, found by trying. Call this in the child."""
    nodes, inputs = [helper.make_node("Neg", ["x"], ["y"])], {"x": TensorType(TensorProto.FLOAT)}
    for opset in range(defs.onnx_opset_version(), 1, -1):
        try:
            OnnxRuntime().load(build_model(nodes, inputs, ["y"], opset))
        except NoSupportError, RuntimeError:
            continue
        return opset
    return 1


def _run(session: Any, outputs: list[tuple[str, str]], feeds: Feeds) -> list[Any]:
    results = {}
    if any(_is_raw(kind) for _, kind in outputs):
        # Only this call returns raw types, and it handles neither sequences nor text inputs.
        if any(isinstance(v, list) or v.dtype.kind in "OSU" for v in feeds.values()):
            raise NoSupportError(
                "onnxruntime's Python API cannot take strings or sequences in a run that returns "
                "bfloat16 or a smaller type"
            )
        tensors = [name for name, kind in outputs if kind.startswith("tensor(")]
        values = {name: _to_ort_value(array) for name, array in feeds.items()}
        fetched = session.run_with_ort_values(tensors, values)
        results = dict(zip(tensors, map(_from_ort_value, fetched), strict=True))
    if rest := [name for name, _ in outputs if name not in results]:
        plain = {name: _to_ort_value(v) if _is_ml_dtype(v) else v for name, v in feeds.items()}
        results.update(zip(rest, map(_owned, session.run(rest, plain)), strict=True))
    return [results[name] for name, _ in outputs]


def _owned(output: Any) -> Any:
    """In an old onnxruntime an item of a sequence may point into a feed, and not keep it alive."""
    return list(map(copy.copy, output)) if isinstance(output, list) else output


@functools.cache
def _is_raw(type_name: str) -> bool:
    return type_name.startswith("tensor(") and not _NUMPY_TYPES.fullmatch(type_name)


def _is_ml_dtype(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.type.__module__ == "ml_dtypes"


def _to_ort_value(array: Array) -> Any:
    value = _package().OrtValue.ortvalue_from_shape_and_type(array.shape, element_type(array.dtype))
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
