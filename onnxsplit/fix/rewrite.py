"""Plan, try and apply the rewrites, until none is left."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from onnx import FunctionProto

from .._core import SplitError
from ..check.findings import rule_finding
from ..child import Child
from ..model import LoadedModel, counted, listing, scopes, sort_nodes
from ..operators import OPERATORS, is_op, model_opsets
from .annotations import correct_stated_shapes
from .convert import Converter
from .edit import apply_patches, names_in, separate_calls
from .emit import Names
from .opsets import set_opset
from .patch import Job, Patch
from .result import Change, FixError, FixReport
from .sequences import find_readers, plan_sequence
from .slices import plan_slice
from .splits import plan_split
from .subjects import CallsDifferError, Subject, Subjects, find_subjects
from .trials import try_patch


@dataclass
class Rewriter:
    """Edits `model` in place."""

    model: LoadedModel
    child: Child
    to_slice: bool
    opset: int | None
    uneven: set[str]
    report: FixReport = field(default_factory=FixReport)
    tried: int = 0  # rewrites that passed their trials
    converted: Counter[str] = field(default_factory=Counter)  # other operators, by type

    def run(self) -> FixReport:
        """A rewrite can reveal a length further on, so go again: a second fix must find nothing."""
        self._sort()
        while self._pass():
            self.uneven = set()
        if self.tried:
            rewrites = counted(self.tried, "rewrite")
            self.report.verified.append(f"the same parts as the old node, for {rewrites} run alone")
        return self.report

    def _sort(self) -> None:
        """onnx's checker stops at a node that is out of order, and would verify nothing more."""
        if sum(sort_nodes(scope.body) for scope in list(scopes(self.model.proto))):
            self.report.changes.append(Change("model", "sorted the nodes topologically"))

    def _pass(self) -> bool:
        proto = self.model.proto
        moves = any(scope.opset not in (0, self.opset) for scope in scopes(proto))
        opset = self.opset if moves else None
        while True:
            job = Job(Names(names_in(proto)), self.to_slice, opset, self.uneven)
            planner = _Planner(job, find_subjects(self.model, self.child))
            planner.plan_all(self.child)
            if not planner.shared:
                break
            self._separate(list(planner.shared.values()))
        planner.raise_problems()
        self.report.warnings = job.warnings
        self.tried += planner.tried
        self.converted += planner.converted
        self.report.changes += [
            Change(p.edits[0][0].label, p.message) for p in planner.patches if p.message
        ]
        self._correct_shapes(planner)
        apply_patches(proto, planner.patches)
        if job.opset:
            self._move(job.opset)
        return bool(planner.patches or job.opset)

    def _separate(self, functions: list[FunctionProto]) -> None:
        proto = self.model.proto
        before = len(proto.functions)
        for function in functions:
            separate_calls(proto, function)
        if len(proto.functions) == before:
            raise FixError(f"function {functions[0].name}: its calls cannot be told apart")
        copies = listing([function.name for function in proto.functions[before:]])
        message = f"calls that pass other attributes now have their own function: {copies}"
        self.report.changes.append(Change("model", message))

    def _correct_shapes(self, planner: "_Planner") -> None:
        subjects = (patch.edits[0][0] for patch in planner.patches if patch.needs_true_shapes)
        measured = [view.node.input[0] for subject in subjects for view in subject.views]
        found = planner.found
        if measured and (names := correct_stated_shapes(found.flat, found.types, measured)):
            message = f"corrected the stated shape of {listing(names)}"
            self.report.changes.append(Change("model", message))

    def _move(self, opset: int) -> None:
        proto = self.model.proto
        old = model_opsets(proto).get("")
        message = f"opset {old} -> {opset}"
        if old in (opset, None):
            message = f"opset of its functions -> {opset}"
        if self.converted:
            others = counted(self.converted.total(), "other node")
            message += f"; converted {others} ({listing(sorted(self.converted))})"
        ir_version = proto.ir_version
        set_opset(proto, opset)
        if proto.ir_version != ir_version:
            message += f"; IR version {ir_version} -> {proto.ir_version}"
        self.report.changes.append(Change("model", message))


@dataclass
class _Planner:
    """One look at every node. One problem does not hide the others."""

    job: Job
    found: Subjects
    patches: list[Patch] = field(default_factory=list)
    problems: dict[object, list[tuple[str, str, str]]] = field(default_factory=dict)
    shared: dict[int, FunctionProto] = field(default_factory=dict)
    converted: Counter[str] = field(default_factory=Counter)
    tried: int = 0

    def plan_all(self, child: Child) -> None:
        subjects = self.found.subjects
        readers = find_readers(subjects, self.found.scopes)
        planners: dict[str, Callable[[Subject, Job], Patch | None]] = {
            "Split": plan_split,
            "Slice": plan_slice,
            "SplitToSequence": lambda subject, job: plan_sequence(subject, job, readers),
        }
        for subject in subjects:
            if is_op(subject.node, *OPERATORS):
                self._plan(subject, planners[subject.node.op_type])
        if self.job.opset:
            converter = Converter(child)
            replaced = {subject for patch in self.patches for subject, _ in patch.edits}
            for subject in subjects:
                if subject not in replaced and not is_op(subject.node, *OPERATORS):
                    self._plan(subject, converter.plan)

    def _plan(self, subject: Subject, plan: Callable[[Subject, Job], Patch | None]) -> None:
        try:
            if patch := plan(subject, self.job):
                self.tried += bool(patch.meaning and try_patch(patch, self.job.target(subject)))
                self.patches.append(patch)
                if not patch.message:
                    self.converted[subject.node.op_type] += 1
        except CallsDifferError as error:
            self.shared[id(error.function)] = error.function
        except UnicodeDecodeError:  # Protobuf reads such a name, but will not write it.
            self._note_problem(subject, FixError("one of its values' names is not valid UTF-8"))
        except SplitError as error:
            self._note_problem(subject, error)

    def _note_problem(self, subject: Subject, error: SplitError) -> None:
        cause = str(error) if isinstance(error, FixError) else rule_finding(error).message
        key: object = subject
        if not is_op(subject.node, *OPERATORS):
            key = subject.node.op_type, cause
            cause = f"cannot move to opset {self.job.opset}: {cause}"
        self.problems.setdefault(key, []).append((subject.label, cause, error.code))

    def raise_problems(self) -> None:
        lines, codes = [], []
        for (label, cause, code), *alike in self.problems.values():
            lines.append(f"{label}{f' and {len(alike)} more' if alike else ''}: {cause}")
            codes.append(code)
        if lines:
            raise FixError(*lines, code=codes[0])
