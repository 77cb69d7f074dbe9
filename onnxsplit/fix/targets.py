"""Search for a model that is right, as a whole, on every target."""

from collections.abc import Callable, Sequence

from ..analysis import ModelTrial, WholeModel, model_samples
from ..model import Store, counted
from ..runtimes import Target
from ..samples import at_lengths
from .choose import TargetSearch
from .pipeline import Pipeline
from .result import FixError

_MAX_ATTEMPTS = 16
_UNRESOLVED_SHOWN = 10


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
        whole, trials = WholeModel(pipeline.analysis, store, samples), []
        for target in targets:
            trials.append(trial := whole.try_on(target))
            if trial.judgement.is_fault or trial.judgement.verdict == "skipped":
                break
        else:
            return pipeline, [
                _verified(t, r, pipeline) for t, r in zip(targets, trials, strict=True)
            ]
        choice = search.choice_at(trial.culprit) if trial.culprit else None
        if not trial.judgement.is_fault or (number and (choice is None or choice in search.banned)):
            break
        search.banned.update(filter(None, [choice]))
        search.choices.clear()
        search.unresolved.clear()
        pipeline = attempt(search)
    raise FixError(*_problems(target, trial, search))


def _verified(target: Target, trial: ModelTrial, pipeline: Pipeline) -> str:
    if trial.judgement.verdict == "loaded":
        pipeline.report.warnings.append(f"{target.title}: {trial.judgement.detail}")
        return f"{target.title} takes the result"
    return f"the same outputs, but for rounding, on {target.title}{at_lengths(trial.lengths)}"


def _problems(target: Target, trial: ModelTrial, search: TargetSearch) -> list[str]:
    detail = trial.judgement.detail.rstrip(".")
    if not trial.judgement.is_fault:
        cause = f"there is nothing to compare with: {detail}; --input or --dim may help"
        return [f"model: it cannot be shown to be right on {target.title}, because {cause}"]
    action = "gives other outputs" if trial.judgement.mismatch else "fails"
    problem = f"model: {target.title} still {action}{at_lengths(trial.lengths)} ({detail})"
    if trial.culprit:
        problem += f"; the first node at fault is {trial.culprit.label}"
    nodes = [
        f"{label}: no form of it is right on {why}" for label, why in search.unresolved.items()
    ]
    if hidden := len(nodes[_UNRESOLVED_SHOWN:]):
        nodes[_UNRESOLVED_SHOWN:] = [f"model: the same holds for {counted(hidden, 'more node')}"]
    return [problem, *nodes]
