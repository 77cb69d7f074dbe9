"""Run a flat model node by node, to see what reaches each of our nodes. This runs in the child.

One session for the whole model would show nothing inside If and Loop, and nothing at all if it
could not load a single node. Here our own operators run our nodes, onnxruntime runs each of the
others, and a node that fails costs only the values that depend on it.
"""

import contextlib
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto

from .._core import run_node
from ..child import plain_message
from ..model import (
    Array,
    InputError,
    TensorType,
    attribute_value,
    generate_input,
    names_read,
    nested_nodes,
    numpy_dtype,
    scopes,
    subgraphs,
)
from ..model.flatten import FlatModel
from ..model.samples import MAX_GENERATED_BYTES
from ..operators import OPERATORS, is_op
from .case import Case
from .control import CONTROL_FLOW, Steps, TooLongError
from .events import Event, Failure, SequenceInput, Started
from .observe import Observer
from .values import Origin, Value, is_placeholder, output_origin, placeholder

_MAX_OUTPUT_BYTES = 2**32


@dataclass(frozen=True)
class Job:
    flat: FlatModel
    types: dict[str, TensorType]
    opsets: dict[str, int]  # the nodes to watch, by name
    given: dict[str, Any]
    lengths: dict[str, int]
    has_runtime: bool
    avoid: frozenset[str] = frozenset()  # outputs of nodes that crashed an earlier run


class _UnknownError(Exception):
    """A value cannot be had, for a reason that is reported elsewhere."""


_Plan = list[tuple[NodeProto, list[str]]]


def trace(job: Job) -> Iterator[Event]:
    yield from _Tracer(job).run()


def _values(
    node: NodeProto, inputs: list[Value | None], results: list[Any], floor: Origin = Origin.CONSTANT
) -> list[Value]:
    origin = max(output_origin(node, inputs), floor)
    return [Value(result, origin) for result in results]


def _placeholders(case: Case, data: Array) -> list[Any]:
    shapes: list[Any] | None = case.parts
    if shapes is None:
        raise _UnknownError
    parts = [placeholder(data.dtype, shape) for shape in shapes]
    return [parts] if case.node.op_type == "SplitToSequence" else parts


