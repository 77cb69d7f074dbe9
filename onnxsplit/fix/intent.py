"""What a node means, whatever form it is in."""

from onnx import NodeProto, helper

from ..model import attribute_value, constant_value, form_error, is_unbind, optional_input, scopes
from ..model.flatten import FlatModel
from ..operators import is_op
from .protos import without_attributes
from .result import FixError


def intended(node: NodeProto, opset: int) -> NodeProto:
    """The node in a form that `opset=None` reads with the meaning that its author had."""
    errors = form_error(node, opset), form_error(node, None)
    codes = {error.code for error in errors if error}
    if "sizes-and-num-outputs" in codes:
        if (count := attribute_value(node, "num_outputs")) != len(node.output):
            raise FixError(
                f"it has sizes for {len(node.output)} outputs, but num_outputs={count}, and which "
                "of them is meant is unknown",
                code="sizes-and-num-outputs",
            )
        return without_attributes(node, "num_outputs")
    if "no-sizes" in codes:
        node = without_attributes(node, "num_outputs")
        node.attribute.append(helper.make_attribute("num_outputs", len(node.output)))
    return node


def read_unbinds(flat: FlatModel, producer: str) -> bool:
    """PyTorch writes `unbind` as split=1 with keepdims=0, and means the axis to be dropped.

    Drop the split of such nodes, and return whether there was one.
    """
    found = False
    for scope in scopes(flat.proto) if producer == "pytorch" else ():
        for node in scope.body.node:
            if is_op(node, "SplitToSequence") and is_unbind(
                node, constant_value(scope, optional_input(node, 1), flat)
            ):
                del node.input[1:]
                found = True
    return found
