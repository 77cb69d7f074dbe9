"""Run nodes as they are meant: our operators by our own code, the rest by onnx's reference."""

from collections.abc import Mapping, Sequence

from onnx import GraphProto, NodeProto, ValueInfoProto, helper
from onnx.reference import ReferenceEvaluator

from .._core import PreparedNode, prepare_node
from ..model import nested_nodes
from ..operators import OPERATORS
from ..reference import Operator
from .corrections import corrected_ops
from .intent import intended


class _Intended(Operator):
    """Takes a node in any form."""

    def _prepare(self, node: NodeProto) -> PreparedNode:
        return prepare_node(intended(node, self.run_params["opsets"][""]))


_OPS = [type(op_type, (_Intended,), {}) for op_type in OPERATORS]


def graph_evaluator(graph: GraphProto, opsets: Mapping[str, int]) -> ReferenceEvaluator:
    """The graph is edited: a blank output would overwrite the evaluator's mark for no input."""
    for node in nested_nodes(graph.node):
        if node.op_type in OPERATORS:
            node.output[:] = [name or "(unused)" for name in node.output]
    new_ops = [*_OPS, *corrected_ops(opsets.get("", 0))]
    return ReferenceEvaluator(graph, opsets=dict(opsets), new_ops=new_ops)


def node_evaluator(
    nodes: Sequence[NodeProto], outputs: Sequence[str], opset: int
) -> ReferenceEvaluator:
    graph = helper.make_graph(nodes, "nodes", [], [ValueInfoProto(name=name) for name in outputs])
    for node in graph.node:
        node.domain = ""
    return graph_evaluator(graph, {"": opset})
