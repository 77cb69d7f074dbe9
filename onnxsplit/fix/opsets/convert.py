"""Move a node of any other operator to another opset, with onnx's converter.

The converter sees one node at a time. Given a whole model it drops functions and metadata, cannot
take over 2 GB, edits a Softmax's neighbours, and does not say which node it stopped at.
"""

import math
import re

import numpy as np
from onnx import (
    AttributeProto,
    ModelProto,
    NodeProto,
    TensorProto,
    defs,
    helper,
    numpy_helper,
    version_converter,
)

from ...analysis import NodeRecord
from ...isolation import Child
from ...model import (
    Array,
    Names,
    attribute_value,
    copy_of,
    schema_at,
    subgraphs,
    without_attributes,
)
from ..emit import END, Emitter
from ..result import FixError
from ..rewrite import Rewrite, emitter_for

SOFTMAX_PER_AXIS = 13
# From these opsets on, an operator only gained types and optional attributes. The converter has no
# way down for them, at least in older onnx releases, and onnx's full checker sees to the types.
_SAME_SINCE = {
    **dict.fromkeys(["Constant", "Identity", "If", "Loop", "MatMul", "Shape", "Size"], 1),
    "Transpose": 1,
    "SplitToSequence": 11,
    "Reshape": 5,
    **dict.fromkeys(["Abs", "Ceil", "Exp", "Floor", "LeakyRelu", "Log", "Neg", "Reciprocal"], 6),
    **dict.fromkeys(["Relu", "Sigmoid", "Sqrt", "Tanh", "Tile"], 6),
    **dict.fromkeys(["Add", "Div", "Equal", "Greater", "Less", "Mul", "Pow", "PRelu", "Sub"], 7),
    **dict.fromkeys(["Expand", "Max", "Mean", "Min", "Sum"], 8),
    **dict.fromkeys(["BatchNormalization", "Erf", "IsNaN", "NonZero", "Scan", "Sign", "Where"], 9),
    **dict.fromkeys(["Clip", "Concat", "CumSum", "Flatten", "Gather", "Gemm"], 11),
}
_JUST_BEFORE_13 = range(11, 13)
_RESIZE_13 = range(13, 18)
_RESIZE_18_DEFAULTS = {"antialias": 0, "axes": None, "keep_aspect_ratio_policy": b"stretch"}
_MAX_CONSTANT_ELEMENTS = 64


class Converter:
    """Plans each node's move. Nodes that differ only in names are converted once."""

    def __init__(self, child: Child, names: Names, opset: int) -> None:
        self._child, self._names, self._opset = child, names, opset
        self._done: dict[tuple[bytes, int], ModelProto] = {}

    def plan(self, record: NodeRecord) -> Rewrite | None:
        op_type, source, target = record.node.op_type, record.scope.opset, self._opset
        schema = _schema(op_type, target)
        if schema.since_version == _schema(op_type, source).since_version:
            return None
        emit = emitter_for(record, self._names, target)
        if min(source, target) >= _SAME_SINCE.get(op_type, math.inf):
            if all(attribute.name in schema.attributes for attribute in record.node.attribute):
                return None
            _drop_new_attributes(record, emit)
        elif any(subgraphs(record.node)):
            raise FixError(f"{op_type} has another meaning there")
        else:
            _refuse_inner_softmax(record, target)
            before = _isolated(record)
            after = self._convert(before, target)
            if _outline(after) == _outline(before):
                return None
            _splice(record.node, after, emit)
        return Rewrite({record: emit.take(record.node)}, "")

    def _convert(self, model: ModelProto, target: int) -> ModelProto:
        op_type, source = model.graph.node[0].op_type, model.opset_import[0].version
        if target in _JUST_BEFORE_13 and source > target:
            if op_type == "Resize":
                return _with_resize_inputs(self._convert(model, _JUST_BEFORE_13.stop))
            if op_type.startswith("Reduce") and op_type != "ReduceSum":  # 13 only added types
                return self._convert(model, _JUST_BEFORE_13.stop)
        if op_type == "Resize" and target in _RESIZE_13 and (plain := _as_resize_13(model)):
            return plain
        key = model.SerializeToString(), target
        if key not in self._done:
            outcome = self._child.call(version_converter.convert_version, model, target)
            if not outcome.ok:
                cause = re.sub(r"^.*Assertion `.*` failed: ", "", outcome.message).replace("$", "")
                raise FixError(f"onnx's converter {'says: ' * bool(outcome.exception)}{cause}")
            self._done[key] = outcome.value or model
        return self._done[key]


def _schema(op_type: str, opset: int) -> defs.OpSchema:
    if (schema := schema_at(op_type, opset)) is None:
        raise FixError(f"{op_type} does not exist at opset {opset}")
    return schema


