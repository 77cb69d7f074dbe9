"""Guess lengths for symbolic dimensions that suit the nodes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

from ..model import Length
from .case import Case

Lengths: TypeAlias = dict[str, Length]

_FALLBACK_LENGTHS = (1, 224, 256)  # one decoding step, and the usual image sizes


def implied(cases: list[Case]) -> dict[str, int]:
    """The length that frozen sizes need for each symbol. The first node to ask wins."""
    return {
        case.length: case.frozen_length
        for case in reversed(cases)
        if isinstance(case.length, str) and case.frozen_length is not None
    }


def divisible(lengths: Lengths, cases: list[Case]) -> Lengths:
    """Round each default up, so that it divides into the equal parts that are asked of it."""
    factors: defaultdict[object, int] = defaultdict(lambda: 1)
    for case in cases:
        factors[case.length] = math.lcm(factors[case.length], case.equal_parts or 1)
    return lengths | {
        dim: Length(-(-value // factors[dim]) * factors[dim], source)
        for dim, (value, source) in lengths.items()
        if source == "default" and factors[dim] <= 2**24
    }


def alternatives(lengths: Lengths, misfits: list[Case], has_failed: bool) -> Iterator[Lengths]:
    """Other lengths that might cure what went wrong in a run, the likeliest first."""
    defaults = {dim: n.value for dim, n in lengths.items() if n.source == "default"}
    for case in misfits[:2]:
        source: Literal["default", "implied"] = (
            "default" if case.frozen_length is None else "implied"
        )
        for guess in _guesses(case, defaults):
            if all(value > 0 and value == int(value) for value in guess.values()):
                yield lengths | {dim: Length(int(value), source) for dim, value in guess.items()}
    if has_failed:
        for value in _FALLBACK_LENGTHS:
            yield lengths | {dim: Length(value, "default") for dim in _long(defaults)}
        yield lengths | {dim: Length(n * 2, "default") for dim, n in defaults.items()}


def _guesses(case: Case, defaults: dict[str, int]) -> Iterator[Mapping[str, float]]:
    """Suppose that the axis is an image's area, or one dimension times or plus something."""
    length, wanted = case.length, case.wanted_length
    if not isinstance(length, int) or wanted is None:
        return
    ratio = case.equal_parts or wanted / max(length, 1)
    if len(sides := _long(defaults)) == 2:
        yield {dim: round(defaults[dim] * math.sqrt(ratio), 6) for dim in sides}
    yield from ({dim: round(value * ratio, 6)} for dim, value in defaults.items())
    yield from ({dim: value + wanted - length} for dim, value in defaults.items())


def _long(defaults: dict[str, int]) -> list[str]:
    """The dimensions that are not batches or channels."""
    return [dim for dim, value in defaults.items() if value > 3]


def other_length(length: Length) -> Length:
    """Halved where it can be, to keep the second run cheap."""
    if length.source in ("input", "implied"):
        return length
    return length._replace(value=length.value // 2 if length.value > 3 else length.value * 2)
