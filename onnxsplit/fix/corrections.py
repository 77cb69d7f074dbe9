"""Operators that onnx's reference evaluator gets wrong, which would be blamed on a fixed model."""

import math
from collections.abc import Sequence
from typing import Any

from onnx import GraphProto, helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from ..check.control import CONTROL_FLOW, Steps
from ..check.values import Origin, Value
from ..model import attribute_value

SOFTMAX_PER_AXIS = 13
_SCAN_WITHOUT_BATCH = 9


class _Repeated(OpRun):
    """The reference joins a Loop's scan outputs along an axis that they already have, skips a Loop
    with no condition, and lacks Scan's axes and directions."""

    op_schema = None
    body: ReferenceEvaluator

    def need_context(self) -> bool:
        return True

    def _run(self, *inputs: Any, context: Any = None, **attributes: Any) -> Any:
        def run_body(graph: GraphProto, values: Sequence[Value]) -> Steps:
            yield from ()
            feeds = {i.name: value.data for i, value in zip(graph.input, values, strict=True)}
            return [Value(data, Origin.REAL) for data in self.body.run(None, context | feeds)]

        values = [None if data is None else Value(data, Origin.REAL) for data in inputs]
        try:
            next(CONTROL_FLOW[self.onnx_node.op_type](self.onnx_node, values, run_body))
        except StopIteration as end:  # at once, since the body yields nothing
            if len(end.value) < len(self.onnx_node.output):
                raise ValueError("with no iteration, a scan output has no known shape") from None
            return tuple(value.data for value in end.value)


class _Flattening(OpRun):
    """The older Softmax and its kin span all axes from `axis` on; the reference takes only one."""

    op_schema = None

    def _run(self, data: Any, **attributes: Any) -> Any:
        axis = attribute_value(self.onnx_node, "axis", 1)
        rows = data.reshape(math.prod(data.shape[:axis]), math.prod(data.shape[axis:]))
        node = helper.make_node(self.onnx_node.op_type, ["x"], ["y"], axis=1)
        results: Any = ReferenceEvaluator(node).run(None, {"x": rows})
        return (results[0].reshape(data.shape),)


def corrected_ops(opset: int) -> list[type[OpRun]]:
    """Classes for the evaluator's `new_ops`."""
    bases: dict[str, type[OpRun]] = {"Loop": _Repeated}
    if opset >= _SCAN_WITHOUT_BATCH:
        bases["Scan"] = _Repeated
    if opset < SOFTMAX_PER_AXIS:
        bases |= dict.fromkeys(["Softmax", "LogSoftmax", "Hardmax"], _Flattening)
    return [type(op_type, (base,), {}) for op_type, base in bases.items()]
