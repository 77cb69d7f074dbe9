"""Copies of protobuf messages."""

from typing import TypeVar

from onnx import ModelProto, NodeProto

_Proto = TypeVar("_Proto", ModelProto, NodeProto)


def copy_of(proto: _Proto) -> _Proto:
    copy = type(proto)()
    copy.CopyFrom(proto)
    return copy


def without_attributes(node: NodeProto, *names: str) -> NodeProto:
    copy = copy_of(node)
    copy.ClearField("attribute")
    copy.attribute.extend(attribute for attribute in node.attribute if attribute.name not in names)
    return copy
