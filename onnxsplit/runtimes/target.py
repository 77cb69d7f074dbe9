"""The parent's handle on a runtime, and the verdicts on what it gives."""

import contextlib
import functools
import gc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from ..isolation import DEFAULT_TIMEOUT, Child, send
from ..samples import Difference, Feeds, Mismatch, compare
from .messages import plain_message
from .protocol import CrashError, ModelSource, Runtime, Session

type Verdict = Literal[
    "crashed", "mismatch", "rejected", "unsupported", "loaded", "match", "skipped"
]
FAILING_VERDICTS = ("crashed", "mismatch", "rejected")
# How runtimes say "I lack this", as opposed to "this model is wrong".
_DECLINING = {"SkipTest", "NotImplementedError", "NotImplemented", "NoSupportError"}


@dataclass(frozen=True)
class Judgement:
    """A verdict with its reason."""

    verdict: Verdict
    detail: str = ""
    mismatch: Mismatch | None = None

    @property
    def difference(self) -> Difference | None:
        return self.mismatch.difference if self.mismatch else None

    @property
    def is_fault(self) -> bool:
        """Whether a user could not deploy on this."""
        return self.verdict in (*FAILING_VERDICTS, "unsupported")

    def within(self, where: str) -> Judgement:
        """With the lengths at which it was made."""
        return replace(self, detail=f"{self.detail.rstrip('.')},{where}") if where else self


def worst(judgements: Iterable[Judgement]) -> Judgement:
    order = get_args(Verdict.__value__)
    return min(judgements, key=lambda j: order.index(j.verdict), default=Judgement("skipped"))


@dataclass(frozen=True)
class RunResult:
    """What a runtime did with one set of inputs. It has `outputs` if it ran, else a `detail`."""

    status: Literal["ran", "loaded", "rejected", "unsupported", "crashed"]
    outputs: Sequence[Any] = ()
    detail: str = ""
    exception: str = ""  # the name of the class that it raised
    has_timed_out: bool = False

    @property
    def ran(self) -> bool:
        return self.status == "ran"

    def judge(
        self,
        expected: Sequence[Any],
        tolerance: float | None = None,
        source: str = "the spec",
        names: Sequence[str] = (),
    ) -> Judgement:
        """Hold the outputs against those that `source` gives."""
        if self.status != "ran":
            return Judgement(self.status, self.detail)
        if mismatch := compare(expected, self.outputs, tolerance):
            return Judgement("mismatch", mismatch.describe(source, names), mismatch)
        return Judgement("match")


class Target:
    """A runtime, and the child process in which it runs.

    Whatever the runtime does, a call gives a `RunResult`. Several targets may share a child.
    """

    def __init__(self, name: str, runtime: Runtime, child: Child) -> None:
        self.name, self.runtime, self.child = name, runtime, child
        self.option = ["--backend", name]  # how the command line names it
        self.takes_data = True  # False for a program that is given only the model
        self.load_error = ""
        self._hopeless: dict[Path, RunResult] = {}
        self._needs_import = True

    @functools.cached_property
    def version(self) -> str | None:
        """The runtime's release. If it does not load, this is None and `load_error` says why."""
        return self._import()

    @property
    def title(self) -> str:
        return f"{self.name} {self.version or ''}".strip()

    def run(self, model: ModelSource, samples: Sequence[Feeds]) -> list[RunResult]:
        """Load the model once, and run it on each sample. Each step has the time limit."""
        if self.version is None:
            return [RunResult("unsupported", detail=self.load_error)] * len(samples)
        if isinstance(model, Path) and model in self._hopeless:
            return [self._hopeless[model]] * len(samples)
        if self._needs_import:
            self._import()
        results: list[RunResult] = []
        outcome = self.child.call(
            _run_samples, self.runtime, model, samples, on_message=results.extend
        )
        if not outcome.ok:
            self._needs_import = True
            is_late = outcome.status == "timeout"
            detail = f"its process {outcome.message}"
            failure = RunResult("crashed", detail=detail, has_timed_out=is_late)
            if is_late and isinstance(model, Path):
                self._hopeless[model] = failure
            results += [failure] * (len(samples) - len(results))
        return results

    def run_afresh(self, model: ModelSource, samples: Sequence[Feeds]) -> list[RunResult]:
        """In a new session, whose random generators are at their start."""
        self.child.call(_forget_files)
        return self.run(model, samples)

    def _import(self) -> str | None:
        """A limit that is meant for one node may be too short for an import."""
        limit = max(self.child.timeout, DEFAULT_TIMEOUT)
        outcome = self.child.call(_version, self.runtime, timeout=limit)
        self._needs_import = False
        if not outcome.ok:
            hint = f"; run: {self.runtime.install}" if self.runtime.install else ""
            self.load_error = f"{outcome.message}{hint}"
        return outcome.value


@contextlib.contextmanager
def closing_files(child: Child, targets: Sequence[Target] = ()) -> Iterator[None]:
    """At the end, have the children drop their sessions. Windows cannot remove an open file."""
    try:
        yield
    except BaseException:
        for each in (child, *(target.child for target in targets)):
            each.close()
        raise
    for each in (child, *(target.child for target in targets)):
        if each.is_running:
            each.call(_forget_files)


def _forget_files() -> None:
    _load_file.cache_clear()
    gc.collect()


def run_here(runtime: Runtime, model: ModelSource, feeds: Feeds) -> RunResult:
    """For code that runs in the child already."""
    return _run_session(_load(runtime, model), feeds)


def _version(runtime: Runtime) -> str:
    return runtime.version()


def _run_samples(runtime: Runtime, model: ModelSource, samples: Sequence[Feeds]) -> None:
    session = (_load_file if isinstance(model, Path) else _load)(runtime, model)
    send([], restarts_clock=True)
    for feeds in samples:
        send([_run_session(session, feeds)], restarts_clock=True)


def _load(runtime: Runtime, model: ModelSource) -> Session | RunResult:
    try:
        return runtime.load(model)
    except Exception as error:
        return _refusal(error)


# A search for lengths runs one file again and again.
_load_file = functools.lru_cache(1)(_load)


def _run_session(session: Session | RunResult, feeds: Feeds) -> RunResult:
    if isinstance(session, RunResult):
        return session
    try:
        outputs = session(feeds)
    except Exception as error:
        return _refusal(error)
    if outputs is None:
        return RunResult("loaded", detail="it takes the model; no values were compared")
    return RunResult("ran", outputs)


def _refusal(error: Exception) -> RunResult:
    names = [kind.__name__ for kind in type(error).__mro__]
    detail = plain_message(str(error)) or names[0]
    if not _DECLINING.isdisjoint(names):
        return RunResult("unsupported", detail=detail, exception=names[0])
    status: Literal["crashed", "rejected"] = (
        "crashed" if isinstance(error, CrashError) else "rejected"
    )
    return RunResult(status, detail=detail, exception=names[0])
