"""Search for a model that is right, as a whole, on every target."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..analysis import Analysis, ExcerptTrials, ModelTrial, WholeModel, model_samples, node_verdicts
from ..model import Place, Store, counted, nested_nodes
from ..runtimes import Target
from ..samples import at_lengths
from .choose import TargetSearch
from .pipeline import Pipeline
from .result import FixError

_MAX_ATTEMPTS = 16
_UNRESOLVED_SHOWN = 10


class _Setback(NamedTuple):
    """A target fails, and another form of one of the `suspects` might help."""

    target: Target
    trial: ModelTrial
    suspects: list[Place]


def fix_for_targets(
    attempt: Callable[[TargetSearch | None], Pipeline], targets: Sequence[Target], store: Store
) -> tuple[Pipeline, list[str]]:
    """The first attempt that is, and what was verified. Nodes that work stay as they are.

    The first attempt ignores the targets. The next tries each node on them. After that, each one
    gives up the form of the first node at which the whole model went wrong.
    """
    pipeline, search = attempt(None), TargetSearch(targets)
    if not targets:
        return pipeline, []
    original = pipeline.analysis if pipeline.options.static else pipeline.original
    samples = model_samples(original)
    for number in range(_MAX_ATTEMPTS):
        verified, setback = _try_on_all(
            pipeline, search, WholeModel(pipeline.analysis, store, samples)
        )
        if setback is None:
            return pipeline, verified
        suspects = (search.choice_at(place) for place in setback.suspects)
        choice = next((c for c in suspects if c and c not in search.banned), None)
        is_hopeless = setback.trial.dead_end or setback.trial.judgement.verdict == "skipped"
        if is_hopeless or (number and choice is None):
            break
        search.banned.update(filter(None, [choice]))
        search.choices.clear()
        search.unresolved.clear()
        pipeline = attempt(search)
    assert setback is not None
    raise FixError(*_problems(setback.target, setback.trial, search, pipeline.original))


def _try_on_all(
    pipeline: Pipeline, search: TargetSearch, whole: WholeModel
) -> tuple[list[str], _Setback | None]:
    """What was verified, or else the first failure: just what `check` would find."""
    analysis, trials = pipeline.analysis, []
    excerpts = ExcerptTrials(analysis, search.verdicts)
    for target in search.targets:
        trials.append(trial := whole.try_on(target))
        if trial.judgement.is_fault or trial.judgement.verdict == "skipped":
            return [], _Setback(target, trial, _suspects(analysis, trial))
        # A right run says nothing of the branches that it did not take.
        for record, verdict in node_verdicts(analysis, target, trial, excerpts).items():
            if verdict.is_fault:
                return [], _Setback(target, ModelTrial(verdict, [], record.place), [record.place])
    pairs = zip(search.targets, trials, strict=True)
    return [_verified(target, trial, pipeline) for target, trial in pairs], None


def _suspects(analysis: Analysis, trial: ModelTrial) -> list[Place]:
    """The culprit and the nodes in it. Then its feeders, whose shapes a runtime may misjudge."""
    if (culprit := trial.culprit) is None:
        return []
    inner = {id(node) for node in nested_nodes([culprit.node])}
    held = [record.place for record in analysis.ours if id(record.node) in inner]
    feeders = (analysis.producer(culprit.scope, name) for name in culprit.node.input)
    is_lacking = trial.judgement.verdict == "unsupported"
    return [culprit, *held, *(record.place for record in feeders if record and not is_lacking)]


def _verified(target: Target, trial: ModelTrial, pipeline: Pipeline) -> str:
    if trial.judgement.verdict == "loaded":
        pipeline.report.warnings.append(f"{target.title}: {trial.judgement.detail}")
        return f"{target.title} takes the result"
    return f"the same outputs, but for rounding, on {target.title}{at_lengths(trial.lengths)}"


def _problems(
    target: Target, trial: ModelTrial, search: TargetSearch, original: Analysis
) -> list[str]:
    detail = trial.judgement.detail.rstrip(".")
    if not trial.judgement.is_fault:
        cause = f"there is nothing to compare with: {detail}; --input or --dim may help"
        return [f"model: it cannot be shown to be right on {target.title}, because {cause}"]
    action = "gives other outputs" if trial.judgement.mismatch else "fails"
    problem = f"model: {target.title} still {action}{at_lengths(trial.lengths)} ({detail})"
    if trial.culprit:
        problem += f"; the first node at fault is {_original_label(trial.culprit, original)}"
    if trial.dead_end:
        problem += f"; {trial.dead_end}"
    uncured = {_original_label(place, original): why for place, why in search.unresolved.items()}
    nodes = [f"{label}: no form of it is right on {why}" for label, why in uncured.items()]
    if hidden := len(nodes[_UNRESOLVED_SHOWN:]):
        nodes[_UNRESOLVED_SHOWN:] = [f"model: the same holds for {counted(hidden, 'more node')}"]
    return [problem, *nodes]


def _original_label(place: Place, original: Analysis) -> str:
    """The user never sees the attempt that failed, nor the names of the nodes that it added."""
    outputs = set(filter(None, place.node.output))
    for record in original.records:
        if record.scope.path == place.scope.path and not outputs.isdisjoint(record.node.output):
            return record.label
    return place.label
