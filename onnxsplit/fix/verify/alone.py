"""Try a rewrite on its own against the nodes that it replaces.

A run of the whole model misses the branches that it does not take, and may be impossible.
"""

from collections.abc import Hashable, Sequence

from onnx import ModelProto, NodeProto

from ...analysis import NodeRecord, value_key
from ...isolation import Child
from ...model import build_anonymous_model
from ...runtimes import OnnxRuntime, RunResult, SpecRuntime, Target
from ...samples import Feeds
from ..result import DeclinedError
from ..rewrite import Rewrite, Trial
from .trial_inputs import trials_of


class AloneTrials:
    """The old nodes run by the spec, and the new ones in onnxruntime, optimised and not.

    The spec stands in where onnxruntime is missing or lacks the opset. Alike rewrites run once.
    """

    def __init__(self, child: Child) -> None:
        self._spec = Target("by the spec", SpecRuntime(), child)
        self._engines = [
            Target("in onnxruntime", OnnxRuntime(optimize=False), child),
            Target("with onnxruntime's optimisations", OnnxRuntime(optimize=True), child),
        ]
        self._done: dict[Hashable, DeclinedError | None] = {}

    def fault(self, rewrite: Rewrite) -> DeclinedError | None:
        """Why the rewrite cannot be accepted, or nothing."""
        trials = trials_of(rewrite) if rewrite.trials is None else rewrite.trials
        return next(filter(None, (self._fault(trial, rewrite.record) for trial in trials)), None)

    def _fault(self, trial: Trial, record: NodeRecord) -> DeclinedError | None:
        made = {name for node in trial.new for name in node.output}
        kept = [name for name in trial.outputs if name in made]
        dropped = [name for name in trial.outputs if name not in made]
        opset = record.scope.opset
        old, names = _model(trial.old, trial, [*kept, *dropped], opset)
        old.producer_name = record.uses[0].analysis.model.proto.producer_name  # for `unbind`
        new, _ = _model(trial.new, trial, kept, opset)
        samples = [{names[name]: value for name, value in f.items()} for f in trial.samples]
        fed = tuple(value_key(v, by_shape=True) for feeds in samples for v in feeds.values())
        key = old.SerializeToString(), new.SerializeToString(), fed, trial.keeps_failures
        if key not in self._done:
            self._done[key] = self._compare(trial, old, new, samples, kept)
        return self._done[key]

    def _compare(
        self, trial: Trial, old: ModelProto, new: ModelProto, samples: list[Feeds], kept: list[str]
    ) -> DeclinedError | None:
        if not old.graph.output:
            return None  # nothing can read it
        expected = self._spec.run(old, samples)
        if not any(result.ran for result in expected):
            cause = expected[0].detail if expected else "its input is too large"
            return DeclinedError(
                f"its rewrite cannot be tried, since the node runs on no test input ({cause})"
            )
        if any(part.size for result in expected for part in result.outputs[len(kept) :]):
            return _wrong("a part that it leaves out is not empty")
        for engine in [self._spec] if trial.has_two_meanings else self._engines:
            results = engine.run(new, samples) if kept else []
            if any(result.status == "unsupported" for result in results):
                results = self._spec.run(new, samples)
            for feeds, before, after in zip(samples, expected, results, strict=False):
                difference = _difference(before, after, kept, trial.keeps_failures)
                # Older releases refuse some valid nodes. No input that ran is lost by that.
                is_refused = before.ran and not after.ran and engine is not self._spec
                if difference and not (is_refused and _fails_alike(engine, old, feeds, after)):
                    shape = next((v.shape for v in feeds.values() if hasattr(v, "shape")), ())
                    return _wrong(f"{engine.name}, on shape {shape}, {difference}")
        return None


def _wrong(cause: str) -> DeclinedError:
    return DeclinedError(f"its rewrite is wrong: {cause}", code="differs")


def _fails_alike(engine: Target, old: ModelProto, feeds: Feeds, new: RunResult) -> bool:
    return engine.run(old, [feeds])[0].detail == new.detail


def _model(
    nodes: Sequence[NodeProto], trial: Trial, outputs: list[str], opset: int
) -> tuple[ModelProto, dict[str, str]]:
    return build_anonymous_model(nodes, trial.inputs, outputs, opset, trial.constants)


def _difference(before: RunResult, after: RunResult, names: list[str], keeps_failures: bool) -> str:
    if not before.ran:
        is_lapse = after.ran and keeps_failures
        return f"it runs where the node fails ({before.detail})" if is_lapse else ""
    judgement = after.judge(before.outputs[: len(names)], None, "the node", names)
    return "" if judgement.verdict == "match" else judgement.detail or judgement.verdict
