"""Make a light copy of a model that is easy to analyse.

In the copy, local functions are inlined, every value has a name that is unique in the whole
model, and weights are only referred to. onnx's inliner cannot say which node a copy came from, and
can crash on the invalid models that matter here.
"""

import itertools
import math
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)
from onnx.external_data_helper import uses_external_data

from ..operators import model_opsets, opset_versions
from .errors import InputError
from .load import LoadedModel
from .samples import input_types
from .tensors import Array, DataFolder
from .text import as_text
from .types import TensorType
from .walk import names_defined, node_label, sort_nodes

MAX_INLINED_NODES = 1_000_000
MAX_DEPTH = 100
UNDEFINED = "undefined"  # the copy's name for a value that nothing defines

_Names = ChainMap[str, str]
_Attributes = Mapping[str, AttributeProto]


@dataclass
class FlatModel:
    """The copy. A marked node's name is its number; any other node's name is its label."""

    proto: ModelProto
    data: DataFolder
    inputs: dict[str, str] = field(default_factory=dict)  # the copy's name for each graph input
    weights: list[TensorProto] = field(default_factory=list)
    # The tensor that each small initializer copies, so that an error has the model's name for it.
    originals: dict[str, TensorProto] = field(default_factory=dict)
    # Each of the model's own annotations, with the copy's name for its value.
    annotations: list[tuple[ValueInfoProto, str]] = field(default_factory=list)

    def read(self, tensor: TensorProto) -> Array:
        """The value of one of the copy's tensors."""
        if uses_external_data(tensor):
            return self.data.read(self.weights[int(tensor.external_data[0].value[1:])])
        return self.data.read(self.originals.get(tensor.name, tensor))


def flatten(model: LoadedModel, marked: Sequence[NodeProto]) -> FlatModel:
    """Copy the model. Each copy of `marked[i]`, one per call of its function, is named `str(i)`."""
    return _Flattener(model, marked).run()


