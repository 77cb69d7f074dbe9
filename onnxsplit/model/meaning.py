"""What a Split, SplitToSequence or Slice node means, even in a form that no opset allows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto

from .build import with_plain_names, without_attributes
from .nodes import BOUNDS, attribute_value, optional_input
from .tensors import Array


def intended(node: NodeProto, indices: Sequence[Any]) -> tuple[NodeProto, list[Array | None]]:
    """The node and its inputs after the data, as `opset=None` reads them with their clear meaning.

    An unknown input is None. What has no clear meaning stays as it is, for the rules to refuse.
    """
    node = with_plain_names(node, name_blanks=True)
    takes_scalar = node.op_type == "SplitToSequence"
    values = [_flattened(value, takes_scalar) for value in indices]
    if node.op_type == "Slice" and any(node.input[1:]):
        return _with_bounds_as_inputs(node, values)
    has_sizes = optional_input(node, 1) or attribute_value(node, "split") is not None
    if has_sizes and attribute_value(node, "num_outputs") == len(node.output):
        node = without_attributes(node, "num_outputs")
    return node, values


def _flattened(value: Any, takes_scalar: bool) -> Array | None:
    """A sequence of sizes, or a tensor of another rank with at most one long axis, as a vector."""
    if isinstance(value, list):
        return np.concatenate([item.ravel() for item in value] or [np.zeros(0, np.int64)])
    if value is None or (takes_scalar and value.ndim == 0):
        return value  # type: ignore[no-any-return]
    return np.ravel(value) if sum(n != 1 for n in value.shape) <= 1 else np.asarray(value)


def _with_bounds_as_inputs(
    node: NodeProto, values: list[Array | None]
) -> tuple[NodeProto, list[Array | None]]:
    """Move each attribute to its input, unless that is there already and may say otherwise."""
    for position, key in enumerate(BOUNDS):
        if not isinstance(listed := attribute_value(node, key), list):
            continue
        values += [None] * (position + 1 - len(values))
        given = values[position]
        if not optional_input(node, position + 1):
            node.input.extend([""] * (position + 2 - len(node.input)))
            node.input[position + 1], values[position] = key, np.array(listed, np.int64)
        elif given is None or given.tolist() != listed:
            continue
        node = without_attributes(node, key)
    return node, values


def is_unbind(node: NodeProto, split: Any) -> bool:
    """Whether a SplitToSequence has a scalar split of 1 and keepdims=0, as PyTorch writes `unbind`.

    The spec keeps the axis there, but PyTorch means it to go, and onnxruntime drops it.
    """
    if not optional_input(node, 1) or attribute_value(node, "keepdims", 1):
        return False
    return isinstance(split, np.ndarray) and split.ndim == 0 and bool(split == 1)


def is_from_pytorch(model: ModelProto) -> bool:
    """Whether an unbind in this model is known to mean that the axis goes."""
    return model.producer_name == "pytorch"
