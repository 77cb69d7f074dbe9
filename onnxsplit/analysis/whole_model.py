"""Run a whole model on a target, and find the first node at which it goes wrong."""

import bisect
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, helper

from ..model import (
    Place,
    Store,
    TensorType,
    as_text,
    build_model,
    copy_of,
    holds_ours,
    is_random,
    sort_nodes,
)
from ..operators import is_op
from ..runtimes import Judgement, OnnxRuntime, RunResult, SpecRuntime, Target
from ..samples import Feeds, Lengths, Sample, at_lengths
from .analysis import Analysis
from .prefixes import prefix_of

KERNEL_TOLERANCE = 1e-3  # between two runtimes' kernels
_DISPUTED_END = (
    "that Slice steps backward to a huge end, which takes nothing by the spec and runs to the "
    "front in onnxruntime; end it with INT64_MIN if you mean the latter"
)


@dataclass(frozen=True)
class ModelTrial:
    """What a target made of the whole model.

    `lengths` are those at which it was right, or the first at which it was not.
    """

    judgement: Judgement
    lengths: list[Lengths]
    culprit: Place | None = None
    dead_end: str = ""  # why no other form of any node can help
    set_aside: Sequence[str] = ()  # a sentence for each set of lengths that was not held against it


class _Prefix(NamedTuple):
    path: Path
    feeds: Feeds
    outputs: list[str]


def by_value(judgement: Judgement) -> Judgement:
    """Right values in another element type are right: OpenCV 4 returns nothing but float32."""
    is_retyped = judgement.mismatch is not None and judgement.mismatch.kind == "type"
    return Judgement("match", judgement.detail) if is_retyped else judgement


