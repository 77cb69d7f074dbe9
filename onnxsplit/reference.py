"""Our operators for `onnx.reference.ReferenceEvaluator(model, new_ops=OPS)`."""

from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from ._core import PreparedNode, prepare_node

__all__ = ["OPS", "Evaluator"]


class Operator(OpRun):
    """Runs a node by its model's opset."""

    op_domain = ""
    op_schema = None  # or the evaluator adds the newest opset's default attributes

    def __init__(self, onnx_node: onnx.NodeProto, run_params: dict[str, Any]) -> None:
        super().__init__(onnx_node, run_params)
        self._prepared: PreparedNode | None = None

    def _prepare(self, node: onnx.NodeProto) -> PreparedNode:
        opsets = self.run_params["opsets"]
        return prepare_node(node, opset=opsets.get("", opsets.get("ai.onnx")))

    def _with_attributes(self, values: dict[str, Any]) -> onnx.NodeProto:
        """The node as one call of its function sees it. An attribute with no value is absent."""
        node = onnx.NodeProto()
        node.CopyFrom(self.onnx_node)
        del node.attribute[:]
        for attribute in self.onnx_node.attribute:
            if not attribute.ref_attr_name:
                node.attribute.append(attribute)
            elif (value := values.get(attribute.ref_attr_name)) is not None:
                plain = np.asarray(value).tolist()
                node.attribute.append(
                    helper.make_attribute(attribute.name, plain, "", attribute.type)
                )
        return node

    # The inherited `run` refuses None for a blank output, and hides the cause of a TypeError.
    def run(self, *args: Any, linked_attributes: Any = None, **_: Any) -> tuple[Any, ...]:
        # Another node's blank output may have replaced the evaluator's None for absent inputs.
        names = self.onnx_node.input
        inputs = [value if name else None for name, value in zip(names, args, strict=False)]
        if self.has_linked_attribute:
            return tuple(self._prepare(self._with_attributes(linked_attributes or {}))(*inputs))
        return self._run(*inputs)

    def _run(self, *inputs: Any, **_: Any) -> tuple[Any, ...]:
        if self._prepared is None:
            self._prepared = self._prepare(self.onnx_node)
        return tuple(self._prepared(*inputs))


# The evaluator finds an operator by the name of its class.
class Split(Operator):
    pass


class SplitToSequence(Operator):
    pass


class Slice(Operator):
    pass


OPS: list[type[OpRun]] = [Split, SplitToSequence, Slice]


class Evaluator(ReferenceEvaluator):
    """A ReferenceEvaluator that uses OPS in local functions too, which `new_ops` does not reach."""

    def __init__(self, proto: Any, *args: Any, new_ops: Any = None, **kwargs: Any) -> None:
        super().__init__(proto, *args, **kwargs, new_ops=[*OPS, *(new_ops or [])])  # type: ignore[misc]
