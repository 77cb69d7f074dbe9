"""The result of a check."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from ..model import Shape, counted, printable
from ..runtimes import Judgement, Verdict
from ..samples import Difference, Length
from . import layout
from .baseline import TOO_LARGE
from .codes import SKIPPED


@dataclass(frozen=True)
class Finding:
    """A fault or a risk. `message` says what is wrong and what to do."""

    severity: Literal["error", "warning"]
    code: str
    message: str

    @property
    def is_problem(self) -> bool:
        """An error is, and so is a valid node that a runtime gets wrong."""
        is_verdict = self.code.startswith(("onnxruntime-", "backend-"))
        return self.severity == "error" or (is_verdict and self.code != "backend-not-run")


@dataclass(frozen=True)
class TargetReport:
    """What one target made of a node, or of the whole model."""

    verdict: Verdict
    detail: str = ""
    difference: Difference | None = None

    @classmethod
    def of(cls, judgement: Judgement) -> Self:
        return cls(judgement.verdict, judgement.detail, judgement.difference)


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
    backends: dict[str, TargetReport] = field(default_factory=dict)
    is_reachable: bool = True

    @property
    def ok(self) -> bool:
        return not any(finding.is_problem for finding in self.findings)

    @property
    def was_skipped(self) -> bool:
        """Whether the model can reach the node, and something was not asked about it."""
        verdicts = self.onnxruntime, *(target.verdict for target in self.backends.values())
        return self.is_reachable and "skipped" in verdicts


@dataclass(repr=False)
class Report:
    """What `check_model` or `check_node` found. Print it, or read `ok` and `nodes`."""

    nodes: list[NodeReport]
    model: str | None = None
    onnxruntime_version: str | None = None
    dims: dict[str, Length] = field(default_factory=dict)
    model_findings: list[Finding] = field(default_factory=list)
    backends: dict[str, TargetReport] = field(default_factory=dict)  # on the whole model
    backend_versions: dict[str, str] = field(default_factory=dict)
    strict: bool = False
    ignored: frozenset[str] = frozenset()

    @property
    def status(self) -> int:
        """The exit status: 1 for a problem, 3 if something was not checked, and otherwise 0."""
        counted_in = (finding for finding in self.findings if finding.code not in self.ignored)
        if any(self.strict or finding.is_problem for finding in counted_in):
            return 1
        return 3 if self._gaps() and SKIPPED not in self.ignored else 0

    @property
    def ok(self) -> bool:
        """Every node was checked, and none has a problem."""
        return self.status == 0

    @property
    def findings(self) -> list[Finding]:
        """The findings of every node, then those about the model as a whole."""
        return [finding for node in self.nodes for finding in node.findings] + self.model_findings

    @property
    def summary(self) -> str:
        """The report in one line."""
        word = {0: "OK", 1: "FAILED", 3: "INCOMPLETE"}[self.status]
        severities = Counter(finding.severity for finding in self.findings)
        counts = (
            f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}"
        )
        parts = ["no Split, SplitToSequence or Slice nodes"]
        if self.nodes:
            parts = [f"{counted(len(self.nodes), 'node')}, {counts}"]
            parts.append(f"onnxruntime: {_tally(node.onnxruntime for node in self.nodes)}")
        for name in dict.fromkeys([*self.backends, *(n for e in self.nodes for n in e.backends)]):
            verdicts = [_tally(node.backends[name].verdict for node in self.nodes)]
            verdicts += [f"whole model {w.verdict}" for w in [self.backends.get(name)] if w]
            parts.append(f"{name}: {', '.join(filter(None, verdicts))}")
        if any(target.verdict == "loaded" for target in self.backends.values()):
            parts.append("where it says loaded, no values were compared")
        present = [finding.code for finding in self.findings] + ([SKIPPED] if self._gaps() else [])
        if ignored := sorted(self.ignored.intersection(present)):
            parts.append(f"ignored: {', '.join(ignored)}")
        remedy = f". {self._remedy()}, or --ignore skipped" if self.status == 3 else ""
        return f"{word}: {'; '.join(parts)}{remedy}"

    def _gaps(self) -> bool:
        whole = (target.verdict == "skipped" for target in self.backends.values())
        return any(node.was_skipped for node in self.nodes) or any(whole)

    def _remedy(self) -> str:
        if self.onnxruntime_version is None:
            return "Install onnxruntime"
        if any(node.detail == TOO_LARGE for node in self.nodes):
            return "Pass smaller lengths with --dim"
        return "Pass --input or --dim, declare the shape behind a custom operator"

    def to_dict(self) -> dict[str, Any]:
        """The object that `onnxsplit check --json` prints."""
        return {
            "model": self.model,
            "ok": self.ok,
            "status": self.status,
            "summary": self.summary,
            "onnxruntime_version": self.onnxruntime_version,
            "dims": {name: length._asdict() for name, length in self.dims.items()},
            "model_findings": [asdict(finding) for finding in self.model_findings],
            "backends": {
                name: asdict(target, dict_factory=_plain) | {"version": self.backend_versions[name]}
                for name, target in self.backends.items()
            },
            "nodes": [asdict(node, dict_factory=_plain) for node in self.nodes],
        }

    def __bool__(self) -> bool:
        """So that `assert check_model(...)` cannot pass by accident."""
        return self.ok

    def __repr__(self) -> str:
        return "\n".join(
            " " * indent + printable("".join(text for text, _ in spans))
            for indent, spans in layout.lines(self)
        )


def _tally(verdicts: Iterable[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())


def _plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in items}
