"""Check every Split, SplitToSequence and Slice node of a model."""

import os
from collections.abc import Iterator, Mapping

from numpy.typing import ArrayLike
from onnx import ModelProto

from ..child import DEFAULT_TIMEOUT, Child
from ..model import (
    Analysis,
    LoadedModel,
    Progress,
    Site,
    TensorType,
    Use,
    analyze,
    constant_value,
    counted,
    given_inputs,
    has_references,
    load_model,
    no_progress,
)
from .case import renamed
from .describe import add_findings, add_shapes, new_entry
from .evidence import named_shape, weigh
from .findings import form_findings, value_findings
from .report import Finding, NodeReport, Report
from .survey import Run, Survey
from .verdicts import Judge

_FAILURES_SHOWN = 3


def check_model(
    model_or_path: ModelProto | str | os.PathLike[str],
    inputs: Mapping[str, ArrayLike] | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> Report:
    """Check each node against the spec, and compare it with onnxruntime, bit for bit.

    The model is run to learn the shapes, on `inputs` (by name) and on generated data for the rest.
    `dims` gives lengths to symbolic dimensions. `timeout` limits each step in the child process, in
    seconds. `progress(stage, done, total)` is called as the work goes on.

    Raises `ValueError` if the model cannot be read, or `inputs` or `dims` do not fit it.
    """
    with Child(timeout) as child:
        return check_loaded(load_model(model_or_path), child, inputs, dims, progress)


def check_loaded(
    model: LoadedModel,
    child: Child,
    inputs: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, int] | None = None,
    progress: Progress | None = None,
) -> Report:
    """`check_model` for a caller that has a child already."""
    progress = progress or no_progress
    given = given_inputs(model.proto.graph, inputs)
    progress("Inferring shapes", 0, 1)
    judge = Judge(child)
    analysis = analyze(model, child)
    survey = Survey(analysis, child, judge.version is not None, progress)
    run = survey.run(model.proto.graph, given, dims)
    nodes = []
    for done, site in enumerate(analysis.sites):
        progress("Comparing nodes", done, len(analysis.sites))
        nodes.append(_check_site(site, model, run, survey, judge))
    findings = [*judge.findings, *_model_findings(analysis, run, judge)] if nodes else []
    path = str(model.path) if model.path else None
    return Report(nodes, path, judge.version, run.lengths, findings)


def _check_site(
    site: Site, model: LoadedModel, run: Run, survey: Survey, judge: Judge
) -> NodeReport:
    entry = new_entry(site.node, site.scope.opset, site.scope.path)
    if site.scope.function is None and has_references(site.node):
        # The flat copy has lost the attribute, as if a call had left it out.
        add_findings(entry, form_findings(renamed(site.node), site.scope.opset))
    cases = []
    for use in site.uses or _uncalled_use(site, model):
        evidence = weigh(use, run, survey)
        add_findings(entry, evidence.findings)
        entry.notes = list(dict.fromkeys(entry.notes + evidence.notes))
        cases += [(case, use) for case in evidence.cases]
    if cases:
        case, use = next((pair for pair in cases if any(value_findings(pair[0]))), cases[0])
        add_shapes(entry, case)
        entry.static_shape = named_shape(use)
    runnable = {case.key(): case for case, _ in cases if case.is_known}
    judge.decide(entry, list(runnable.values()))
    if len(runnable) > 1:
        entry.notes.append(
            f"One of {len(runnable)} different cases, from loops or calls, is shown."
        )
    if not site.uses:
        entry.detail = "nothing calls this function"
    elif not runnable and judge.version:
        entry.detail = "its input's shape, or its sizes or bounds, are unknown"
    return entry


def _uncalled_use(site: Site, model: LoadedModel) -> list[Use]:
    """With no call, a node can be checked only if it takes no attribute from its caller."""
    node = site.node
    if has_references(node):
        return []
    constants = tuple(constant_value(site.scope, name, model.data) for name in node.input[1:])
    return [Use(renamed(node), site.scope.opset, TensorType(), constants)]


def _model_findings(analysis: Analysis, run: Run, judge: Judge) -> Iterator[Finding]:
    if not (inference := analysis.inference).ok:
        event = f"failed ({inference.message})" if inference.exception else inference.message
        message = (
            f"onnx's shape inference {event}, so shapes come from the run and from what the model "
            "declares. Other tools may fail in the same way; correct any errors above first."
        )
        yield Finding("warning", "shape-inference", message)
    if judge.version and (opset := max(s.scope.opset for s in analysis.sites)) > judge.newest_opset:
        message = (
            f"onnxruntime {judge.version} loads opsets up to {judge.newest_opset}, and the model "
            f"has {opset}. Its nodes were compared at {judge.newest_opset}. To run the whole "
            f"model, upgrade onnxruntime or try `onnxsplit fix --opset {judge.newest_opset}`."
        )
        yield Finding("warning", "newer-opset", message)
    if run.failures:
        causes = [f"{f.label} ({f.cause.rstrip('.')})" for f in run.failures[:_FAILURES_SHOWN]]
        if hidden := len(run.failures[_FAILURES_SHOWN:]):
            causes.append(counted(hidden, "other"))
        message = (
            f"The run could not compute {'; '.join(causes)}. Nodes that depend on that were "
            "checked on inferred shapes, where there are any. If generated data or a time limit "
            "is the cause, pass --input, --dim or --timeout."
        )
        yield Finding("warning", "incomplete-run", message)
