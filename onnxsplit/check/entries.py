"""Fill in the report's entry for one node."""

from collections.abc import Iterable, Sequence

from onnx import NodeProto

from ..analysis import Cut
from ..model import Array, as_text, node_label, type_name
from ..runtimes import FAILING_VERDICTS, worst
from .baseline import Baseline
from .report import Finding, NodeReport

ACTIONS = {
    "crashed": "crashes",
    "mismatch": "gives another result",
    "rejected": "fails",
    "unsupported": "lacks support",
}


def new_entry(node: NodeProto, opset: int | None, location: tuple[str, ...] = ()) -> NodeReport:
    return NodeReport(as_text(node.name), as_text(node.op_type), node_label(node), location, opset)


def add_findings(entry: NodeReport, findings: Iterable[Finding]) -> None:
    """Keep the first finding of each code, errors first: a loop repeats one fault many times."""
    by_code = {finding.code: finding for finding in entry.findings}
    for finding in findings:
        by_code.setdefault(finding.code, finding)
    entry.findings = sorted(by_code.values(), key=lambda finding: finding.severity != "error")


def add_shapes(entry: NodeReport, cut: Cut) -> None:
    entry.dtype = type_name(cut.element) if cut.element else None
    entry.input_shape, entry.axis, entry.sizes = cut.shape, cut.axis, cut.sizes
    if cut.node.op_type == "Slice" and cut.parts and cut.shape is not None:
        entry.output_shape = cut.parts[0]


def add_baseline(
    entry: NodeReport,
    baseline: Baseline,
    cuts: Sequence[Cut],
    from_pytorch: bool = False,
    data: Array | None = None,
) -> None:
    """Enter onnxruntime's worst verdict among the cuts. The entry must have its errors already."""
    assert entry.opset is not None
    codes = {finding.code for finding in entry.findings if finding.severity == "error"}
    has_valid_form = codes <= {cut.fault.code for cut in cuts if cut.fault}
    results = [baseline.judge(c, entry.opset, has_valid_form and not c.fault, data) for c in cuts]
    skipped = [result for result in results if result.verdict == "skipped"]
    result = worst(results) if any(r.is_fault for r in results) or not skipped else skipped[0]
    entry.onnxruntime, entry.detail = result.verdict, result.detail
    entry.difference = result.difference
    if result.verdict in FAILING_VERDICTS:
        cut = cuts[results.index(result)]
        if has_valid_form and not cut.fault:
            message = (
                f"{baseline.target.title} departs from the spec: the node is valid, but it "
                f"{ACTIONS[result.verdict]} on shape {cut.shape} ({result.detail.rstrip('.')}). "
                f"{_remedy(cut, from_pytorch)}"
            )
            entry.findings.append(Finding("warning", f"onnxruntime-{result.verdict}", message))


def _remedy(cut: Cut, from_pytorch: bool) -> str:
    if cut.is_unbind and from_pytorch:
        return "Run `onnxsplit fix` to drop the axis, as PyTorch's unbind means."
    if cut.is_unbind:
        return "If the axis is meant to go, as in PyTorch's unbind, remove the `split` input."
    if cut.node.op_type == "Slice":
        return "Rewrite the bounds, or use another release of onnxruntime."
    if cut.equal_parts or "" in cut.node.output or cut.node.op_type == "SplitToSequence":
        return "Run `onnxsplit fix`, or use another release of onnxruntime."
    return "Use another release of onnxruntime."