class WholeModel:
    """Holds targets against onnxruntime, or against the spec where onnxruntime cannot run it.

    `original` is the analysis of the user's own model, if this one is an edit of it.
    """

    def __init__(
        self,
        analysis: Analysis,
        store: Store,
        samples: Sequence[Sample],
        original: Analysis | None = None,
    ) -> None:
        self._analysis, self._store, self._samples = analysis, store, samples
        self._original = original or analysis
        self._path = store.save(analysis.model.proto)
        self._baselines = [
            Target("onnxruntime", OnnxRuntime(optimize=False), analysis.child),
            Target("the spec", SpecRuntime(), analysis.child),
        ]

    @cached_property
    def _expected(self) -> tuple[Target, list[tuple[Sample, RunResult]], str]:
        """The baseline, the samples that it runs with their results, and else why it runs none."""
        causes = []
        for baseline in self._baselines if self._samples else ():
            results = baseline.run(self._path, [feeds for _, feeds in self._samples])
            if valid := [pair for pair in zip(self._samples, results, strict=True) if pair[1].ran]:
                return baseline, valid, ""
            causes.append(f"onnxruntime does not run it ({results[0].detail.rstrip('.')})")
        return self._baselines[0], [], next(iter(causes), "its inputs cannot be generated")

    def try_on(self, target: Target) -> ModelTrial:
        baseline, valid, obstacle = self._expected
        if not valid and target.takes_data:
            return ModelTrial(Judgement("skipped", obstacle), [])
        self._analysis.progress(f"Running the model on {target.name}", 0, 1)
        if not valid:  # A converter may know operators that onnxruntime does not.
            return ModelTrial(target.run(self._path, [{}])[0].judge([]), [])
        names = [as_text(value.name) for value in self._analysis.model.proto.graph.output]
        results = target.run(self._path, [feeds for (_, feeds), _ in valid])
        passed: list[tuple[Judgement, Lengths]] = []
        set_aside = []
        for result, ((lengths, feeds), expected) in zip(results, valid, strict=True):
            judgement = self._judge(result, expected, baseline, names)
            if not judgement.is_fault:
                passed.append((judgement, lengths))
                continue
            if dead_end := self._refusal_of_anything(target, result):
                return ModelTrial(judgement, [lengths], None, dead_end)
            culprit = self._culprit(target, baseline, feeds)
            if not (passed and culprit and self._is_starved(culprit, baseline, feeds)):
                dead_end = _DISPUTED_END * self._is_disputed(culprit)
                return ModelTrial(judgement, [lengths], culprit, dead_end)
            set_aside.append(
                f"{culprit.label} gets an empty tensor{at_lengths([lengths])}, and {target.title} "
                "then departs from onnxruntime. If such inputs occur, pass their lengths with --dim"
            )
        return ModelTrial(passed[0][0], [lengths for _, lengths in passed], set_aside=set_aside)

    def _is_starved(self, culprit: Place, baseline: Target, feeds: Feeds) -> bool:
        """Whether a length of our choosing gave another operator of the user's an empty tensor.

        Few models are meant for that: a mean of nothing has no value that runtimes agree on.
        """
        node = culprit.node
        own = ((each.op_type, each.output) for each in self._original.scopes[0].body.node)
        if holds_ours([node]) or (node.op_type, node.output) not in own:
            return False
        before = next(i for i, n in enumerate(self._sorted.graph.node) if n.output == node.output)
        with self._saved_prefix(before, feeds) as prefix:
            if prefix is None:
                return False
            (result,) = baseline.run(prefix.path, [prefix.feeds])
        values = zip(prefix.outputs, result.outputs, strict=False)
        return any(name in node.input and value.size == 0 for name, value in values)

    def _judge(
        self, result: RunResult, expected: RunResult, baseline: Target, names: Sequence[str] = ()
    ) -> Judgement:
        if result.ran and any(map(is_random, self._analysis.flat_nodes.values())):
            return Judgement(
                "loaded", "it runs the model, which is random; no values were compared"
            )
        return by_value(result.judge(expected.outputs, KERNEL_TOLERANCE, baseline.name, names))

    def _refusal_of_anything(self, target: Target, failure: RunResult) -> str:
        """Bisection would blame the first node for a mistyped command, or for the opset."""
        if failure.ran:
            return ""
        proto, x = self._analysis.model.proto, np.ones((1, 3, 4, 4), np.float32)
        kind, opset = TensorType.of_array(x), self._analysis.scopes[0].opset
        relu = build_model(
            [helper.make_node("Relu", ["x"], ["y"])], {"x": kind}, {"y": kind}, opset
        )
        relu.ir_version = proto.ir_version
        (result,) = target.run(relu, [{"x": x}])
        if (result.status, result.detail) != (failure.status, failure.detail):
            return ""
        return (
            f"it does the same on a model of one Relu, at opset {opset} and IR version "
            f"{proto.ir_version}; see that the target works, or lower both with `fix --opset`"
        )

    def _is_disputed(self, place: Place | None) -> bool:
        if place is None or not is_op(place.node, "Slice"):
            return False
        uses = self._analysis.record_at(place).uses
        return any(bounds.has_disputed_end for use in uses for bounds in use.cut.ranges or ())

    def _culprit(self, target: Target, baseline: Target, feeds: Feeds) -> Place | None:
        """Bisect over the leading nodes of the main graph."""
        model = self._sorted
        count, steps = len(model.graph.node), [0]

        def fails(last: int) -> bool:
            steps[0] += 1
            stage = f"Looking for the node that {target.name} fails on"
            self._analysis.progress(stage, steps[0], count.bit_length())
            with self._saved_prefix(last + 1, feeds) as prefix:
                if prefix is None:
                    return False
                (expected,) = baseline.run(prefix.path, [prefix.feeds])
                (result,) = target.run(prefix.path, [prefix.feeds])
            return expected.ran and self._judge(result, expected, baseline).is_fault

        if (first := bisect.bisect_left(range(count), True, key=fails)) == count:
            return None
        scope, outputs = self._analysis.scopes[0], model.graph.node[first].output
        index = next(i for i, node in enumerate(scope.body.node) if node.output == outputs)
        node = scope.body.node[index]
        # No prefix returns a sequence, so a fault in making one first shows at its reader.
        maker = self._analysis.producer(scope, node.input[0]) if node.input else None
        if maker and is_op(maker.node, "SplitToSequence") and is_op(node, "SequenceAt"):
            return maker.place
        return Place(node, scope, index)

    @cached_property
    def _sorted(self) -> ModelProto:
        model = copy_of(self._analysis.model.proto)
        sort_nodes(model.graph)
        return model

    @contextlib.contextmanager
    def _saved_prefix(self, count: int, feeds: Feeds) -> Iterator[_Prefix | None]:
        if (model := prefix_of(self._sorted, count, self._analysis)) is None:
            yield None
            return
        path, graph = self._store.save(model), model.graph
        fed = {value.name: feeds[value.name] for value in graph.input if value.name in feeds}
        yield _Prefix(path, fed, [value.name for value in graph.output])
        # On Windows a runtime may hold the file, which then goes with its folder.
        with contextlib.suppress(PermissionError):
            path.unlink()
