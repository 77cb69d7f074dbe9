"""Ask the child for onnxruntime's verdict on each case."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..child import INSTALL_HINT, Child, has_onnxruntime
from ..model import Array, numpy_dtype
from .case import Case
from .difference import Comparison
from .findings import is_valid
from .report import FAILING_VERDICTS, Finding, NodeReport

_SHRINK_ABOVE = 2**18
_MAX_ELEMENTS = 2**27
_MAX_PARTS = 2**17
_WORST_FIRST = (*FAILING_VERDICTS, "unsupported", "match", "skipped")


class Judge:
    """Compares cases with onnxruntime. Cases that differ only in names are run once."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._seen: dict[Hashable, Comparison] = {}
        self.version: str | None = None
        self.newest_opset = 0
        self.findings: list[Finding] = []
        cause = "is not installed"
        if has_onnxruntime():
            # A limit that is meant for one node may be too short for the first import.
            limit = max(child.timeout, 60)
            outcome = child.call("onnxsplit.child.runtime:describe", timeout=limit)
            if outcome.ok:
                self.version, self.newest_opset = outcome.value
                return
            cause = f"does not load ({outcome.message})"
        message = f"onnxruntime {cause}, so no node was compared with it. Run: {INSTALL_HINT}"
        self.findings.append(Finding("warning", "no-onnxruntime", message))

    def decide(self, report: NodeReport, cases: Sequence[Case], data: Array | None = None) -> None:
        """Enter the worst verdict among the cases in the report."""
        if not self.version or not cases:
            return
        results = [(self._compare(case, data), case) for case in cases]
        result, case = min(results, key=lambda pair: _WORST_FIRST.index(pair[0].verdict))
        report.onnxruntime, report.detail, report.difference = result
        if result.verdict in FAILING_VERDICTS and is_valid(case):
            report.findings.append(self._departure(result, case))

    def _compare(self, case: Case, data: Array | None) -> Comparison:
        if numpy_dtype(case.element) is None:
            return Comparison("skipped", "this onnx release does not know the element type")
        if data is None:
            case = _shrunk(case)
            if case.element_count > _MAX_ELEMENTS or len(case.parts or ()) > _MAX_PARTS:
                return Comparison("skipped", "over the limit of 2**27 elements or 2**17 parts")
        key = case.key()
        if key not in self._seen:
            self._seen[key] = self._observe(case, data)
        return self._seen[key]

    def _observe(self, case: Case, data: Array | None) -> Comparison:
        # replace() leaves the cached shapes out of the message.
        outcome = self._child.call("onnxsplit.check.compare:compare", replace(case), data)
        if outcome.status == "raised":
            return Comparison("skipped", f"{outcome.exception}: {outcome.message}")
        if not outcome.ok:
            return Comparison("crashed", f"its process {outcome.message}")
        comparison: Comparison = outcome.value
        return comparison

    def _departure(self, result: Comparison, case: Case) -> Finding:
        action = {"crashed": "crashes", "mismatch": "gives another result", "rejected": "fails"}
        message = (
            f"onnxruntime {self.version} departs from the spec: the node is valid, but it "
            f"{action[result.verdict]} on shape {case.shape} ({result.detail.rstrip('.')}). "
            f"{_remedy(case)}"
        )
        return Finding("warning", f"onnxruntime-{result.verdict}", message)


def _remedy(case: Case) -> str:
    if case.is_unbind:
        return "If the axis is meant to go, as in PyTorch's unbind, remove the `split` input."
    action = "Rewrite the bounds" if case.node.op_type == "Slice" else "Try `onnxsplit fix`"
    return f"{action}, or use another release of onnxruntime."


def _shrunk(case: Case) -> Case:
    """Shorten the axes that the node does not cut, from the front, until the input is small."""
    if case.element_count <= _SHRINK_ABOVE:
        return case
    is_slice = case.node.op_type == "Slice" and not case.error
    cut = {axis for _, _, axis, _ in case.bounds()} if is_slice else {case.axis}
    for axis, dim in enumerate(case.shape):
        if axis not in cut and isinstance(dim, int) and case.element_count > _SHRINK_ABOVE:
            case = replace(case, shape=(*case.shape[:axis], min(dim, 2), *case.shape[axis + 1 :]))
    return case
