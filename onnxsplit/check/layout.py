"""Arrange a report as lines of text. Each span has a role, which a terminal shows as a colour."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..model import listing, placed

if TYPE_CHECKING:
    from .report import Finding, NodeReport, Report

type Span = tuple[str, str]
type Line = tuple[int, list[Span]]

_BLANK: Line = (0, [])
_HEALTHY_SHOWN = 12
_WIDEST_LABEL = 64
_NARROWEST_LABEL = 28
_STATUS_ROLES = {0: "good", 1: "error", 3: "warning"}
_VERDICT_ROLES = {"match": "good", **dict.fromkeys(["loaded", "unsupported", "skipped"], "warning")}
_SOURCES = {
    "input": "from the input given",
    "given": "as given",
    "implied": "implied by frozen sizes",
    "default": "default",
}


def lines(report: Report, all_nodes: bool = False, width: int | None = None) -> Iterator[Line]:
    """Failures, then warnings, then the other nodes, then the summary."""
    yield from _heading(report)
    troubled = [node for node in report.nodes if node.findings or not node.ok]
    for node in sorted(troubled, key=lambda node: node.ok):
        yield from _block(node)
        yield _BLANK
    for finding in report.model_findings:
        yield 0, _finding(finding)
        yield _BLANK
    if others := [node for node in report.nodes if node.ok and not node.findings]:
        others.sort(key=lambda node: not node.was_skipped)
        yield from _table(others, len(others) if all_nodes else _HEALTHY_SHOWN, width)
        yield _BLANK
    status, colon, rest = report.summary.partition(":")
    yield 0, [(status, _STATUS_ROLES[report.status]), (colon + rest, "plain")]


def _heading(report: Report) -> Iterator[Line]:
    spans = [(report.model, "title")] if report.model else []
    versions = {"onnxruntime": report.onnxruntime_version, **report.backend_versions}
    if runtimes := [f"{name} {v}".strip() for name, v in versions.items() if v is not None]:
        against = f"against {', '.join(runtimes)}"
        spans.append((f", {against}" if spans else f"Checked {against}", "detail"))
    if spans:
        yield 0, spans
    for source, origin in _SOURCES.items():
        if dims := [f"{dim}={n.value}" for dim, n in report.dims.items() if n.source == source]:
            yield 0, [(listing(dims), "plain"), (f" ({origin})", "detail")]
    if spans or report.dims:
        yield _BLANK


def _block(node: NodeReport) -> Iterator[Line]:
    yield 0, [(node.label, "title"), (_location(node), "detail")]
    yield 2, [(_facts(node), "plain")]
    for finding in node.findings:
        yield 2, _finding(finding)
    verdicts = [("onnxruntime", "onnxruntime", node.onnxruntime, node.detail)]
    verdicts += [(name, "backend", t.verdict, t.detail) for name, t in node.backends.items()]
    for name, kind, verdict, detail in verdicts:
        is_told = any(finding.code == f"{kind}-{verdict}" for finding in node.findings)
        remark = f" ({detail})" if detail and not is_told else ""
        yield 2, [(f"{name}: ", "plain"), _verdict(verdict), (remark, "detail")]
    for note in node.notes:
        yield 2, [(note, "detail")]


def _table(nodes: list[NodeReport], limit: int, width: int | None) -> Iterator[Line]:
    shown = nodes[:limit]
    verdict_width = max(len(node.onnxruntime) for node in shown) + 2
    label_width = min(max(len(node.label) for node in shown), _WIDEST_LABEL)
    if width:
        room = width - verdict_width - 2 - max(len(_facts(node)) for node in shown)
        label_width = min(label_width, max(room, _NARROWEST_LABEL))
    for node in shown:
        label = _shortened(node, label_width) if width else node.label
        spans = [_verdict(node.onnxruntime, verdict_width), (f"{label:<{label_width}}  ", "plain")]
        yield 0, [*spans, (_facts(node) + _location(node), "detail")]
        others = [f"{n}: {t.verdict} ({t.detail})" for n, t in node.backends.items() if t.detail]
        for remark in filter(None, (node.detail, *others, *node.notes)):
            yield verdict_width + 2, [(remark, "detail")]
    if len(nodes) > limit:
        yield 0, [(f"... and {len(nodes) - limit} more with no findings (see --all)", "detail")]


def _shortened(node: NodeReport, width: int) -> str:
    """Exported names are paths, so their ends say the most."""
    head = f"{node.op_type} '..."
    is_long = node.name and len(node.label) > width > len(head)
    return head + node.label[len(head) - width :] if is_long else node.label


def _finding(finding: Finding) -> list[Span]:
    code = f" [{finding.code}] "
    return [(finding.severity, finding.severity), (code, "detail"), (finding.message, "plain")]


def _verdict(verdict: str, width: int = 0) -> Span:
    return verdict.ljust(width), _VERDICT_ROLES.get(verdict, "error")


def _location(node: NodeReport) -> str:
    return placed("", node.location)


def _facts(node: NodeReport) -> str:
    text = f"opset {node.opset}, " if node.opset else ""
    if node.input_shape is None:
        return f"{text}input shape unknown"
    symbols = node.static_shape or ()
    dims = ["?" if dim is None else str(dim) for dim in node.input_shape]
    if len(symbols) == len(dims):
        pairs = zip(symbols, dims, strict=True)
        dims = [f"{s}={dim}" if isinstance(s, str) and s != dim else dim for s, dim in pairs]
    text += f"{node.dtype or ''}[{', '.join(dims)}]"
    if node.axis is not None:
        text += f", axis {node.axis}"
    if node.sizes is not None:
        text += f" -> {listing(node.sizes) or 'no parts'}"
    if node.output_shape is not None:
        text += f" -> [{', '.join('?' if d is None else str(d) for d in node.output_shape)}]"
    return text
