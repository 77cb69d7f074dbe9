"""Stamp a converted model with its opset, and with an IR version that runtimes of it load."""

from collections.abc import Iterator

import onnx
from onnx import FunctionProto, GraphProto, ModelProto, TypeProto, helper

from ...model import all_tensors, scopes
from ...operators import ONNX_DOMAINS, model_opsets

# Before this, an initializer had to be an input too, and could not be overridden.
_OLDEST_IR = 4
# The last element type that each IR version has.
_LAST_ELEMENT = {4: 16, 9: 20, 10: 22, 11: 23, 12: 24, 13: 26}


def set_opset(model: ModelProto, opset: int) -> None:
    """Call this only when every node has been converted."""
    moves_down = opset < model_opsets(model).get("", 0)
    for entry in (e for owner in (model, *model.functions) for e in owner.opset_import):
        if entry.domain in ONNX_DOMAINS:
            entry.version = opset
    if not model.opset_import:
        model.opset_import.add(domain="", version=opset)
    # What a version that this onnx does not know has added cannot be looked for.
    if moves_down and model.ir_version <= onnx.IR_VERSION:
        model.ir_version = min(model.ir_version, max(_versions_needed(model)))
    needed = helper.find_min_ir_version_for([helper.make_opsetid("", opset)], ignore_unknown=True)
    if model.ir_version < _OLDEST_IR <= needed:
        _drop_weights_from_inputs(model)
    model.ir_version = max(model.ir_version, needed)


def _drop_weights_from_inputs(model: ModelProto) -> None:
    """They were constants, and would turn into defaults that no runtime may fold."""
    for graph in [s.body for s in scopes(model) if isinstance(s.body, GraphProto)]:
        weights = {tensor.name for tensor in graph.initializer}
        for index in reversed(range(len(graph.input))):
            if graph.input[index].name in weights:
                del graph.input[index]


def _versions_needed(model: ModelProto) -> Iterator[int]:
    """The IR version of each feature in use. Metadata needs none: older readers pass over it."""
    yield _OLDEST_IR
    yield helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    yield from (_element_version(tensor.data_type) for tensor in all_tensors(model))
    if model.configuration:
        yield 11
    for scope in scopes(model):
        yield from _body_versions(scope.body)


def _body_versions(body: GraphProto | FunctionProto) -> Iterator[int]:
    values = list(body.value_info)
    if isinstance(body, FunctionProto):
        yield 10 if body.overload else 9 if body.attribute_proto else 8
    else:
        values += (*body.input, *body.output)
        if body.quantization_annotation:
            yield 5
        if body.sparse_initializer:
            yield 6
    yield from (_type_version(value.type) for value in values)


def _type_version(kind: TypeProto) -> int:
    match kind.WhichOneof("value"):
        case "tensor_type" | None:
            return _element_version(kind.tensor_type.elem_type)
        case "sequence_type":
            return max(6, _type_version(kind.sequence_type.elem_type))
        case "map_type":
            return max(6, _type_version(kind.map_type.value_type))
        case "optional_type":
            return max(8, _type_version(kind.optional_type.elem_type))
        case "sparse_tensor_type":
            return max(8, _element_version(kind.sparse_tensor_type.elem_type))
    return onnx.IR_VERSION


def _element_version(element: int) -> int:
    return next((ir for ir, last in _LAST_ELEMENT.items() if element <= last), onnx.IR_VERSION)
