"""Generate test data."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..model import Array, InputError, numpy_dtype, type_name

MAX_GENERATED_BYTES = 2**30
_PERIOD = 2**20 + 7  # data repeats from here on, which bounds the temporaries

Style = Literal["plausible", "numbered", "bits", "fragile"]


def generate(
    element: int, shape: Sequence[int] | None, style: Style = "plausible", seed: int = 0
) -> Array:
    """Seeded data. Raises `InputError` if the type is unknown or too large.

    `plausible` suits any model: floats lie between 0.5 and 1.5, and integers are 0 or 1, so that
    they are safe as indices and masks. `numbered` counts up, so that a misplaced element shows
    where it came from. `bits` starts that way and goes on with random bits, NaNs included.
    `fragile` is numbered too, with values that a detour through a narrower type would alter.
    """
    if (dtype := numpy_dtype(element)) is None or shape is None:
        raise InputError("it is not declared as a tensor of known type and rank")
    if math.prod(max(n, 1) for n in shape) * dtype.itemsize > MAX_GENERATED_BYTES:
        raise InputError(f"{type_name(element)} of shape {shape} is over the limit of 1 GiB")
    count = min(math.prod(shape), _PERIOD)
    if style == "plausible":
        values = _plausible(dtype, count, seed)
    elif style == "bits" and dtype.kind not in "Ob" and count > 128:
        values = _bits(dtype)[:count]
    elif style == "fragile":
        values = _fragile(dtype, count)
    else:
        values = _numbered(dtype, count)
    return values.reshape(shape) if count < _PERIOD else np.resize(values, shape)


def _plausible(dtype: np.dtype[Any], count: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    if dtype.kind == "O":
        return rng.integers(1000, size=count).astype(str).astype(dtype)
    if dtype.kind == "b" or "int" in dtype.name:
        return (rng.integers(2, size=count) | (count == 1)).astype(dtype)  # a lone one is a count
    return (rng.random(count) + 0.5).astype(dtype)


def _numbered(dtype: np.dtype[Any], count: int) -> Array:
    if dtype.kind == "b":
        return np.random.default_rng(0).integers(2, size=count).astype(dtype)
    numbers = np.arange(count) % (251 if dtype.itemsize < 4 else _PERIOD)
    return (numbers.astype(str) if dtype.kind == "O" else numbers).astype(dtype)


def _fragile(dtype: np.dtype[Any], count: int) -> Array:
    numbers = np.arange(count)
    if dtype.kind == "O":
        return np.array([f"{i}é字" * (i % 4) for i in range(count)], dtype)
    if dtype.kind == "c":
        return (numbers - 0.5j * numbers).astype(dtype)
    if dtype.kind in "iu":
        return np.asarray(np.iinfo(dtype.name).max - (numbers % 127).astype(dtype), dtype)
    return (numbers + 2.0**-30) if dtype == np.float64 else _numbered(dtype, count)


@functools.cache
def _bits(dtype: np.dtype[Any]) -> Array:
    raw = np.random.default_rng(0).integers(256, size=_PERIOD * dtype.itemsize, dtype=np.uint8)
    values = raw.view(dtype)
    values[:128] = _numbered(dtype, 128)
    values.flags.writeable = False
    return values
