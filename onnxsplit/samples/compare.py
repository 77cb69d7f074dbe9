"""Compare what two runs gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..model import Array, counted

_NARROW_FLOAT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Difference:
    """The first element that is wrong. The values are text, to keep NaN's bits."""

    part: int
    index: tuple[int, ...]
    expected: str
    actual: str


@dataclass(frozen=True)
class Mismatch:
    """The first way in which outputs differ. `path` is the output, then the item of a sequence."""

    kind: Literal["count", "shape", "type", "value"]
    path: tuple[int, ...]
    expected: str
    actual: str
    index: tuple[int, ...] = ()

    @property
    def difference(self) -> Difference | None:
        is_value = self.kind == "value"
        return (
            Difference(self.path[-1], self.index, self.expected, self.actual) if is_value else None
        )

    def describe(self, source: str = "the spec", names: Sequence[str] = ()) -> str:
        """`part 0 has shape (2,), and the spec gives (3,)`. With `names`, parts are outputs."""
        subject = f"part {self.path[-1]}" if self.path else "it"
        if names and self.path:
            items = "".join(f"item {item} of " for item in reversed(self.path[1:]))
            subject = f"{items}output '{names[self.path[0]]}'"
        what = {
            "count": "has",
            "shape": "has shape",
            "type": "has dtype",
            "value": f"first differs at index {list(self.index)}: it holds",
        }[self.kind]
        return f"{subject} {what} {self.actual}, and {source} gives {self.expected}"


def compare(
    expected: Sequence[Any], actual: Sequence[Any], tolerance: float | None = None
) -> Mismatch | None:
    """Compare lists of outputs bit for bit, or else by value.

    `tolerance` is for floats, as a share of an output's largest finite magnitude. If it is above 0,
    floats of 16 bits or fewer get 2%, since they round far more. A wrong element type is reported
    only if the values are right.
    """
    return _compare((), list(expected), list(actual), tolerance)


def _compare(
    path: tuple[int, ...], expected: Any, actual: Any, tolerance: float | None
) -> Mismatch | None:
    if isinstance(expected, dict) and isinstance(actual, dict):
        expected, actual = ([*map(str, m), *m.values()] for m in (expected, actual))
    if not isinstance(expected, list):
        return _compare_arrays(path, _as_array(expected), _as_array(actual), tolerance)
    if not isinstance(actual, list | tuple) or len(actual) != len(expected):
        given = counted(len(actual), "part") if isinstance(actual, list | tuple) else "no sequence"
        return Mismatch("count", path, counted(len(expected), "part"), given)
    pairs = enumerate(zip(expected, actual, strict=True))
    found = filter(None, (_compare((*path, i), *pair, tolerance) for i, pair in pairs))
    return min(found, key=lambda mismatch: mismatch.kind == "type", default=None)


def _as_array(value: Any) -> Array:
    array = np.asarray(value)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _compare_arrays(
    path: tuple[int, ...], expected: Array, actual: Array, tolerance: float | None
) -> Mismatch | None:
    if expected.shape != actual.shape:
        return Mismatch("shape", path, str(expected.shape), str(actual.shape))
    same_type = expected.dtype == actual.dtype
    unequal = _unequal(expected.ravel(), actual.ravel(), tolerance if same_type else tolerance or 0)
    if unequal.any():
        index = tuple(map(int, np.unravel_index(unequal.argmax(), expected.shape)))
        right, wrong = ((repr if a.dtype == object else str)(a[index]) for a in (expected, actual))
        if right == wrong:  # two NaNs
            right += f" (0x{expected[index].tobytes()[::-1].hex()})"
            wrong += f" (0x{actual[index].tobytes()[::-1].hex()})"
        return Mismatch("value", path, right, wrong, index)
    return None if same_type else Mismatch("type", path, str(expected.dtype), str(actual.dtype))


def _unequal(expected: Array, actual: Array, tolerance: float | None) -> Array:
    if tolerance is None and expected.dtype != object:
        left, right = (a.view(np.uint8).reshape(-1, a.itemsize) for a in (expected, actual))
        return np.zeros(0, bool) if np.array_equal(left, right) else np.any(left != right, axis=1)
    unequal = np.asarray((expected != actual) & ((expected == expected) | (actual == actual)))
    if tolerance and "float" in expected.dtype.name and unequal.any():
        left, right = expected.astype(np.float64), actual.astype(np.float64)
        tolerance = max(tolerance, _NARROW_FLOAT_TOLERANCE) if expected.itemsize < 4 else tolerance
        scale = np.abs(left[np.isfinite(left)]).max(initial=0)
        return ~np.isclose(left, right, rtol=0, atol=tolerance * scale, equal_nan=True)
    return unequal
