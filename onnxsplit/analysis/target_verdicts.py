"""Weigh the run of the whole model against those of its nodes, for a verdict on each node."""

from ..operators import OPERATORS, is_op
from ..runtimes import Judgement, Target
from .analysis import Analysis
from .excerpt_trials import ExcerptTrials
from .records import NodeRecord
from .whole_model import ModelTrial


def node_verdicts(
    analysis: Analysis, target: Target, trial: ModelTrial, excerpts: ExcerptTrials
) -> dict[NodeRecord, Judgement]:
    """For each of our nodes that the model can reach."""
    records, verdicts = [record for record in analysis.ours if record.is_reachable], {}
    for done, record in enumerate(records):
        analysis.progress(f"Trying nodes on {target.name}", done, len(records))
        verdicts[record] = _verdict(record, target, trial, excerpts)
    if trial.culprit and is_op(trial.culprit.node, *OPERATORS) and not trial.dead_end:
        record = analysis.record_at(trial.culprit)
        verdicts[record] = verdicts[record] if verdicts[record].is_fault else trial.judgement
    return verdicts


def _verdict(
    record: NodeRecord, target: Target, trial: ModelTrial, excerpts: ExcerptTrials
) -> Judgement:
    """A node that took part in a right run of the whole model is right, whatever it does alone."""
    traces = [t for t in record.uses[0].analysis.traces.variants if t.lengths in trial.lengths]
    took_part = all(any(t.entered(use.node.name) for t in traces) for use in record.uses)
    if took_part and trial.judgement.verdict == "match":
        return trial.judgement
    alone = excerpts.judge(target, record)
    is_loaded = trial.judgement.verdict in ("match", "loaded")
    if is_loaded and alone.verdict in ("rejected", "unsupported", "skipped"):
        return Judgement("loaded", "it takes the whole model; no values were compared here")
    return alone
