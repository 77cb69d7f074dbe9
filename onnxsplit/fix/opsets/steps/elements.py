"""Steps that depend on element types: casts, quantization, and arithmetic that gained types."""

import itertools

import numpy as np
from onnx import TensorProto, helper

from ...result import FixError
from ..draft import Draft, require

_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.BFLOAT16)
_WITHOUT_INFINITY = (TensorProto.FLOAT8E4M3FNUZ, TensorProto.FLOAT8E5M2FNUZ)


def require_same_saturation(draft: Draft) -> None:
    to = draft.get("to") or draft.type(1).element
    source = draft.type(0).element
    require(
        to not in _WITHOUT_INFINITY or not draft.get("saturate") or source in _WITHOUT_INFINITY,
        "for this type, infinity saturates from opset 24 and becomes NaN before it",
    )


def require_one_scale(draft: Draft) -> None:
    shape = draft.type(1).shape
    require(shape in ((), (1,)), "there it takes one scale for the whole tensor, not one per axis")
    draft.pop("axis")


def output_type_from_zero_point(draft: Draft) -> None:
    element = draft.pop("output_dtype")
    if element and not draft.input(2):
        zero = helper.make_tensor("zero", element, [1], [0])
        shape = draft.emit.node("Shape", [draft.input(1)])
        if draft.type(1).shape == ():
            del zero.dims[:]
            draft.set_input(2, draft.emit.node("Constant", [], value=zero))
        else:
            draft.set_input(2, draft.emit.node("ConstantOfShape", [shape], value=zero))


def select_for_integers(draft: Draft) -> None:
    """Before opset 12, Max, Min and Clip take only floats."""
    if draft.type(0).element in (0, *_FLOATS):
        return
    result, *others = draft.node.input
    comparisons = {"Max": ["Greater"], "Min": ["Less"], "Clip": ["Greater", "Less"]}
    for other, comparison in zip(others, itertools.cycle(comparisons[draft.node.op_type])):
        if other:
            wins = draft.emit.node(comparison, [other, result])
            result = draft.emit.node("Where", [wins, other, result])
    draft.finish("Identity", result)


def cast_exponent(draft: Draft) -> None:
    """Before opset 12, the exponent has the type of the base."""
    base, exponent = draft.type(0).element, draft.type(1).element
    if base and exponent and base != exponent:
        value = draft.constant(1)
        dtype = helper.tensor_dtype_to_np_dtype(base)
        if base not in _FLOATS or value is None or not np.array_equal(value.astype(dtype), value):
            raise FixError("there its base and its exponent must be floats of one type")
        draft.set_input(1, draft.tensor_like(value))


def require_truncating_floats(draft: Draft) -> None:
    require(
        draft.get("fmod") or draft.type(0).element not in _FLOATS,
        "there it takes floats only with fmod=1",
    )


def widen_indices(draft: Draft) -> None:
    """Opset 29 added int32 indices, and to ScatterND the reduction `mean`."""
    require(draft.get("reduction") != b"mean", "there it has no reduction 'mean'")
    draft.set_input(1, draft.emit.as_int64(draft.input(1), draft.type(1).element))
