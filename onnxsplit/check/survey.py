"""Run the model, at other lengths too if the first choice does not suit it."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from onnx import GraphProto

from ..child import Child
from ..model import Analysis, Progress, Use, choose_lengths, nested_nodes
from .case import Case
from .events import Event, Failure, Observation, Started
from .lengths import Lengths, alternatives, divisible, implied, other_length
from .trace import Job

_MAX_RUNS = 8
_MAX_CRASHES = 3


def static_case(use: Use) -> Case | None:
    """The case as far as it is known without a run. Its shape may have symbols."""
    if use.data.shape is None:
        return None
    pairs = zip(use.node.input[1:], use.constants, strict=True)
    constant = tuple(not name or value is not None for name, value in pairs)
    return Case(use.node, use.opset, use.data.element, use.data.shape, use.constants, constant)


@dataclass
class Run:
    """One run of the model."""

    lengths: Lengths
    seen: defaultdict[Use, list[Observation]] = field(default_factory=lambda: defaultdict(list))
    failures: list[Failure] = field(default_factory=list)
    given_sequence: set[Use] = field(default_factory=set)
    was_cut_short: bool = False

    def real(self, use: Use) -> list[Case]:
        return [o.case for o in self.seen.get(use, ()) if not o.is_speculative]

    def misfits(self) -> list[Case]:
        """Cases that another length might suit better."""
        return [
            case
            for use in self.seen
            for case in self.real(use)
            if (case.has_length_error or case.is_uneven) and not has_fixed_length(use, case)
        ]

    def alternatives(self) -> Iterator[Lengths]:
        misfits = self.misfits()
        causes = [case.error for case in misfits] + [f.may_depend_on_lengths for f in self.failures]
        return alternatives(self.lengths, misfits, any(causes))

    def score(self) -> tuple[int, int, int]:
        """Higher is better. A run must not win by failing before it reaches a faulty node."""
        reached = list(filter(None, map(self.real, self.seen)))
        sound = sum(not any(case.error for case in cases) for cases in reached)
        return len(reached), sound, -len(self.failures) - len(self.misfits())


def has_fixed_length(use: Use, case: Case) -> bool:
    """Whether the model itself fixes the length that the case's axis has."""
    static = static_case(use)
    return static is not None and isinstance(static.length, int) and static.length == case.length


class Survey:
    """The best run that was found, and which axes changed when the dimensions did."""

    def __init__(
        self, analysis: Analysis, child: Child, has_runtime: bool, progress: Progress
    ) -> None:
        self._analysis, self._child, self._progress = analysis, child, progress
        self._uses = [use for site in analysis.sites for use in site.uses]
        self._node_count = sum(1 for _ in nested_nodes(analysis.flat.proto.graph.node))
        self._job = Job(analysis.flat, analysis.types, {}, {}, {}, has_runtime)
        self._crashes: list[Failure] = []
        self.runs: list[Run] = []  # these differ only in dimensions that the user left open
        self.probe = Run({})

    def run(self, graph: GraphProto, given: dict[str, Any], dims: Mapping[str, int] | None) -> Run:
        self._job = replace(self._job, given=given)
        cases = list(filter(None, map(static_case, self._uses)))
        lengths = divisible(choose_lengths(graph, given, dims, implied(cases)), cases)
        if not self._uses:
            return Run(lengths)
        best = self._search(lengths)
        self._probe(best)
        return best

    def _search(self, lengths: Lengths) -> Run:
        """A default length is only a guess, so try others before the model gets the blame."""
        best = self._trace(lengths, self._uses)
        self.runs.append(best)
        while len(self.runs) < _MAX_RUNS and not self.runs[-1].was_cut_short:
            tried = [_numbers(run.lengths) for run in self.runs]
            untried = (option for option in best.alternatives() if _numbers(option) not in tried)
            if (option := next(untried, None)) is None:
                break
            self.runs.append(self._trace(option, self._uses))
            best = max(best, self.runs[-1], key=Run.score)
        return best

    def _probe(self, best: Run) -> None:
        """Inference loses track of many axes. Run again at other lengths to see which move."""
        suspects = [
            use
            for use in best.seen
            for case in best.real(use)[:1]
            if case.frozen_length is not None and not has_fixed_length(use, case)
            if not ((static := static_case(use)) and static.length in best.lengths)
        ]
        lengths = {dim: other_length(length) for dim, length in best.lengths.items()}
        if suspects and lengths != best.lengths and not best.was_cut_short:
            self.probe = self._trace(lengths, suspects)

    def _trace(self, lengths: Lengths, uses: list[Use]) -> Run:
        opsets = {use.node.name: use.opset for use in uses}
        while True:
            run, started = Run(lengths, failures=list(self._crashes)), [Started("the model", ())]
            job = replace(self._job, opsets=opsets, lengths=_numbers(lengths))
            record = functools.partial(self._record, run, started)
            outcome = self._child.call("onnxsplit.check.trace:trace", job, on_yield=record)
            if outcome.ok:
                return run
            label, outputs = started[-1]
            cause = outcome.message if outcome.status == "raised" else f"the run {outcome.message}"
            run.failures.append(Failure(label, cause, False))
            if outcome.status != "crashed" or len(self._crashes) == _MAX_CRASHES:
                run.was_cut_short = True
                return run
            self._crashes.append(run.failures[-1])
            self._job = replace(self._job, avoid=self._job.avoid.union(filter(None, outputs)))

    def _record(self, run: Run, started: list[Started], event: Event) -> None:
        if isinstance(event, Started):
            started.append(event)
            self._progress("Running the model", len(started), self._node_count)
        elif isinstance(event, Failure):
            run.failures.append(event)
        elif isinstance(event, Observation):
            run.seen[self._analysis.use_of(event.case.node)].append(event)
        else:
            run.given_sequence.add(self._analysis.use_of(event.node))


def _numbers(lengths: Lengths) -> dict[str, int]:
    return {dim: length.value for dim, length in lengths.items()}
