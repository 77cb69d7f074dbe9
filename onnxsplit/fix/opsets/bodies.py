"""Write an operator as simpler ones, with the function body in its schema."""

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import FunctionProto, NodeProto, TypeProto, helper

from ...model import names_defined, nested_nodes, renamed, subgraphs
from ..emit import Emitter
from .draft import HELPER_OPSET, Draft, require


def expand(draft: Draft) -> tuple[list[NodeProto], int]:
    """The nodes that compute what the draft's node does, and the opset that they are written in."""
    if draft.node.op_type == "LayerNormalization":
        _normalize_layer(draft)
        return draft.emit.take(), HELPER_OPSET
    body = _body(draft)
    names = dict.fromkeys(body.input, "") | dict(zip(body.input, draft.node.input, strict=False))
    names |= {
        formal: name for formal, name in zip(body.output, draft.node.output, strict=False) if name
    }
    nodes = with_fresh_names(body.node, names, draft.emit)
    for node in nested_nodes(nodes):
        _bind_attributes(node, draft)
    return nodes, next(entry.version for entry in body.opset_import if not entry.domain)


def with_fresh_names(
    nodes: Sequence[NodeProto], outer: Mapping[str, str], emit: Emitter
) -> list[NodeProto]:
    """Copies of the nodes. The values in `outer` get its names, and all else unused ones."""
    inner = [name for node in nodes for name in node.output]
    for node in nested_nodes(nodes):
        inner += [name for _, graph in subgraphs(node) for name in names_defined(graph)]
    names = {name: emit.fresh("value") for name in inner if name and name not in outer}
    copies = [renamed(node, {**names, **outer}) for node in nodes]
    for node in nested_nodes(copies):
        node.name = emit.fresh(node.op_type)
    return copies


def has_body(schema: Any) -> bool:
    """onnx's type stubs leave out what a schema says of its bodies."""
    return bool(schema.has_function or schema.has_context_dependent_function)


def _body(draft: Draft) -> FunctionProto:
    """The body that is written in the oldest opset, and so has the least far to move."""
    schema: Any = draft.schema
    if schema.has_function:
        text = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    else:
        kinds = map(draft.type, range(len(draft.node.input)))
        text = schema.get_context_dependent_function_with_opset_version(
            min(schema.context_dependent_function_opset_versions),
            draft.node.SerializeToString(),
            [(k.to_proto() if k.element else TypeProto()).SerializeToString() for k in kinds],
        )
    body: FunctionProto = FunctionProto.FromString(text)
    require(body.node, "onnx has no function body for these inputs and attributes")
    return body


def _bind_attributes(node: NodeProto, draft: Draft) -> None:
    """Put the call's attributes, or their defaults, where the body refers to them."""
    given = {name: declared.default_value for name, declared in draft.schema.attributes.items()}
    given |= {attribute.name: attribute for attribute in draft.node.attribute}
    for attribute in [a for a in node.attribute if a.ref_attr_name]:
        name, value = attribute.name, given[attribute.ref_attr_name]
        if value.type:
            attribute.CopyFrom(value)
            attribute.name = name
        else:
            node.attribute.remove(attribute)


def _normalize_layer(draft: Draft) -> None:
    """onnx's body fails on a shape such as (2, 0, 4), and loses the variance of data far from 0."""
    emit, axis = draft.emit, draft.get("axis")
    element, stash = draft.type(0).element, draft.get("stash_type")
    # Where it can be, count from the front: older onnxruntimes skip negative axes of empty data.
    rank = 0 if axis < 0 and draft.type(0).shape is None else draft.rank()
    axes = emit.tensor(range(axis + rank if axis < 0 else axis, rank))
    data = draft.input(0)
    if element != stash:
        data = emit.node("Cast", [data], to=stash)
    _, mean_name, inverse_name = [*draft.node.output, "", ""][:3]
    mean = emit.node("ReduceMean", [data, axes], [mean_name] if mean_name else ())
    centred = emit.node("Sub", [data, mean])
    variance = emit.node("ReduceMean", [emit.node("Mul", [centred, centred]), axes])
    epsilon = draft.tensor(draft.get("epsilon"), helper.tensor_dtype_to_np_dtype(stash))
    deviation = emit.node("Sqrt", [emit.node("Add", [variance, epsilon])])
    if inverse_name:
        emit.node("Reciprocal", [deviation], [inverse_name])
    result = emit.node("Div", [centred, deviation])
    if element != stash:
        result = emit.node("CastLike", [result, draft.input(0)])
    if draft.input(2):
        draft.finish("Add", emit.node("Mul", [result, draft.input(1)]), draft.input(2))
    else:
        draft.finish("Mul", result, draft.input(1))
