"""One record for each node of a model."""

import functools
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from onnx import FunctionProto, NodeProto

from ..model import (
    Place,
    Scope,
    TensorType,
    has_references,
    optional_input,
    without_attributes,
)
from .cut import Cut
from .facts import Fact
from .inference import cut_by, static_cut

if TYPE_CHECKING:
    from .analysis import Analysis


class CallsDifferError(Exception):
    """A node must change, but the calls of its function give it different attributes."""

    def __init__(self, function: FunctionProto) -> None:
        self.function = function


class UnboundError(Exception):
    """A node takes attributes from the calls of its function, and there is none."""


@dataclass(frozen=True, eq=False)
class Use:
    """A node as one call of its function sees it. Outside functions a node has one use.

    `node` is the flat copy: it has other names, and the call's attributes and absent inputs.
    """

    node: NodeProto
    analysis: Analysis

    def fact(self, position: int) -> Fact:
        return self.analysis.certain.get(optional_input(self.node, position), Fact())

    def believed(self, position: int) -> Fact:
        return self.analysis.believed.get(optional_input(self.node, position), Fact())

    @property
    def place(self) -> Place:
        return self.analysis.place_of(self.node.name)

    @property
    def is_reachable(self) -> bool:
        """False in a function that nothing calls."""
        return self.node.name not in self.analysis.uncalled

    @property
    def cut(self) -> Cut:
        """What is certain of one of our nodes."""
        return static_cut(self.node, [self.fact(i) for i in range(len(self.node.input))])

    @cached_property
    def believed_cut(self) -> Cut:
        """The same, with stated shapes for what is not certain."""
        kind = self.likely_type(0)
        return replace(self.cut, shape=None if kind.is_sequence else kind.shape)

    def likely_type(self, position: int) -> TensorType:
        certain, believed = self.fact(position).type, self.believed(position).type
        kind = certain.without_symbols().completed_by(believed).completed_by(certain)
        shape = kind.shape and tuple(None if cut_by(dim) else dim for dim in kind.shape)
        return believed._replace(shape=shape) if believed.shape is not None else kind


@dataclass(frozen=True, eq=False)
class NodeRecord:
    """A node of the model itself, with what holds for it on every input and in every call.

    `fact`, `type` and `constant` give only what is certain, and so may be written into a model.
    """

    place: Place
    uses: list[Use] = field(default_factory=list)

    @property
    def node(self) -> NodeProto:
        return self.place.node

    @property
    def scope(self) -> Scope:
        return self.place.scope

    @property
    def label(self) -> str:
        return self.place.label

    @property
    def is_reachable(self) -> bool:
        return self.uses[0].is_reachable

    @property
    def may_misfit(self) -> bool:
        """Whether some input may give a Split a length, or sizes, that it fails on."""
        return not all(isinstance(use.cut.length, int) and use.cut.sizes for use in self.uses)

    def fact(self, position: int) -> Fact:
        return functools.reduce(Fact.common, (use.fact(position) for use in self.uses))

    def output_fact(self, position: int = 0) -> Fact:
        facts = (u.analysis.certain.get(u.node.output[position], Fact()) for u in self.uses)
        return functools.reduce(Fact.common, facts)

    def type(self, position: int) -> TensorType:
        return self.fact(position).type

    def constant(self, position: int) -> Any:
        return self.fact(position).value

    def likely_type(self, position: int) -> TensorType:
        """With stated shapes for what is not certain. Use it to choose test data, and no more."""
        return functools.reduce(TensorType.common, (u.likely_type(position) for u in self.uses))

    def is_disputed(self, position: int, axis: int) -> bool:
        """Whether onnx infers another length than the true one. Runtimes fold Shape into that."""
        pairs = ((u.fact(position).type, u.believed(position).type) for u in self.uses)
        lengths = ((true.length(axis), said.length(axis)) for true, said in pairs)
        return any(None not in pair and pair[0] != pair[1] for pair in lengths)

    def cut(self) -> Cut:
        """What is certain of one of our nodes, under its own names."""
        node = self.bound()
        return static_cut(node, [self.fact(i) for i in range(len(node.input))])

    def bound(self) -> NodeProto:
        """A copy of the node, with the attributes and the absent inputs that its calls give it."""
        if has_references(self.node) and not self.is_reachable:
            raise UnboundError(
                "its attributes come from the calls of its function, and there is none"
            )
        first, *others = (self._bound_by(use.node) for use in self.uses)
        if self.scope.function and any(other != first for other in others):
            raise CallsDifferError(self.scope.function)
        return first

    def _bound_by(self, seen: NodeProto) -> NodeProto:
        referred = [a.name for a in self.node.attribute if a.ref_attr_name]
        node = without_attributes(self.node, *referred)
        for position in (i for i in range(len(node.input)) if not optional_input(seen, i)):
            node.input[position] = ""
        while node.input and not node.input[-1]:
            del node.input[-1]
        taken = NodeProto(attribute=[a for a in seen.attribute if a.name in referred])
        node.attribute.extend(self.uses[0].analysis.flat.with_weights([taken])[0].attribute)
        return node
