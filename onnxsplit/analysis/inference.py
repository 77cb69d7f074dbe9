"""Infer a fact for each value of a flat model. onnx may crash on a bad node: run it in the child.

It is done twice. *Certain* facts follow from the model's inputs and constants alone, and only they
may be written into a model. *Believed* ones are what other tools conclude: they take in the shapes
that the model states, which may be a sample's, and onnx's arithmetic, which may be wrong.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, numpy_helper, shape_inference
from onnx.external_data_helper import uses_external_data

from .._core import run_node
from ..model import (
    DataFolder,
    Dim,
    FlatModel,
    TensorType,
    attribute_value,
    build_model,
    is_from_pytorch,
    is_random,
    numpy_dtype,
    schema_at,
    subgraphs,
    with_plain_names,
)
from ..operators import OPERATORS, is_op, model_opsets
from ..runtimes import Kernels
from .cut import Cut
from .facts import Fact, follow_lengths
from .subgraph_facts import SubgraphFacts
from .trust import confirmed, is_trusted, only_rounds, without_empty_inputs

type Facts = dict[str, Fact]

_MAX_FOLDED, _MAX_FLOATS, _MAX_MEASURED = 2**10, 64, 2**26
# For open lengths: those of the first two axes, and of the others. A 1 would hide a broadcast.
_IMAGE_LENGTHS, _ODD_LENGTHS = (1, 32), (3, 3)
_CUT_MARK = "cut by node "


def infer(flat: FlatModel, distrusted: frozenset[str]) -> tuple[Facts, Facts]:
    """The certain facts and the believed ones. A run has refuted onnx on `distrusted` operators."""
    kernels, memo = Kernels(flat, exact_opset=True), dict[Hashable, list[Fact]]()
    certain = _Inference(flat, kernels, memo, distrusted, believes=False).run()
    return certain, _Inference(flat, kernels, memo, frozenset(), believes=True).run()


def infer_without_onnx(flat: FlatModel) -> tuple[Facts, Facts]:
    """What follows from constants, stated shapes and our own rules. This cannot crash."""
    certain, believed = (_Inference(flat, None, {}, frozenset(), b).run() for b in (False, True))
    return certain, believed


def infer_nodes(nodes: Sequence[NodeProto], opset: int, facts: Facts) -> None:
    """Add to `facts` what is certain of the outputs of loose nodes, whose names are unique."""
    flat = FlatModel(build_model([], {}, [], opset), DataFolder(None))
    inference = _Inference(flat, Kernels(flat, exact_opset=True), {}, frozenset(), believes=False)
    inference.facts = facts
    inference.graph(GraphProto(node=nodes), [])


def cut_by(dim: Dim) -> tuple[int, str] | None:
    """For a believed length that a Slice's constants cut from a symbol: that node, and symbol."""
    if not isinstance(dim, str) or not dim.startswith(_CUT_MARK):
        return None
    number, _, symbol = dim.removeprefix(_CUT_MARK).partition(" from ")
    return (int(number), symbol) if number.isdecimal() else None


def static_cut(node: NodeProto, inputs: Sequence[Fact]) -> Cut:
    data, values = inputs[0].type if inputs else TensorType(), [fact.value for fact in inputs[1:]]
    constant = (not name or v is not None for name, v in zip(node.input[1:], values, strict=True))
    shape = None if data.is_sequence else data.shape
    return Cut(node, data.element, shape, tuple(values), tuple(constant))