def _drop_new_attributes(record: NodeRecord, emit: Emitter) -> None:
    """Say the same without the attributes that the target opset lacks."""
    node = record.bound()
    if node.op_type == "Shape":
        start, end = attribute_value(node, "start", 0), attribute_value(node, "end", END)
        emit.cut(emit.node("Shape", node.input), 0, start, end, node.output[0])
    elif node.op_type == "Constant" and (value := record.output_fact().value) is not None:
        emit.node("Constant", [], node.output, value=numpy_helper.from_array(value))
    else:
        known = _schema(node.op_type, emit.opset).attributes
        for attribute in [a for a in node.attribute if a.name not in known]:
            if not _has_no_effect(record, attribute):
                raise FixError(
                    f"{node.op_type} has no attribute {attribute.name} there, and without it the "
                    "node may give other outputs"
                )
            node = without_attributes(node, attribute.name)
        emit.nodes.append(node)


def _has_no_effect(record: NodeRecord, attribute: AttributeProto) -> bool:
    if attribute.name == "allowzero" and attribute.i:
        shape = record.constant(1)
        return shape is not None and bool(np.all(shape))
    return attribute.name in ("allowzero", "training_mode") and not attribute.i


def _refuse_inner_softmax(record: NodeRecord, target: int) -> None:
    """The converter lets this through, though the older Softmax spans all axes from `axis` on."""
    if record.node.op_type in ("Softmax", "LogSoftmax") and (
        target < SOFTMAX_PER_AXIS <= record.scope.opset
    ):
        axis = attribute_value(record.bound(), "axis", -1)
        if axis not in (-1, (record.type(0).rank or 0) - 1):
            raise FixError(f"there it cannot work on axis {axis} alone, only on the last one")


def _as_resize_13(model: ModelProto) -> ModelProto | None:
    """A newer Resize that uses nothing new, which older converters cannot take down."""
    node = model.graph.node[0]
    if (
        model.opset_import[0].version < _RESIZE_13.stop
        or attribute_value(node, "coordinate_transformation_mode") == b"half_pixel_symmetric"
        or any(attribute_value(node, name, v) != v for name, v in _RESIZE_18_DEFAULTS.items())
    ):
        return None
    plain = copy_of(model)
    plain.graph.node[0].CopyFrom(without_attributes(node, *_RESIZE_18_DEFAULTS))
    return plain


def _with_resize_inputs(converted: ModelProto) -> ModelProto:
    """The converter has no way below Resize-13, which only made `roi` and `scales` optional."""
    model = copy_of(converted)
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(0, np.float32), "empty"))
    inputs = model.graph.node[-1].input
    inputs[1:3] = [name or "empty" for name in inputs[1:3]]
    return model


def _isolated(record: NodeRecord) -> ModelProto:
    """A model of just this node, with names that say only each value's position."""
    bound = record.bound()
    inputs = [name and f"in{i}" for i, name in enumerate(bound.input)]
    outputs = [name and f"out{i}" for i, name in enumerate(bound.output)]
    node = NodeProto(op_type=bound.op_type, input=inputs, output=outputs, attribute=bound.attribute)
    graph = helper.make_graph([node], "node", [], [])
    graph.output.extend(map(helper.make_empty_tensor_value_info, filter(None, outputs)))
    for position, name in enumerate(inputs):
        element, shape, _ = record.type(position)
        if (value := _setting(record, position)) is not None:
            graph.initializer.append(_plain_tensor(value, name))
        elif name and element:
            dims = shape and [dim if isinstance(dim, int) else None for dim in shape]
            graph.input.append(helper.make_tensor_value_info(name, element, dims))
        elif name:
            graph.input.add(name=name)
    imports = [helper.make_opsetid("", record.scope.opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=8)


def _setting(record: NodeRecord, position: int) -> Array | None:
    """A constant input such as axes or scales, which the converter may need to read."""
    shape = record.type(position).shape
    if shape and math.prod(n for n in shape if isinstance(n, int)) > _MAX_CONSTANT_ELEMENTS:
        return None
    value = record.constant(position) if position else None
    return value if value is not None and value.size <= _MAX_CONSTANT_ELEMENTS else None


def _plain_tensor(value: Array, name: str) -> TensorProto:
    """Older converters read axes that are stored as raw bytes as no axes at all."""
    if value.dtype == np.int64:
        return helper.make_tensor(name, TensorProto.INT64, value.shape, value.ravel().tolist())
    return numpy_helper.from_array(value, name)


def _outline(model: ModelProto) -> list[object]:
    return [
        (node.op_type, list(node.input), {a.name: a for a in node.attribute})
        for node in model.graph.node
    ]


def _splice(old: NodeProto, converted: ModelProto, emit: Emitter) -> None:
    """Emit the converter's nodes under the model's own names."""
    names = {f"in{i}": name for i, name in enumerate(old.input)} | {"": ""}
    names |= {f"out{i}": name for i, name in enumerate(old.output)}
    read = {name for node in converted.graph.node for name in node.input}
    for tensor in converted.graph.initializer:
        if tensor.name in read and tensor.name not in names:
            names[tensor.name] = emit.node("Constant", [], value=tensor)
    for node in converted.graph.node:
        names |= {name: emit.fresh("value") for name in node.output if name not in names}
        emit.node(node.op_type, [names[n] for n in node.input], [names[n] for n in node.output])
        emit.nodes[-1].attribute.extend(node.attribute)
