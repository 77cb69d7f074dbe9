"""The rules that a node breaks whatever its shapes and values are."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from .._core import SplitError, infer_shapes
from ..model import (
    BOUNDS,
    UNDEFINED,
    TensorType,
    form_error,
    numpy_dtype,
    schema_at,
    type_name,
    with_plain_names,
)


class Fault(NamedTuple):
    """A broken rule: its code, and the cause in words that do not name the node."""

    code: str
    cause: str
    position: int = 0  # of the sizes or bounds whose type or rank is at fault


def fault_of(error: SplitError) -> Fault:
    """The error must come from a node with plain names."""
    return Fault(error.code, re.sub(r"^\w+ 'node': ", "", str(error)))


def form_faults(node: NodeProto, opset: int | None, types: Sequence[TensorType]) -> Iterator[Fault]:
    """Hold the node, and the types of its inputs, against an opset."""
    if UNDEFINED in node.input:
        position = list(node.input).index(UNDEFINED)
        yield Fault("undefined-input", f"nothing in the model defines input {position} of the node")
    node = with_plain_names(node)
    if error := form_error(node, opset):
        yield fault_of(error)
    if types and (error is None or error.code != "operator"):
        yield from _data_faults(node, opset, types)
        yield from _index_faults(node, None if error else opset, types[1:])


def _data_faults(
    node: NodeProto, opset: int | None, types: Sequence[TensorType]
) -> Iterator[Fault]:
    data, name = types[0], type_name(types[0].element)
    if data.is_sequence:
        yield Fault("data-type", "the node is given a sequence, but takes only tensors")
    elif opset and numpy_dtype(data.element) is not None:
        if (schema := schema_at(node.op_type, opset)) is None:
            return
        if f"tensor({name})" not in schema.inputs[0].types:
            yield Fault("data-type", f"{node.op_type} does not take {name} data at opset {opset}")
        for formal, kind in zip(schema.inputs[1:], types[1:], strict=False):
            if formal.type_str == schema.inputs[0].type_str and kind.element not in (0, data[0]):
                cause = f"at opset {opset} the sizes must be {name}, like the data"
                yield Fault("index-type", f"{cause}, but they are {type_name(kind.element)}")


def _index_faults(
    node: NodeProto, opset: int | None, types: Sequence[TensorType]
) -> Iterator[Fault]:
    """Ask the rules about sizes or bounds of these types and ranks. Their values do not matter."""
    names = BOUNDS if node.op_type == "Slice" else ["sizes"]
    for position, (name, kind) in enumerate(zip(names, types, strict=False), 1):
        if kind.is_sequence:
            yield Fault("data-type", f"{name} are a sequence, but must be a tensor", position)
            return
    dummies = [
        None if (dtype := numpy_dtype(kind.element)) is None else np.ones(_small(kind), dtype)
        for kind in types
    ]
    try:
        infer_shapes(node, (None,) * 64, *dummies, opset=opset)
    except SplitError as error:
        if error.code in ("index-type", "not-1d"):
            cause = re.sub(r"the scalar 1$", "a scalar", fault_of(error).cause)
            named = (i for i, name in enumerate(names, 1) if cause.startswith(f"{name} "))
            yield Fault(error.code, cause, next(named, 0))


def _small(kind: TensorType) -> list[int]:
    if kind.shape is None or kind.rank == 1:
        return [1]
    return [min(dim, 8) if isinstance(dim, int) else 1 for dim in kind.shape[:4]]
