"""Make a light copy of a model that is easy to analyse.

onnx's inliner cannot say which node a copy came from, and can crash on the invalid models that
matter here.
"""

import itertools
import math
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)
from onnx.external_data_helper import uses_external_data

from ..operators import model_opsets, opset_versions
from .build import copy_of
from .errors import InputError
from .load import LoadedModel
from .tensors import Array, DataFolder
from .text import as_text
from .types import input_types
from .walk import Place, Scope, all_tensors, names_defined, nested_nodes, scopes, sort_nodes

UNDEFINED = "undefined"  # the copy's name for a value that nothing defines
_MAX_INLINED_NODES = 1_000_000
_MAX_DEPTH = 100
_MAX_HELD_ELEMENTS, _MAX_HELD_INDICES = 2**10, 2**20
_LITERAL_DTYPES: dict[tuple[str, int], Any] = {
    ("value_int", AttributeProto.INT): np.int64,
    ("value_ints", AttributeProto.INTS): np.int64,
    ("value_float", AttributeProto.FLOAT): np.float32,
    ("value_floats", AttributeProto.FLOATS): np.float32,
}

_Names = ChainMap[str, str]
_Attributes = Mapping[str, AttributeProto] | None  # those of a call; None outside functions


@dataclass
class FlatModel:
    """A model whose local functions are inlined, and whose values have names that are unique.

    A node's name is its number. Small tensors are held, and large ones only referred to, so `proto`
    is cheap to copy. Sparse tensors read as dense ones, and a Constant holds a tensor.
    """

    proto: ModelProto
    data: DataFolder
    names: dict[str, str] = field(default_factory=dict)  # for each name of the main graph
    weights: list[TensorProto | SparseTensorProto] = field(default_factory=list)
    uncalled: list[GraphProto] = field(default_factory=list)  # the functions that nothing calls

    def read(self, tensor: TensorProto) -> Array:
        """The value of one of the copy's tensors."""
        if uses_external_data(tensor):
            return self.data.read(self.weights[int(tensor.external_data[0].value[1:])])
        return numpy_helper.to_array(tensor)

    def with_weights(self, nodes: Iterable[NodeProto]) -> list[NodeProto]:
        """Copies of the nodes that hold their tensors themselves."""
        holder = ModelProto(graph=GraphProto(node=map(copy_of, nodes)))
        for tensor in filter(uses_external_data, all_tensors(holder)):
            tensor.CopyFrom(numpy_helper.from_array(self.read(tensor), tensor.name))
        return list(holder.graph.node)


@dataclass
class Flattening:
    """A flat model, and the way back from it to the model that it copies."""

    flat: FlatModel
    scopes: list[Scope]
    places: list[Place]  # every node of the model, scope by scope
    # For each flat node, by number: where it came from. A function's node has a copy for each call.
    sources: list[Place] = field(default_factory=list)
    # For each flat node, by number: the flat name of each value that its source can see.
    visible: list[Mapping[str, str]] = field(default_factory=list)
    # Each of the model's own declarations of a type, with the flat name of its value.
    declarations: list[tuple[ValueInfoProto, str]] = field(default_factory=list)


def flatten(model: LoadedModel) -> Flattening:
    """Raises `InputError` for a corrupt constant, and for functions that expand past the limits."""
    return _Flattener(model).run()