class _Inference:
    def __init__(
        self,
        flat: FlatModel,
        kernels: Kernels | None,
        memo: dict[Hashable, list[Fact]],
        distrusted: frozenset[str],
        believes: bool,
    ) -> None:
        self.flat, self.kernels, self.memo = flat, kernels, memo
        self.distrusted, self.believes = distrusted, believes
        self.opset = model_opsets(flat.proto).get("", 1)
        self.facts: Facts = {}
        self.stated: dict[str, TensorType] = {}
        self.subgraphs = SubgraphFacts(self.opset, self.graph)

    def run(self) -> Facts:
        main = self.flat.proto.graph
        types = [TensorType.of(value.type) for value in main.input]
        self.graph(main, list(map(Fact, types if self.believes else _enforced(types))))
        for graph in self.flat.uncalled:
            self.graph(graph, [])
        return self.facts

    def graph(self, graph: GraphProto, inputs: Sequence[Fact]) -> list[Fact]:
        for value in (*graph.value_info, *graph.output, *graph.input):
            if (
                kind := TensorType.of(value.type)
            ).shape is not None or value.name not in self.stated:
                self.stated[value.name] = kind
        self.facts.update((tensor.name, _tensor_fact(tensor)) for tensor in graph.initializer)
        # An initializer that is also an input is a constant before IR 4, and then only a default.
        fixed = {t.name for t in graph.initializer} if self.flat.proto.ir_version < 4 else set()
        for position, value in enumerate(graph.input):
            if value.name not in fixed:
                self.enter(value.name, inputs[position] if position < len(inputs) else Fact())
        for node in graph.node:
            outputs = self.node(node, [self.facts.get(name, Fact()) for name in node.input])
            for position, name in enumerate(node.output):
                if name:
                    self.enter(name, outputs[position] if position < len(outputs) else Fact())
        return [self.facts.get(value.name, Fact()) for value in graph.output]

    def enter(self, name: str, fact: Fact) -> None:
        """A stated element type is as good as certain, since runtimes enforce it."""
        if (stated := self.stated.get(name)) is not None:
            kind = fact.type if fact.type.element else stated._replace(shape=fact.type.shape)
            if self.believes:
                kind = kind.completed_by(stated)
            fact = fact._replace(type=kind)
        self.facts[name] = fact

    def node(self, node: NodeProto, inputs: list[Fact]) -> list[Fact]:
        if any(subgraphs(node)):
            return self.subgraphs.outputs(node, inputs)
        if is_op(node, *OPERATORS):
            return self.our_node(node, inputs)
        if is_op(node, "Constant") and isinstance(t := attribute_value(node, "value"), TensorProto):
            return [_tensor_fact(t)]
        if node.domain or self.kernels is None:
            return inputs if is_op(node, "Identity") else []
        if node.op_type in self.distrusted:
            return [Fact(TensorType(fact.type.element)) for fact in self.ask_onnx(node, inputs)]
        plain, measures = with_plain_names(node), not self.believes and not is_trusted(node)
        key = plain.SerializeToString(), tuple(fact.key() for fact in inputs), measures
        if key not in self.memo:
            outputs = self.ask_onnx(plain, inputs)
            if _is_foldable(node, inputs, outputs):
                outputs = self.run_alone(plain, inputs, _ODD_LENGTHS) or outputs
            elif measures and any(fact.type.shape for fact in outputs):
                outputs = self.measure(plain, inputs, outputs)
            self.memo[key] = outputs
        if node.op_type == "Concat" and not self.believes:
            return [without_empty_inputs(node, inputs, fact) for fact in self.memo[key]]
        return self.memo[key]

    def measure(self, node: NodeProto, inputs: list[Fact], inferred: list[Fact]) -> list[Fact]:
        given = (fact.type for name, fact in zip(node.input, inputs, strict=True) if name)
        is_fixed = all(kind.concrete_shape({}) is not None for kind in given)
        rounds = only_rounds(node, self.opset)
        seen = self.run_alone(node, inputs, _IMAGE_LENGTHS if rounds else _ODD_LENGTHS)
        pairs = zip(inferred, seen or [Fact()] * len(inferred), strict=False)
        return [confirmed(said, real, rounds or is_fixed) for said, real in pairs]

    def ask_onnx(self, node: NodeProto, inputs: list[Fact]) -> list[Fact]:
        named = [(name, fact) for name, fact in zip(node.input, inputs, strict=True) if name]
        types = {name: fact.type.to_proto() for name, fact in named}
        values = {name: fact.value for name, fact in named if isinstance(fact.value, np.ndarray)}
        data = {name: numpy_helper.from_array(value) for name, value in values.items()}
        found = {}
        with contextlib.suppress(Exception):  # the node is invalid, or an input's type is unknown
            if schema := schema_at(node.op_type, self.opset):
                imports = list(self.flat.proto.opset_import)
                found = shape_inference.infer_node_outputs(schema, node, types, data, {}, imports)
        outputs = [Fact(TensorType.of(found[n])) if n in found else Fact() for n in node.output]
        with contextlib.suppress(LookupError, ValueError, TypeError):  # the node is invalid
            outputs[0] = follow_lengths(node, inputs, outputs[0].type)
        return outputs

    def run_alone(self, node: NodeProto, inputs: list[Fact], open_: tuple[int, int]) -> list[Fact]:
        """Run the node, on ones where its inputs are unknown. If it fails, nothing is learnt."""
        assert self.kernels is not None
        try:
            pairs = zip(node.input, inputs, strict=True)
            results = self.kernels.run(node, [_example(f, open_) if n else None for n, f in pairs])
            return [Fact() if result is None else Fact.of(result) for result in results]
        except Exception:
            return []

    def our_node(self, node: NodeProto, inputs: list[Fact]) -> list[Fact]:
        cut = static_cut(node, inputs)
        if cut.is_unbind and (self.believes or is_from_pytorch(self.flat.proto)):
            cut = static_cut(_without_split(node), inputs[:1])
        if self.believes and cut.has_length_fault:
            cut = cut.suited()  # so that one fault hides no other
        is_sequence = node.op_type == "SplitToSequence"
        if cut.parts is None or cut.shape is None or cut.is_unbind:
            return [Fact(TensorType(cut.element, None, is_sequence))] * len(node.output)
        if isinstance(cut.parts, tuple) or (is_sequence and len(cut.parts) > _MAX_FOLDED):
            shapes = [cut.parts] if isinstance(cut.parts, tuple) else set(cut.parts)
            shared = Fact.of_items([Fact(TensorType(cut.element, s)) for s in shapes], cut.element)
            return [Fact(shared.type)]
        facts = self.parts(cut, inputs)
        return [Fact.of_items(facts, cut.element)] if is_sequence else facts

    def parts(self, cut: Cut, inputs: list[Fact]) -> list[Fact]:
        if (elements := inputs[0].elements) is not None and cut.is_known:
            node, indices = cut.meant
            results = run_node(node, [elements, *indices])
            arrays = results[0] if node.op_type == "SplitToSequence" else results
            return list(map(Fact.of_lengths if elements.dtype == object else Fact.of, arrays))
        shapes = [list(shape) for shape in cut.parts]
        sizes = inputs[1].partial if cut.axis is not None and len(inputs) > 1 else None
        if cut.axis is not None and sizes is not None and sizes.shape == (len(shapes),):
            for shape, size in zip(shapes, sizes, strict=True):
                shape[cut.axis] = size if shape[cut.axis] is None else shape[cut.axis]
        for axis, *_ in cut.ranges or () if self.believes else ():
            if shapes[0][axis] is None and isinstance(symbol := (cut.shape or ())[axis], str):
                shapes[0][axis] = f"{_CUT_MARK}{cut.node.name} from {symbol}"
        return [Fact(TensorType(cut.element, tuple(shape))) for shape in shapes]


