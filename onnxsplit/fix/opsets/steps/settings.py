"""Settings that changed their place or their name: attributes that became inputs, and the like."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from ....model import BOUNDS, Array
from ...emit import END
from ..draft import Draft, Step, default_of, require

_SAME_WITHOUT_AXES = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")


def became_inputs(*names: str) -> Step:
    """The step at which these lists of integers became the inputs that follow the data."""
    return Step(partial(_attributes_to_inputs, names), partial(_inputs_to_attributes, names))


def _attributes_to_inputs(names: Sequence[str], draft: Draft) -> None:
    for position, name in enumerate(names, 1):
        if (value := draft.pop(name)) is not None:
            draft.set_input(position, draft.tensor(np.ravel(value), np.int64))


def _inputs_to_attributes(names: Sequence[str], draft: Draft) -> None:
    for position, name in enumerate(names, 1):
        # No axes mean all axes, but no lengths mean a scalar.
        if (value := draft.pop_constant(position)) is not None and (value.size or name != "axes"):
            draft.set(**{name: value.item() if name == "k" else value.ravel().tolist()})


def reduce_axes_to_attribute(draft: Draft) -> None:
    keeps_all = draft.pop("noop_with_empty_axes")
    _inputs_to_attributes(["axes"], draft)
    if keeps_all and draft.get("axes") is None:
        if draft.node.op_type in _SAME_WITHOUT_AXES:
            draft.finish("Identity", draft.input(0))
        else:  # reduce over a new axis of length 1
            first = draft.emit.tensor(0)
            wrapped = draft.emit.node("Unsqueeze", [draft.input(0), first])
            draft.finish(draft.node.op_type, wrapped, first, keepdims=0)


def axes_from_the_front(draft: Draft) -> None:
    """Negative axes came with opset 11."""
    added = {"Unsqueeze": len(draft.get("axes", ())), "OneHot": 1}.get(draft.node.op_type, 0)

    def counted(axis: Any) -> Any:
        if isinstance(axis, list):
            return list(map(counted, axis))
        return axis + draft.rank() + added if axis < 0 else axis

    for attribute in list(draft.node.attribute):
        # The default -1 of OneHot and TopK is older than that.
        if attribute.name in ("axis", "axes") and draft.get(attribute.name) != default_of(
            draft.schema, attribute.name
        ):
            draft.set(**{attribute.name: counted(draft.get(attribute.name))})


def scan_axes_from_the_front(draft: Draft) -> None:
    axes = draft.get("scan_input_axes", []) + draft.get("scan_output_axes", [])
    require(min(axes, default=0) >= 0, "there its axes cannot be negative")


def state_concat_axis(draft: Draft) -> None:
    draft.set(axis=draft.get("axis", 1))


def state_axes(draft: Draft) -> None:
    """onnx's checker expands the function body without the default, and fails."""
    draft.set(axes=draft.get("axes"))


def clip_limits_to_inputs(draft: Draft) -> None:
    largest = float(np.finfo(np.float32).max)
    for position, name in enumerate(("min", "max"), 1):
        limit = draft.pop(name)
        # The old default is the largest float32, and the new one the largest of the data's type.
        if abs(limit) != largest or draft.type(0).element == TensorProto.DOUBLE:
            draft.set_input(position, draft.tensor_like(limit))


def clip_limits_to_attributes(draft: Draft) -> None:
    for position, name in enumerate(("min", "max"), 1):
        if (limit := draft.pop_constant(position)) is not None:
            draft.set(**{name: _as_float32(limit)})
        elif draft.type(0).element == TensorProto.DOUBLE:
            draft.set(**{name: -np.inf if name == "min" else np.inf})


def pads_to_inputs(draft: Draft) -> None:
    _attributes_to_inputs(["pads"], draft)
    value = draft.pop("value")
    if value and draft.get("mode") == b"constant":
        draft.set_input(2, draft.tensor_like(value))


def pads_to_attributes(draft: Draft) -> None:
    if (value := draft.pop_constant(2)) is not None:
        draft.set(value=_as_float32(value))
    _inputs_to_attributes(["pads"], draft)


def _as_float32(value: Array) -> float:
    number = float(value.item())
    require(np.float32(number).item() == number, f"there {number} would be rounded to float32")
    return number


def dft_axis_to_input(draft: Draft) -> None:
    draft.set_input(2, draft.tensor(draft.pop("axis"), np.int64))


def dft_axis_to_attribute(draft: Draft) -> None:
    axis = draft.pop_constant(2)
    draft.set(axis=-2 if axis is None else axis.item())


def constant_to_tensor(draft: Draft) -> None:
    name = draft.node.attribute[0].name
    if name.startswith("value_"):
        dtype = {"int": np.int64, "float": np.float32, "string": object}[name[6:].rstrip("s")]
        draft.set(value=numpy_helper.from_array(np.array(draft.pop(name), dtype)))


def shape_then_slice(draft: Draft) -> None:
    start, end = draft.pop("start"), draft.pop("end", END)
    if (start, end) != (0, END):
        whole = draft.emit.node("Shape", draft.node.input)
        draft.emit.cut(whole, 0, start, end, draft.node.output[0])


def slice_bounds_to_attributes(draft: Draft) -> None:
    steps = draft.pop_constant(4)
    require(steps is None or np.all(steps == 1), "there Slice has no steps")
    _inputs_to_attributes(BOUNDS[:3], draft)


def split_into_equal_parts(draft: Draft) -> None:
    """Function bodies split only lengths that divide."""
    draft.pop("num_outputs")
