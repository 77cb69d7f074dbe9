"""Trace a model at lengths that suit it, and tell its own faults from those of our guesses."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ..isolation import Child
from ..model import Progress, nested_nodes
from ..samples import Attempt, Length, Lengths, Wish, find_lengths, numbers, vary_lengths
from .cut import Cut
from .tracer import Failure, Observation, SeenValues, Started, TraceJob, trace

_MAX_CRASHES = 3
_FEWEST_RUNS, _MOST_RUNS, _NODES_IN_ALL_RUNS = 8, 48, 10_000
_SHORT_LENGTHS, _MAX_EDGE = (5, 2, 1), 4096


@dataclass
class Trace:
    """One run of the model. `seen` is keyed by flat node names."""

    lengths: Lengths
    seen: defaultdict[str, list[Observation]] = field(default_factory=lambda: defaultdict(list))
    failures: list[Failure] = field(default_factory=list)
    values: SeenValues = field(default_factory=SeenValues)
    was_cut_short: bool = False

    def entered(self, node: str) -> list[Observation]:
        """What reached the node where the model really went."""
        return [o for o in self.seen.get(node, ()) if not o.is_speculative]

    @property
    def is_clean(self) -> bool:
        """Whether the lengths suit the model."""
        faults = (o.cut.fault for node in self.seen for o in self.entered(node))
        return not any(faults) and not any(f.may_depend_on_lengths for f in self.failures)


class ModelTraces:
    """The traces of one model: the best one, and those that it took to find it.

    `cuts` has the certain cut and the believed one for each of our flat nodes.
    """

    def __init__(
        self,
        job: TraceJob,
        child: Child,
        progress: Progress,
        first: dict[str, Length],
        cuts: dict[str, tuple[Cut, Cut]],
    ) -> None:
        self._job, self._child, self._progress = job, child, progress
        self._static = {node: certain for node, (certain, _) in cuts.items()}
        self._believed = {node: believed for node, (_, believed) in cuts.items()}
        self._node_count = sum(1 for _ in nested_nodes(job.flat.proto.graph.node))
        self._crashes: list[Failure] = []
        self._traces: dict[tuple[int, ...], Trace] = {}
        self.lengths = first
        self.best = Trace(numbers(self.lengths))
        if cuts:
            budget = min(max(_NODES_IN_ALL_RUNS // self._node_count, _FEWEST_RUNS), _MOST_RUNS)
            self.lengths = find_lengths(self.lengths, self._attempt, budget)
            self.best = self.trace(numbers(self.lengths))
        self._guessed = list(self._traces.values())  # these differ only where we had to guess

    def is_guessed(self, node: str, cut: Cut) -> bool:
        """Whether the length that does not suit a cut may be down to a length that we chose."""
        static = self._static[node]
        if self.is_fixed(node) or not any(n.is_guess for n in self.lengths.values()):
            return False
        symbol = self._believed[node].length if isinstance(static.length, str) else None
        named = self.lengths.get(symbol) if isinstance(symbol, str) else None
        if named and not named.is_guess and all(static.constant):
            return False
        traces = [*self._guessed, self._halved(guesses_only=True)]
        reached = {
            id(t): [o.cut for o in t.entered(node) if o.cut.fault]
            for t in traces
            if t.entered(node)
        }
        if cut.has_empty_axis or not all(reached.values()):
            return True
        firsts = [cuts[0] for cuts in reached.values()]
        lengths = {other.length for other in firsts}
        if len({(other.length, other.wanted_length) for other in firsts}) == 1:
            return len(firsts) == 1
        # Sizes that are off by the same amount at every length are wrong whatever it is.
        gaps = {c.length - (c.wanted_length or 0) for c in firsts if isinstance(c.length, int)}
        return bool(cut.equal_parts) or len(lengths) < 3 or len(gaps) > 1

    def moves(self, node: str) -> bool:
        """Whether the length of the node's axis changes with the lengths of the model's inputs."""
        if self.is_fixed(node):
            return False
        traces = [*self._guessed, self._halved(guesses_only=False)]
        return len({o.cut.length for t in traces for o in t.entered(node)[:1]}) > 1

    @cached_property
    def variants(self) -> list[Trace]:
        """Traces at many lengths that suit the model: uneven ones, short ones, and past a bound."""
        first = self.best.lengths
        long = [dim for dim, n in first.items() if n > 3]
        extra = [dict.fromkeys(long, n) for n in _SHORT_LENGTHS] + list(self._edges())[:2]
        good = vary_lengths(first, lambda lengths: self.trace(lengths).is_clean, extra)
        return list(map(self.trace, good)) or [self.best]

    def _edges(self) -> Iterator[Lengths]:
        for cut in self._believed.values():
            for axis, start, end, *_ in cut.ranges or ():
                symbol = cut.shape[axis] if cut.shape else None
                reach = max((abs(b) for b in (start, end) if abs(b) < _MAX_EDGE), default=0)
                if isinstance(symbol, str) and reach >= self.best.lengths.get(symbol, math.inf):
                    yield {symbol: reach + 1}

    def is_fixed(self, node: str) -> bool:
        """Whether the model itself fixes the length that the node cuts, and its sizes."""
        static = self._static[node]
        if static.axis is None:
            return static.has_empty_axis
        return isinstance(static.length, int) and all(static.constant)

    def _halved(self, guesses_only: bool) -> Trace:
        """One more run, kept cheap, to see which axes move."""
        if self.best.was_cut_short:
            return self.best
        sources = ("default",) if guesses_only else ("default", "given")
        changed = {d: n.value for d, n in self.lengths.items() if n.source in sources}
        halved = {dim: n // 2 if n > 3 else n * 2 for dim, n in changed.items()}
        return self.trace(self.best.lengths | halved)

    def _attempt(self, lengths: Lengths) -> Attempt:
        """A run must not win by failing before it reaches a faulty node."""
        run = self.trace(lengths)
        reached = [cuts for node in run.seen if (cuts := run.entered(node))]
        misfits = [
            o.cut
            for cuts in reached
            for o in cuts
            if o.cut.is_misfit and not o.shape_is_generated and not self.is_fixed(o.cut.node.name)
        ]
        sound = sum(not any(o.cut.fault for o in cuts) for cuts in reached)
        empty = sum(cut.has_empty_axis for cut in misfits)
        wishes = [
            Wish(cut.length, cut.wanted_length, cut.equal_parts)
            for cut in misfits
            if isinstance(cut.length, int) and cut.length and cut.wanted_length
        ]
        has_failed = bool(empty) or any(cut.fault for cut in misfits)
        # A Squeeze with no axes makes even the rank depend on the lengths.
        open_ranks = (o for n in run.seen if self._static[n].shape is None for o in run.entered(n))
        has_failed |= any(o.cut.fault for o in open_ranks)
        has_failed |= any(failure.may_depend_on_lengths for failure in run.failures)
        score = len(reached), sound, -len(run.failures), -empty, -len(misfits)
        return Attempt(score, wishes, has_failed, run.was_cut_short)

    def trace(self, lengths: Lengths) -> Trace:
        if (key := tuple(lengths.values())) not in self._traces:
            while (run := self._try(lengths)) is None:
                pass
            self._traces[key] = run
        return self._traces[key]

    def _try(self, lengths: Lengths) -> Trace | None:
        """Returns None after a crash that another try can step around."""
        run, started = Trace(lengths, failures=list(self._crashes)), ["the model"]

        def record(event: Observation | Started | Failure) -> None:
            if isinstance(event, Started):
                started.append(event.node)
                self._progress("Running the model", len(started), self._node_count)
            elif isinstance(event, Failure):
                run.failures.append(event)
            else:
                run.seen[event.cut.node.name].append(event)

        avoid = frozenset(crash.subject for crash in self._crashes)
        outcome = self._child.call(
            trace, self._job, lengths, avoid, on_message=record, keep_first=True
        )
        if outcome.value is not None:
            run.values = outcome.value
            return run
        cause = outcome.message if outcome.status == "raised" else f"the run {outcome.message}"
        run.failures.append(Failure(started[-1], cause, False))
        run.was_cut_short = True
        if outcome.status != "crashed" or len(self._crashes) == _MAX_CRASHES:
            return run
        self._crashes.append(run.failures[-1])
        return None
