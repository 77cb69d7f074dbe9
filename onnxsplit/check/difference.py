"""Compare a runtime's outputs with the spec's, bit for bit."""

from typing import NamedTuple

import numpy as np

from ..model import Array, counted
from .report import Difference, Verdict


class Comparison(NamedTuple):
    verdict: Verdict
    detail: str = ""
    difference: Difference | None = None


def compare_parts(expected: list[Array], actual: list[Array]) -> Comparison:
    if len(expected) != len(actual):
        detail = f"it gives {counted(len(actual), 'part')}, and the spec {len(expected)}"
        return Comparison("mismatch", detail)
    for part, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
        subject = f"part {part}" if len(expected) > 1 else "the output"
        for quality in ("shape", "dtype"):
            right, wrong = getattr(ours, quality), getattr(theirs, quality)
            if right != wrong:
                detail = f"{subject} has {quality} {wrong}, and the spec gives {right}"
                return Comparison("mismatch", detail)
        if found := _first_difference(part, ours, theirs):
            detail = (
                f"{subject} first differs at index {list(found.index)}: "
                f"it holds {found.actual}, and the spec gives {found.expected}"
            )
            return Comparison("mismatch", detail, found)
    return Comparison("match")


def _first_difference(part: int, ours: Array, theirs: Array) -> Difference | None:
    is_text = ours.dtype.kind == "O"
    left, right = (a.ravel() if is_text else a.ravel().view(np.uint8) for a in (ours, theirs))
    unequal = left != right
    if not unequal.any():
        return None
    position = int(unequal.argmax()) // (1 if is_text else ours.itemsize)
    index = tuple(map(int, np.unravel_index(position, ours.shape)))
    expected, actual = (repr(a[index]) if is_text else str(a[index]) for a in (ours, theirs))
    if expected == actual:  # two NaNs
        expected += f" (0x{ours[index].tobytes()[::-1].hex()})"
        actual += f" (0x{theirs[index].tobytes()[::-1].hex()})"
    return Difference(part, index, expected, actual)
