"""Have each Loop and If on a chain pass on a tensor, in place of the sequence."""

from collections.abc import Collection

from onnx import GraphProto, NodeProto

from ....analysis import NodeRecord
from ....model import Scope, copy_of, subgraphs
from ....operators import is_op
from ...rewrite import Task
from .chains import Chain, Link
from .packing import Packed, Packing
from .readers import has_position


class Carrier:
    """`unpacked` are the sequences that keep their names, since more than the chain reads them."""

    def __init__(
        self, task: Task, packing: Packing, unpacked: Collection[tuple[Scope, str]]
    ) -> None:
        self._task, self._packing, self._unpacked = task, packing, unpacked

    def edits(
        self, chain: Chain, packed: Packed
    ) -> tuple[dict[NodeRecord, list[NodeProto]], Packed]:
        """New nodes for each link, and the tensor that holds the sequence at the chain's end."""
        edits = {}
        for link in chain.links:
            node, emit = link.record.node, self._task.emitter(link.record)
            if is_op(node, "SequenceInsert"):
                packed = self._packing.insert(
                    emit, packed, node.input[1], has_position(link.record)
                )
            elif link.chains:
                output = emit.fresh("items")
                emit.nodes.append(self._passing_on(link, packed, output))
                packed = Packed(output, packed.has_items or None)
            if (chain.scope, link.output) in self._unpacked:
                self._packing.unpack(emit, packed, link.output)
            edits[link.record] = emit.take()
        return edits, packed

    def _passing_on(self, link: Link, packed: Packed, output: str) -> NodeProto:
        node, position, kind = copy_of(link.record.node), link.position, self._packing.type
        is_loop, node.output[position] = is_op(node, "Loop"), output
        for chain, (_, graph) in zip(link.chains, subgraphs(node), strict=True):
            emit, inner = self._task.emitter(link.record), packed
            if is_loop:
                inner = Packed(emit.fresh("so_far"), packed.has_items or None)
                node.input[2 + position] = packed.name
                graph.input[2 + position].CopyFrom(kind.declare(inner.name))
                if (chain.scope, chain.start) in self._unpacked:
                    self._packing.unpack(emit, inner, chain.start)
            edits, inner = self.edits(chain, inner)
            by_index = {record.place.index: nodes for record, nodes in edits.items()}
            for index, old in enumerate(chain.scope.body.node):
                emit.nodes += by_index.get(index, [old])
            graph.output[is_loop + position].CopyFrom(
                kind.declare(emit.node("Identity", [inner.name]))
            )
            refill(graph, emit.take(), {chain.start, *(each.output for each in chain.links)})
        return node


def refill(graph: GraphProto, nodes: list[NodeProto], gone: Collection[str]) -> None:
    """Replace a graph's nodes, and drop what it declares of the values that are `gone`."""
    graph.ClearField("node")
    graph.node.extend(nodes)
    for index in reversed(range(len(graph.value_info))):
        if graph.value_info[index].name in gone:
            del graph.value_info[index]
