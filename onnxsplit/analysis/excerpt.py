"""Cut a node out of a model, so that it reaches a runtime as the model has it.

Constants stay constants and symbolic axes symbolic. Computed sizes come with the nodes that compute
them, and a sequence or an empty part with its readers. Otherwise a verdict would be about the test.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from ..model import (
    TensorType,
    build_anonymous_model,
    copy_of,
    names_read,
    nested_nodes,
    sort_nodes,
    subgraphs,
)
from ..operators import OPERATORS, is_op, model_opsets
from ..samples import Feeds, Lengths
from .cut import value_key
from .excerpt_inputs import declared_inputs, excerpt_feeds
from .facts import Fact
from .flat_index import FlatIndex
from .records import Use

_MAX_NODES = 256
_MOVING_DATA = (*OPERATORS, "SequenceAt", "SequenceLength", "ConcatFromSequence", "Concat")

FlatEdits = Mapping[str, list[NodeProto]]  # new nodes, by the name of the flat node they replace


@dataclass(frozen=True)
class Excerpt:
    """A small model around one node, with inputs at each of the traced lengths."""

    model: ModelProto
    samples: list[tuple[Lengths, Feeds]]
    key: Hashable  # equal for excerpts that are alike
    may_round: bool  # a reader of the node computes


class ExcerptCutter:
    """Cuts out one use of a node, with `edits` applied."""

    def __init__(self, index: FlatIndex, use: Use, edits: FlatEdits) -> None:
        self._index, self._use, self._edits, self._analysis = index, use, edits, use.analysis
        self._traces = [t for t in use.analysis.traces.variants if t.seen.get(use.node.name)]

    def cut(self) -> Excerpt | None:
        """None if no run has shown what reaches the node."""
        if not self._traces:
            return None
        core = self._with_readers()
        nodes = [new for old in core for new in _edited(old, self._edits)]
        outputs = self._outputs(core, {name for node in nodes for name in node.output})
        inputs = self._add_context(nodes)
        samples: dict[Hashable, tuple[Lengths, Feeds]] = {}
        for trace in self._traces:
            if (feeds := excerpt_feeds(inputs, self._use, trace)) is not None:
                key = tuple(value_key(value, by_shape=True) for value in feeds.values())
                samples.setdefault(key, (trace.lengths, feeds))
        if not samples or not outputs:
            return None
        types = declared_inputs([feeds for _, feeds in samples.values()], self._analysis)
        model, names = self._build(nodes, types, outputs)
        return Excerpt(
            model,
            [(at, {names[k]: v for k, v in feeds.items()}) for at, feeds in samples.values()],
            (model.SerializeToString(), tuple(samples)),
            not all(is_op(node, *_MOVING_DATA) for node in core),
        )

    def _with_readers(self) -> list[NodeProto]:
        """The node, the others that are edited, and whatever reads a sequence or an empty part."""
        node, graph = self._use.node, self._index.graph_of(self._use.node)
        core = {node.name: node}
        for other in graph.node if len(self._edits) > 1 else ():
            if any(inner.name in self._edits for inner in nested_nodes([other])):
                core[other.name] = other
        members = list(core.values())
        for member in members:  # the list grows
            for name in filter(self._is_no_output, member.output):
                readers = [r for r in self._index.readers(name, graph) if r.name not in core]
                core.update((reader.name, reader) for reader in readers)
                members += readers
        return members

    def _is_no_output(self, name: str) -> bool:
        """Whether runtimes that can pass this value on may yet be unable to return it."""
        is_empty = all(0 in t.values.shapes.get(name, [()])[0] for t in self._traces)
        return is_empty or self._analysis.believed.get(name, Fact()).type.is_sequence

    def _outputs(self, core: list[NodeProto], made: set[str]) -> list[str]:
        names = [name for node in core for name in node.output if name and name in made]
        needed = [name for name in names if self._index.is_needed_beyond(name, core)]
        return needed or [name for name in names if name in core[0].output]

    def _add_context(self, nodes: list[NodeProto]) -> list[str]:
        """Add the shape arithmetic that the nodes depend on. Return the values that must be fed."""
        node, trace = self._use.node, self._traces[0]
        known, inputs = {name for each in nodes for name in each.output}, []
        made_up = node.input[1:] if trace.seen[node.name][0].has_made_up_indices else ()
        for reader in nodes:  # the list grows
            for name in (name for name in names_read(reader) if name not in known):
                known.add(name)
                producer = self._index.producers.get(name)
                if producer is None:
                    inputs += [name] * (name not in self._index.initializers or name in made_up)
                elif name in made_up or not self._comes_along(name, producer, reader, len(nodes)):
                    inputs.append(name)
                else:
                    nodes.append(producer)
                    known.update(producer.output)
        return inputs

    def _comes_along(self, name: str, producer: NodeProto, reader: NodeProto, count: int) -> bool:
        """Whether a value is computed in the excerpt, since it is shape arithmetic or no tensor."""
        seen = self._traces[0].values
        if is_op(producer, "Constant"):
            return True
        if count > _MAX_NODES:
            return False
        if is_op(producer, "Shape", "Size") or name not in seen.shapes:
            return True
        is_measured = is_op(reader, "Shape", "Size") or name == self._use.node.input[0]
        if is_measured and seen.elements[name] != TensorProto.INT64:
            return False
        values = (name, *names_read(producer))
        return all(n in seen.small or n in self._index.initializers for n in values)

    def _build(
        self, nodes: list[NodeProto], inputs: dict[str, TensorType], outputs: list[str]
    ) -> tuple[ModelProto, dict[str, str]]:
        flat, initializers = self._analysis.flat, self._index.initializers
        types = {name: self._analysis.certain[name].type.without_symbols() for name in outputs}
        if self._use.node.input[0] not in inputs:
            nodes, types = _lengths_as_floats(nodes, types)
        graph = GraphProto(node=flat.with_weights(nodes))
        sort_nodes(graph)
        read = dict.fromkeys(name for node in graph.node for name in names_read(node))
        domains = {"", *(node.domain for node in nested_nodes(graph.node))}
        return build_anonymous_model(
            graph.node,
            inputs,
            types,
            {d: v for d, v in model_opsets(flat.proto).items() if d in domains},
            {n: flat.read(initializers[n]) for n in read if n in initializers and n not in inputs},
        )


def _lengths_as_floats(
    nodes: list[NodeProto], outputs: dict[str, TensorType]
) -> tuple[list[NodeProto], dict[str, TensorType]]:
    """For a node that cuts a shape. tract holds lengths as symbols, which it cannot return."""
    casts, types = [], {}
    for name, kind in outputs.items():
        if kind.element == TensorProto.INT64 and not kind.is_sequence:
            casts.append(helper.make_node("Cast", [name], [f"{name} cast"], to=TensorProto.FLOAT))
            types[f"{name} cast"] = kind._replace(element=TensorProto.FLOAT)
        else:
            types[name] = kind
    return nodes + casts, types


def _edited(node: NodeProto, edits: FlatEdits) -> Sequence[NodeProto]:
    if node.name in edits:
        return edits[node.name]
    node = copy_of(node)
    for _, graph in subgraphs(node):
        inner = [new for old in graph.node for new in _edited(old, edits)]
        graph.ClearField("node")
        graph.node.extend(inner)
    return [node]
