"""Show that a fixed model computes what the original does, or was meant to."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...analysis import Analysis
from ...model import InputError, as_text, is_random, listing
from ...runtimes import OnnxRuntime, RunResult, SpecRuntime, Target
from ...samples import Feeds, Lengths, at_lengths, numbers, unvaried, vary_lengths
from ..options import FixOptions
from ..result import FixError, FixReport

_CONVERTED = 1e-5  # the tolerance when other operators were converted
_FUSED = (1e-4, 1e-3, 1e-2, 1e-1)  # steps for the rounding that optimisations bring
_OTHER_ENGINE = 1e-3  # between a whole session and its nodes one by one
_LARGE_BYTES = 2**25

# The ways in which outputs can be found to agree. Only the third is without onnxruntime.
_SAME = "the same outputs as the original in onnxruntime"
_ROUNDED = "the original's outputs, but for rounding, in onnxruntime"
_MEANT = "the outputs that the original was meant to give, by onnxsplit's own operators"
_MEANT_AND_RUN = f"{_MEANT} and in onnxruntime"


class _Sample(NamedTuple):
    lengths: Lengths
    feeds: Feeds
    expected: RunResult


@dataclass
class OutputComparison:
    """Compares two saved models. `has_converted` says that other operators than ours changed."""

    analysis: Analysis
    original: Path
    fixed: Path
    options: FixOptions
    report: FixReport
    has_converted: bool
    result_runs: bool = False  # in onnxruntime, on some sample

    def __post_init__(self) -> None:
        child = self.analysis.child
        self._plain = Target("onnxruntime", OnnxRuntime(optimize=False), child)
        self._optimised = Target("onnxruntime", OnnxRuntime(optimize=True), child)
        self._spec = Target("the spec", SpecRuntime(), child)
        self._names = [as_text(value.name) for value in self.analysis.model.proto.graph.output]
        self._tolerance = _CONVERTED * self.has_converted
        self._obstacles: list[str] = []
        self._ways: dict[str, list[Lengths]] = defaultdict(list)

    def run(self) -> None:
        """Add to the report what was verified and what was not. Raises if the models differ."""
        samples = self._samples(self._plain)
        judge = self._compare_in_onnxruntime if samples else self._compare_with_meaning
        samples = samples or self._samples(self._spec)
        traces = self.analysis.traces
        if self.options.static and traces.lengths and not samples and not traces.best.is_clean:
            cause = f"it does not run{at_lengths([traces.best.lengths])}: {self._obstacles[0]}"
            raise FixError(f"model: {cause}; give other lengths, or real data with --input")
        self.options.progress("Running the result", 0, 1)
        results = self._plain.run(self.fixed, [sample.feeds for sample in samples])
        ran = []
        for sample, result in zip(samples, results, strict=True):
            if way := judge(sample, result):
                self._ways[way].append(sample.lengths)
                ran += [sample._replace(expected=result)] * result.ran
        self.result_runs = any(result.ran for result in results)
        is_sound = self._compare_optimised(ran)
        for way, found in self._ways.items():
            modes = " with optimisations on and off" if is_sound and way != _MEANT else ""
            self.report.verified.append(f"{way}{modes}{at_lengths(found)}")
        self._warn_of_gaps([lengths for found in self._ways.values() for lengths in found])

    def _samples(self, baseline: Target) -> list[_Sample]:
        """The inputs on which the baseline runs the original, with its outputs."""
        analysis, samples, causes = self.analysis, list[_Sample](), []

        def works(lengths: Lengths) -> bool:
            self.options.progress("Running the original", len(samples), 4)
            try:
                lengths, feeds = analysis.sample(lengths)
            except InputError as error:
                causes.append(f"has no input ({error})")
                return False
            (result,) = baseline.run(self.original, [feeds])
            causes.append(_failure(result))
            samples.extend([_Sample(lengths, feeds, result)] * result.ran)
            return result.ran

        first = numbers(analysis.traces.lengths)
        if self.options.static:
            works(first)
        else:
            vary_lengths(first, works, is_costly=self._is_large())
        if 0 < len(samples) < len(causes) and any(map(is_random, analysis.flat_nodes.values())):
            # Each run moves the generators on, so both models must see the very same runs.
            fresh = baseline.run_afresh(self.original, [sample.feeds for sample in samples])
            return [s._replace(expected=r) for s, r in zip(samples, fresh, strict=True) if r.ran]
        self._obstacles += [f"{baseline.name} {causes[0]}"] * (not samples)
        return samples

    def _is_large(self) -> bool:
        files = self.original, *self.analysis.model.data.files
        return sum(file.stat().st_size for file in files) > _LARGE_BYTES

    def _compare_in_onnxruntime(self, sample: _Sample, result: RunResult) -> str:
        """Say how the outputs were found to agree."""
        if not self._differ(sample.expected, result, 0):
            return _SAME
        if not (difference := self._differ(sample.expected, result, self._tolerance)):
            return _ROUNDED
        (meant,) = self._spec.run(self.original, [sample.feeds])
        if meant.exception == "SplitError":
            return ""  # onnxruntime runs a node that the spec forbids at these lengths
        # The user's own runtime may have an opset, or a kernel of it, that this one lacks.
        is_lacking = result.status == "unsupported" or result.has_timed_out
        is_misread = meant.ran and self._differ(meant, sample.expected, _OTHER_ENGINE)
        if is_misread and not self._differ(meant, result, _OTHER_ENGINE):
            self._warn(
                "onnxruntime's outputs for the original depart from the spec, and the fixed model "
                "follows the spec"
            )
        elif not is_lacking:
            raise _mismatch(difference, sample.lengths)
        if not meant.ran:
            self._obstacles.append(f"on the result, onnxruntime {_failure(result)}")
            return ""
        return self._compare_with_meaning(sample._replace(expected=meant), result)

    def _compare_with_meaning(self, sample: _Sample, result: RunResult) -> str:
        if result.ran and not self._differ(sample.expected, result, self._tolerance):
            return _MEANT_AND_RUN
        (ours,) = self._spec.run(self.fixed, [sample.feeds])
        if ours.status in ("unsupported", "crashed"):
            self._obstacles.append(f"on the result, the spec {_failure(ours)}")
            return ""
        if difference := self._differ(sample.expected, ours, self._tolerance):
            raise _mismatch(difference, sample.lengths)
        if not result.ran:
            self._warn("on the result, onnxruntime ", _failure(result))
        elif difference := self._differ(ours, result, _OTHER_ENGINE):
            self._warn("onnxruntime departs from the spec on the result: ", difference)
        else:
            return _MEANT_AND_RUN
        return _MEANT

    def _compare_optimised(self, samples: list[_Sample]) -> bool:
        """Whether optimisations change the result's outputs no more than the original's."""
        self.options.progress("Running the result with optimisations", 0, 1)
        feeds = [sample.feeds for sample in samples]
        results = self._optimised.run(self.fixed, feeds) if samples else []
        pairs = zip(samples, results, strict=True)
        if not any(self._differ(sample.expected, result, _FUSED[0]) for sample, result in pairs):
            return True
        runs = zip(samples, results, self._optimised.run(self.original, feeds), strict=True)
        differences = [d for run in runs if (d := self._excused_difference(*run))]
        if differences:
            self._warn(
                "the outputs were compared only with onnxruntime's optimisations off, since "
                "with them it does not give the original's own outputs either: ",
                differences[0],
            )
        return not differences

    def _excused_difference(self, sample: _Sample, result: RunResult, before: RunResult) -> str:
        """What optimisations do to the result. Raises unless they harm the original too."""
        if not self._differ(before, result, _FUSED[0]):
            return ""
        # The result may round four times as coarsely as the optimised original does.
        met = (t for t in _FUSED if not self._differ(sample.expected, before, t / 4))
        tolerance = next(met, None)
        difference = self._differ(sample.expected, result, tolerance or _FUSED[1])
        is_as_bad = tolerance is None and self._plain.run(self.original, [sample.feeds])[0].ran
        if difference and not (is_as_bad or result.has_timed_out):
            raise _mismatch(f"with optimisations on, {difference}", sample.lengths)
        return difference

    def _differ(self, expected: RunResult, actual: RunResult, tolerance: float) -> str:
        if not (expected.ran and actual.ran):
            return f"it {_failure(actual if expected.ran else expected)}"
        return actual.judge(expected.outputs, tolerance, "the original", self._names).detail

    def _warn_of_gaps(self, done: list[Lengths]) -> None:
        if not done:
            causes = ", and ".join(self._obstacles[-2:]) or "the original is invalid there"
            self._warn(
                f"the whole model's outputs were not compared: {causes}; --input or --dim may help"
            )
        elif (single := unvaried(done)) and not self.options.static:
            self._warn(
                f"outputs were compared at only one length of {listing(single)}, "
                "because the original ran at no other that was tried"
            )

    def _warn(self, kind: str, detail: str = "") -> None:
        """Once for each kind of warning: further samples only repeat it with other numbers."""
        if not any(old.startswith(kind) for old in self.report.warnings):
            self.report.warnings.append(kind + detail)


def _failure(result: RunResult) -> str:
    return f"fails ({result.detail.rstrip('.')})"


def _mismatch(difference: str, lengths: Lengths) -> FixError:
    message = f"model: the result differs from the original{at_lengths([lengths])}: {difference}"
    return FixError(message, code="differs")
