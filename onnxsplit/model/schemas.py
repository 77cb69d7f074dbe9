"""Look up onnx's schemas of the standard operators."""

import functools

from onnx import defs


@functools.cache
def schema_at(op_type: str, opset: int) -> defs.OpSchema | None:
    """The operator as an opset has it. An opset newer than this onnx counts as its newest."""
    try:
        return defs.get_schema(op_type, min(opset, defs.onnx_opset_version()))
    except defs.SchemaError:
        return None


@functools.cache
def versions(op_type: str) -> tuple[int, ...]:
    """The opsets that brought a new version of the operator, oldest first."""
    schemas = (schema_at(op_type, opset) for opset in range(1, defs.onnx_opset_version() + 1))
    return tuple(sorted({schema.since_version for schema in schemas if schema}))
