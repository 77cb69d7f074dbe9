"""Check every Split, SplitToSequence and Slice node of a model."""

import os
from collections.abc import Iterable, Mapping, Sequence

from numpy.typing import ArrayLike
from onnx import ModelProto

from ..analysis import Analysis, JudgedCuts, NodeRecord, cuts_to_judge, frozen_bounds
from ..isolation import DEFAULT_TIMEOUT, Child
from ..model import LoadedModel, Progress, has_references, is_from_pytorch, load_model, no_progress
from ..runtimes import Target, open_targets
from .baseline import Baseline
from .codes import checked_codes
from .entries import add_baseline, add_findings, add_shapes, new_entry
from .findings import frozen_bounds_finding, use_findings
from .model_findings import model_findings
from .report import NodeReport, Report
from .targets import check_targets


def check_model(
    model_or_path: ModelProto | str | os.PathLike[str],
    inputs: Mapping[str, ArrayLike] | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    backends: Sequence[str] = (),
    command: str | None = None,
    strict: bool = False,
    ignore: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> Report:
    """Check each node against the spec, and compare it with onnxruntime, bit for bit.

    The model is run to learn the shapes, on `inputs` (by name) and on generated data for the rest.
    `dims` gives lengths to symbolic dimensions. `backends` and `command` name the runtimes that it
    must also be right on. With `strict` a warning fails the report; a code in `ignore` never does.
    `timeout` limits each step in a child process, in seconds. `progress(stage, done, total)` is
    called as the work goes on.

    Raises `ValueError` if the model cannot be read, or the arguments do not fit it.
    """
    codes = checked_codes(ignore)
    with Child(timeout, preload=["onnxruntime", __name__]) as child:
        child.start()
        model = load_model(model_or_path)
        with open_targets(backends, command, timeout) as targets:
            report = check_loaded(model, child, inputs, dims, targets, progress or no_progress)
    report.strict, report.ignored = strict, codes
    return report


def check_loaded(
    model: LoadedModel,
    child: Child,
    inputs: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, int] | None = None,
    targets: Sequence[Target] = (),
    progress: Progress = no_progress,
) -> Report:
    """`check_model` for a caller that has a child and targets already."""
    baseline, analysis = Baseline(child), Analysis(model, child, inputs, dims, progress)
    lengths, entries = analysis.traces.lengths, {}
    for done, record in enumerate(analysis.ours):
        progress("Comparing nodes", done, len(analysis.ours))
        entries[record] = _entry(record, baseline)
    for node, symbol, declared in frozen_bounds(analysis):
        record = analysis.record_at(analysis.place_of(node))
        add_findings(entries[record], [frozen_bounds_finding(symbol, declared)])
    path = str(model.path) if model.path else None
    findings = list(model_findings(analysis, baseline)) if entries else []
    report = Report(list(entries.values()), path, baseline.target.version, lengths, findings)
    if targets:
        check_targets(analysis, entries, targets, report)
    return report


def _entry(record: NodeRecord, baseline: Baseline) -> NodeReport:
    opset = record.scope.opset
    entry = new_entry(record.node, opset, record.scope.path)
    if not record.is_reachable:
        entry.detail, entry.is_reachable = "nothing calls this function", False
        if not has_references(record.node):
            add_findings(entry, use_findings(record.uses[0], opset, JudgedCuts()))
        return entry
    judged_by_use = {use: cuts_to_judge(use) for use in record.uses}
    for use, judged in judged_by_use.items():
        add_findings(entry, use_findings(use, opset, judged))
        entry.notes = list(dict.fromkeys(entry.notes + judged.notes))
    pairs = [(cut, use) for use, judged in judged_by_use.items() for cut in judged.cuts]
    troubled = (p for p in pairs if p[0].fault or p[0].is_uneven or p[0].disputed_ranges)
    cut, use = next(troubled, pairs[0] if pairs else (record.uses[0].believed_cut, record.uses[0]))
    add_shapes(entry, cut)
    entry.static_shape = use.believed_cut.shape
    runnable = list({cut.key(): cut for cut, _ in pairs if cut.is_known}.values())
    add_baseline(entry, baseline, runnable, is_from_pytorch(use.analysis.model.proto))
    if len(runnable) > 1:
        entry.notes.append(
            f"One of {len(runnable)} different cases, from loops or calls, is shown."
        )
    obstacles = [w.obstacle for w in judged_by_use.values() if w.obstacle]
    if any(not cut.is_known for cut, _ in pairs) and baseline.target.version:
        obstacles.append("its input's shape, or its sizes or bounds, are unknown")
    if obstacles and entry.onnxruntime in ("match", "skipped"):
        entry.onnxruntime, entry.detail = "skipped", obstacles[0]
    return entry
