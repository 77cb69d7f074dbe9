"""Move every node that is not ours: plan, try each conversion alone, edit, and stamp the model."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from ...analysis import Analysis
from ...model import Names, copy_of, counted, listing
from ...operators import model_opsets
from ..options import FixOptions
from ..result import FixError
from ..static import pin_inputs, static_command
from ..verify.conversions import ConversionTrials
from .draft import NeedsLengthsError
from .plan import MovePlan
from .stamp import set_opset

if TYPE_CHECKING:
    from ..pipeline import Pipeline


def move_opset(pipeline: Pipeline, opset: int) -> None:
    """Raises `FixError` with every node that blocks the move."""
    while (plan := MovePlan(pipeline.analysis, opset)).shared:
        pipeline.separate(list(plan.shared.values()))
    if not plan.refusals:
        _try_alone(plan, pipeline, opset)
    if plan.refusals:
        raise _refusal(plan, pipeline, opset)
    proto = pipeline.model.proto
    names = Names.of(proto)
    rewrites = [rewrite for each in plan.conversions for rewrite in each.rewrites(names, opset)]
    converted = Counter(rewrite.record.node.op_type for rewrite in rewrites)
    old, ir_version = model_opsets(proto).get(""), proto.ir_version
    pipeline.apply(rewrites)
    pipeline.has_converted = bool(plan.conversions)
    set_opset(proto, opset)
    parts = [f"opset {'of its functions' if old in (opset, None) else old} -> {opset}"]
    if converted:
        others = counted(converted.total(), "other node")
        parts.append(f"converted {others} ({listing(sorted(converted))})")
    if proto.ir_version != ir_version:
        parts.append(f"IR version {ir_version} -> {proto.ir_version}")
    pipeline.note("; ".join(parts))


def _try_alone(plan: MovePlan, pipeline: Pipeline, opset: int) -> None:
    trials, tried = ConversionTrials(pipeline.analysis.child, opset), 0
    for each in plan.conversions:
        trial = trials.run(each.lone, each.nodes, insist=each.is_rewritten)
        if trial.fault:
            plan.refuse(each, FixError(trial.fault))
        elif trial.has_run:
            tried += len(each.records)
        elif each.is_rewritten:
            cause = "its new form cannot be tried, since nothing here runs it on any test input"
            plan.refuse(each, FixError(cause))
        if trial.lacks_kernel:
            label = each.records[0].label
            pipeline.report.warnings.append(f"{label}: at opset {opset}, {trial.lacks_kernel}")
    if tried:
        nodes = counted(tried, "other node")
        pipeline.report.verified.append(f"the same outputs at both opsets, for {nodes} run alone")


def _refusal(plan: MovePlan, pipeline: Pipeline, opset: int) -> FixError:
    labels: dict[tuple[str, str], list[str]] = {}
    for record, cause in plan.refusals:
        labels.setdefault((record.node.op_type, str(cause)), []).append(record.label)
    problems = [
        f"{label}{f' and {len(alike)} more' * bool(alike)}: cannot move to opset {opset}: {cause}"
        for (_, cause), (label, *alike) in labels.items()
    ]
    if all(isinstance(cause, NeedsLengthsError) for _, cause in plan.refusals):
        problems[-1] += _static_advice(pipeline.analysis, pipeline.options, opset)
    return FixError(*problems)


def _static_advice(analysis: Analysis, options: FixOptions, opset: int) -> str:
    """The command with which every node moves, if there is one."""
    lengths = analysis.traces.lengths
    pinned = replace(analysis.model, proto=copy_of(analysis.model.proto))
    if not pin_inputs(pinned.proto, lengths):
        return ""
    if MovePlan(Analysis(pinned, analysis.child, earlier=analysis), opset).refusals:
        return ""
    return f". It moves with fixed lengths, such as these: {static_command(analysis, options)}"
