"""Check one node on the caller's arrays."""

import atexit
import functools
import os
import threading
from collections.abc import Sequence

from numpy.typing import ArrayLike
from onnx import NodeProto

from ..analysis import Cut, form_faults
from ..isolation import DEFAULT_TIMEOUT, Child, checked_timeout
from ..model import (
    Array,
    InputError,
    TensorType,
    build_model,
    form_error,
    versions,
    with_plain_names,
)
from ..operators import OPERATORS, is_op
from ..runtimes import Judgement, SpecRuntime, Target, open_targets
from ..samples import onnx_array
from .baseline import Baseline
from .entries import add_baseline, add_findings, add_shapes, new_entry
from .findings import node_findings
from .model_findings import baseline_findings
from .report import Report
from .targets import add_target_verdict


def check_node(
    node: NodeProto,
    inputs: Sequence[ArrayLike | None],
    *,
    opset: int | None = None,
    backends: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Check a node against the spec, and compare onnxruntime's outputs with ours, bit for bit.

    `inputs` are as for `run_node`. With `opset=None`, the newest opset that has the node's form is
    used. `backends` names further runtimes. A broken rule is a finding, not an exception.
    """
    if not isinstance(node, NodeProto):
        raise TypeError(f"expected an onnx.NodeProto, got {type(node).__name__}")
    entry, node = new_entry(node, opset), with_plain_names(node)
    arrays = _aligned(node, inputs)
    types = [TensorType() if array is None else TensorType.of_array(array) for array in arrays]
    data, *indices = arrays or [None]
    first = next(iter(types), TensorType())
    cut = Cut(node, first.element, first.shape, tuple(indices), (False,) * len(indices))
    if data is None or not is_op(node, *OPERATORS):
        add_findings(entry, node_findings(node, opset, [], [cut], cut))
        return Report([entry])
    entry.opset = opset = _fitting_opset(node, types) if opset is None else opset
    add_findings(entry, node_findings(node, opset, types, [cut], cut))
    add_shapes(entry, cut)
    child, lock = _shared_child(os.getpid())
    with lock, open_targets(backends, None, timeout) as targets:
        child.timeout = checked_timeout(timeout)
        baseline = Baseline(child)
        add_baseline(entry, baseline, [cut], data=data)
        for target in targets:
            add_target_verdict(entry, target, _on_target(cut, opset, data, target, child), "")
    return Report([entry], None, baseline.target.version, {}, list(baseline_findings(baseline)))


def _on_target(cut: Cut, opset: int, data: Array, target: Target, child: Child) -> Judgement:
    """Sizes and bounds go in as constants, which is how most models have them."""
    node, feeds = cut.node, {"x0": data}
    constants = {n: v for n, v in zip(node.input[1:], cut.indices, strict=True) if n}
    kind = TensorType(cut.element, None, node.op_type == "SplitToSequence")
    shapes = cut.parts if cut.parts and not kind.is_sequence else [None] * len(node.output)
    outputs = {n: kind._replace(shape=s) for n, s in zip(node.output, shapes, strict=True) if n}
    model = build_model([node], {"x0": TensorType.of_array(data)}, outputs, opset, constants)
    (meant,) = Target("the spec", SpecRuntime(), child).run(model, [feeds])
    if not meant.ran:
        return Judgement("skipped", "the node has no valid result")
    return target.run(model, [feeds])[0].judge(meant.outputs, tolerance=0)


@functools.cache
def _shared_child(pid: int) -> tuple[Child, threading.Lock]:
    """Starting a child takes hundreds of times as long as a check. A fork gets its own."""
    child = Child()
    atexit.register(lambda: child.close() if os.getpid() == pid else None)
    return child, threading.Lock()


def _aligned(node: NodeProto, inputs: Sequence[ArrayLike | None]) -> list[Array | None]:
    """One entry for each of the node's inputs, with None for the absent ones."""
    if not isinstance(inputs, Sequence):
        raise TypeError(f"inputs must be a list of arrays, got {type(inputs).__name__}")
    given = [onnx_array(value) for value in inputs if value is not None]
    named = sum(map(bool, node.input))
    if len(given) != named:
        raise InputError(f"expected {named} input values, one per named input, got {len(given)}")
    values = iter(given)
    return [next(values) if name else None for name in node.input]


def _fitting_opset(node: NodeProto, types: Sequence[TensorType]) -> int:
    """The newest version of the operator that takes the node's form, and if possible its types."""
    return max(
        reversed(versions(node.op_type)),
        key=lambda opset: (not form_error(node, opset), not any(form_faults(node, opset, types))),
    )
