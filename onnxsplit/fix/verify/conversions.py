"""Run a node of another operator alone, at its old opset and at the new one."""

from collections.abc import Sequence
from typing import NamedTuple

from onnx import ModelProto, NodeProto, defs

from ...isolation import Child
from ...model import build_model, nested_nodes
from ...runtimes import OnnxRuntime, RunResult, SpecRuntime, Target
from ...runtimes.reference import ReferenceRuntime
from ...samples import Feeds
from ..opsets.lone_node import LoneNode
from .conversion_feeds import fed_types, feeds_for

_TOLERANCE = 1e-5
_OLDEST_IN_ONNXRUNTIME = 7


class ConversionTrial(NamedTuple):
    """How a trial ended. `lacks_kernel` is what onnxruntime said if it ran only the old node."""

    has_run: bool = False
    fault: str = ""
    lacks_kernel: str = ""


class ConversionTrials:
    """Tries moves to one opset in onnxruntime, with its optimisations on and off.

    The reference stands in for a version that onnxruntime lacks.
    """

    def __init__(self, child: Child, opset: int) -> None:
        self._opset = opset
        self._plain = Target("onnxruntime", OnnxRuntime(optimize=False), child)
        self._optimized = Target("onnxruntime", OnnxRuntime(optimize=True), child)
        self._spec = Target("the spec", SpecRuntime(), child)
        self._reference = Target("the reference", ReferenceRuntime(), child)

    def run(self, lone: LoneNode, nodes: Sequence[NodeProto], insist: bool) -> ConversionTrial:
        """Try short lengths. If they fail, or with `insist` show nothing, the real ones decide."""
        old, new = _model(lone, [lone.node], lone.opset), _model(lone, nodes, self._opset)
        trial = self._compare(old, new, feeds_for(lone, shorten=True))
        if trial.fault or (insist and not trial.has_run):
            real = self._compare(old, new, feeds_for(lone, shorten=False))
            return real if real.has_run else trial
        return trial

    def _compare(self, old: ModelProto, new: ModelProto, feeds: list[Feeds]) -> ConversionTrial:
        expected = self._plain.run(old, feeds)
        if lacks_old := _is_unsupported(expected):
            expected = self._spec.run(old, feeds)
        ran = [given for given, result in zip(feeds, expected, strict=True) if result.ran]
        # Runs on empty data alone show nothing, unless the data is always empty.
        if not ran or (any(map(_is_filled, feeds)) and not any(map(_is_filled, ran))):
            return ConversionTrial()
        expected = [result for result in expected if result.ran]
        results = self._plain.run(new, ran)
        if _is_unsupported(results):
            lost = "" if lacks_old else f"onnxruntime no longer runs it: {results[0].detail}"
            return ConversionTrial(
                True, _first_fault(ran, expected, self._spec.run(new, ran)), lost
            )
        for actual in (results, self._optimized.run(new, ran)):
            if lacks_old:
                actual = [self._leniently(new, *pair) for pair in zip(ran, actual, strict=True)]
            if fault := _first_fault(ran, expected, actual):
                break
        return ConversionTrial(True, fault)

    def _leniently(self, new: ModelProto, feeds: Feeds, result: RunResult) -> RunResult:
        """The reference also takes inputs that break the rules, and onnxruntime does not."""
        return result if result.ran else self._reference.run(new, [feeds])[0]


def _model(lone: LoneNode, nodes: Sequence[NodeProto], opset: int) -> ModelProto:
    """Stamped with the oldest opset that has these very versions, for an older onnxruntime."""
    since = (defs.get_schema(node.op_type, opset).since_version for node in nested_nodes(nodes))
    oldest = max(min(opset, _OLDEST_IN_ONNXRUNTIME), *since)
    outputs = list(filter(None, lone.node.output))
    return build_model(nodes, fed_types(lone), outputs, oldest, lone.constants)


def _is_filled(feeds: Feeds) -> bool:
    return all(value.size for value in feeds.values())


def _is_unsupported(results: Sequence[RunResult]) -> bool:
    return all(result.status == "unsupported" for result in results)


def _first_fault(
    feeds: Sequence[Feeds], expected: Sequence[RunResult], actual: Sequence[RunResult]
) -> str:
    for given, old, new in zip(feeds, expected, actual, strict=True):
        if old.ran and (judgement := new.judge(old.outputs, _TOLERANCE, "the old node")).is_fault:
            shapes = ", ".join(str(value.shape) for value in given.values()) or "its constants"
            outcome = "differs" if new.ran else "fails"
            return f"run alone on {shapes}, the new form {outcome}: {judgement.detail}"
    return ""
