"""Run a flat model, and tell the parent what reaches each of our nodes. This runs in the child.

A node that fails costs only the values that depend on it.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto

from ..isolation import send
from ..model import (
    Array,
    FlatModel,
    InputError,
    TensorType,
    element_type,
    holds_ours,
    names_read,
    numpy_dtype,
    subgraphs,
)
from ..operators import OPERATORS, is_op
from ..runtimes import Interpreter, Kernels, MissingValueError, NoSupportError, plain_message
from ..samples import MAX_GENERATED_BYTES, Feeds, Lengths, make_input
from .cut import Cut
from .made_up_indices import with_made_up_indices
from .origins import Origin, decided_by, output_origin, union

_MAX_OUTPUT_BYTES = 2**32
_CUTS_PER_NODE, _SHAPES_PER_VALUE, _SMALL = 16, 4, 2**10
_ASSUMED_LENGTH = 12
_MADE_UP = Origin.VARIES | Origin.GENERATED | Origin.ASSUMED


@dataclass(frozen=True)
class TraceJob:
    """What all runs of one model share. Every name is a flat one."""

    flat: FlatModel
    types: dict[str, TensorType]  # believed
    partials: dict[str, Array]  # what is certain of the sizes and bounds
    given: Feeds
    keep: list[str]  # values to compute even if none of our nodes needs them


class Observation(NamedTuple):
    """What reached one of our nodes."""

    cut: Cut
    is_speculative: bool  # in a branch or body that the run did not enter
    shape_is_generated: bool
    has_made_up_indices: bool


class Started(NamedTuple):
    """Sent before a node first runs, so that a crash can be put down to it."""

    node: str


class Failure(NamedTuple):
    subject: str  # a node's number, or words
    cause: str
    may_depend_on_lengths: bool


@dataclass
class SeenValues:
    """The shapes that each tensor had, and the first elements of the small ones."""

    shapes: dict[str, list[tuple[int, ...]]] = field(default_factory=dict)
    elements: dict[str, int] = field(default_factory=dict)  # the element types
    small: dict[str, Array] = field(default_factory=dict)
    assumed: set[str] = field(default_factory=set)
    speculative: set[str] = field(default_factory=set)


def trace(job: TraceJob, lengths: Lengths, avoid: frozenset[str]) -> SeenValues:
    """`avoid` has the nodes that crashed an earlier run."""
    return _Tracer(job, lengths, avoid).run()


def _placeholder(dtype: np.dtype[Any], shape: Sequence[int]) -> Array:
    """Ones that take no memory, to stand for a tensor of which only the type is known."""
    return np.broadcast_to(np.array("1" if dtype.kind == "O" else 1, dtype), shape)


def _is_placeholder(data: object) -> bool:
    return isinstance(data, np.ndarray) and data.size > 1 and not any(data.strides)


class _Tracer(Interpreter):
    def __init__(self, job: TraceJob, lengths: Lengths, avoid: frozenset[str]) -> None:
        super().__init__(job.flat, Kernels(job.flat, exact_opset=False))
        self.job, self.lengths, self.avoid = job, lengths, avoid
        self.drops_unbound_axis = True  # the nodes that follow count on onnxruntime's reading
        self.origins: defaultdict[str, Origin] = defaultdict(lambda: Origin.CONSTANT)
        self.seen = SeenValues()
        self.sent: set[Hashable] = set()
        self.cut_counts: defaultdict[Hashable, int] = defaultdict(int)
        self.owners: list[NodeProto] = []  # the nodes that are being evaluated
        self.has_met_fault = False  # later failures are then likely to be its echoes
        self.is_speculative = False

    def run(self) -> SeenValues:
        graph = self.graphs[0]
        plan = self.plan(graph, self.job.keep)
        needed = {name for node, _ in plan for name in names_read(node)}
        titles = {copy: name for name, copy in self.flat.names.items()}
        for seed, name in enumerate(value.name for value in graph.input):
            try:
                if name in needed:
                    self.enter(name, *self.input_value(name, seed))
            except InputError as error:
                if not self.assume(name):
                    send(Failure(f"input '{titles[name]}'", str(error), False))
        self.follow(plan)
        return self.seen

    def input_value(self, name: str, seed: int) -> tuple[Any, Origin]:
        given, kind = self.job.given.get(name), self.job.types[name]
        if given is None and name in self.initializers:
            return self.value(name), Origin.VARIES
        origin = Origin.VARIES if given is not None else Origin.VARIES | Origin.GENERATED
        value = make_input(kind, self.lengths, seed, given)
        return value, decided_by([origin]) if kind.is_sequence else origin

    def enter(self, name: str, value: Any, origin: Origin) -> None:
        self.values[name], self.origins[name] = value, origin
        if not isinstance(value, np.ndarray):
            return
        shapes = self.seen.shapes.setdefault(name, [])
        if not shapes:
            self.seen.elements[name] = element_type(value.dtype)
            if value.size <= _SMALL and (
                value.dtype.kind in "biu" or Origin.GENERATED not in origin
            ):
                self.seen.small[name] = value
            if self.is_speculative:
                self.seen.speculative.add(name)
        if value.shape not in shapes and len(shapes) < _SHAPES_PER_VALUE:
            shapes.append(value.shape)
        if Origin.ASSUMED in origin:
            self.seen.assumed.add(name)

    def assume(self, name: str, is_custom: bool = False) -> bool:
        """Stand in for a value that could not be computed, if its type is known in full.

        Of a custom operator's output, the rank is enough.
        """
        self.values.pop(name, None)
        kind, origin = self.job.types.get(name, TensorType()), _MADE_UP
        dtype, shape = numpy_dtype(kind.element), kind.concrete_shape(self.lengths)
        if shape is None and kind.shape is not None and is_custom:
            shape = tuple(dim if isinstance(dim, int) else _ASSUMED_LENGTH for dim in kind.shape)
            origin |= Origin.GENERATED_SHAPE
        if dtype is None or shape is None or kind.is_sequence:
            return False
        # Made-up sizes and bounds are of use only for a comparison.
        if self.kernels.are_available or dtype.kind != "i" or len(shape) > 1:
            with contextlib.suppress(ValueError):  # more elements than NumPy can count
                self.enter(name, _placeholder(dtype, shape), origin)
        return name in self.values

    def run_graph(self, graph: GraphProto, inputs: Sequence[Any] = ()) -> list[Any]:
        owner = self.owners[-1]
        # A Loop feeds its body's outputs back in after the counter, and a Scan from the start.
        fed_back = [""] * (owner.op_type == "Loop") + [value.name for value in graph.output]
        sources = zip(owner.input, fed_back + [""] * len(inputs), strict=False)
        for value, data, names in zip(graph.input, inputs, sources, strict=False):
            origin = union([Origin.VARIES, *(self.origins[name] for name in names)])
            self.enter(value.name, data, origin)
        return super().run_graph(graph)

    def step(self, node: NodeProto) -> None:
        if self.is_new(node.name):
            send(Started(node.name))
        outputs: list[Any] = []
        self.owners.append(node)
        try:
            outputs, origin = self.compute(node)
        except MissingValueError:
            pass
        except Exception as error:
            is_lasting = isinstance(error, NoSupportError | InputError)
            is_excused = self.is_speculative or (self.has_met_fault and not is_lasting)
            if not is_excused and self.is_new("failed", node.name):
                send(Failure(node.name, plain_message(str(error)), not is_lasting))
        for position, name in enumerate(node.output):
            if name and position < len(outputs) and outputs[position] is not None:
                self.enter(name, outputs[position], origin)
            elif name:
                self.assume(name, is_custom=bool(node.domain))
        for _, graph in subgraphs(node):
            if id(graph) not in self.plans and holds_ours(graph.node):
                self.speculate(node, graph)
        self.owners.pop()

    def compute(self, node: NodeProto) -> tuple[list[Any], Origin]:
        inputs = [self.value(name) if name else None for name in node.input]
        origins = [self.origins[name] for name in node.input]
        if is_op(node, *OPERATORS):
            outputs, origin = self.compute_ours(node, inputs, origins)
            return outputs, origin | output_origin(node, origins)
        if node.name in self.avoid or self.is_too_large(node, inputs):
            raise MissingValueError
        if not (self.kernels.are_available or is_op(node, "Constant", "Identity", "Shape", "If")):
            raise MissingValueError
        outputs = self.evaluate(node, inputs)
        if bodies := [graph for _, graph in subgraphs(node)]:
            results = [self.origins[value.name] for graph in bodies for value in graph.output]
            controls = origins[: {"If": 1, "Loop": 2}.get(node.op_type, 0)]
            controls += results[:1] if node.op_type == "Loop" else []
            return outputs, union([*origins, *results, decided_by(controls)])
        return outputs, output_origin(node, origins)

    def is_too_large(self, node: NodeProto, inputs: list[Any]) -> bool:
        if is_op(node, "Identity", "Shape"):
            return False
        for kind in (self.job.types.get(name, TensorType()) for name in node.output):
            dtype, shape = numpy_dtype(kind.element), kind.concrete_shape(self.lengths)
            if dtype is not None and dtype.itemsize * math.prod(shape or ()) > _MAX_OUTPUT_BYTES:
                return True
        return any(_is_placeholder(v) and v.nbytes > MAX_GENERATED_BYTES for v in inputs)

    def compute_ours(
        self, node: NodeProto, inputs: list[Any], origins: list[Origin]
    ) -> tuple[list[Any], Origin]:
        data = next(iter(inputs), None)
        if not isinstance(data, np.ndarray):
            raise MissingValueError
        observation = self.observe(node, inputs, origins)
        cut, origin = observation.cut, _MADE_UP * observation.has_made_up_indices
        if cut.has_length_fault:
            # Go on with the parts that the node asks for, so that it hides no other node.
            self.has_met_fault |= not self.is_speculative
            cut, origin = cut.suited(), _MADE_UP
        if cut.fault:
            raise MissingValueError
        if cut.shape != data.shape or _is_placeholder(data):
            data = _placeholder(data.dtype, cut.shape)  # type: ignore[arg-type]
            if not cut.is_unbind:
                parts = [_placeholder(data.dtype, shape) for shape in cut.parts]
                return [parts] if node.op_type == "SplitToSequence" else parts, Origin(origin)
        return self.evaluate(node, [data, *cut.indices]), Origin(origin)

    def observe(self, node: NodeProto, inputs: list[Any], origins: list[Origin]) -> Observation:
        data, *indices = inputs
        constant = tuple(origin == Origin.CONSTANT for origin in origins[1:])
        cut = Cut(node, element_type(data.dtype), data.shape, tuple(indices), constant)
        free = [Origin.GENERATED in origin for origin in origins[1:]]
        makes_up = any(free) and (cut.fault is not None or all(0 in part for part in cut.parts))
        if makes_up:
            kinds = [self.job.types.get(name, TensorType()) for name in node.input[1:]]
            pairs = zip(kinds, free, strict=True)
            fixed = [kind.concrete_shape({}) is not None or not is_free for kind, is_free in pairs]
            cut = with_made_up_indices(cut, free, fixed, self.job.partials)
        is_generated = Origin.GENERATED_SHAPE in origins[0]
        observation = Observation(cut, self.is_speculative, is_generated, makes_up)
        # A loop reports its first few cuts, and after those only the ones with a new trouble.
        use = node.name, self.is_speculative
        trouble = cut.fault and cut.fault.code, cut.is_uneven, bool(cut.disputed_ranges)
        is_early = self.cut_counts[use] < _CUTS_PER_NODE and self.is_new(use, cut.key())
        if self.is_new(use, trouble) or is_early:
            self.cut_counts[use] += 1
            send(observation)
        return observation

    def speculate(self, node: NodeProto, graph: GraphProto) -> None:
        """Run a subgraph that the model passed by, once, for the shapes inside it."""
        was_speculative, self.is_speculative = self.is_speculative, True
        for position, value in enumerate(graph.input):
            self.assume(value.name)
            if is_op(node, "Loop") and 2 <= position < len(node.input):
                with contextlib.suppress(MissingValueError):
                    first = node.input[position]
                    self.enter(value.name, self.value(first), self.origins[first])
        with contextlib.suppress(MissingValueError):
            self.run_graph(graph)
        self.is_speculative = was_speculative

    def is_new(self, *event: Hashable) -> bool:
        is_new = event not in self.sent
        self.sent.add(event)
        return is_new
