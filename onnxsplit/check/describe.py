"""Fill in the entry of a node."""

from collections.abc import Iterable

from onnx import NodeProto

from ..model import as_text, node_label, type_name
from .case import Case
from .report import Finding, NodeReport


def new_entry(node: NodeProto, opset: int | None, location: tuple[str, ...] = ()) -> NodeReport:
    return NodeReport(as_text(node.name), as_text(node.op_type), node_label(node), location, opset)


def add_findings(entry: NodeReport, findings: Iterable[Finding]) -> None:
    """Keep the first finding of each code, errors first: a loop repeats one fault many times."""
    by_code = {finding.code: finding for finding in entry.findings}
    for finding in findings:
        by_code.setdefault(finding.code, finding)
    entry.findings = sorted(by_code.values(), key=lambda finding: finding.severity != "error")


def add_shapes(entry: NodeReport, case: Case) -> None:
    entry.dtype = type_name(case.element) if case.element else None
    entry.input_shape, entry.axis, entry.sizes = case.shape, case.axis, case.sizes
    if case.node.op_type == "Slice" and case.parts:
        entry.output_shape = case.parts[0]
