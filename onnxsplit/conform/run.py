"""Run the suite against a runtime, whatever the runtime does to its process."""

from collections import defaultdict
from collections.abc import Sequence

from ..model import Progress, no_progress
from ..runtimes import RunResult, Target, open_target
from .case import PLAIN, Case
from .report import ConformReport, Result, Status
from .suite import all_cases

CASE_TIMEOUT = 20.0
_REFUSALS = ("rejected", "unsupported")


def run_suite(
    backend: str = "onnxruntime",
    cases: Sequence[Case] | None = None,
    *,
    command: str | None = None,
    device: str = "CPU",
    timeout: float = CASE_TIMEOUT,
    progress: Progress = no_progress,
) -> ConformReport:
    """Run the cases, all by default, on a runtime as `--backend` or else `--command` names it.

    Raises `ValueError` if the runtime cannot be loaded.
    """
    suite = all_cases()
    cases = suite if cases is None else cases
    with open_target(backend if command is None else "command", timeout, device, command) as target:
        examiner, results = _Examiner(target, suite), []
        for done, case in enumerate(cases):
            progress(case.op_type, done, len(cases))
            results.append(examiner.result(case))
        return ConformReport(target.name, target.version or "", results)


class _Examiner:
    """Runs each case once, and holds a refusal against the plainest cases of the same form."""

    def __init__(self, target: Target, suite: Sequence[Case]) -> None:
        self._target = target
        self._runs: dict[str, RunResult] = {}
        self._plain: defaultdict[tuple[str, int], list[Case]] = defaultdict(list)
        for case in suite:
            if case.topic == PLAIN:
                self._plain[case.op_type, case.opset].append(case)

    def result(self, case: Case) -> Result:
        run = self._run(case)
        if run.status in _REFUSALS and (gap := self._gap(case)):
            return gap
        return Result(case, *_grade(case, run), case.topic)

    def _gap(self, case: Case) -> Result | None:
        """What the runtime lacks, if it refuses every plain case that has the same thing."""
        plain = self._plain[case.op_type, case.opset]
        fed = [other for other in plain if case.is_fed and other.is_fed]
        read_alike = [other for other in plain if other.returns_sequence == case.returns_sequence]
        reading = "a sequence as an output" if case.returns_sequence else "SequenceAt"
        for cause, controls in (
            (f"opset {case.opset}", plain),
            (reading, read_alike),
            ("sizes or bounds as run-time inputs", fed),
        ):
            if controls and all(self._run(control).status in _REFUSALS for control in controls):
                detail = self._run(controls[-1]).detail
                return Result(case, "unsupported", detail, cause, lacks_opset=controls is plain)
        return None

    def _run(self, case: Case) -> RunResult:
        if case.name not in self._runs:
            (self._runs[case.name],) = self._target.run(case.model, [case.feeds])
        return self._runs[case.name]


def _grade(case: Case, run: RunResult) -> tuple[Status, str]:
    if case.outputs is None and run.status in _REFUSALS:
        return "passed", ""
    if run.status != "ran":
        return run.status, run.detail
    if case.outputs is None:
        return "accepted", f"it returns {_shapes(run.outputs)}"
    judgement = run.judge(case.outputs)
    if judgement.mismatch is None:
        return "passed", ""
    return "wrong-type" if judgement.mismatch.kind == "type" else "wrong", judgement.detail


def _shapes(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shapes, value))}]"
    return f"shape {tuple(value.shape)}" if hasattr(value, "shape") else type(value).__name__
