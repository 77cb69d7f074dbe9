"""The result of a check."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from ..model import Length, Shape, counted, printable
from . import layout

Verdict: TypeAlias = Literal["match", "mismatch", "rejected", "crashed", "unsupported", "skipped"]
FAILING_VERDICTS = ("crashed", "mismatch", "rejected")


@dataclass(frozen=True)
class Finding:
    """A fault or a risk. `message` says what is wrong and what to do."""

    severity: Literal["error", "warning"]
    code: str
    message: str


@dataclass(frozen=True)
class Difference:
    """The first element that onnxruntime gets wrong. The values are text, to keep NaN's bits."""

    part: int
    index: tuple[int, ...]
    expected: str
    actual: str


@dataclass
class NodeReport:
    """One Split, SplitToSequence or Slice node. What is unknown or does not apply is None."""

    name: str
    op_type: str
    label: str  # tells a node with no name by its first output
    location: tuple[str, ...] = ()
    opset: int | None = None
    dtype: str | None = None
    static_shape: Shape | None = None
    input_shape: Shape | None = None
    axis: int | None = None
    sizes: list[int] | None = None
    output_shape: Shape | None = None
    findings: list[Finding] = field(default_factory=list)
    onnxruntime: Verdict = "skipped"
    detail: str = ""
    difference: Difference | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        has_error = any(finding.severity == "error" for finding in self.findings)
        return not has_error and self.onnxruntime not in FAILING_VERDICTS


@dataclass(repr=False)
class Report:
    """What `check_model` or `check_node` found. Print it, or read `ok` and `nodes`."""

    nodes: list[NodeReport]
    model: str | None = None
    onnxruntime_version: str | None = None
    dims: dict[str, Length] = field(default_factory=dict)
    model_findings: list[Finding] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """No node has an error, and onnxruntime mismatches, rejects or crashes on none."""
        return all(node.ok for node in self.nodes)

    @property
    def findings(self) -> list[Finding]:
        """The findings of every node, then those about the model as a whole."""
        return [finding for node in self.nodes for finding in node.findings] + self.model_findings

    @property
    def summary(self) -> str:
        """The report in one line."""
        if not self.nodes:
            return "OK: no Split, SplitToSequence or Slice nodes"
        severities = Counter(finding.severity for finding in self.findings)
        verdicts = Counter(node.onnxruntime for node in self.nodes)
        return (
            f"{'OK' if self.ok else 'FAILED'}: {counted(len(self.nodes), 'node')}, "
            f"{counted(severities['error'], 'error')}, "
            f"{counted(severities['warning'], 'warning')}; onnxruntime: "
            + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        )

    def to_dict(self) -> dict[str, Any]:
        """The object that `onnxsplit check --json` prints."""
        return {
            "model": self.model,
            "ok": self.ok,
            "summary": self.summary,
            "onnxruntime_version": self.onnxruntime_version,
            "dims": {name: length._asdict() for name, length in self.dims.items()},
            "model_findings": [asdict(finding) for finding in self.model_findings],
            "nodes": [asdict(node, dict_factory=_with_lists) for node in self.nodes],
        }

    def __bool__(self) -> bool:
        """So that `assert check_model(...)` cannot pass by accident."""
        return self.ok

    def __repr__(self) -> str:
        return "\n".join(
            " " * indent + printable("".join(text for text, _ in spans))
            for indent, spans in layout.lines(self)
        )


def _with_lists(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in items}
