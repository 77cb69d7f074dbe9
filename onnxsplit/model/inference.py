"""onnx's shape inference. It can crash on a bad node, so this runs in the child process."""

from collections.abc import Iterator

from onnx import GraphProto, ModelProto, shape_inference

from ..operators import OPERATORS, is_op
from .types import TensorType
from .walk import nested_nodes, scopes

# Data propagation makes a message for each element of each 1-D tensor.
_MAX_PROPAGATED_ELEMENTS = 2**20


def declared_types(flat: ModelProto) -> dict[str, TensorType]:
    """The types that a flat model states."""
    types = {}
    for scope in scopes(flat):
        graph = scope.body
        if not isinstance(graph, GraphProto):
            continue
        types.update({t.name: TensorType(t.data_type, tuple(t.dims)) for t in graph.initializer})
        for value in (*graph.output, *graph.value_info, *graph.input):
            kind = TensorType.of(value.type)
            if kind.shape is not None or value.name not in types:
                types[value.name] = kind
    return types


def infer_types(flat: ModelProto, malformed: set[str]) -> Iterator[dict[str, TensorType]]:
    """Yield the types of a flat model's values, and then, if it is affordable, better ones."""
    flat.opset_import.add(domain="malformed", version=1)
    for node in nested_nodes(flat.graph.node):
        if is_op(node, *OPERATORS) and not malformed.isdisjoint(node.output):
            node.domain = "malformed"  # onnx would misread it, and pass wrong shapes on
    types = declared_types(shape_inference.infer_shapes(flat))
    yield types
    vectors = (kind.shape[0] for kind in types.values() if kind.shape and len(kind.shape) == 1)
    if sum(n for n in vectors if isinstance(n, int)) <= _MAX_PROPAGATED_ELEMENTS:
        yield declared_types(shape_inference.infer_shapes(flat, data_prop=True))
