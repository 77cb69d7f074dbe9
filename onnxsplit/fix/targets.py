"""Search for a model that is right, as a whole, on every target."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..analysis import Analysis, ExcerptTrials, ModelTrial, WholeModel, model_samples, node_verdicts
from ..check import Baseline
from ..model import InputError, Place, Store, counted, nested_nodes
from ..runtimes import Target
from ..samples import at_lengths, numbers
from .choose import TargetSearch
from .options import FixOptions
from .pipeline import Pipeline, rewrite_model
from .result import FixError
from .static import static_command
from .verify import AloneTrials

_MAX_ATTEMPTS = 16
_UNRESOLVED_SHOWN = 10


class _Setback(NamedTuple):
    """A target fails, and another form of one of the `suspects` might help."""

    target: Target
    trial: ModelTrial
    suspects: list[Place]


class _UncuredError(FixError):
    """No attempt was right on every target."""


def fix_for_targets(
    original: Analysis, options: FixOptions, targets: Sequence[Target], store: Store
) -> tuple[Pipeline, list[str]]:
    """The fixed model, and what was verified on the targets."""
    try:
        return _search(original, options, targets, store)
    except _UncuredError as error:
        advice = _static_advice(original, options, targets, store)
        raise FixError(*error.problems, *advice) from None


def _static_advice(
    original: Analysis, options: FixOptions, targets: Sequence[Target], store: Store
) -> list[str]:
    """Runtimes do far better on fixed shapes. The advice is given only if it gets through."""
    if options.static or not (dims := numbers(original.traces.lengths)):
        return []
    try:
        pinned = Analysis(original.model, original.child, original.given, dims, options.progress)
        _search(pinned, replace(options, static=True), targets, store)
    except FixError, InputError:
        return []
    command = static_command(original, options)
    return [f"model: it can be fixed for one input size, such as this: {command}"]


def _search(
    original: Analysis, options: FixOptions, targets: Sequence[Target], store: Store
) -> tuple[Pipeline, list[str]]:
    """The first attempt that is right. Nodes that work stay as they are.

    The first attempt ignores the targets. The next tries each node on them. After that, each one
    gives up the form of the first node at which the whole model went wrong. A refusal tells of
    the attempt that got furthest.
    """
    child = original.child
    attempt = functools.partial(
        rewrite_model, original, options, Baseline(child), AloneTrials(child)
    )
    pipeline, search = attempt(None), TargetSearch(targets)
    if not targets:
        return pipeline, []
    samples = model_samples(pipeline.analysis if options.static else original)
    refusals: dict[tuple[bool, int, int], list[str]] = {}
    good_enough = None  # right wherever the original runs
    for number in range(_MAX_ATTEMPTS):
        whole = WholeModel(pipeline.analysis, store, samples, original)
        verified, setback = _try_on_all(pipeline, search, whole)
        if setback is None:
            if (setback := _try_new_lengths(pipeline, targets, store)) is None:
                return pipeline, verified
            good_enough = good_enough or (pipeline, verified)
        progress = number > 0, targets.index(setback.target), _reach(setback.trial, original)
        problems = _problems(setback.target, setback.trial, search, original)
        refusals.setdefault(progress, problems + pipeline.left_alone[:_UNRESOLVED_SHOWN])
        suspects = (search.choice_at(place) for place in setback.suspects)
        choice = next((c for c in suspects if c and c not in search.banned), None)
        is_hopeless = setback.trial.dead_end or setback.trial.judgement.verdict == "skipped"
        if is_hopeless or (number and choice is None):
            break
        search.banned.update(filter(None, [choice]))
        search.choices.clear()
        search.unresolved.clear()
        pipeline = attempt(search)
    if good_enough:
        return good_enough
    raise _UncuredError(*refusals[max(refusals)])


def _try_new_lengths(
    pipeline: Pipeline, targets: Sequence[Target], store: Store
) -> _Setback | None:
    """Nodes that no longer check their input run at more lengths, and `check` will try those."""
    if not pipeline.has_lapse:
        return None
    analysis = pipeline.analysis
    whole = WholeModel(analysis, store, model_samples(analysis), pipeline.original)
    for target in targets:
        if (trial := whole.try_on(target)).judgement.is_fault:
            return _Setback(target, trial, _suspects(analysis, trial))
    return None


def _reach(trial: ModelTrial, original: Analysis) -> int:
    """How many of the user's own values come before the first node at fault."""
    if trial.culprit is None:
        return 0
    before = trial.culprit.scope.body.node[: trial.culprit.index]
    return sum(name in original.scopes[0].producers for node in before for name in node.output)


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
    pipeline.report.warnings += [f"model: {text}" for text in trial.set_aside[:1]]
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
