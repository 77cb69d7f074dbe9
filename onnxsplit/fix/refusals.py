"""Refuse a model that has a node with no clear meaning."""

from ..analysis import Analysis, JudgedCuts, cuts_to_judge, form_faults, frozen_bounds
from ..check import frozen_bounds_finding, use_findings
from ..model import UNDEFINED, as_text, has_references
from .options import FixOptions
from .result import FixError

_LEFT_ALONE = ("frozen-sizes", "slice-bounds")


def refuse_or_warn(analysis: Analysis, options: FixOptions) -> list[str]:
    """Raise `FixError` with every such node. Return a warning for each risk that has no cure."""
    problems: dict[str, str] = {}
    warnings = []
    for record in analysis.ours:
        for use in () if has_references(record.node) and not record.is_reachable else record.uses:
            judged = cuts_to_judge(use) if record.is_reachable else JudgedCuts()
            fatal = {cut.fault.code for cut in judged.cuts or [use.cut] if cut.fault}
            if UNDEFINED in use.node.input:
                fatal.add("undefined-input")
            if use.believed(0).type.is_sequence:
                fatal.add("data-type")
            if use.cut.has_two_kinds_of_sizes:
                cause = "it has sizes both as an attribute and as an input that is not constant"
                problems[f"{record.label}: {cause}"] = "cannot-fix"
            for finding in use_findings(use, record.scope.opset, judged):
                line = f"{record.label}: {finding.message}"
                if finding.code in fatal:
                    problems[line] = finding.code
                elif finding.code in _LEFT_ALONE and not (
                    options.static and "frozen" in finding.code
                ):
                    warnings.append(line)
    if problems:
        raise FixError(*problems, code=next(iter(problems.values())))
    for node, symbol, declared in () if options.static else frozen_bounds(analysis):
        message = frozen_bounds_finding(symbol, declared).message
        warnings.append(f"{analysis.place_of(node).label}: {message}")
    return list(dict.fromkeys(warnings))


def refuse_wrong_data_types(analysis: Analysis) -> None:
    """Call this on the result: only a move to another opset cures such a node."""
    problems = [
        f"{record.label}: {fault.cause}, and '{as_text(record.node.input[0])}' has that type"
        for record in analysis.ours
        for fault in form_faults(record.node, record.scope.opset, [record.type(0)])
        if fault.code == "data-type"
    ]
    if problems:
        raise FixError(*problems, code="data-type")
