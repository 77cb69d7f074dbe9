"""A node taken out of its model."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from onnx import NodeProto

from ...analysis import Analysis, NodeRecord, value_key
from ...model import Array, TensorType, subgraphs, with_plain_names, without_attributes

# Constants up to these sizes are settings, such as axes, pads or a `roi`. Larger ones are weights.
_MAX_FLOATS, _MAX_INTEGERS = 10, 64


@dataclass(frozen=True)
class LoneNode:
    """A node with names that say only each value's position, and what is known of its values.

    Nodes that differ only in names and weights have equal `key`s, and are moved and tried once.
    All is certain but `likely_types`, which only guide the choice of test shapes.
    """

    node: NodeProto
    opset: int
    types: dict[str, TensorType] = field(default_factory=dict)
    likely_types: dict[str, TensorType] = field(default_factory=dict)
    output_types: dict[str, TensorType] = field(default_factory=dict)
    constants: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, record: NodeRecord, analysis: Analysis) -> Self:
        """The node's own graphs are left out: their nodes move on their own."""
        node = record.bound()
        node = without_attributes(node, *(name for name, _ in subgraphs(node)))
        if node.op_type == "Dropout" and not analysis.readers(record.scope, node.output[-1]):
            del node.output[1:]  # old exporters always name the mask, whose meaning changed
        lone = cls(with_plain_names(node), record.scope.opset)
        for position, name in enumerate(lone.node.input):
            if name:
                lone.types[name] = _without_symbols(record.type(position))
                lone.likely_types[name] = _without_symbols(record.likely_type(position))
                if position and _is_setting(value := record.constant(position)):
                    lone.constants[name] = value
        for position, name in enumerate(lone.node.output):
            if name:
                lone.output_types[name] = TensorType(record.output_fact(position).type.element)
        return lone

    @property
    def key(self) -> Hashable:
        values = tuple((name, value_key(value)) for name, value in self.constants.items())
        return self.node.SerializeToString(), self.opset, tuple(self.types.values()), values


def _is_setting(value: object) -> bool:
    if not isinstance(value, np.ndarray):
        return False
    return value.size <= (_MAX_INTEGERS if value.dtype.kind in "iu" else _MAX_FLOATS)


def _without_symbols(kind: TensorType) -> TensorType:
    lengths = kind.shape and tuple(n if isinstance(n, int) else None for n in kind.shape)
    return kind._replace(shape=lengths)
