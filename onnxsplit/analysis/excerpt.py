"""Cut a node out of a model, so that it reaches a runtime as the model has it.

Constants stay constants and symbolic axes symbolic. Computed sizes come with the nodes that compute
them, and a sequence or an empty part with its readers. Otherwise a verdict would be about the test.
"""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from onnx import GraphProto, ModelProto, NodeProto

from ..model import (
    Dim,
    InputError,
    Place,
    TensorType,
    build_anonymous_model,
    copy_of,
    names_read,
    nested_nodes,
    output_names,
    renamed,
    scopes,
    sort_nodes,
    subgraphs,
)
from ..operators import is_op, model_opsets
from ..runtimes import Judgement, SpecRuntime, Target, worst
from ..samples import Feeds, Lengths, at_lengths, generate
from .cut import value_key
from .facts import Fact
from .records import Analysis, Use
from .survey import Trace

_MAX_CONTEXT, _MAX_ELEMENTS = 256, 2**25
_READER_TOLERANCE = 1e-3

Edits = Mapping[Place, Sequence[NodeProto]]


@dataclass(frozen=True)
class _Excerpt:
    model: ModelProto
    samples: list[tuple[Lengths, Feeds]]
    key: Hashable  # equal for excerpts that are alike
    tolerance: float


class ExcerptTrials:
    """Tries the nodes of one model on targets, at its survey's lengths. Alike ones run once."""

    def __init__(self, analysis: Analysis, done: dict[Hashable, Judgement]) -> None:
        self._analysis = analysis
        self._spec = Target("the spec", SpecRuntime(), analysis.child)
        self._graphs = [s.body for s in scopes(analysis.flat.proto)]
        self._initializers = {
            t.name: t for g in self._graphs if isinstance(g, GraphProto) for t in g.initializer
        }
        self._producers = {name: n for n in analysis.flat_nodes.values() for name in n.output}
        self._readers: dict[tuple[int, str], list[NodeProto]] = {}
        self._graph_of: dict[str, int] = {}
        for number, graph in enumerate(self._graphs):
            for node in graph.node:
                self._graph_of[node.name] = number
                for name in names_read(node):
                    self._readers.setdefault((number, name), []).append(node)
        self._done = done

    def judge(self, target: Target, use: Use, edits: Edits | None = None) -> Judgement:
        """The worst verdict on the node, or on what `edits` put in its place."""
        excerpt = self._excerpt(use, self._flat_edits(use, edits or {}))
        if excerpt is None:
            return Judgement("skipped", "its input's shape, or its sizes or bounds, are unknown")
        if (key := (target.name, excerpt.key)) not in self._done:
            self._done[key] = worst(self._run(target, excerpt))
        return self._done[key]

    def _run(self, target: Target, excerpt: _Excerpt) -> Iterator[Judgement]:
        meant = self._spec.run(excerpt.model, [feeds for _, feeds in excerpt.samples])
        valid = [(*sample, m) for sample, m in zip(excerpt.samples, meant, strict=True) if m.ran]
        if not valid:
            yield Judgement("skipped", f"it has no valid result ({meant[0].detail})")
            return
        results = target.run(excerpt.model, [feeds for _, feeds, _ in valid])
        judgements = [
            r.judge(v[2].outputs, excerpt.tolerance) for r, v in zip(results, valid, strict=True)
        ]
        fails_always = len({judgement.detail for judgement in judgements}) == 1
        for judgement, (lengths, _, _) in zip(judgements, valid, strict=True):
            where = "" if fails_always or not judgement.is_fault else at_lengths([lengths])
            yield judgement.within(where)

    def _flat_edits(self, use: Use, edits: Edits) -> dict[str, list[NodeProto]]:
        """The edits as they apply to the call that `use` is in."""
        analysis, flat_edits = self._analysis, {}
        record = analysis.record_at(analysis.sources[int(use.node.name)])
        for place, nodes in edits.items():
            uses = analysis.record_at(place).uses
            node = uses[record.uses.index(use) % len(uses)].node
            flat_edits[node.name] = [renamed(n, analysis.visible[int(node.name)]) for n in nodes]
        return flat_edits

    def _excerpt(self, use: Use, edits: dict[str, list[NodeProto]]) -> _Excerpt | None:
        traces = [t for t in self._analysis.survey.variants if t.seen.get(use.node.name)]
        if not traces:
            return None
        core = self._with_readers(use.node, edits, traces)
        nodes = [new for old in core for new in _edited(old, edits)]
        made = {name for node in nodes for name in node.output}
        graph = self._graph_of[use.node.name]
        outputs = [
            n for old in core for n in old.output if n in made and self._leaves(graph, n, core)
        ]
        outputs = outputs or [name for name in use.node.output if name in made]
        inputs = self._add_context(nodes, use, traces[0])
        samples = [(t.lengths, f) for t in traces if (f := self._feeds(inputs, use, t)) is not None]
        if not samples or not outputs:
            return None
        model, names = self._build(nodes, self._types(inputs, [f for _, f in samples]), outputs)
        distinct = {
            tuple(value_key(v, by_shape=True) for v in feeds.values()): (lengths, feeds)
            for lengths, feeds in reversed(samples)
        }
        samples = [(n, {names[k]: v for k, v in f.items()}) for n, f in reversed(distinct.values())]
        key = model.SerializeToString(), tuple(distinct)
        return _Excerpt(model, samples, key, _READER_TOLERANCE * (len(core) > 1))

    def _with_readers(
        self, node: NodeProto, edits: Mapping[str, object], traces: list[Trace]
    ) -> list[NodeProto]:
        graph, core = self._graph_of[node.name], [node]
        core += [
            top
            for top in (self._graphs[graph].node if len(edits) > 1 else ())
            if top.name != node.name and any(n.name in edits for n in nested_nodes([top]))
        ]
        for member in core:  # the list grows
            for name in member.output:
                is_empty = all(0 in t.values.shapes.get(name, [()])[0] for t in traces)
                if is_empty or self._analysis.believed.get(name, Fact()).type.is_sequence:
                    readers = self._readers.get((graph, name), [])
                    core += [r for r in readers if all(r.name != known.name for known in core)]
        return core

    def _leaves(self, graph: int, name: str, core: list[NodeProto]) -> bool:
        inside, body = {node.name for node in core}, self._graphs[graph]
        is_read = any(r.name not in inside for r in self._readers.get((graph, name), []))
        return is_read or name in output_names(body)

    def _add_context(self, nodes: list[NodeProto], use: Use, trace: Trace) -> list[str]:
        """Add the shape arithmetic that the nodes depend on. Return the values that must be fed."""
        known = {name for node in nodes for name in node.output}
        small, inputs = trace.values.small, []
        made_up = use.node.input[1:] if trace.seen[use.node.name][0].has_made_up_indices else ()
        for node in nodes:  # the list grows
            for name in (name for name in names_read(node) if name not in known):
                known.add(name)
                producer = self._producers.get(name)
                if producer is None or name in made_up or len(nodes) > _MAX_CONTEXT:
                    inputs += [name] * (name not in self._initializers or name in small)
                elif (
                    is_op(producer, "Constant", "Shape", "Size")
                    or name not in trace.values.shapes  # a sequence
                    or all(
                        n in small or n in self._initializers for n in (name, *names_read(producer))
                    )
                ):
                    nodes.append(producer)
                    known.update(producer.output)
                else:
                    inputs.append(name)
        return inputs

    def _feeds(self, inputs: list[str], use: Use, trace: Trace) -> Feeds | None:
        seen, feeds = trace.values, {}
        cut = trace.seen[use.node.name][0].cut
        indices = dict(zip(use.node.input[1:], cut.indices, strict=True))
        for name in inputs:
            if name not in seen.shapes or math.prod(seen.shapes[name][0]) > _MAX_ELEMENTS:
                return None
            is_data = name == use.node.input[0]
            feeds[name] = indices.get(name, None if is_data else seen.small.get(name))
            if feeds[name] is None:
                try:
                    style = "numbered" if is_data else "plausible"
                    feeds[name] = generate(seen.elements[name], seen.shapes[name][0], style)  # type: ignore[arg-type]
                except InputError:
                    return None
        return feeds

    def _types(self, inputs: list[str], samples: list[Feeds]) -> dict[str, TensorType]:
        """An axis is symbolic if it moves, or if it is one of the model's own symbols."""
        symbols: dict[object, str] = {dim: dim for dim in self._analysis.first_lengths}
        types = {}
        for name in inputs:
            kind = TensorType.of_array(samples[0][name])
            believed = self._analysis.believed[name].type.shape or ()
            dims: list[Dim] = list(kind.shape or ())
            if any(feeds[name].ndim != len(dims) for feeds in samples):
                types[name] = TensorType(kind.element)
                continue
            for axis, said in zip(
                range(len(dims)), itertools.chain(believed, itertools.repeat(None)), strict=False
            ):
                lengths = tuple(feeds[name].shape[axis] for feeds in samples)
                if isinstance(said, str) and said in symbols and said.isidentifier():
                    dims[axis] = said
                elif len(set(lengths)) > 1:
                    dims[axis] = symbols.setdefault(lengths, f"length{len(symbols)}")
            types[name] = kind._replace(shape=tuple(dims))
        return types

    def _build(
        self, nodes: list[NodeProto], inputs: dict[str, TensorType], outputs: list[str]
    ) -> tuple[ModelProto, dict[str, str]]:
        analysis = self._analysis
        graph = GraphProto(node=analysis.flat.with_weights(nodes))
        sort_nodes(graph)
        read = dict.fromkeys(name for node in graph.node for name in names_read(node))
        constants = [name for name in read if name in self._initializers and name not in inputs]
        domains = {"", *(node.domain for node in nested_nodes(graph.node))}
        return build_anonymous_model(
            graph.node,
            inputs,
            {name: analysis.certain[name].type.without_symbols() for name in outputs},
            {d: v for d, v in model_opsets(analysis.flat.proto).items() if d in domains},
            {name: analysis.flat.read(self._initializers[name]) for name in constants},
        )


def _edited(node: NodeProto, edits: Mapping[str, list[NodeProto]]) -> list[NodeProto]:
    if node.name in edits:
        return edits[node.name]
    node = copy_of(node)
    for _, graph in subgraphs(node):
        inner = [new for old in graph.node for new in _edited(old, edits)]
        graph.ClearField("node")
        graph.node.extend(inner)
    return [node]
