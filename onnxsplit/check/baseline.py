"""Compare one node in onnxruntime with our own operators, bit for bit."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core import run_node
from ..analysis import Cut
from ..isolation import Child
from ..model import Array, TensorType, build_model, numpy_dtype, schema_at, with_plain_names
from ..runtimes import Judgement, OnnxRuntime, Target, newest_opset, run_here
from ..samples import generate

_SHRINK_ABOVE, _MAX_ELEMENTS, _MAX_PARTS = 2**18, 2**27, 2**17
TOO_LARGE = "over the limit of 2**27 elements or 2**17 parts"


class Baseline:
    """onnxruntime's verdict on each cut. Cuts that differ only in names are run once."""

    def __init__(self, child: Child) -> None:
        self.target = Target("onnxruntime", OnnxRuntime(), child)
        self._seen: dict[Hashable, Judgement] = {}

    @cached_property
    def newest_opset(self) -> int | None:
        return self.target.child.call(newest_opset).value if self.target.version else None

    def judge(self, cut: Cut, opset: int, is_valid: bool, data: Array | None = None) -> Judgement:
        """Compare on `data`, or else on a test pattern of the cut's shape."""
        if not self.target.version:
            return Judgement("skipped")
        if numpy_dtype(cut.element) is None:
            return Judgement("skipped", "this onnx release does not know the element type")
        if data is None:
            cut = _shrunk(cut)
            if cut.element_count > _MAX_ELEMENTS or len(cut.parts or ()) > _MAX_PARTS:
                return Judgement("skipped", TOO_LARGE)
        if (key := (cut.key(), opset)) not in self._seen:
            outcome = self.target.child.call(_compare, cut, opset, is_valid, data)
            failure = Judgement("crashed", f"its process {outcome.message}")
            if outcome.status == "raised":
                failure = Judgement("skipped", f"{outcome.exception}: {outcome.message}")
            self._seen[key] = outcome.value or failure
        return self._seen[key]


def _shrunk(cut: Cut) -> Cut:
    """Shorten the axes that the node does not cut, from the front, until the input is small."""
    kept = {cut.axis, *(bounds.axis for bounds in cut.ranges or ())}
    for axis, dim in enumerate(cut.shape or ()):
        if axis not in kept and isinstance(dim, int) and cut.element_count > _SHRINK_ABOVE:
            cut = cut.with_length(min(dim, 2), axis)
    return cut


def _compare(cut: Cut, opset: int, is_valid: bool, data: Array | None) -> Judgement:
    """This runs in the child, so that large data need not cross the pipe."""
    loaded = min(opset, newest_opset())
    schemas = schema_at(cut.node.op_type, opset), schema_at(cut.node.op_type, loaded)
    if len({schema and schema.since_version for schema in schemas}) > 1:
        return Judgement("unsupported", f"it loads opsets up to {loaded}")
    if data is None:  # a model's own values are often zeros, which hide a misplaced element
        data = generate(cut.element, TensorType(0, cut.shape).concrete_shape({}), "bits")
    node, feeds, constants = with_plain_names(cut.node), {"x0": data}, dict[str, Array]()
    for name, value, is_constant in zip(node.input[1:], cut.indices, cut.constant, strict=True):
        if value is not None:  # onnxruntime also reads constants when it loads a model
            (constants if is_constant and isinstance(value, np.ndarray) else feeds)[name] = value
    inputs = {name: _type_of(value) for name, value in feeds.items()}
    model = build_model([node], inputs, list(filter(None, node.output)), loaded, constants)
    result = run_here(OnnxRuntime(), model, feeds)
    if not result.ran:
        return result.judge([])
    if not is_valid:
        return Judgement("mismatch", "it runs this node, which the spec forbids")
    expected = run_node(node, [data, *cut.indices], opset=opset)
    return replace(result, outputs=_parts(result.outputs)).judge(_parts(expected))


def _type_of(value: Any) -> TensorType:
    if isinstance(value, list):
        return TensorType(TensorType.of_array(value[0]).element, None, is_sequence=True)
    return TensorType.of_array(value)


def _parts(outputs: Sequence[Any]) -> list[Array]:
    is_sequence = bool(outputs) and isinstance(outputs[0], list)
    return outputs[0] if is_sequence else [part for part in outputs if part is not None]