def _enforced(inputs: Sequence[TensorType]) -> Iterator[TensorType]:
    """Runtimes check neither that two uses of a symbol agree, nor the shapes in a sequence."""
    seen: Counter[str] = Counter()

    def own(dim: Dim) -> Dim:
        if not isinstance(dim, str):
            return dim
        seen[dim] += 1
        return dim if seen[dim] == 1 else f"{dim} (use {seen[dim]})"

    for kind in inputs:
        is_open = kind.is_sequence or kind.shape is None
        yield kind._replace(shape=None if is_open else tuple(map(own, kind.shape or ())))


def _without_split(node: NodeProto) -> NodeProto:
    plain = with_plain_names(node)
    del plain.input[1:]
    return plain


def _tensor_fact(tensor: TensorProto) -> Fact:
    kind = TensorType(tensor.data_type, tuple(tensor.dims))
    is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
    if uses_external_data(tensor) or not (is_index or math.prod(tensor.dims) <= _MAX_FLOATS):
        return Fact(kind)
    return Fact(kind, numpy_helper.to_array(tensor))


def _is_foldable(node: NodeProto, inputs: list[Fact], outputs: list[Fact]) -> bool:
    if is_random(node) or any(fact.value is not None or fact.type.is_sequence for fact in outputs):
        return False
    shapes = [f.type.concrete_shape({}) for n, f in zip(node.output, outputs, strict=True) if n]
    is_small = all(shape is not None and math.prod(shape) <= _MAX_FOLDED for shape in shapes)
    pairs = zip(node.input, inputs, strict=True)
    return is_small and all(fact.value is not None for name, fact in pairs if name)


def _example(fact: Fact, open_: tuple[int, int]) -> object:
    if fact.value is not None:
        return fact.value
    if fact.type.shape is None:
        raise ValueError("the rank is unknown")
    shape = [d if isinstance(d, int) else open_[i >= 2] for i, d in enumerate(fact.type.shape)]
    if math.prod(shape) > _MAX_MEASURED:
        raise MemoryError
    return np.ones(shape, numpy_dtype(fact.type.element))
