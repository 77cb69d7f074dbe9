"""Which nodes are ours, and at which opset a model has them."""

from collections.abc import Iterable

from onnx import ModelProto, NodeProto, OperatorSetIdProto

OPERATORS = ("Split", "SplitToSequence", "Slice")
ONNX_DOMAINS = ("", "ai.onnx")


def is_op(node: NodeProto, *op_types: str) -> bool:
    """Whether the node is one of these standard operators, and not a custom one of that name."""
    return node.op_type in op_types and node.domain in ONNX_DOMAINS


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """Versions by domain, with "ai.onnx" under ""."""
    return {"" if e.domain in ONNX_DOMAINS else e.domain: e.version for e in imports}


def model_opsets(model: ModelProto) -> dict[str, int]:
    """The model's `opset_versions`. Before IR version 3 there was only opset 1."""
    return opset_versions(model.opset_import) or ({"": 1} if model.ir_version < 3 else {})
