"""Run a flat model node by node. This runs in the child."""

from collections.abc import Iterable, Sequence
from typing import Any

from onnx import GraphProto, NodeProto

from .._core import run_node
from ..model import (
    FlatModel,
    intended,
    is_from_pytorch,
    is_unbind,
    names_read,
    nested_nodes,
    scopes,
)
from ..operators import OPERATORS, is_op
from .control_flow import CONTROL_FLOW
from .kernels import Kernels

type _Plan = list[tuple[NodeProto, list[str]]]


class MissingValueError(Exception):
    """A value cannot be had, because nothing defines it or its node did not run."""


class Interpreter:
    """Computes what a model means: our operators by our own rules, the rest by `Kernels`.

    One session for the whole model would show nothing inside If and Loop, and nothing at all if it
    could not load a single node. A subclass may watch each step, and go on after one that fails.
    """

    def __init__(self, flat: FlatModel, kernels: Kernels) -> None:
        self.flat, self.kernels = flat, kernels
        self.values: dict[str, Any] = {}
        # Holding the graphs keeps their ids, which key the plans, from changing.
        self.graphs = [s.body for s in scopes(flat.proto) if isinstance(s.body, GraphProto)]
        self.initializers = {t.name: t for graph in self.graphs for t in graph.initializer}
        self.plans: dict[int, _Plan] = {}
        self.drops_unbound_axis = is_from_pytorch(flat.proto)

    def run_graph(self, graph: GraphProto, inputs: Sequence[Any] = ()) -> list[Any]:
        outputs = [value.name for value in graph.output]
        if id(graph) not in self.plans:
            self.plans[id(graph)] = self.plan(graph, outputs)
        self.values.update(zip((value.name for value in graph.input), inputs, strict=False))
        self.follow(self.plans[id(graph)])
        return [self.value(name) for name in outputs]

    def plan(self, graph: GraphProto, keep: Iterable[str]) -> _Plan:
        """The nodes that lead to `keep` or to one of ours, each with the values it uses last."""
        local = {name for node in graph.node for name in node.output}
        local.update(tensor.name for tensor in graph.initializer)
        live, plan = set(keep), []
        for node in reversed(graph.node):
            is_ours = any(is_op(inner, *OPERATORS) for inner in nested_nodes([node]))
            if is_ours or not live.isdisjoint(node.output):
                reads = names_read(node)
                names = (*reads, *node.output)
                plan.append((node, [name for name in names if name in local and name not in live]))
                live.update(reads)
        return plan[::-1]

    def follow(self, plan: _Plan) -> None:
        for node, finished in plan:
            self.step(node)
            for name in finished:
                self.values.pop(name, None)

    def step(self, node: NodeProto) -> None:
        inputs = [self.value(name) if name else None for name in node.input]
        self.values.update(zip(node.output, self.evaluate(node, inputs), strict=False))

    def evaluate(self, node: NodeProto, inputs: list[Any]) -> list[Any]:
        if is_op(node, *CONTROL_FLOW):
            return CONTROL_FLOW[node.op_type](node, inputs, self.run_graph)
        if not is_op(node, *OPERATORS):
            return self.kernels.run(node, inputs)
        meant, indices = intended(node, inputs[1:])
        if self.drops_unbound_axis and indices and is_unbind(meant, indices[0]):
            del meant.input[1:], indices[:]
        return run_node(meant, [*inputs[:1], *indices])

    def value(self, name: str) -> Any:
        if name not in self.values:
            if name not in self.initializers:
                raise MissingValueError("a node reads a value that nothing defines")
            self.values[name] = self.flat.read(self.initializers[name])
        return self.values[name]
