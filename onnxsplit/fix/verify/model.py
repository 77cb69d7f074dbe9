"""Verify a fixed model as a whole: onnx's full checker, then its outputs."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import ModelProto, NodeProto, helper

from ...analysis import Analysis
from ...model import InputError, Store, copy_of, is_random, scopes
from ...runtimes import OnnxRuntime, Target, plain_message
from ..options import FixOptions
from ..result import FixError, FixReport
from .outputs import OutputComparison


def verify_model(
    original: Analysis,
    fixed: ModelProto,
    store: Store,
    options: FixOptions,
    report: FixReport,
    has_converted: bool,
) -> Path:
    """Save the fixed model, and return its path. Raises `FixError` if it is not to be trusted.

    What was verified, and what could not be, goes into the report.
    """
    options.progress("Running onnx's checker", 0, 1)
    staged = store.save(fixed)
    fault = _checker_error(original, staged)
    if not fault:
        report.verified.insert(0, "onnx's full checker passes")
    if report.changes:
        needs_seeds = bool(_unseeded(original.model.proto))
        before = (
            store.save(_seeded(original.model.proto))
            if needs_seeds
            else store.file_of(original.model)
        )
        if fault and fault != _checker_error(original, before):
            raise _invalid("the result would not be valid", fault)
        after = store.save(_seeded(fixed)) if needs_seeds else staged
        comparison = OutputComparison(original, before, after, options, report, has_converted)
        comparison.run()
    if fault and not (comparison.result_runs if report.changes else _runs(original, staged)):
        what = "it has a fault that fix does not repair, and onnxruntime did not run the result"
        raise _invalid(what, fault)
    if fault:  # published models that run well often break some rule of another operator
        report.warnings.append(
            "onnxruntime runs the result, but it fails onnx's full checker just as the original "
            f"does, and the checker looks no further: {plain_message(fault)}"
        )
    return staged


def _runs(analysis: Analysis, path: Path) -> bool:
    try:
        feeds = analysis.sample(analysis.traces.best.lengths).feeds
    except InputError:
        return False
    return Target("onnxruntime", OnnxRuntime(), analysis.child).run(path, [feeds])[0].ran


def _checker_error(analysis: Analysis, path: Path) -> str:
    outcome = analysis.child.call(_check_fully, str(path))
    return "" if outcome.ok else outcome.message or outcome.exception


def _check_fully(path: str) -> None:
    onnx.checker.check_model(path, full_check=True)


def _invalid(what: str, fault: str) -> FixError:
    message = f"model: {what}; onnx's full checker says: {plain_message(fault)}"
    return FixError(message, code="invalid")


def _seeded(model: ModelProto) -> ModelProto:
    """A copy in which the random operators repeat themselves."""
    model = copy_of(model)
    for node in _unseeded(model):
        node.attribute.append(
            helper.make_attribute("seed", 1 if node.op_type == "Dropout" else 1.0)
        )
    return model


def _unseeded(model: ModelProto) -> Sequence[NodeProto]:
    return [
        node
        for scope in scopes(model)
        for node in scope.body.node
        if is_random(node) and all(attribute.name != "seed" for attribute in node.attribute)
    ]
