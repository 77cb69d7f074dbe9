"""Show that a fixed model computes what the original does, or was meant to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from onnx import GraphProto

from ..child import INSTALL_HINT, Child, Outcome, has_onnxruntime, plain_message
from ..model import InputError, Progress, listing
from .difference import difference
from .result import FixError, FixReport
from .samples import Lengths, lengths_to_try, make_feeds, unvaried

_OTHER_KERNELS = 1e-5  # the tolerance when other operators were converted
_OTHER_ENGINE = 1e-3  # the tolerance between onnxruntime and onnx's reference


class _UnverifiableError(Exception):
    """There is nothing to compare with on one sample."""


@dataclass
class Comparison:
    """Compares two saved models. `converted` says that other operators than ours changed."""

    child: Child
    graph: GraphProto
    original: Path
    fixed: Path
    converted: bool
    report: FixReport
    result_runs: bool = False  # in onnxruntime, on some sample
    _hopeless: dict[tuple[str, Path], Outcome] = field(default_factory=dict)

    def run(
        self,
        given: Mapping[str, Any],
        first: Lengths,
        progress: Progress,
    ) -> None:
        """Add to the report what was verified and what was not. Raises if the models differ."""
        done: list[Lengths] = []
        by_way: dict[str, list[Lengths]] = defaultdict(list)
        obstacles = []
        for number, lengths in enumerate(lengths_to_try(first, done)):
            progress("Comparing outputs", number, max(number, 4))
            try:
                way = self._compare(make_feeds(self.graph, given, lengths), lengths)
                by_way[way].append(lengths)
                done.append(lengths)
            except (_UnverifiableError, InputError) as error:
                obstacles.append(str(error))
        self.report.verified += [f"{way}{_at(samples)}" for way, samples in by_way.items()]
        if not done:
            if self.result_runs:
                self.report.verified.append("onnxruntime runs the result")
            self._warn(f"the whole model's outputs were not compared: {obstacles[0]}")
        elif single := unvaried(list(first), done):
            self._warn(
                f"outputs were compared at only one length of {listing(single)}, "
                "because the original ran at no other that was tried"
            )

    def _compare(self, feeds: dict[str, Any], lengths: Lengths) -> str:
        """Say how the outputs were found to agree."""
        before = self._run("with_onnxruntime", self.original, feeds)
        after = self._run("with_onnxruntime", self.fixed, feeds)
        self.result_runs |= after.ok
        if before.ok and after.ok:
            if not self._differ(before, after, 0):
                return "the same outputs as the original in onnxruntime"
            if self.converted and not self._differ(before, after, _OTHER_KERNELS):
                return "the original's outputs in onnxruntime, but for rounding"
        meant = self._run("as_meant", self.original, feeds)
        if before.ok and self._is_trusted(before, after, meant):
            self._require_match(before, after, lengths)
        if not meant.ok:
            raise _UnverifiableError(
                f"onnxruntime {_failure(after if before.ok else before)}, and onnx's reference "
                f"{_failure(meant)}; --input or --dim may help"
            )
        return self._compare_with_meaning(meant, after, feeds, lengths)

    def _is_trusted(self, before: Outcome, after: Outcome, meant: Outcome) -> bool:
        """Whether onnxruntime's outputs for the original are the ones to match."""
        if not meant.ok:  # It may run a node that the spec forbids at these lengths.
            return meant.exception != "SplitError"
        if not self._differ(meant, before, _OTHER_ENGINE):
            return True
        if after.ok and self._differ(meant, after, _OTHER_ENGINE):
            return True
        self._warn(
            "onnxruntime's outputs for the original depart from the spec, and the fixed model "
            "follows the spec"
        )
        return False

    def _require_match(self, before: Outcome, after: Outcome, lengths: Lengths) -> None:
        if after.ok:
            raise _mismatch(self._differ(before, after, _OTHER_KERNELS * self.converted), lengths)
        # A runtime may lack an opset, or a kernel of it, that the user's own runtime has.
        lacks = after.exception == "UnsupportedError" or "under development" in after.message
        if not lacks and after.status != "timeout":
            cause = f"onnxruntime runs the original{_at([lengths])}, but on the result it"
            raise FixError(f"model: {cause} {_failure(after)}", code="differs")

    def _compare_with_meaning(
        self, meant: Outcome, after: Outcome, feeds: dict[str, Any], lengths: Lengths
    ) -> str:
        ours = self._run("as_meant", self.fixed, feeds)
        if not ours.ok:
            if ours.exception == "SplitError":
                raise _mismatch(f"cannot be computed: {ours.message}", lengths)
            raise _UnverifiableError(f"on the result, onnx's reference {_failure(ours)}")
        if found := self._differ(meant, ours, _OTHER_KERNELS * self.converted):
            raise _mismatch(found, lengths)
        way = "the outputs that the original was meant to give, by onnxsplit's own operators"
        if not after.ok:
            self._warn(f"the result was not run in onnxruntime, which {_failure(after)}")
        elif not (found := self._differ(meant, after, _OTHER_ENGINE)):
            way += " and in onnxruntime"
        elif self.converted:  # The reference reads some older operators by their newest rules.
            raise _mismatch(found, lengths)
        else:
            self._warn(f"onnxruntime and onnx's reference disagree on the result: output {found}")
        return way

    def _run(self, engine: str, path: Path, feeds: dict[str, Any]) -> Outcome:
        if engine == "with_onnxruntime" and not has_onnxruntime():
            return Outcome("crashed", message=f"is not installed ({INSTALL_HINT})")
        if (engine, path) in self._hopeless:
            return self._hopeless[engine, path]
        outcome = self.child.call(f"onnxsplit.fix.runs:{engine}", str(path), feeds)
        if outcome.status in ("crashed", "timeout"):  # It would only cost the time again.
            self._hopeless[engine, path] = outcome
        # The scratch file means nothing to the user.
        preamble = f"Load model from {path}"
        message = outcome.message.replace(f"{preamble} failed:", "").replace(preamble, "")
        return replace(outcome, message=message)

    def _differ(self, expected: Outcome, actual: Outcome, tolerance: float) -> str:
        names = [output.name for output in self.graph.output]
        left, right = (dict(zip(names, run.value, strict=True)) for run in (expected, actual))
        return difference(left, right, tolerance)

    def _warn(self, message: str) -> None:
        """Once for each kind of warning: further samples only repeat it with other numbers."""
        if not any(old[:40] == message[:40] for old in self.report.warnings):
            self.report.warnings.append(message)


def _failure(outcome: Outcome) -> str:
    if outcome.ok:
        return "gives outputs that the spec does not define"
    message = plain_message(outcome.message).rstrip(".")
    return f"fails ({message})" if outcome.exception else message


def _mismatch(found: str, lengths: Lengths) -> FixError:
    message = f"model: the result differs from the original{_at([lengths])}: output {found}"
    return FixError(message, code="differs")


def _at(samples: Sequence[Lengths]) -> str:
    """` at batch=1/2, tokens=32/33`."""
    values = {dim: sorted({lengths[dim] for lengths in samples}) for dim in samples[0]}
    parts = [f"{dim}={'/'.join(map(str, lengths))}" for dim, lengths in values.items()]
    return f" at {listing(parts)}" if parts else ""