class _Flattener:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model
        source = model.proto
        proto = ModelProto(
            ir_version=source.ir_version, producer_name=as_text(source.producer_name)
        )
        self.flat = FlatModel(proto, model.data)
        every = list(scopes(source))
        places = [Place(n, scope, i) for scope in every for i, n in enumerate(scope.body.node)]
        self.result = Flattening(self.flat, every, places)
        self.places = {id(place.node): place for place in places}
        self.functions = {(f.domain, f.name, f.overload): f for f in source.functions}
        self.expansions: dict[int, tuple[int, int]] = {}
        self.fresh = (f"v{number}" for number in itertools.count())
        self.domains: set[str] = set()

    def run(self) -> Flattening:
        source, target = self.model.proto, self.flat.proto
        if self.functions:
            self.measure(source.graph.node, 0)
        names = self.graph(source.graph, target.graph, ChainMap(), None)
        self.flat.names = {as_text(name): copy for name, copy in names.items()}
        for value, kind in zip(
            target.graph.input, input_types(source.graph).values(), strict=False
        ):
            if value.type.HasField("tensor_type"):
                value.type.CopyFrom(kind.to_proto())
        self.functions = {}  # inside an uncalled function, calls stay calls
        for function in source.functions:
            if id(function) not in self.expansions:
                self.flat.uncalled.append(body := GraphProto())
                names = ChainMap(self.rename(names_defined(function)))
                for node in function.node:
                    self.node(node, body, names, {})
        opsets = dict.fromkeys(self.domains, 1)
        for function in source.functions:
            opsets |= opset_versions(function.opset_import)
        opsets |= model_opsets(source)
        target.opset_import.extend(helper.make_opsetid(as_text(d), v) for d, v in opsets.items())
        return self.result

    def callee(self, node: NodeProto) -> FunctionProto | None:
        return self.functions.get((node.domain, node.op_type, node.overload))

    def measure(self, nodes: Iterable[NodeProto], depth: int) -> tuple[int, int]:
        """How many nodes the calls among these bring in, and how deep they nest."""
        count = height = 0
        for function in filter(None, map(self.callee, nested_nodes(nodes))):
            if id(function) not in self.expansions and depth < _MAX_DEPTH:
                below, levels = self.measure(function.node, depth + 1)
                own = sum(1 for _ in nested_nodes(function.node))
                self.expansions[id(function)] = own + below, levels + 1
            size, levels = self.expansions.get(id(function), (0, 1))
            count, height = count + size, max(height, levels)
            if depth + height > _MAX_DEPTH or count > _MAX_INLINED_NODES:
                raise InputError(
                    f"{self.model.path or 'model'}: function '{function.name}' calls itself, or "
                    f"calls nest over {_MAX_DEPTH} deep or expand past {_MAX_INLINED_NODES} nodes"
                )
        return count, height

    def graph(
        self, source: GraphProto, target: GraphProto, outer: _Names, bound: _Attributes
    ) -> _Names:
        names = outer.new_child(self.rename(names_defined(source)))
        target.name = "graph"
        for values, copies in (
            (source.input, target.input),
            (source.output, target.output),
            (source.value_info, target.value_info),
        ):
            for value in values:
                copy = copies.add(name=self.look_up(names, value.name), type=value.type)
                self.result.declarations.append((value, copy.name))
        for tensor in source.initializer:
            self.tensor(tensor, target.initializer.add(), names[tensor.name])
        for sparse in source.sparse_initializer:
            self.tensor(sparse, target.initializer.add(), names[sparse.values.name])
        for node in source.node:
            self.node(node, target, names, bound)
        sort_nodes(target)
        return names

    def node(self, node: NodeProto, target: GraphProto, names: _Names, bound: _Attributes) -> None:
        function = self.callee(node) if self.functions else None
        copy = NodeProto() if function else self.add(target, node, names)
        copy.op_type = as_text(node.op_type)
        copy.domain = "" if node.domain == "ai.onnx" else as_text(node.domain)
        copy.input.extend([self.look_up(names, name) for name in node.input])
        copy.output.extend([self.look_up(names, name) for name in node.output])
        copy.attribute.extend(self.attributes(node.attribute, names, bound))
        if function:
            self.inline(copy, function, target, node)
            return
        self.domains.add(copy.domain)
        for attribute in copy.attribute if copy.op_type == "Constant" else ():
            if (dtype := _LITERAL_DTYPES.get((attribute.name, attribute.type))) is not None:
                value = np.array(helper.get_attribute_value(attribute), dtype)
                attribute.CopyFrom(helper.make_attribute("value", numpy_helper.from_array(value)))

    def add(self, target: GraphProto, source: NodeProto, names: _Names) -> NodeProto:
        """A new flat node, which has only its number yet."""
        copy: NodeProto = target.node.add(name=str(len(self.result.sources)))
        # A graph in an attribute of an operator that takes none is part of no scope.
        self.result.sources.append(self.places.get(id(source)) or self.result.sources[-1])
        self.result.visible.append(names)
        return copy

    def inline(
        self, call: NodeProto, function: FunctionProto, target: GraphProto, source: NodeProto
    ) -> None:
        names = ChainMap(self.rename(names_defined(function)))
        results = [(n, out) for n, out in zip(function.output, call.output, strict=False) if out]
        names.update(results)
        padded = itertools.chain(call.input, itertools.repeat(""))
        names.update(zip(function.input, padded, strict=False))
        self.result.declarations += ((v, self.look_up(names, v.name)) for v in function.value_info)
        defaults = self.attributes(function.attribute_proto, names, {})
        bound = {attribute.name: attribute for attribute in (*defaults, *call.attribute)}
        for node in function.node:
            self.node(node, target, names, bound)
        for name, output in results:
            if names[name] != output:  # it hands back one of its inputs, or one value twice
                identity = helper.make_node("Identity", [names[name]], [output])
                self.add(target, source, names).MergeFrom(identity)

    def attributes(
        self, source: Iterable[AttributeProto], names: _Names, bound: _Attributes
    ) -> Iterator[AttributeProto]:
        for attribute in source:
            copy, name = AttributeProto(type=attribute.type), as_text(attribute.name)
            if attribute.ref_attr_name and bound is not None:
                if attribute.ref_attr_name not in bound:
                    continue
                copy.CopyFrom(bound[attribute.ref_attr_name])
            elif attribute.HasField("g"):
                self.graph(attribute.g, copy.g, names, bound)
            elif attribute.graphs:
                for graph in attribute.graphs:
                    self.graph(graph, copy.graphs.add(), names, bound)
            elif attribute.HasField("t"):
                self.tensor(attribute.t, copy.t, "")
            elif name == "sparse_value":
                copy.type, name = AttributeProto.TENSOR, "value"
                self.tensor(attribute.sparse_tensor, copy.t, "")
            else:
                copy.CopyFrom(attribute)
            copy.name = name
            yield copy

    def tensor(
        self, source: TensorProto | SparseTensorProto, target: TensorProto, name: str
    ) -> None:
        """Sizes, axes and scales are held, since shapes follow from them. Weights are not."""
        element = source.data_type if isinstance(source, TensorProto) else source.values.data_type
        is_index_list = len(source.dims) == 1 and element in (TensorProto.INT32, TensorProto.INT64)
        limit = _MAX_HELD_INDICES if is_index_list else _MAX_HELD_ELEMENTS
        if math.prod(source.dims) <= limit and _is_plain(element):
            value = self.model.data.read(source)  # this also shows a corrupt tensor by its name
            if isinstance(source, SparseTensorProto) or uses_external_data(source):
                source = numpy_helper.from_array(value)
            target.CopyFrom(source)
        else:
            # A location that starts with "#" is onnx's mark for data that is held in memory.
            target.dims.extend(source.dims)
            target.data_type, target.data_location = element, TensorProto.EXTERNAL
            target.external_data.add(key="location", value=f"#{len(self.flat.weights)}")
            self.flat.weights.append(source)
        target.name = name

    def rename(self, names: Iterable[str]) -> MutableMapping[str, str]:
        return dict(zip(names, self.fresh, strict=False))

    def look_up(self, names: _Names, name: str) -> str:
        """A name that nothing defines stays undefined, and a blank stays blank."""
        return names.get(name, UNDEFINED) if name else ""


def _is_plain(element: int) -> bool:
    """Text need not be valid UTF-8, and the small types shape nothing."""
    return 0 < element <= TensorProto.UINT64 and element != TensorProto.STRING