class _Flattener:
    def __init__(self, model: LoadedModel, marked: Sequence[NodeProto]) -> None:
        self.model = model
        self.flat = FlatModel(ModelProto(ir_version=max(model.proto.ir_version, 4)), model.data)
        self.numbers = {id(node): str(number) for number, node in enumerate(marked)}
        self.functions = {(f.domain, f.name, f.overload): f for f in model.proto.functions}
        self.fresh = (f"v{number}" for number in itertools.count())
        self.domains: set[str] = set()
        self.inlined = 0

    def run(self) -> FlatModel:
        source, target = self.model.proto, self.flat.proto
        self.graph(source.graph, target.graph, ChainMap(), {}, 0)
        kinds = input_types(source.graph)
        for value, copy in zip(source.graph.input, target.graph.input, strict=True):
            self.flat.inputs[as_text(value.name)] = copy.name
            _set_type(copy, value, kinds[as_text(value.name)])
        opsets = dict.fromkeys(self.domains, 1)
        for function in source.functions:
            opsets |= opset_versions(function.opset_import)
        opsets |= model_opsets(source)
        target.opset_import.extend(helper.make_opsetid(as_text(d), v) for d, v in opsets.items())
        return self.flat

    def graph(
        self, source: GraphProto, target: GraphProto, outer: _Names, bound: _Attributes, depth: int
    ) -> None:
        names = outer.new_child(self.rename(names_defined(source)))
        target.name = "graph"
        for values, copies in (
            (source.input, target.input),
            (source.output, target.output),
            (source.value_info, target.value_info),
        ):
            for value in values:
                copy = copies.add(name=self.look_up(names, value.name))
                _set_type(copy, value, TensorType.of(value.type))
                self.flat.annotations.append((value, copy.name))
        for tensor in source.initializer:
            self.tensor(tensor, target.initializer.add(), names[tensor.name])
        for node in source.node:
            self.node(node, target, names, bound, depth)
        sort_nodes(target)

    def node(
        self, node: NodeProto, target: GraphProto, names: _Names, bound: _Attributes, depth: int
    ) -> None:
        domain = "" if node.domain == "ai.onnx" else as_text(node.domain)
        copy = NodeProto(
            name=self.numbers.get(id(node)) or node_label(node),
            op_type=as_text(node.op_type),
            domain=domain,
            input=[self.look_up(names, name) for name in node.input],
            output=[self.look_up(names, name) for name in node.output],
            attribute=self.attributes(node.attribute, names, bound, depth),
        )
        function = self.functions.get((node.domain, node.op_type, node.overload))
        if function is None or id(node) in self.numbers:
            self.domains.add(domain)
            target.node.append(copy)
        else:
            self.inline(copy, function, target, depth + 1)

    def inline(
        self, call: NodeProto, function: FunctionProto, target: GraphProto, depth: int
    ) -> None:
        self.inlined += len(function.node)
        if depth > MAX_DEPTH or self.inlined > MAX_INLINED_NODES:
            raise InputError(
                f"{self.model.path or 'model'}: function '{function.name}' calls itself, or calls "
                f"nest over {MAX_DEPTH} deep or expand to over {MAX_INLINED_NODES} nodes"
            )
        names = ChainMap(self.rename(names_defined(function)))
        results = [(n, out) for n, out in zip(function.output, call.output, strict=False) if out]
        names.update(results)
        padded = itertools.chain(call.input, itertools.repeat(""))
        names.update(zip(function.input, padded, strict=False))
        self.flat.annotations += ((v, self.look_up(names, v.name)) for v in function.value_info)
        defaults = self.attributes(function.attribute_proto, names, {}, depth)
        bound = {attribute.name: attribute for attribute in (*defaults, *call.attribute)}
        for node in function.node:
            self.node(node, target, names, bound, depth)
        # A function may hand back one of its inputs, or one value twice.
        target.node.extend(
            helper.make_node("Identity", [names[name]], [output], call.name)
            for name, output in results
            if names[name] != output
        )

    def attributes(
        self, source: Iterable[AttributeProto], names: _Names, bound: _Attributes, depth: int
    ) -> Iterator[AttributeProto]:
        for attribute in source:
            copy = AttributeProto(type=attribute.type)
            if attribute.ref_attr_name:
                if attribute.ref_attr_name not in bound:
                    continue
                copy.CopyFrom(bound[attribute.ref_attr_name])
            elif attribute.HasField("g"):
                self.graph(attribute.g, copy.g, names, bound, depth + 1)
            elif attribute.graphs:
                for graph in attribute.graphs:
                    self.graph(graph, copy.graphs.add(), names, bound, depth + 1)
            elif attribute.HasField("t"):
                self.tensor(attribute.t, copy.t, "")
            else:
                copy.CopyFrom(attribute)
            copy.name = as_text(attribute.name)
            yield copy

    def tensor(self, source: TensorProto, target: TensorProto, name: str) -> None:
        if not _may_shape_others(source):
            # A location that starts with "#" is onnx's mark for data that is held in memory.
            target.dims.extend(source.dims)
            target.data_type, target.data_location = source.data_type, TensorProto.EXTERNAL
            target.external_data.add(key="location", value=f"#{len(self.flat.weights)}")
            self.flat.weights.append(source)
        elif uses_external_data(source):
            target.CopyFrom(numpy_helper.from_array(self.model.data.read(source)))
        else:
            target.CopyFrom(source)
            if name:
                self.flat.originals[name] = source
        target.name = name

    def rename(self, names: Iterable[str]) -> MutableMapping[str, str]:
        return dict(zip(names, self.fresh, strict=False))

    def look_up(self, names: _Names, name: str) -> str:
        """A name that nothing defines stays undefined, and a blank stays blank."""
        return names.get(name, UNDEFINED) if name else ""


def _may_shape_others(tensor: TensorProto) -> bool:
    """Shape inference needs the values of sizes, axes and scales, but not of weights."""
    is_index_list = len(tensor.dims) == 1 and tensor.data_type == TensorProto.INT64
    return math.prod(tensor.dims) <= (2**16 if is_index_list else 64)


def _set_type(target: ValueInfoProto, source: ValueInfoProto, kind: TensorType) -> None:
    if source.type.HasField("tensor_type"):
        target.type.CopyFrom(helper.make_tensor_type_proto(kind.element, kind.shape))
    elif source.HasField("type"):
        target.type.CopyFrom(source.type)
