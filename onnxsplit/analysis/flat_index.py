"""Look up what makes and what reads each value of a flat model."""

from collections import defaultdict

from onnx import GraphProto, NodeProto

from ..model import FlatModel, names_read, output_names, scopes


class FlatIndex:
    """A node with subgraphs counts as the reader of whatever they take from outside."""

    def __init__(self, flat: FlatModel) -> None:
        graphs = [s.body for s in scopes(flat.proto) if isinstance(s.body, GraphProto)]
        self.initializers = {t.name: t for graph in graphs for t in graph.initializer}
        self.producers = {name: n for graph in graphs for n in graph.node for name in n.output}
        self._graphs = {node.name: graph for graph in graphs for node in graph.node}
        self._readers: defaultdict[str, list[NodeProto]] = defaultdict(list)
        for node in (node for graph in graphs for node in graph.node):
            for name in names_read(node):
                self._readers[name].append(node)

    def graph_of(self, node: NodeProto) -> GraphProto:
        return self._graphs[node.name]

    def readers(self, name: str, graph: GraphProto) -> list[NodeProto]:
        return [node for node in self._readers.get(name, ()) if self.graph_of(node) is graph]

    def is_needed_beyond(self, name: str, nodes: list[NodeProto]) -> bool:
        """Whether a value that one of these nodes makes is read by any other, or returned."""
        graph, inside = self.graph_of(nodes[0]), {node.name for node in nodes}
        is_read = any(reader.name not in inside for reader in self.readers(name, graph))
        return is_read or name in output_names(graph)
