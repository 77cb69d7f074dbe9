"""Read a single node."""

from typing import Any

from onnx import NodeProto, helper

from .._core import SplitError, prepare_node
from ..operators import is_op

BOUNDS = ("starts", "ends", "axes", "steps")  # Slice's inputs after the data, or its attributes
_RANDOM = (
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)


def attribute_value(node: NodeProto, name: str, default: Any = None) -> Any:
    """The value of a node's attribute. A reference to a function's attribute has none."""
    for attribute in node.attribute:
        if attribute.name == name and not attribute.ref_attr_name:
            if attribute.type:
                return helper.get_attribute_value(attribute)
            # The first IR version did not record an attribute's type.
            return attribute.i if attribute.HasField("i") else list(attribute.ints)
    return default


def optional_input(node: NodeProto, position: int) -> str:
    return node.input[position] if position < len(node.input) else ""


def has_references(node: NodeProto) -> bool:
    """Whether the node takes an attribute from the call of its function."""
    return any(attribute.ref_attr_name for attribute in node.attribute)


def form_error(node: NodeProto, opset: int | None) -> SplitError | None:
    """The rule that the node's inputs, outputs and attributes break, if any."""
    try:
        prepare_node(node, opset=opset)
    except SplitError as error:
        return error
    return None


def is_random(node: NodeProto) -> bool:
    """Whether the node may draw random numbers. Dropout does if it has a `training_mode`."""
    return is_op(node, *_RANDOM) or (is_op(node, "Dropout") and bool(optional_input(node, 2)))
