"""Judge each node, and then the whole model, on the runtimes that the user will deploy on."""

import shlex
from collections.abc import Mapping, Sequence

from ..analysis import (
    Analysis,
    ExcerptTrials,
    ModelTrial,
    NodeRecord,
    WholeModel,
    model_samples,
    node_verdicts,
)
from ..model import scratch_store
from ..operators import OPERATORS, is_op
from ..runtimes import Judgement, Target, closing_files
from ..samples import at_lengths
from .entries import ACTIONS
from .report import Finding, NodeReport, Report, TargetReport


def check_targets(
    analysis: Analysis,
    entries: Mapping[NodeRecord, NodeReport],
    targets: Sequence[Target],
    report: Report,
) -> None:
    excerpts, command = ExcerptTrials(analysis, {}), _fix_command(analysis, targets)
    with scratch_store(analysis.model) as store, closing_files(analysis.child, targets):
        whole = WholeModel(analysis, store, model_samples(analysis))
        for target in targets:
            trial = whole.try_on(target)
            verdicts = node_verdicts(analysis, target, trial, excerpts)
            advice = "" if trial.dead_end else command
            for record, entry in entries.items():
                unreached = Judgement("skipped", entry.detail)
                add_target_verdict(entry, target, verdicts.get(record, unreached), advice)
            report.backends[target.name] = TargetReport.of(trial.judgement)
            report.backend_versions[target.name] = target.version or ""
            is_ours = any(judgement.is_fault for judgement in verdicts.values())
            report.model_findings += _model_findings(target, trial, is_ours, advice)


def add_target_verdict(entry: NodeReport, target: Target, verdict: Judgement, advice: str) -> None:
    entry.backends[target.name] = TargetReport.of(verdict)
    if verdict.is_fault:
        action, detail = ACTIONS[verdict.verdict], verdict.detail.rstrip(".")
        message = f"{target.title} {action} on this node ({detail})."
        remedy = f" Run: {advice}" if advice else ""
        entry.findings.append(Finding("warning", f"backend-{verdict.verdict}", message + remedy))


def _model_findings(target: Target, trial: ModelTrial, is_ours: bool, advice: str) -> list[Finding]:
    judgement, culprit = trial.judgement, trial.culprit
    if judgement.verdict == "skipped":
        message = (
            f"The whole model was not run on {target.title}, because there is nothing to compare "
            f"with: {judgement.detail}. If generated data is the cause, pass --input or --dim."
        )
        return [Finding("warning", "backend-not-run", message)]
    if not judgement.is_fault:
        return [Finding("warning", "empty-tensor", f"{text}.") for text in trial.set_aside[:1]]
    message = (
        f"{target.title} {ACTIONS[judgement.verdict]} on the whole model"
        f"{at_lengths(trial.lengths)} ({judgement.detail.rstrip('.')}). "
    )
    if culprit:
        message += f"The first node at fault is {culprit.label}. "
    if trial.dead_end:
        message += f"No other form can help: {trial.dead_end}."
    elif is_ours and (culprit is None or is_op(culprit.node, *OPERATORS)):
        message += f"Run: {advice}"
    elif is_ours:
        message += "It may be an effect of the nodes above; `onnxsplit fix` changes only those."
    elif culprit:
        message += "No Split, SplitToSequence or Slice node is to blame."
    else:
        message += "No single node was found at fault. It may be the model's inputs or outputs."
    return [Finding("error", "backend-model", message)]


def _fix_command(analysis: Analysis, targets: Sequence[Target]) -> str:
    path = analysis.model.path
    output = path.with_name(f"{path.stem}.fixed.onnx") if path else "fixed.onnx"
    words = ["onnxsplit", "fix", str(path or "model.onnx"), "-o", str(output)]
    for target in targets:
        words += target.option
    for dim, length in analysis.first_lengths.items():
        words += ["--dim", f"{dim}={length.value}"] * (length.source == "given")
    return shlex.join(words) + ", with the same --input" * bool(analysis.given)
