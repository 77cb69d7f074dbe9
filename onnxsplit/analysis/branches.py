"""Which nodes stand in a branch of an If, and which of those no input can reach."""

from functools import cached_property

import numpy as np
from onnx import ModelProto, NodeProto, shape_inference

from ..isolation import Child
from ..model import TensorType, nested_nodes, optional_input, scopes, subgraphs
from ..operators import is_op
from .cut import Cut
from .facts import Fact
from .inference import Facts


class Branches:
    """Of a flat model, by its certain facts."""

    def __init__(self, flat: ModelProto, certain: Facts, child: Child) -> None:
        self._flat, self._child = flat, child
        self._is_dead: dict[str, bool] = {}
        for node in (node for node in nested_nodes(flat.graph.node) if is_op(node, "If")):
            value = certain.get(optional_input(node, 0), Fact()).value
            for key, graph in subgraphs(node):
                is_passed = value is not None and bool(np.any(value)) != (key == "then_branch")
                for inner in nested_nodes(graph.node):
                    self._is_dead[inner.name] = is_passed or self._is_dead.get(inner.name, False)

    def holds(self, node: NodeProto) -> bool:
        return node.name in self._is_dead

    def hides(self, cut: Cut) -> bool:
        """Whether the length that the node cuts is seen neither by a run nor when a model loads."""
        if not self._is_dead.get(cut.node.name) or cut.axis is None:
            return False
        return self._types_on_loading.get(cut.node.input[0], TensorType()).length(cut.axis) is None

    @cached_property
    def _types_on_loading(self) -> dict[str, TensorType]:
        return self._child.call(_inferred_by_onnx, self._flat).value or {}


def _inferred_by_onnx(model: ModelProto) -> dict[str, TensorType]:
    graphs = (scope.body for scope in scopes(shape_inference.infer_shapes(model)))
    values = (v for g in graphs for v in (*g.input, *g.value_info, *g.output))
    return {v.name: TensorType.of(v.type) for v in values if not isinstance(v, str)}
