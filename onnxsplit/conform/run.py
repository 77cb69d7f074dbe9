"""Run the suite against a backend, whatever the backend does to its process."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from ..child import DEFAULT_TIMEOUT, INSTALL_HINT, Child
from ..model import InputError, Progress, no_progress
from .case import PLAIN, Case
from .judge import Status
from .report import ConformReport, Result
from .suite import all_cases

CASE_TIMEOUT = 20.0
_ALIASES = {
    "onnxruntime": "onnxsplit.conform.onnxruntime_backend",
    "onnx.reference": "onnxsplit.conform.reference_backend",
    "onnxsplit": "onnxsplit.backend",
}


def run_suite(
    backend: str = "onnxruntime",
    cases: Sequence[Case] | None = None,
    *,
    device: str = "CPU",
    timeout: float = CASE_TIMEOUT,
    progress: Progress = no_progress,
) -> ConformReport:
    """Run the cases, all by default. `backend` names a module, which may be in this folder.

    Raises `ValueError` if the backend cannot be loaded.
    """
    suite = all_cases()
    cases = suite if cases is None else cases
    plain = {(case.op_type, case.opset): case for case in suite if case.topic == PLAIN}
    with Child(timeout, path=[str(Path.cwd())] if backend not in _ALIASES else []) as child:
        runner = _Runner(child, backend, device)
        version = runner.load()
        results = []
        for done, case in enumerate(cases):
            progress(case.op_type, done, len(cases))
            results.append(runner.result(case, plain[case.op_type, case.opset]))
    return ConformReport(backend, version, results)


class _Runner:
    def __init__(self, child: Child, backend: str, device: str) -> None:
        self._child, self._backend, self._device = child, backend, device
        self._module = _ALIASES.get(backend, backend)
        self._results: dict[str, Result] = {}

    def load(self) -> str:
        """Import the backend, with more time than a case gets, and return its version."""
        limit = max(self._child.timeout, DEFAULT_TIMEOUT)
        outcome = self._child.call(
            f"{__package__}.judge:backend_version", self._module, timeout=limit
        )
        if not outcome.ok:
            hint = f"; run: {INSTALL_HINT}" if self._module == _ALIASES["onnxruntime"] else ""
            raise InputError(f"cannot load backend {self._backend}: {outcome.message}{hint}")
        return str(outcome.value)

    def result(self, case: Case, plain: Case) -> Result:
        """Where even the plainest case is refused, that is the cause of every refusal."""
        control = self._run(plain)
        result = self._run(case)
        is_refusal = result.status in ("rejected", "unsupported") or (
            result.status == "passed" and case.outputs is None
        )
        if control.status in ("rejected", "unsupported") and is_refusal:
            return Result(case, "unsupported", control.detail, f"opset {case.opset}")
        return result

    def _run(self, case: Case) -> Result:
        if case.name not in self._results:
            outcome = self._child.call(
                f"{__package__}.judge:judge", self._module, self._device, case
            )
            verdict = outcome.value if outcome.ok else ("crashed", f"it {outcome.message}")
            status, detail = cast("tuple[Status, str]", verdict)
            self._results[case.name] = Result(case, status, detail, case.topic)
            if outcome.status in ("crashed", "timeout"):
                self.load()
        return self._results[case.name]
