"""Small helpers for protobuf messages. None changes its argument."""

from typing import TypeVar

from onnx import ModelProto, NodeProto

_Proto = TypeVar("_Proto", ModelProto, NodeProto)


def copy_of(proto: _Proto) -> _Proto:
    copy = type(proto)()
    copy.CopyFrom(proto)
    return copy


def optional_input(node: NodeProto, position: int) -> str:
    return node.input[position] if position < len(node.input) else ""


def has_references(node: NodeProto) -> bool:
    """Whether the node takes an attribute from the call of its function."""
    return any(attribute.ref_attr_name for attribute in node.attribute)


def without_attributes(node: NodeProto, *names: str) -> NodeProto:
    copy = copy_of(node)
    copy.ClearField("attribute")
    copy.attribute.extend(attribute for attribute in node.attribute if attribute.name not in names)
    return copy
