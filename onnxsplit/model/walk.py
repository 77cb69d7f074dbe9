"""Walk a model's graph, subgraphs and local functions."""

import functools
import graphlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onnx import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    defs,
)

from ..operators import OPERATORS, is_op, model_opsets, opset_versions
from .schemas import schema_at
from .text import as_text, placed


def node_label(node: NodeProto) -> str:
    """`Split 'name'`, or `Split (output 'a')` for a node that has no name."""
    op_type = as_text(node.op_type)
    if node.name:
        return f"{op_type} '{as_text(node.name)}'"
    output = next(filter(None, node.output), None)
    return f"{op_type} (output '{as_text(output)}')" if output else op_type


def subgraphs(node: NodeProto) -> list[tuple[str, GraphProto]]:
    """The graphs in a node's attributes, each with the attribute's name."""
    if not (node.domain or _may_hold_graphs(node.op_type)):
        return []  # reading attributes is most of the time of a walk
    return [(a.name, g) for a in node.attribute for g in ([a.g] if a.HasField("g") else a.graphs)]


@functools.cache
def _may_hold_graphs(op_type: str) -> bool:
    schema = schema_at(as_text(op_type), defs.onnx_opset_version())
    return not schema or any(a.type == a.type.GRAPH for a in schema.attributes.values())


def nested_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """The nodes, each followed by those of its subgraphs."""
    for node in nodes:
        yield node
        for _, graph in subgraphs(node):
            yield from nested_nodes(graph.node)


def holds_ours(nodes: Iterable[NodeProto]) -> bool:
    """Whether one of our operators is among the nodes, or in their subgraphs."""
    return any(is_op(node, *OPERATORS) for node in nested_nodes(nodes))


def names_read(node: NodeProto) -> list[str]:
    """The node's inputs, and the names that its subgraphs take from outside."""
    names = dict.fromkeys(filter(None, node.input))
    for _, graph in subgraphs(node):
        local = set(names_defined(graph))
        read = [name for inner in graph.node for name in names_read(inner)]
        read += [output.name for output in graph.output]
        names.update(dict.fromkeys(name for name in read if name not in local))
    return list(names)


def names_defined(body: GraphProto | FunctionProto) -> Iterator[str]:
    """The inputs, initializers and node outputs of a graph or function, subgraphs aside."""
    if isinstance(body, GraphProto):
        yield from (value.name for value in body.input)
        yield from (tensor.name for tensor in body.initializer)
        yield from (sparse.values.name for sparse in body.sparse_initializer)
    else:
        yield from body.input
    for node in body.node:
        yield from filter(None, node.output)


def output_names(body: GraphProto | FunctionProto) -> list[str]:
    return [value.name for value in body.output] if isinstance(body, GraphProto) else [*body.output]


def sort_nodes(body: GraphProto | FunctionProto) -> bool:
    """Put each node after those that it reads, and return whether any moved. A cycle stays.

    onnxruntime takes nodes in any order, so some tools save them that way.
    """
    nodes = list(body.node)
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    needs = {
        index: [makers[name] for name in names_read(node) if name in makers]
        for index, node in enumerate(nodes)
    }
    if all(maker < index for index, needed in needs.items() for maker in needed):
        return False
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        return False
    ranks = {id(nodes[index]): rank for rank, index in enumerate(order)}
    body.node.sort(key=lambda node: ranks[id(node)])
    return True


@dataclass(eq=False)
class Scope:
    """A list of nodes: the main graph, a local function, or a subgraph of either.

    `body` is the model's own message, so editing it edits the model. Look-ups are cached: walk
    again after an edit.
    """

    body: GraphProto | FunctionProto
    opsets: dict[str, int]
    path: tuple[str, ...] = ()  # for people: ("function f", "then_branch of If 'cond'")
    parent: Scope | None = None
    function: FunctionProto | None = None  # the function that this is, or is inside

    @property
    def opset(self) -> int:
        """The version of the standard operators, or 0 if they are not imported."""
        return self.opsets.get("", 0)

    @functools.cached_property
    def producers(self) -> dict[str, NodeProto | TensorProto | None]:
        """The node or initializer behind each name defined here, and None for an input."""
        found: dict[str, NodeProto | TensorProto | None] = dict.fromkeys(names_defined(self.body))
        if isinstance(self.body, GraphProto):
            inputs = {value.name for value in self.body.input}  # a caller can override these
            found.update((t.name, t) for t in self.body.initializer if t.name not in inputs)
        found.update((name, node) for node in self.body.node for name in node.output if name)
        return found

    def owner(self, name: str) -> Scope | None:
        """The nearest scope, from this one outwards, that defines the name."""
        scope: Scope | None = self
        while scope is not None and name not in scope.producers:
            scope = scope.parent
        return scope


@dataclass(frozen=True, eq=False)
class Place:
    """A node's identity: `node` is `scope.body.node[index]`.

    Names may repeat or be missing, so a label is only for people. An edit outdates a place.
    """

    node: NodeProto
    scope: Scope
    index: int

    @property
    def label(self) -> str:
        return placed(node_label(self.node), self.scope.path)


def scopes(model: ModelProto) -> Iterator[Scope]:
    """Every scope of the model, each before its subgraphs. The main graph is the first."""
    opsets = model_opsets(model)
    yield from _with_subgraphs(Scope(model.graph, opsets))
    for function in model.functions:
        own = opsets | opset_versions(function.opset_import)
        path = (f"function {as_text(function.name)}",)
        yield from _with_subgraphs(Scope(function, own, path, function=function))
        for default in (a.g for a in function.attribute_proto if a.HasField("g")):
            yield from _with_subgraphs(Scope(default, own, path, function=function))


def training_scopes(model: ModelProto) -> Iterator[Scope]:
    """The graphs of `training_info`, which are carried along but neither checked nor edited."""
    for info in model.training_info:
        for graph in (info.initialization, info.algorithm):
            yield from _with_subgraphs(Scope(graph, model_opsets(model)))


def _with_subgraphs(scope: Scope) -> Iterator[Scope]:
    yield scope
    for node in scope.body.node:
        for name, graph in subgraphs(node):
            path = (*scope.path, f"{as_text(name)} of {node_label(node)}")
            yield from _with_subgraphs(Scope(graph, scope.opsets, path, scope, scope.function))


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every tensor stored in the model: initializers and attributes, dense and sparse."""
    for scope in (*scopes(model), *training_scopes(model)):
        attributes = [attribute for node in scope.body.node for attribute in node.attribute]
        sparse = []
        if isinstance(scope.body, GraphProto):
            yield from scope.body.initializer
            sparse += scope.body.sparse_initializer
        else:
            attributes += scope.body.attribute_proto
        for attribute in attributes:
            if attribute.HasField("t"):
                yield attribute.t
            if attribute.HasField("sparse_tensor"):
                sparse.append(attribute.sparse_tensor)
            yield from attribute.tensors
            sparse += attribute.sparse_tensors
        for tensor in sparse:
            yield from (tensor.values, tensor.indices)
