"""Look up onnx's schemas of the standard operators."""

import functools

from onnx import defs


def schema_at(op_type: str, opset: int) -> defs.OpSchema | None:
    """The operator as an opset has it. An opset newer than this onnx counts as its newest."""
    try:
        return defs.get_schema(op_type, min(opset, defs.onnx_opset_version()))
    except defs.SchemaError:
        return None


@functools.cache
def versions(op_type: str) -> tuple[int, ...]:
    """The opsets that brought a new version of the operator, oldest first."""
    schemas = defs.get_all_schemas_with_history()
    return tuple(sorted(s.since_version for s in schemas if s.name == op_type and not s.domain))
