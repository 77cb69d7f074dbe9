"""Run any single node of a flat model. This runs in the child."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto

from ..model import (
    FlatModel,
    TensorType,
    attribute_value,
    build_model,
    element_type,
    with_plain_names,
)
from ..operators import is_op, model_opsets
from .onnxruntime import OnnxRuntime, newest_opset
from .protocol import NoSupportError, Runtime, Session
from .reference import ReferenceRuntime

_SOFTMAX_PER_AXIS = 13
# Sessions by opsets, node and input types. Weights are inputs, so most nodes share a session.
_sessions: dict[Hashable, Session | str] = {}
_MAX_SESSIONS = 4096


class Kernels:
    """onnxruntime's kernels. With `exact_opset`, onnx's reference stands in for what it lacks.

    Otherwise a newer opset counts as onnxruntime's newest, which is good enough to find shapes.
    """

    def __init__(self, flat: FlatModel, exact_opset: bool) -> None:
        self._flat, self._opsets = flat, {"": 1} | model_opsets(flat.proto)
        self._runtimes: list[Runtime] = [ReferenceRuntime()] if exact_opset else []
        try:
            newest = newest_opset()
        except Exception:  # it is missing or broken, which the caller is told elsewhere
            return
        self._runtimes.insert(0, OnnxRuntime(optimize=False))
        if not exact_opset:
            self._opsets[""] = min(self._opsets[""], newest)

    @property
    def are_available(self) -> bool:
        return bool(self._runtimes)

    def run(self, node: NodeProto, inputs: list[Any]) -> list[Any]:
        """One result for each output. Raises `NoSupportError` if nothing loads the node."""
        if is_op(node, "Constant") and isinstance(t := attribute_value(node, "value"), TensorProto):
            return [self._flat.read(t)]
        if is_op(node, "Identity"):
            return inputs
        if is_op(node, "Shape"):
            start, end = attribute_value(node, "start"), attribute_value(node, "end")
            return [np.array(inputs[0].shape[start:end], np.int64)]
        causes = []
        for runtime in self._runtimes:
            try:
                return self._run_on(runtime, node, inputs)
            except NoSupportError as error:
                causes.append(str(error))
        raise NoSupportError(causes[0] if causes else "onnxruntime is not installed")

    def _run_on(self, runtime: Runtime, node: NodeProto, inputs: list[Any]) -> list[Any]:
        is_flattening = is_op(node, "Softmax", "LogSoftmax", "Hardmax")
        if attribute_value(node, "broadcast") and not isinstance(runtime, OnnxRuntime):
            inputs = _aligned(inputs, attribute_value(node, "axis"))
        if isinstance(runtime, OnnxRuntime) or not is_flattening:
            return self._call(runtime, node, inputs)
        if self._opsets[""] >= _SOFTMAX_PER_AXIS:
            return self._call(runtime, node, inputs)
        # These spanned all axes from `axis` on, and the reference takes only the one.
        shape, axis = inputs[0].shape, attribute_value(node, "axis", 1)
        rows = inputs[0].reshape(math.prod(shape[:axis]), math.prod(shape[axis:]))
        last_axis = NodeProto(op_type=node.op_type, input=node.input, output=node.output)
        return [self._call(runtime, last_axis, [rows])[0].reshape(shape)]

    def _call(self, runtime: Runtime, node: NodeProto, inputs: list[Any]) -> list[Any]:
        types = tuple(None if value is None else _type_of(value, inputs) for value in inputs)
        opsets = {domain: self._opsets[domain] for domain in ("", node.domain)}
        plain = with_plain_names(node)
        if any(attribute.HasField("t") for attribute in plain.attribute):
            (plain,) = self._flat.with_weights([plain])
        key = runtime, *opsets.values(), plain.SerializeToString(), types
        if key not in _sessions:
            if len(_sessions) == _MAX_SESSIONS:
                _sessions.clear()
            declared = {f"x{i}": kind for i, kind in enumerate(types) if kind}
            model = build_model([plain], declared, list(filter(None, plain.output)), opsets)
            try:
                _sessions[key] = runtime.load(model)
            except Exception as error:
                _sessions[key] = str(error)
        if isinstance(session := _sessions[key], str):
            raise NoSupportError(session)
        results = iter(session({f"x{i}": v for i, v in enumerate(inputs) if v is not None}) or ())
        return [_as_value(next(results)) if name else None for name in node.output]


def _aligned(inputs: list[Any], axis: int | None) -> list[Any]:
    """Before opset 7, `axis` placed the second input in the first. The reference ignores it."""
    if axis is None:
        return inputs
    first, second = inputs
    return [first, second.reshape(second.shape + (1,) * len(first.shape[axis:][second.ndim :]))]


def _type_of(value: Any, inputs: list[Any]) -> TensorType:
    if not isinstance(value, list):
        return TensorType(element_type(value.dtype), (None,) * value.ndim)
    # An empty list has no type, so it takes that of the tensor that is being inserted.
    sample = next((v for v in (*value[:1], *inputs) if hasattr(v, "dtype")), None)
    return TensorType(
        TensorProto.FLOAT if sample is None else element_type(sample.dtype), None, True
    )


def _as_value(result: Any) -> Any:
    return np.asarray(result) if isinstance(result, np.generic) else result
