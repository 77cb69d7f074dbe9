"""Copy nodes, and wrap a few of them in a model of their own."""

from collections.abc import Iterable, Mapping, Sequence

from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from .tensors import Array
from .types import TensorType
from .walk import names_defined, nested_nodes, subgraphs

# Before this, every initializer had to be an input too.
_OLDEST_IR = 4
# Every supported onnxruntime loads this one.
_NEWEST_IR = 10


def copy_of[Proto: (ModelProto, GraphProto, NodeProto)](proto: Proto) -> Proto:
    copy = type(proto)()
    copy.CopyFrom(proto)
    return copy


def without_attributes(node: NodeProto, *names: str) -> NodeProto:
    copy = copy_of(node)
    copy.ClearField("attribute")
    copy.attribute.extend(attribute for attribute in node.attribute if attribute.name not in names)
    return copy


def with_plain_names(node: NodeProto, name_blanks: bool = False) -> NodeProto:
    """A copy that is called `node`, with inputs x0, x1 and so on, and outputs y0, y1."""
    inputs = [name and f"x{i}" for i, name in enumerate(node.input)]
    outputs = [f"y{i}" if name or name_blanks else "" for i, name in enumerate(node.output)]
    copy = NodeProto(op_type=node.op_type, input=inputs, output=outputs, name="node")
    copy.domain = "" if node.domain == "ai.onnx" else node.domain
    copy.attribute.extend(node.attribute)
    return copy


def renamed(node: NodeProto, names: Mapping[str, str]) -> NodeProto:
    """A copy in which the values that `names` lists have other names, in its subgraphs too."""
    copy = copy_of(node)
    _rename(copy, names)
    return copy


def _rename(node: NodeProto, names: Mapping[str, str]) -> None:
    node.input[:] = [names.get(name, name) for name in node.input]
    node.output[:] = [names.get(name, name) for name in node.output]
    for _, graph in subgraphs(node):
        for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            value.name = names.get(value.name, value.name)
        for inner in graph.node:
            _rename(inner, names)


def build_anonymous_model(
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, TensorType],
    outputs: Mapping[str, TensorType] | Sequence[str],
    opsets: Mapping[str, int] | int,
    constants: Mapping[str, Array],
) -> tuple[ModelProto, dict[str, str]]:
    """`build_model` with numbered names, so that alike nodes give equal bytes; and the names."""
    graphs = [GraphProto(node=nodes)]
    graphs += [graph for node in nested_nodes(nodes) for _, graph in subgraphs(node)]
    every = dict.fromkeys([*inputs, *constants, *(n for g in graphs for n in names_defined(g))])
    names = {name: f"v{number}" for number, name in enumerate(every)}
    plain = [renamed(node, names) for node in nodes]
    for number, node in enumerate(nested_nodes(plain)):
        node.name = f"node{number}"
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    types = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs, TensorType())
    model = build_model(
        plain,
        {names[name]: kind for name, kind in inputs.items()},
        {names[name]: kind for name, kind in types.items()},
        opsets,
        {names[name]: value for name, value in constants.items()},
    )
    return model, names


def build_model(
    nodes: Iterable[NodeProto],
    inputs: Mapping[str, TensorType],
    outputs: Mapping[str, TensorType] | Sequence[str],
    opsets: Mapping[str, int] | int,
    constants: Mapping[str, Array] | None = None,
) -> ModelProto:
    """A model of these nodes, with `constants` as initializers.

    Its IR version is the oldest that fits, so that no runtime refuses it for its envelope.
    """
    types = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs, TensorType())
    graph = helper.make_graph(
        list(nodes),
        "graph",
        [kind.declare(name) for name, kind in inputs.items()],
        [kind.declare(name) for name, kind in types.items()],
        [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
    )
    versions = {"": opsets} if isinstance(opsets, int) else opsets
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    needed = helper.find_min_ir_version_for(imports, ignore_unknown=True)
    ir_version = min(max(needed, _OLDEST_IR), _NEWEST_IR)
    return helper.make_model(
        graph, opset_imports=imports, ir_version=ir_version, producer_name="onnxsplit"
    )
