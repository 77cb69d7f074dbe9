"""Compare what two runs gave."""

from typing import Any

import numpy as np


def difference(expected: Any, actual: Any, tolerance: float = 0) -> str:
    """How two values differ, or "". `tolerance` is relative to the largest finite magnitude."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() != actual.keys():
            return "has other keys"
        found = ((key, difference(v, actual[key], tolerance)) for key, v in expected.items())
        return next((f"'{key}' {text}" for key, text in found if text), "")
    if isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            return f"has {len(actual)} items instead of {len(expected)}"
        return difference(dict(enumerate(expected)), dict(enumerate(actual)), tolerance)
    return _array_difference(np.asarray(expected), np.asarray(actual), tolerance)


def _array_difference(expected: Any, actual: Any, tolerance: float) -> str:
    if expected.shape != actual.shape:
        return f"has shape {actual.shape} instead of {expected.shape}"
    if expected.dtype != actual.dtype and expected.dtype.kind not in "OU":
        return f"holds {actual.dtype} instead of {expected.dtype}"
    unequal = np.asarray((expected != actual) & ((expected == expected) | (actual == actual)))
    if tolerance and "float" in expected.dtype.name and unequal.any():
        left, right = expected.astype(np.float64), actual.astype(np.float64)
        # Narrow floats round far more than the tolerance allows for.
        tolerance = max(tolerance, 0.02) if expected.itemsize < 4 else tolerance
        scale = np.abs(left[np.isfinite(left)]).max(initial=0)
        unequal = ~np.isclose(left, right, rtol=0, atol=tolerance * scale, equal_nan=True)
    if not unequal.any():
        return ""
    index = tuple(map(int, np.unravel_index(unequal.argmax(), unequal.shape)))
    return f"holds {actual[index]} instead of {expected[index]} at index {list(index)}"
