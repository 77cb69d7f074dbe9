"""Check one node on the caller's arrays."""

import atexit
import functools
import os
import threading
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike
from onnx import NodeProto

from ..child import DEFAULT_TIMEOUT, Child
from ..model import Array, InputError, element_type, onnx_array, versions
from ..operators import OPERATORS, is_op
from .case import Case, renamed
from .describe import add_findings, add_shapes, new_entry
from .findings import form_findings, is_valid, value_findings
from .report import Report
from .verdicts import Judge


def check_node(
    node: NodeProto,
    inputs: Sequence[ArrayLike | None],
    *,
    opset: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Check a node against the spec, and compare onnxruntime's outputs with ours, bit for bit.

    `inputs` are as for `run_node`. With `opset=None`, the newest opset that has the node's form is
    used. A broken rule is a finding, not an exception.
    """
    if not isinstance(node, NodeProto):
        raise TypeError(f"expected an onnx.NodeProto, got {type(node).__name__}")
    entry, node = new_entry(node, opset), renamed(node)
    data, *indices = _aligned(node, inputs) or [None]
    if data is None or not is_op(node, *OPERATORS):
        add_findings(entry, form_findings(node, opset))
        return Report([entry])
    element = element_type(data.dtype)
    case = Case(node, opset, element, data.shape, tuple(indices), (False,) * len(indices))
    if opset is None:
        case = _at_fitting_opset(case)
    entry.opset = case.opset
    add_findings(entry, [*form_findings(node, case.opset, element), *value_findings(case)])
    add_shapes(entry, case)
    child, lock = _shared_child(os.getpid())
    with lock:
        child.timeout = timeout
        judge = Judge(child)
        judge.decide(entry, [case], data)
    return Report([entry], onnxruntime_version=judge.version, model_findings=judge.findings)


@functools.cache
def _shared_child(pid: int) -> tuple[Child, threading.Lock]:
    """Starting a child takes hundreds of times as long as a check. A fork gets its own."""
    child = Child()
    atexit.register(child.close)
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


def _at_fitting_opset(case: Case) -> Case:
    """The newest version of the operator that takes the node's form, and if possible its types."""
    cases = [replace(case, opset=opset) for opset in reversed(versions(case.node.op_type))]
    return max(cases, key=lambda case: (case.reading_opset is not None, is_valid(case)))
