"""Carry facts into and out of the bodies of If, Loop, Scan and SequenceMap."""

import contextlib
from collections.abc import Callable, Sequence

from onnx import GraphProto, NodeProto

from ..model import Dim, TensorType, attribute_value, subgraphs
from ..operators import is_op
from ..runtimes import scan_layout
from .facts import Fact

type InferBody = Callable[[GraphProto, Sequence[Fact]], list[Fact]]

_SCAN_WITHOUT_BATCH = 9


class SubgraphFacts:
    """`infer` gives the facts of a body's outputs from those of its inputs."""

    def __init__(self, opset: int, infer: InferBody) -> None:
        self.opset, self.infer = opset, infer
        self._settled: dict[tuple[str, ...], list[Fact]] = {}

    def outputs(self, node: NodeProto, inputs: list[Fact]) -> list[Fact]:
        """The facts of the node's outputs. Every body is inferred, with what holds in each turn."""
        bodies = dict(subgraphs(node))
        with contextlib.suppress(LookupError, ValueError, TypeError):  # the node is invalid
            if is_op(node, "If"):
                then, otherwise = (
                    self.infer(bodies[key], []) for key in ("then_branch", "else_branch")
                )
                if inputs[0].value is not None:
                    return then if inputs[0].value.item() else otherwise
                return [a.common(b) for a, b in zip(then, otherwise, strict=True)]
            if is_op(node, "Loop"):
                return self._loop(node, bodies["body"], inputs)
            if is_op(node, "Scan") and self.opset >= _SCAN_WITHOUT_BATCH:
                return self._scan(node, bodies["body"], inputs)
            if is_op(node, "SequenceMap"):
                items = [Fact(fact.type._replace(is_sequence=False)) for fact in inputs]
                return [
                    Fact(f.type._replace(is_sequence=True))
                    for f in self.infer(bodies["body"], items)
                ]
        for _, body in subgraphs(node):
            self.infer(body, [])
        return []

    def _settle(
        self, node: NodeProto, state: list[Fact], turn: Callable[[list[Fact]], list[Fact]]
    ) -> tuple[list[Fact], list[Fact]]:
        """Widen the carried values until a turn keeps them. Return them, and the scan outputs."""
        # An inner loop goes on from where it had got to, or each level would double the time.
        key = tuple(node.output)
        state = [a.common(b) for a, b in zip(state, self._settled.get(key, state), strict=True)]
        while True:
            self._settled[key] = state
            outputs = turn(state)
            wider = [a.common(b) for a, b in zip(state, outputs[: len(state)], strict=True)]
            if [fact.key() for fact in wider] == [fact.key() for fact in state]:
                return state, outputs[len(state) :]
            state = wider

    def _loop(self, node: NodeProto, body: GraphProto, inputs: list[Fact]) -> list[Fact]:
        # The counter and the condition are scalars or have shape (1,), as the body declares.
        head = [Fact(TensorType.of(value.type)) for value in body.input[:2]]
        trips, going = (fact.value for fact in inputs[:2])
        starts = not node.input[1] or (going is not None and going.item())
        if starts and inputs[1].type == head[1].type:
            head[1] = inputs[1]  # a turn runs only while the condition holds

        def turn(state: list[Fact]) -> list[Fact]:
            condition, *outputs = self.infer(body, [*head, *state])
            return [*outputs, condition]

        state, (*rows, condition) = self._settle(node, inputs[2:], turn)
        never_exits = starts and condition.value is not None and condition.value.item()
        turns = max(int(trips.item()), 0) if never_exits and trips is not None else None
        runs = starts and (not node.input[0] or (trips is not None and trips.item() > 0))
        return [*state, *(_stacked(row, 0, turns, runs) for row in rows)]

    def _scan(self, node: NodeProto, body: GraphProto, inputs: list[Fact]) -> list[Fact]:
        carried = len(inputs) - attribute_value(node, "num_scan_inputs")
        scanned = list(zip(inputs[carried:], scan_layout(node, "input"), strict=False))
        items = []
        for fact, (axis, _) in scanned:
            shape = None if fact.type.shape is None else list(fact.type.shape)
            if shape is not None:
                del shape[axis]
            items.append(
                Fact(TensorType(fact.type.element, None if shape is None else tuple(shape)))
            )
        state, rows = self._settle(
            node, inputs[:carried], lambda state: self.infer(body, [*state, *items])
        )
        turns = scanned[0][0].type.length(scanned[0][1][0])
        layouts = zip(rows, scan_layout(node, "output"), strict=False)
        return [*state, *(_stacked(row, axis, turns, turns != 0) for row, (axis, _) in layouts)]


def _stacked(row: Fact, axis: int, turns: Dim, runs: bool) -> Fact:
    """With no turn, a runtime makes up the other lengths."""
    if row.type.shape is None:
        return Fact(row.type)
    shape = [dim if runs else None for dim in row.type.shape]
    shape.insert(axis % (len(shape) + 1), turns)
    return Fact(TensorType(row.type.element, tuple(shape)))
