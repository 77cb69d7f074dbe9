"""The one analysis of a model, which `check` and `fix` both read."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..isolation import Child
from ..model import (
    LoadedModel,
    Place,
    Progress,
    Scope,
    TensorType,
    flatten,
    holds_ours,
    input_types,
    names_read,
    nested_nodes,
    no_progress,
    node_label,
    optional_input,
    output_names,
    subgraphs,
)
from ..operators import OPERATORS, is_op
from ..samples import Length, Lengths, Sample, choose_lengths, given_inputs, make_feeds
from .branches import Branches
from .cut import Cut
from .inference import Facts, infer, infer_without_onnx
from .model_traces import ModelTraces
from .records import NodeRecord, Use
from .tracer import TraceJob


class Analysis:
    """Everything that `check` and `fix` know of one model. An edit of the model outdates it.

    Facts come at once, by inference. The model is run only when `traces` is first read; `inputs`
    and `dims` choose the data for that. Facts and traces go by the names of `flat`.
    """

    certain: Facts
    believed: Facts
    branches: Branches

    def __init__(
        self,
        model: LoadedModel,
        child: Child,
        inputs: Mapping[str, ArrayLike] | None = None,
        dims: Mapping[str, int] | None = None,
        progress: Progress = no_progress,
        earlier: Analysis | None = None,
        is_edited: bool = True,
    ) -> None:
        self.model, self.child, self.progress = model, child, progress
        self.given = given_inputs(model.proto.graph, inputs)
        self.first_lengths = choose_lengths(model.proto.graph, self.given, dims)
        # The operators on which a run has refuted onnx's inference.
        self.distrusted: frozenset[str] = earlier.distrusted if earlier else frozenset()
        progress("Inferring shapes", 0, 1)
        flattening = flatten(model)
        self.flat, self.sources = flattening.flat, flattening.sources
        self.scopes, self.declarations = flattening.scopes, flattening.declarations
        self.visible = flattening.visible
        self.flat_nodes = {node.name: node for node in nested_nodes(self.flat.proto.graph.node)}
        self.uncalled = {n.name: n for g in self.flat.uncalled for n in nested_nodes(g.node)}
        records = {place: NodeRecord(place) for place in flattening.places}
        for number, place in enumerate(self.sources):
            node = self.flat_nodes.get(str(number)) or self.uncalled.get(str(number))
            if node is not None and node.op_type == place.node.op_type:
                records[place].uses.append(Use(node, self))
        # Every standard node, scope by scope. Calls of functions are not among them.
        self.records = [r for r in records.values() if r.uses and is_op(r.node, r.node.op_type)]
        self.ours = [record for record in self.records if is_op(record.node, *OPERATORS)]
        self._record_at = {(record.scope, record.place.index): record for record in self.records}
        if earlier and not is_edited:
            self.traces = earlier.traces
            self.certain, self.believed = earlier.certain, earlier.believed
            self.branches = earlier.branches
        else:
            self._infer()

    def of_copy(self, model: LoadedModel, is_edited: bool) -> Analysis:
        """The analysis of a copy of the model, on the same data. An unedited one costs no run."""
        symbols = {dim for k in input_types(model.proto.graph).values() for dim in k.shape or ()}
        lengths = self.first_lengths.items()
        dims = {dim: n.value for dim, n in lengths if n.source == "given" and dim in symbols}
        copy = Analysis(model, self.child, self.given, dims, self.progress, self, is_edited)
        if copy.first_lengths.keys() == self.first_lengths.keys():
            copy.first_lengths = self.traces.lengths if is_edited else self.first_lengths
        return copy

    def _infer(self) -> None:
        light = replace(self.flat, weights=[])
        self.inference = self.child.call(infer, light, self.distrusted)
        self.certain, self.believed = self.inference.value or infer_without_onnx(light)
        self.branches = Branches(self.flat.proto, self.certain, self.child)

    @cached_property
    def traces(self) -> ModelTraces:
        uses = [use for record in self.ours if record.is_reachable for use in record.uses]
        types = {name: fact.type for name, fact in self.believed.items()}
        for use in uses:
            types[optional_input(use.node, 0)] = use.likely_type(0)
        given = {self.flat.names[name]: value for name, value in self.given.items()}
        keep = [
            name
            for value, name in self.declarations
            if name in self.behind_ours
            and (stated := TensorType.of(value.type).shape) is not None
            and stated != self.certain[name].type.shape
        ]
        indices = (name for use in uses for name in use.node.input[1:] if name in self.certain)
        partials = {n: known for n in indices if (known := self.certain[n].partial) is not None}
        job = TraceJob(self.flat, types, partials, given, keep)
        cuts = {use.node.name: (use.cut, use.believed_cut) for use in uses}
        # A branch may be meant for other lengths than the rest of the model.
        sure = (use.believed_cut for use in uses if not self.branches.holds(use.node))
        traces = ModelTraces(
            job, self.child, self.progress, _suiting(self.first_lengths, sure), cuts
        )
        while refuted := self._refuted_operators(traces) - self.distrusted:
            self.distrusted |= refuted
            self._infer()
        return traces

    def _refuted_operators(self, traces: ModelTraces) -> set[str]:
        """The operator at which the run first contradicts what was taken for certain."""
        values = traces.best.values
        for node in self.flat_nodes.values():
            for name in (n for n in node.output if n in values.shapes and n not in values.assumed):
                shape = self.certain[name].type.shape
                if shape is not None and not all(_fits(s, shape) for s in values.shapes[name]):
                    return {node.op_type}
        return set()

    @cached_property
    def behind_ours(self) -> set[str]:
        """The flat values that one of our nodes makes, or that depend on one."""
        behind: set[str] = set()
        for node in self.flat_nodes.values():
            if holds_ours([node]) or not behind.isdisjoint(names_read(node)):
                behind.update(filter(None, node.output))
                behind.update(value.name for _, body in subgraphs(node) for value in body.input)
        return behind

    def sample(self, lengths: Lengths) -> Sample:
        """Inputs for the whole model. Sizes and bounds that are inputs get valid values.

        Those may have another count, so the sample says which lengths it really has.
        """
        graph = self.model.proto.graph
        feeds, lengths = make_feeds(graph, self.given, lengths), dict(lengths)
        titles, types = {self.flat.names[name]: name for name in feeds}, input_types(graph)
        uses = (use for record in self.ours for use in record.uses)
        if any(name in titles for use in uses for name in use.node.input[1:]):
            seen = (o for found in self.traces.trace(lengths).seen.values() for o in found)
            for cut in [observation.cut for observation in seen if observation.has_made_up_indices]:
                for name, value in zip(cut.node.input[1:], cut.indices, strict=True):
                    if name in titles and isinstance(value, np.ndarray):
                        feeds[titles[name]] = value
                        dims = zip(types[titles[name]].shape or (), value.shape, strict=False)
                        lengths.update((str(dim), n) for dim, n in dims if dim in lengths)
        return Sample(lengths, feeds)

    def blocking_failures(self) -> list[tuple[str, str]]:
        """What the run could not compute though one of our nodes needs it, and why."""
        needed, blockers = set[str](), set[str]()
        for node in reversed(self.flat.proto.graph.node):
            if holds_ours([node]) or not needed.isdisjoint(node.output):
                needed.update(names_read(node))
                blockers.update(n.name for n in nested_nodes([node]))
        return [
            (self.place_of(subject).label if subject.isdecimal() else subject, cause)
            for subject, cause, _ in self.traces.best.failures
            if subject in blockers or not subject.isdecimal()
        ]

    def place_of(self, flat_node: str) -> Place:
        return self.sources[int(flat_node)]

    def record_at(self, place: Place) -> NodeRecord:
        return self._record_at[place.scope, place.index]

    def readers(self, scope: Scope, name: str) -> list[NodeRecord | str]:
        """What reads a value of the model itself: standard nodes, and anything else in words."""
        return self._readers.get((scope.owner(name), name), [])

    def producer(self, scope: Scope, name: str) -> NodeRecord | None:
        """The standard node that makes a value of the model itself."""
        return self._producers.get((scope.owner(name), name))

    @cached_property
    def _producers(self) -> dict[tuple[Scope | None, str], NodeRecord]:
        return {(r.scope, name): r for r in self.records for name in r.node.output if name}

    @cached_property
    def _readers(self) -> dict[tuple[Scope | None, str], list[NodeRecord | str]]:
        readers: dict[tuple[Scope | None, str], list[NodeRecord | str]] = {}
        for scope in self.scopes:
            reads: list[tuple[str, NodeRecord | str]] = []
            for index, node in enumerate(scope.body.node):
                reader = self._record_at.get((scope, index)) or node_label(node)
                reads += [(name, reader) for name in dict.fromkeys(node.input)]
            for name, reader in (*reads, *((n, "an output") for n in output_names(scope.body))):
                readers.setdefault((scope.owner(name), name), []).append(reader)
        return readers


def _suiting(lengths: dict[str, Length], cuts: Iterable[Cut]) -> dict[str, Length]:
    """Give each default what a node on that very symbol asks for. The first frozen sizes win."""
    factors: defaultdict[object, int] = defaultdict(lambda: 1)
    frozen: dict[object, int] = {}
    for cut in cuts:
        if isinstance(cut.length, str):
            factors[cut.length] = math.lcm(factors[cut.length], cut.equal_parts or 1)
            if cut.frozen_length is not None:
                frozen.setdefault(cut.length, cut.frozen_length)
    suiting = dict(lengths)
    for dim, (value, source) in lengths.items():
        if source == "default" and dim in frozen:
            suiting[dim] = Length(frozen[dim], "implied")
        elif source == "default" and factors[dim] <= 2**24:
            suiting[dim] = Length(-(-value // factors[dim]) * factors[dim], source)
    return suiting


def _fits(actual: tuple[int, ...], shape: tuple[Any, ...]) -> bool:
    pairs = zip(actual, shape, strict=False)
    return len(actual) == len(shape) and all(n == d for n, d in pairs if isinstance(d, int))
