"""Every standard node of a model, with what holds for it on all inputs and in all calls."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from onnx import FunctionProto, GraphProto, NodeProto

from ..child import Child
from ..model import (
    Array,
    DataFolder,
    LoadedModel,
    Scope,
    Shape,
    TensorType,
    constant_value,
    has_references,
    node_label,
    optional_input,
    placed,
    scopes,
)
from ..model.flatten import FlatModel, flatten
from ..operators import is_op, model_opsets
from .intent import read_unbinds
from .protos import without_attributes
from .result import FixError
from .shapes import infer_safe_types

_T = TypeVar("_T")


class CallsDifferError(Exception):
    """A node must change, but the calls of its function give it different attributes."""

    def __init__(self, function: FunctionProto) -> None:
        self.function = function


@dataclass(frozen=True)
class View:
    """A node as one call of its function sees it. The names are those of the flat model."""

    node: NodeProto
    scope: Scope
    types: dict[str, TensorType]
    data: FlatModel | DataFolder

    def type(self, position: int) -> TensorType:
        return self.types.get(optional_input(self.node, position), TensorType())

    def constant(self, position: int) -> Array | None:
        return constant_value(self.scope, optional_input(self.node, position), self.data)


@dataclass(eq=False)
class Subject:
    """A node of the model itself: `node` is `scope.body.node[index]`."""

    node: NodeProto
    scope: Scope
    index: int
    views: list[View] = field(default_factory=list)

    @property
    def label(self) -> str:
        return placed(node_label(self.node), self.scope.path)

    def type(self, position: int) -> TensorType:
        """What all calls agree on of an input's type."""
        types = [view.type(position) for view in self.views]
        element = _common(kind.element for kind in types) or 0
        shapes = [kind.shape for kind in types if kind.shape is not None]
        if len(shapes) < len(types) or _common(map(len, shapes)) is None:
            return TensorType(element, None)
        return TensorType(element, tuple(map(_common, zip(*shapes, strict=True))))

    def constant(self, position: int) -> Array | None:
        """An input's value, if it is the same constant in all calls."""
        first, *others = (view.constant(position) for view in self.views)
        if first is None or not all(v is not None and np.array_equal(first, v) for v in others):
            return None
        return first

    def output_constant(self) -> Array | None:
        """The value of a Constant node."""
        node = self.bound()
        scope = Scope(GraphProto(node=[node]), self.scope.opsets)
        return constant_value(scope, node.output[0], self.views[0].data)

    def bound(self) -> NodeProto:
        """A copy of the node, with the attributes and the absent inputs that its calls give it."""
        first, *others = (self._bound_by(view.node) for view in self.views)
        if self.scope.function and any(other != first for other in others):
            raise CallsDifferError(self.scope.function)
        if has_references(first):
            raise FixError("its attributes come from the calls of its function, and there is none")
        return first

    def _bound_by(self, seen: NodeProto) -> NodeProto:
        referred = [a.name for a in self.node.attribute if a.ref_attr_name]
        node = without_attributes(self.node, *referred)
        node.input[:] = [n if optional_input(seen, i) else "" for i, n in enumerate(node.input)]
        while node.input and not node.input[-1]:
            del node.input[-1]
        node.attribute.extend(a for a in seen.attribute if a.name in referred)
        return node


@dataclass(frozen=True)
class Subjects:
    """What `find_subjects` found. `types` is keyed by the names of `flat`."""

    subjects: list[Subject]
    scopes: list[Scope]
    flat: FlatModel
    types: dict[str, TensorType]


def find_subjects(model: LoadedModel, child: Child) -> Subjects:
    """The nodes of the standard domain, scope by scope."""
    all_scopes = list(scopes(model.proto))
    local = {(function.domain, function.name) for function in model.proto.functions}
    subjects = [
        Subject(node, scope, index)
        for scope in all_scopes
        for index, node in enumerate(scope.body.node)
        if is_op(node, node.op_type) and (node.domain, node.op_type) not in local
    ]
    flat = flatten(model, [subject.node for subject in subjects])
    _settle_defaults(flat, model.proto.ir_version)
    # After an unbind, PyTorch states the ranks that the spec gives and not those that it means.
    trust_ranks = not read_unbinds(flat, model.proto.producer_name)
    types = infer_safe_types(flat.proto, model_opsets(model.proto).get("", 0), child, trust_ranks)
    for scope in scopes(flat.proto):
        for node in scope.body.node:
            if node.name.isdecimal():
                subjects[int(node.name)].views.append(View(node, scope, types, flat))
    for subject in subjects:
        if not subject.views:  # in a function that nothing calls
            subject.views.append(View(subject.node, subject.scope, {}, model.data))
    return Subjects(subjects, all_scopes, flat, types)


def _settle_defaults(flat: FlatModel, ir_version: int) -> None:
    """An initializer that is also an input is a constant before IR 4, and an input from then on."""
    graph = flat.proto.graph
    both = {value.name for value in graph.input} & {tensor.name for tensor in graph.initializer}
    entries = graph.input if ir_version < 4 else graph.initializer
    for index in reversed(range(len(entries))):
        if entries[index].name in both:
            del entries[index]


def _common(values: Iterable[_T]) -> _T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def axis_length(shape: Shape | None, axis: int) -> int | None:
    """The length of an axis, if it is fixed."""
    length = shape[axis] if shape is not None and -len(shape) <= axis < len(shape) else None
    return length if isinstance(length, int) else None