class _Tracer:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.values: dict[str, Value] = {}
        # Holding the graphs keeps their ids, which key the plans, from changing.
        self.graphs = [s.body for s in scopes(job.flat.proto) if isinstance(s.body, GraphProto)]
        self.initializers = {t.name: t for graph in self.graphs for t in graph.initializer}
        self.plans: dict[int, _Plan] = {}
        self.sent: set[Hashable] = set()
        self.observer = Observer(job.opsets, job.types)
        self.has_met_fault = False  # later failures are then likely to be its echoes
        self.is_speculative = False
        if job.has_runtime:
            from .kernels import Kernels  # imports onnxruntime

            self.kernels = Kernels(job.flat)

    def run(self) -> Iterator[Event]:
        graph = self.graphs[0]
        plan = self.plan(graph, keep=[])
        needed = {name for node, _ in plan for name in names_read(node)}
        inputs = zip(self.job.flat.inputs, graph.input, strict=False)
        for seed, (name, value) in enumerate(inputs):
            try:
                if value.name in needed:
                    self.values[value.name] = self.input_value(name, value, seed)
            except InputError as error:
                self.assume(value.name)
                if value.name not in self.values:
                    yield Failure(f"input '{name}'", str(error), False)
        yield from self.follow(plan)

    def input_value(self, name: str, value: ValueInfoProto, seed: int) -> Value:
        if name in self.job.given:
            return Value(self.job.given[name], Origin.REAL)
        if value.name in self.initializers:
            return Value(self.job.flat.read(self.initializers[value.name]), Origin.REAL)
        data = generate_input(value.type, self.type_of(value.name), self.job.lengths, seed)
        return Value(data, Origin.GENERATED_SHAPE if isinstance(data, list) else Origin.GENERATED)

    def plan(self, graph: GraphProto, keep: list[str]) -> _Plan:
        """The nodes that lead to a watched node or to `keep`, each with the values it uses last."""
        local = {name for node in graph.node for name in node.output}
        local.update(tensor.name for tensor in graph.initializer)
        live, plan = set(keep), []
        for node in reversed(graph.node):
            if not live.isdisjoint(node.output) or any(map(self.watches, nested_nodes([node]))):
                reads = names_read(node)
                names = (*reads, *node.output)
                plan.append((node, [name for name in names if name in local and name not in live]))
                live.update(reads)
        return plan[::-1]

    def watches(self, node: NodeProto) -> bool:
        return is_op(node, *OPERATORS) and node.name in self.job.opsets

    def follow(self, plan: _Plan) -> Iterator[Event]:
        for node, finished in plan:
            yield from self.step(node)
            for name in finished:
                self.values.pop(name, None)

    def run_body(self, graph: GraphProto, inputs: Sequence[Value]) -> Steps:
        outputs = [value.name for value in graph.output]
        if id(graph) not in self.plans:
            self.plans[id(graph)] = self.plan(graph, keep=outputs)
        self.values.update(zip((value.name for value in graph.input), inputs, strict=False))
        yield from self.follow(self.plans[id(graph)])
        return [self.value(name) for name in outputs]

    def step(self, node: NodeProto) -> Iterator[Event]:
        outputs: list[Value] = []
        if self.is_new(node.name, *node.output):
            yield Started(node.name, tuple(node.output))
        try:
            outputs = yield from self.evaluate(node)
        except _UnknownError:
            pass
        except Exception as error:
            is_lasting = isinstance(error, TooLongError | NotImplementedError | InputError)
            is_excused = self.is_speculative or (self.has_met_fault and not is_lasting)
            if not is_excused and self.is_new("failed", *node.output):
                yield Failure(node.name, plain_message(str(error)), not is_lasting)
        for position, name in enumerate(node.output):
            if position < len(outputs) and outputs[position].data is not None:
                self.values[name] = outputs[position]
            else:
                self.assume(name)
        for _, graph in subgraphs(node):
            if id(graph) not in self.plans and any(map(self.watches, nested_nodes(graph.node))):
                yield from self.speculate(node, graph)

    def evaluate(self, node: NodeProto) -> Steps:
        if not self.job.avoid.isdisjoint(node.output):
            raise _UnknownError
        inputs = [self.value(name) if name else None for name in node.input]
        if is_op(node, *CONTROL_FLOW):
            return (yield from CONTROL_FLOW[node.op_type](node, inputs, self.run_body))
        if is_op(node, *OPERATORS):
            return (yield from self.run_ours(node, inputs))
        return _values(node, inputs, self.run_other(node, [v and v.data for v in inputs]))

    def run_other(self, node: NodeProto, inputs: list[Any]) -> list[Any]:
        if is_op(node, "Constant") and isinstance(t := attribute_value(node, "value"), TensorProto):
            return [self.job.flat.read(t)]
        if is_op(node, "Identity"):
            return inputs
        if is_op(node, "Shape"):
            start, end = attribute_value(node, "start"), attribute_value(node, "end")
            return [np.array(inputs[0].shape[start:end], np.int64)]
        if (
            not self.job.has_runtime
            or any(is_placeholder(v) and v.nbytes > MAX_GENERATED_BYTES for v in inputs)
            or any(self.declared_bytes(name) > _MAX_OUTPUT_BYTES for name in node.output)
        ):
            raise _UnknownError
        return self.kernels.run(node, inputs)

    def run_ours(self, node: NodeProto, inputs: list[Any]) -> Steps:
        if any(isinstance(value.data, list) for value in filter(None, inputs)):
            if self.is_new("sequence", *node.output):
                yield SequenceInput(node)
            raise _UnknownError
        if not any(inputs[:1]):
            raise _UnknownError
        observation = self.observer.observe(node, inputs, self.is_speculative)
        if self.watches(node) and self.observer.is_news(observation):
            # replace() leaves the cached shapes out of the message.
            yield observation._replace(case=replace(observation.case))
        case, data = observation.case, inputs[0].data
        if case.has_length_error and case.frozen_length is not None:
            # Go on with the parts that the node asks for, so that it hides no other node.
            self.has_met_fault |= not self.is_speculative
            results = _placeholders(case.with_length(case.frozen_length), data)
            return _values(node, inputs, results, floor=Origin.GENERATED)
        if case.error or is_placeholder(data):
            results = _placeholders(case, data)
        elif self.job.has_runtime and case.is_unbind:
            # The nodes that follow count on onnxruntime's reading.
            results = self.kernels.run(node, [data, *case.indices])
        else:
            results = run_node(node, [data, *case.indices])
        return _values(node, inputs, results)

    def speculate(self, node: NodeProto, graph: GraphProto) -> Iterator[Event]:
        """Run a subgraph that the model passed by, once, for the shapes inside it."""
        for position, value in enumerate(graph.input):
            self.assume(value.name)
            if is_op(node, "Loop") and 2 <= position < len(node.input):
                with contextlib.suppress(_UnknownError):
                    self.values[value.name] = self.value(node.input[position])
        was_speculative, self.is_speculative = self.is_speculative, True
        with contextlib.suppress(_UnknownError):
            yield from self.run_body(graph, [])
        self.is_speculative = was_speculative

    def value(self, name: str) -> Value:
        if name not in self.values:
            if name not in self.initializers:
                raise _UnknownError
            self.values[name] = Value(self.job.flat.read(self.initializers[name]), Origin.CONSTANT)
        return self.values[name]

    def assume(self, name: str) -> None:
        """Stand in for a value that could not be computed, if its type is known in full."""
        self.values.pop(name, None)
        kind = self.type_of(name)
        dtype, shape = numpy_dtype(kind.element), kind.concrete_shape(self.job.lengths)
        if dtype is None or shape is None:
            return
        # Made-up sizes and bounds are of use only for a comparison.
        if self.job.has_runtime or dtype.kind != "i" or len(shape) > 1:
            with contextlib.suppress(ValueError):  # more elements than NumPy can count
                self.values[name] = Value(placeholder(dtype, shape), Origin.GENERATED)

    def type_of(self, name: str) -> TensorType:
        return self.job.types.get(name, TensorType())

    def declared_bytes(self, name: str) -> int:
        kind = self.type_of(name)
        dtype, shape = numpy_dtype(kind.element), kind.concrete_shape(self.job.lengths)
        return 0 if dtype is None or shape is None else dtype.itemsize * math.prod(shape)

    def is_new(self, *event: Hashable) -> bool:
        is_new = event not in self.sent
        self.sent.add(event)
        return is_new
