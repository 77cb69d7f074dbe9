"""The whole suite."""

from .case import Case
from .sequence_cases import sequence_cases
from .slice_cases import slice_cases
from .split_cases import split_cases
from .twins import with_twins


def all_cases(match: str = "") -> list[Case]:
    """The cases whose names contain `match`. The same onnx release always gives the same ones."""
    cases = *split_cases(), *sequence_cases(), *slice_cases()
    return [twin for case in cases for twin in with_twins(case) if match in twin.name]
