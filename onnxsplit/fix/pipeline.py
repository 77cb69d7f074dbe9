"""Edit a copy of a model in stages, each of which goes on until it finds nothing more."""

from collections.abc import Sequence
from dataclasses import replace

from onnx import FunctionProto

from ..analysis import Analysis
from ..check import Baseline
from ..model import (
    copy_of,
    counted,
    listing,
    replace_nodes,
    scopes,
    separate_calls,
    sort_nodes,
)
from .choose import Chooser, TargetSearch
from .declarations import correct_wrong_shapes, forget_doubtful_lengths
from .emit import allows
from .fixed_branches import taken_branches
from .forms import SEQUENCE_MAKERS
from .opsets import move_opset
from .options import FixOptions
from .result import Change, FixError, FixReport
from .rewrite import Rewrite
from .static import folded_arithmetic, pin_declarations, pin_inputs
from .verify import AloneTrials

_MAX_PASSES = 200


def rewrite_model(
    original: Analysis,
    options: FixOptions,
    baseline: Baseline,
    alone: AloneTrials,
    search: TargetSearch | None,
) -> Pipeline:
    pipeline = Pipeline(original, options, baseline, alone, search)
    pipeline.run()
    return pipeline


class Pipeline:
    """One attempt at the fixed model, which is `model` once `run` has returned.

    Sequences go while the model has its own opset. Split and Slice come after the move to another,
    since they are read in any form, and so are written once, in the form that the targets take.
    """

    def __init__(
        self,
        original: Analysis,
        options: FixOptions,
        baseline: Baseline,
        alone: AloneTrials,
        search: TargetSearch | None,
    ) -> None:
        self.original, self.options = original, options
        self._baseline, self._alone, self._search = baseline, alone, search
        self.model = replace(original.model, proto=copy_of(original.model.proto))
        self.report = FixReport()
        self.has_converted = False  # other operators than ours
        self.has_lapse = False  # some input that failed now runs
        self.left_alone: list[str] = []  # why nodes that could be plainer are not
        self._analysis: Analysis | None = None
        self._tried = 0
        self._checked: set[str] = set()  # parts whose Split must go on failing, read or not

    @property
    def analysis(self) -> Analysis:
        """Of the model as it is now."""
        if self._analysis is None:
            self._analysis = self.original.of_copy(self.model, is_edited=bool(self.report.changes))
        return self._analysis

    def run(self) -> None:
        options, proto = self.options, self.model.proto
        # onnx's checker stops at a node that is out of order, and would verify nothing more.
        if sum(sort_nodes(scope.body) for scope in list(scopes(proto))):
            self.note("sorted the nodes topologically")
        self._correct_shapes(with_run=True)
        if options.static:
            self._make_static()
        self.left_alone, move = self._remove_sequences(), None
        if options.opset and any(s.opset not in (0, options.opset) for s in scopes(proto)):
            move_opset(self, options.opset)
            move = self.report.changes[-1]
        self.left_alone += self._rewrite("Split", "Slice")
        self.report.warnings += self.left_alone
        self.report.changes.sort(key=lambda change: change is move)  # it reads best at the end
        if options.static and self.report.changes:
            self._fold()
        if self._tried:
            rewrites = counted(self._tried, "rewrite")
            self.report.verified.insert(
                0, f"the same parts as the old node, for {rewrites} run alone"
            )

    def note(self, message: str) -> None:
        """Report an edit of the model as a whole."""
        self.report.changes.append(Change("model", message))
        self._analysis = None

    def apply(self, rewrites: Sequence[Rewrite]) -> None:
        """Edit the model. A rewrite with no message is not listed."""
        forgotten = forget_doubtful_lengths(self.analysis, rewrites)
        for rewrite in (rewrite for rewrite in rewrites if rewrite.message):
            self.report.changes.append(Change(rewrite.record.label, rewrite.message))
            if rewrite.lapse:
                self.has_lapse = True
                cause = "the target takes no form that checks its input"
                self.report.warnings.append(f"{rewrite.record.label}: {cause}, so {rewrite.lapse}")
        edits = {r.place: nodes for rewrite in rewrites for r, nodes in rewrite.edits.items()}
        splits = (record for record in self.analysis.ours if record.node.op_type == "Split")
        self._checked.update(name for r in splits if r.may_misfit for name in r.node.output)
        replace_nodes(self.model.proto, edits, self._checked)
        self._analysis = None
        if forgotten:
            self.note(f"corrected the stated shape of {_some(forgotten)}")

    def separate(self, functions: Sequence[FunctionProto]) -> None:
        """Give calls that pass other attributes their own copy of each function."""
        proto = self.model.proto
        before = len(proto.functions)
        for function in functions:
            separate_calls(proto, function)
        if len(proto.functions) == before:
            raise FixError(f"function {functions[0].name}: its calls cannot be told apart")
        copies = listing([function.name for function in proto.functions[before:]])
        self.note(f"calls that pass other attributes now have their own function: {copies}")

    def _remove_sequences(self) -> list[str]:
        """Other sequences go with a SplitToSequence, or where the options ask for plain nodes."""
        options = self.options
        has_ours = any(record.node.op_type == "SplitToSequence" for record in self.analysis.ours)
        is_lacking = options.opset and not allows(options.opset, "SplitToSequence", 1)
        is_wanted = has_ours or is_lacking or options.plain or self._search
        return self._rewrite(*SEQUENCE_MAKERS) if is_wanted else []

    def _rewrite(self, *op_types: str) -> list[str]:
        """A rewrite can reveal a length further on, so go again: a second fix must find nothing."""
        for _ in range(_MAX_PASSES):
            chooser = Chooser(
                self.analysis, self.options, self._baseline, self._alone, self._search
            )
            chooser.choose_all(op_types)
            if chooser.shared:
                self.separate(list(chooser.shared.values()))
            elif problems := chooser.problems:
                raise FixError(*map(str, problems), code=problems[0].code)
            elif chooser.rewrites:
                self._tried += len(chooser.rewrites)
                self.apply(chooser.rewrites)
                self._correct_shapes(with_run=False)
            else:
                return chooser.warnings
        raise FixError(f"model: its nodes still change after {_MAX_PASSES} passes")

    def _correct_shapes(self, with_run: bool) -> None:
        if names := correct_wrong_shapes(self.analysis, with_run):
            self.note(f"corrected the stated shape of {_some(names)}")

    def _make_static(self) -> None:
        if message := pin_inputs(self.model.proto, self.original.first_lengths):
            self.note(message)
        while branches := list(taken_branches(self.analysis)):
            self.apply(branches)
        self._fold()

    def _fold(self) -> None:
        if outputs := pin_declarations(self.analysis):
            self.report.changes.append(Change("model", f"fixed the shape of {_some(outputs)}"))
        if rewrites := list(folded_arithmetic(self.analysis)):
            self.apply(rewrites)
            self.note(f"folded {counted(len(rewrites), 'node')} of shape arithmetic into constants")


def _some(names: Sequence[str]) -> str:
    return listing([f"'{name}'" for name in names])
