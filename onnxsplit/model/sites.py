"""Every Split, SplitToSequence and Slice node of a model, and what is known of it without a run."""

from dataclasses import dataclass, field

from onnx import NodeProto

from ..child import Child, Outcome
from ..operators import OPERATORS, is_op
from .constants import constant_value
from .flatten import FlatModel, flatten
from .inference import declared_types
from .load import LoadedModel
from .nodes import form_error
from .tensors import Array
from .types import TensorType
from .walk import Scope, scopes


@dataclass(frozen=True, eq=False)
class Use:
    """A node as one call of its function sees it. Outside functions a node has one use."""

    node: NodeProto  # the flat copy: other names, and the call's attributes and absent inputs
    opset: int
    data: TensorType
    constants: tuple[Array | None, ...]  # the inputs after the first; None if absent or computed


@dataclass(frozen=True, eq=False)
class Site:
    """A node of the model itself: `node` is `scope.body.node[index]`."""

    node: NodeProto
    scope: Scope
    index: int
    uses: list[Use] = field(default_factory=list)  # empty in a function that nothing calls


@dataclass(frozen=True)
class Analysis:
    """What `analyze` found. `types` is keyed by the names of `flat`."""

    sites: list[Site]
    flat: FlatModel
    types: dict[str, TensorType]
    inference: Outcome  # if it failed, `types` may hold no more than the model declares

    def use_of(self, flat_node: NodeProto) -> Use:
        return self.sites[int(flat_node.name)].uses[int(flat_node.doc_string)]


def _find_sites(model: LoadedModel) -> list[Site]:
    """The nodes, scope by scope, with no uses yet."""
    return [
        Site(node, scope, index)
        for scope in scopes(model.proto)
        for index, node in enumerate(scope.body.node)
        if is_op(node, *OPERATORS)
    ]


def analyze(model: LoadedModel, child: Child) -> Analysis:
    """Find the nodes, with their input types and constant inputs. The model is not changed.

    A dimension of a graph input that has no name appears as a symbol such as `x[0]`.
    """
    sites = _find_sites(model)
    flat = flatten(model, [site.node for site in sites])
    copies = [
        (sites[int(node.name)], node, scope)
        for scope in scopes(flat.proto)
        for node in scope.body.node
        if is_op(node, *OPERATORS)
    ]
    malformed = {
        name
        for site, node, _ in copies
        if form_error(node, site.scope.opset)
        for name in filter(None, node.output)
    }
    types = declared_types(flat.proto)
    inference = Outcome("returned")
    if copies:
        function = "onnxsplit.model.inference:infer_types"
        inference = child.call(function, flat.proto, malformed, on_yield=types.update)
    for site, node, scope in copies:
        data = types.get(node.input[0], TensorType()) if node.input else TensorType()
        constants = tuple(constant_value(scope, name, flat) for name in node.input[1:])
        node.doc_string = str(len(site.uses))
        site.uses.append(Use(node, site.scope.opset, data, constants))
    return Analysis(sites, flat, types, inference)
