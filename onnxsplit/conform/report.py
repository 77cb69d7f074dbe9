"""The results of a run, grouped by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, get_args

from .case import Case

type Status = Literal[
    "crashed", "wrong", "wrong-type", "accepted", "rejected", "unsupported", "loaded", "passed"
]
_FAULTLESS = ("loaded", "passed")
_WORST_FIRST: tuple[Status, ...] = get_args(Status.__value__)


@dataclass(frozen=True)
class Result:
    """What a backend did with one case. `cause` is the case's topic, or what it lacks."""

    case: Case
    status: Status
    detail: str
    cause: str
    lacks_opset: bool = False


@dataclass(frozen=True)
class Group:
    """The cases that failed in one way for one cause."""

    status: Status
    cause: str
    results: list[Result]

    @property
    def where(self) -> str:
        """`Split 1-3, 18; Slice 13`: the operators, and their opsets."""
        opsets = defaultdict(set)
        for result in self.results:
            opsets[result.case.op_type].add(result.case.opset)
        return "; ".join(f"{op_type} {_ranges(found)}" for op_type, found in opsets.items())


@dataclass(frozen=True)
class ConformReport:
    """What `run_suite` found."""

    backend: str
    version: str
    results: list[Result]

    @property
    def ok(self) -> bool:
        """No case failed. One that the backend declines did."""
        return all(result.status in _FAULTLESS for result in self.results)

    @property
    def counts(self) -> dict[Status, int]:
        counts = Counter(result.status for result in self.results)
        return {status: counts[status] for status in _WORST_FIRST}

    @property
    def groups(self) -> list[Group]:
        """The failures, the worst kind first."""
        found = defaultdict(list)
        for result in self.results:
            if result.status not in _FAULTLESS:
                found[result.status, result.cause].append(result)
        groups = (Group(status, cause, results) for (status, cause), results in found.items())
        return sorted(_merge_gaps(groups), key=lambda group: _WORST_FIRST.index(group.status))

    @property
    def summary(self) -> str:
        """The report in one line."""
        counts = self.counts
        passed, loaded = counts.pop("passed"), counts.pop("loaded")
        failures = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        backend = f"{self.backend} {self.version}".strip()
        score = f"{backend} passes {passed} of {len(self.results)} cases"
        score += f" and loads {loaded}, of which no values were compared" if loaded else ""
        verdict = "LOADED" if loaded else "OK"
        return f"FAILED: {score}; {failures}" if failures else f"{verdict}: {score}"

    def to_dict(self) -> dict[str, Any]:
        """The object that `onnxsplit conform --json` prints."""
        return {
            "backend": self.backend,
            "version": self.version,
            "ok": self.ok,
            "summary": self.summary,
            "total": len(self.results),
            "counts": self.counts,
            "groups": [
                {"status": g.status, "cause": g.cause, "cases": [r.case.name for r in g.results]}
                for g in self.groups
            ],
            "cases": [
                result.case.describe() | {"status": result.status, "detail": result.detail}
                for result in self.results
            ],
        }


def _merge_gaps(groups: Iterable[Group]) -> Iterator[Group]:
    """What a backend declines in the same words is one gap, such as a family of types."""
    alike = defaultdict(list)
    for group in groups:
        if group.status == "unsupported":
            alike[group.results[0].detail].append(group)
        else:
            yield group
    for gaps in alike.values():
        firsts = [gap.results[0] for gap in gaps]
        opsets = {first.case.opset for first in firsts if first.lacks_opset}
        others = [first.cause for first in firsts if not first.lacks_opset]
        cause = ", ".join([f"opset {_ranges(opsets)}", *others] if opsets else others)
        yield Group("unsupported", cause, [result for gap in gaps for result in gap.results])


def _ranges(numbers: set[int]) -> str:
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
