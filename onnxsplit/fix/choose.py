"""Choose a form for each of our nodes: the first that is shown to be right."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from onnx import FunctionProto

from ..analysis import Analysis, CallsDifferError, ExcerptTrials, NodeRecord, UnboundError
from ..check import Baseline
from ..model import Names, Place
from ..operators import OPERATORS, is_op
from ..runtimes import Judgement, Target
from .forms import FORMS
from .options import FixOptions
from .reasons import reasons_to_rewrite
from .result import DeclinedError, FixError
from .rewrite import Reason, Rewrite, Task
from .verify import AloneTrials

_KEPT = "as it is"
Choice = tuple[Hashable, str, int]  # for nodes that are alike: a form, and one of its proposals


@dataclass
class TargetSearch:
    """What is known of the targets, from pass to pass and from one attempt to the next.

    A choice that is right on its own may still fail in the whole model. It is then `banned`.
    """

    targets: Sequence[Target]
    banned: set[Choice] = field(default_factory=set)
    verdicts: dict[Hashable, Judgement] = field(default_factory=dict)
    choices: dict[tuple[tuple[str, ...], str], Choice] = field(default_factory=dict)  # by output
    unresolved: dict[Place, str] = field(default_factory=dict)  # what no form cured

    def choice_at(self, place: Place) -> Choice | None:
        found = (self.choices.get((place.scope.path, name)) for name in place.node.output)
        return next(filter(None, found), None)


@dataclass
class Chooser:
    """One look at every node of an analysis. One problem does not hide the others."""

    analysis: Analysis
    options: FixOptions
    baseline: Baseline
    alone: AloneTrials
    search: TargetSearch | None
    rewrites: list[Rewrite] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[FixError] = field(default_factory=list)
    shared: dict[int, FunctionProto] = field(default_factory=dict)  # whose calls must be told apart

    def choose_all(self, op_types: Sequence[str]) -> None:
        """A node that another's rewrite edits waits for the next pass."""
        records, taken = (
            [r for r in self.analysis.records if r.node.op_type in op_types],
            set[NodeRecord](),
        )
        for done, record in enumerate(records):
            self.options.progress("Trying forms", done, len(records))
            try:
                if record not in taken and (rewrite := self._choose(record, taken)):
                    self.rewrites.append(rewrite)
                    taken.update(rewrite.edits)
            except CallsDifferError as error:
                self.shared[id(error.function)] = error.function
            except UnicodeDecodeError:  # Protobuf reads such a name, but will not write it.
                cause = "one of its values' names is not valid UTF-8"
                self.problems.append(FixError(f"{record.label}: {cause}"))
            except UnboundError as error:
                self.problems.append(FixError(f"{record.label}: {error}"))
            except FixError as error:
                self.problems.append(FixError(f"{record.label}: {error}", code=error.code))

    @cached_property
    def _names(self) -> Names:
        return Names.of(self.analysis.model.proto)

    @cached_property
    def _excerpts(self) -> ExcerptTrials:
        assert self.search is not None
        return ExcerptTrials(self.analysis, self.search.verdicts)

    def _choose(self, record: NodeRecord, taken: set[NodeRecord]) -> Rewrite | None:
        reasons = set(reasons_to_rewrite(record, self.analysis, self.options, self.baseline))
        is_tried = record.is_reachable and is_op(record.node, *OPERATORS)
        if self.search and is_tried and not self.search.choice_at(record.place):
            found = self._choose_for_targets(record, reasons, self.search)
            if found is not None or not reasons:
                return found if found and taken.isdisjoint(found.edits) else None
        if not reasons:
            return None
        causes: list[DeclinedError] = []
        proposals = (rewrite for _, rewrite in self._proposals(record, reasons, causes))
        if rewrite := next((r for r in proposals if not r.lapse), None):
            return rewrite if taken.isdisjoint(rewrite.edits) else None
        cause = next(reversed(causes), DeclinedError("no form says the same"))
        if reasons - {"sequence", "plain"}:
            raise cause
        self.warnings.append(f"{record.label}: left alone, because {cause}")
        return None

    def _choose_for_targets(
        self, record: NodeRecord, reasons: set[Reason], search: TargetSearch
    ) -> Rewrite | None:
        """The first form that every target gets right. With none, the usual choice stands."""
        likeness = tuple(use.cut.key() for use in record.uses)
        kept, fault = (likeness, _KEPT, 0), self._target_fault(record, None)
        if not reasons and not fault and kept not in search.banned:
            search.choices.update(((record.scope.path, n), kept) for n in record.node.output)
            return None
        causes: list[DeclinedError] = []
        for (form, number), rewrite in self._proposals(record, reasons | {"target"}, causes):
            choice = likeness, form, number
            if choice in search.banned:
                continue
            if not (last_fault := self._target_fault(record, rewrite)):
                for edited, nodes in rewrite.edits.items():
                    outputs = (name for node in nodes for name in node.output)
                    search.choices.update(((edited.scope.path, name), choice) for name in outputs)
                return rewrite
            if last_fault != fault:
                causes.append(DeclinedError(f"the last form tried gives {last_fault}"))
        if fault:
            search.unresolved[record.place] = "; ".join([fault, *map(str, causes[-1:])])
        return None

    def _target_fault(self, record: NodeRecord, rewrite: Rewrite | None) -> str:
        assert self.search is not None
        edits = {r.place: nodes for r, nodes in rewrite.edits.items()} if rewrite else None
        for target in self.search.targets:
            judgement = self._excerpts.judge(target, record, edits)
            if judgement.is_fault:
                return f"{target.title}: {judgement.verdict} ({judgement.detail.rstrip('.')})"
        return ""

    def _proposals(
        self, record: NodeRecord, reasons: set[Reason], causes: list[DeclinedError]
    ) -> Iterator[tuple[tuple[str, int], Rewrite]]:
        """The rewrites that the options allow and that pass their trial. Others leave a cause."""
        task = Task(record, frozenset(reasons), self.analysis, self._names)
        for form in FORMS[record.node.op_type]:
            try:
                is_allowed = form.plain or "plain" not in reasons
                for number, rewrite in enumerate(form.propose(task) if is_allowed else ()):
                    if "to-slice" in reasons and any(n.op_type == "Split" for n in rewrite.nodes):
                        continue
                    if rewrite.lapse and "target" not in reasons:
                        continue
                    if fault := self.alone.fault(rewrite):
                        causes.append(fault)
                    else:
                        yield (form.name, number), rewrite
            except DeclinedError as error:
                causes.append(error)
