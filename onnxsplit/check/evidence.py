"""Weigh what inference and the runs say about one use of a node."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..model import Shape, Use, listing
from .case import Case
from .events import Observation
from .findings import SEQUENCE_INPUT, form_findings, frozen_finding, value_findings
from .report import Finding
from .survey import Run, Survey, has_fixed_length, static_case

_ASSUMED_LENGTH = 4
_NOT_ENTERED = "The run did not enter this subgraph; it was run on its own."
_NOT_REACHED = "The run did not reach this node; lengths that the model leaves open were assumed."
_STAND_INS = (
    "Its sizes or bounds come from generated data, so valid ones were made up; see --input."
)
_REFITTED = "The run gave the axis a length that does not suit the node; one that does was used."


@dataclass
class Evidence:
    cases: list[Case] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def weigh(use: Use, run: Run, survey: Survey) -> Evidence:
    """A real run outranks the static shapes, since exports often carry stale ones."""
    evidence = Evidence()
    observations = run.seen.get(use, [])
    if real := [o for o in observations if not o.is_speculative]:
        for observation in real:
            _add_observed(evidence, use, observation, survey)
    else:
        _add_unobserved(evidence, use, observations, run)
    element = evidence.cases[0].element if evidence.cases else use.data.element
    chosen = [f"{dim}={n.value}" for dim, n in run.lengths.items()]
    evidence.findings += form_findings(use.node, use.opset, element)
    for case in evidence.cases:
        is_open = chosen and case.has_length_error and not has_fixed_length(use, case)
        evidence.findings += value_findings(case, f" (at {listing(chosen)})" if is_open else "")
    evidence.findings += _frozen(use, evidence.cases, run, survey)
    if use in run.given_sequence:
        evidence.findings.append(SEQUENCE_INPUT)
    return evidence


def named_shape(use: Use) -> Shape | None:
    """The static shape, without the symbols that onnx's inference makes up."""
    shape = use.data.shape
    return shape and tuple(None if str(dim).startswith("unk__") else dim for dim in shape)


def _add_observed(evidence: Evidence, use: Use, observation: Observation, survey: Survey) -> None:
    case = observation.case
    if observation.has_stand_ins:
        evidence.notes.append(_STAND_INS)
    if (case.has_length_error or case.is_uneven) and not has_fixed_length(use, case):
        is_frozen = case.frozen_length is not None
        if observation.shape_is_generated or (is_frozen and _moves(use, survey.runs)):
            if is_frozen:
                evidence.findings.append(frozen_finding(case, None))
            if case.wanted_length is not None:
                evidence.notes.append(_REFITTED)
                case = case.with_length(case.wanted_length)
    evidence.cases.append(case)


def _add_unobserved(evidence: Evidence, use: Use, guesses: list[Observation], run: Run) -> None:
    """A branch may be guarded against the lengths of this run, so only static faults count."""
    static = static_case(use)
    if static is None or not static.error:
        for guess in guesses:
            case = guess.case if has_fixed_length(use, guess.case) else _suited(guess.case)
            if not case.error or _has_type_error(case):
                evidence.cases.append(case)
                evidence.notes += [_NOT_ENTERED, *([_STAND_INS] if guess.has_stand_ins else [])]
    if static is None:
        # With no rank, the sizes or bounds alone may still be wrong.
        evidence.findings += _shapeless_findings(use)
    elif not evidence.cases:
        evidence.cases.append(_completed(static, run))
        if evidence.cases[0].shape != static.shape and evidence.cases[0].is_known:
            evidence.notes.append(_NOT_REACHED)


def _has_type_error(case: Case) -> bool:
    return case.error is not None and case.error.code in ("index-type", "not-1d")


def _shapeless_findings(use: Use) -> Iterator[Finding]:
    case = Case(use.node, use.opset, 0, (None,) * 32, use.constants, ())
    if case.error and case.error.code not in ("axis-range", "sizes-sum"):
        yield from value_findings(case)


def _suited(case: Case) -> Case:
    is_misfit = case.has_length_error or case.is_uneven
    return case.with_length(case.wanted_length) if is_misfit and case.wanted_length else case


def _completed(static: Case, run: Run) -> Case:
    """Give the open lengths values, but only if the node can then be run."""
    numbers: dict[object, int] = {dim: length.value for dim, length in run.lengths.items()}
    shape = tuple(
        d if isinstance(d, int) else numbers.get(d, _ASSUMED_LENGTH) for d in static.shape
    )
    case = replace(static, shape=shape)
    chosen = run.lengths.get(static.length) if isinstance(static.length, str) else None
    if not isinstance(static.length, int) and not (chosen and chosen.source in ("given", "input")):
        case = _suited(case)
    return case if case.is_known else static


def _frozen(use: Use, cases: list[Case], run: Run, survey: Survey) -> Iterator[Finding]:
    if not cases or (case := cases[0]).frozen_length is None or case.axis is None:
        return
    shape = named_shape(use) or ()
    symbol = shape[case.axis] if len(shape) == len(case.shape) else None
    # Exporters also name lengths that never change, so a run has the last word on inner symbols.
    if isinstance(symbol, str) and (symbol in run.lengths or not run.real(use)):
        yield frozen_finding(case, symbol)
    elif _moves(use, [*survey.runs, survey.probe]):
        yield frozen_finding(case, symbol if isinstance(symbol, str) else None)


def _moves(use: Use, runs: list[Run]) -> bool:
    """Whether the length of the axis differs from run to run."""
    return len({cases[0].length for run in runs if (cases := run.real(use))}) > 1
