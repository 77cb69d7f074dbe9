"""Put one case to a backend. This runs in the child process."""

import importlib
import sys
from typing import Any, Literal, TypeAlias

import numpy as np

from ..check.difference import compare_parts
from ..child import plain_message
from ..model import Array
from .case import Case, Value

Status: TypeAlias = Literal["crashed", "wrong", "accepted", "rejected", "unsupported", "passed"]

# How backends say "I lack this", as opposed to "this model is wrong".
_DECLINING = {"SkipTest", "NotImplementedError", "NotImplemented", "UnsupportedError"}


def load_backend(name: str) -> Any:
    """A module, or a class in one: `package.module:Backend`."""
    module, _, member = name.partition(":")
    backend = importlib.import_module(module)
    backend = getattr(backend, member) if member else backend
    if not callable(getattr(backend, "prepare", None)):
        raise TypeError("it has no prepare(model, device), so it is not an onnx.backend")
    return backend


def backend_version(name: str) -> str:
    load_backend(name)
    module = name.partition(":")[0]
    owners = sys.modules[module], sys.modules[module.partition(".")[0]]
    return next((str(owner.__version__) for owner in owners if hasattr(owner, "__version__")), "")


def judge(name: str, device: str, case: Case) -> tuple[Status, str]:
    backend = load_backend(name)
    try:
        outputs = backend.prepare(case.model, device).run(case.inputs)
    except Exception as error:
        if case.outputs is None:
            return "passed", ""
        declines = not _DECLINING.isdisjoint(kind.__name__ for kind in type(error).__mro__)
        message = plain_message(str(error)) or type(error).__name__
        return "unsupported" if declines else "rejected", message
    if case.outputs is None:
        return "accepted", f"it returns {_shapes(outputs)}"
    found = _difference(case.outputs, outputs)
    return "wrong" if found else "passed", found


def _difference(expected: list[Value], actual: Any) -> str:
    if not isinstance(actual, list | tuple):
        return f"it returns a {type(actual).__name__}, not a list of outputs"
    if isinstance(sequence := expected[0], list):
        if len(actual) != 1 or not isinstance(actual[0], list | tuple):
            return "it does not return one sequence"
        expected, actual = list(sequence), actual[0]
    parts = list(map(_as_array, actual))
    return compare_parts(list(map(np.asarray, expected)), parts).detail


def _as_array(value: Any) -> Array:
    array = np.asarray(value)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _shapes(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shapes, value))}]"
    return f"shape {tuple(value.shape)}" if hasattr(value, "shape") else type(value).__name__
