"""The whole suite."""

from .case import Case
from .sequence_cases import sequence_cases
from .slice_cases import slice_cases
from .split_cases import split_cases


def all_cases(match: str = "") -> list[Case]:
    """The cases whose names contain `match`. The same onnx release always gives the same ones."""
    cases = *split_cases(), *sequence_cases(), *slice_cases()
    return [case for case in cases if match in case.name]
