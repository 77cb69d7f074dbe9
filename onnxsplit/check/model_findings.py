"""The findings that are about a model as a whole."""

from collections.abc import Iterator

from ..analysis import Analysis, wrong_stated_shapes
from ..model import Shape, counted
from .baseline import Baseline
from .report import Finding

_SHOWN = 3


def baseline_findings(baseline: Baseline) -> Iterator[Finding]:
    if baseline.target.version is None:
        message = "No node was compared with onnxruntime, which does not load: "
        yield Finding("warning", "no-onnxruntime", message + baseline.target.load_error)


def model_findings(analysis: Analysis, baseline: Baseline) -> Iterator[Finding]:
    yield from baseline_findings(baseline)
    if not (inference := analysis.inference).ok:
        event = f"failed ({inference.message})" if inference.exception else inference.message
        message = (
            f"onnx's shape inference {event}, so shapes come from the run and from what the model "
            "declares. Other tools may fail in the same way; correct any errors above first."
        )
        yield Finding("warning", "shape-inference", message)
    opset, newest = max(record.scope.opset for record in analysis.ours), baseline.newest_opset
    if newest is not None and opset > newest:
        message = (
            f"{baseline.target.title} loads opsets up to {newest}, and the model has {opset}. Its "
            f"nodes were compared at {newest}. To run the whole model, upgrade onnxruntime, or see "
            f"whether it can move with `--opset {newest}`."
        )
        yield Finding("warning", "newer-opset", message)
    if failures := analysis.blocking_failures():
        causes = [f"{subject} ({cause.rstrip('.')})" for subject, cause in failures]
        message = (
            f"The run could not compute {_first_few(causes)}. Nodes that depend on that were "
            "checked on inferred shapes, where there are any. If generated data or a time limit "
            "is the cause, pass --input, --dim or --timeout."
        )
        yield Finding("warning", "incomplete-run", message)
    if wrong := list(wrong_stated_shapes(analysis, with_run=True)):
        claims = [
            f"'{stated.name}' is declared as {_text(stated.shape)}, but is {_text(actual)}"
            for stated, actual, _ in wrong
        ]
        message = (
            f"{_first_few(list(dict.fromkeys(claims)))}. A runtime that trusts the declaration "
            "refuses the model or plans for the wrong size. Run `onnxsplit fix` to correct it."
        )
        yield Finding("warning", "stated-shape", message)


def _first_few(items: list[str]) -> str:
    hidden = [counted(len(items) - _SHOWN, "other")] if len(items) > _SHOWN else []
    return "; ".join(items[:_SHOWN] + hidden)


def _text(shape: Shape) -> str:
    return f"[{', '.join('?' if dim is None else str(dim) for dim in shape)}]"
