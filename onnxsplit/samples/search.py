"""Search for lengths at which a model runs. A length that we chose proves nothing by failing."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .lengths import Length, Lengths, numbers

_USUAL_LENGTHS = (1, 224, 256)  # one decoding step, and image sizes
_SIGNAL_LENGTHS = (1024, 16000)  # too costly for more than one axis
_MAX_VARIANTS = 24


class Wish(NamedTuple):
    """An axis inside the model had `length`, and a node there needs `wanted`, or a multiple."""

    length: int
    wanted: int
    multiple_of: int | None = None


class Attempt(NamedTuple):
    """How a run went. A higher `score` is better."""

    score: tuple[int, ...]
    wishes: Sequence[Wish] = ()
    has_failed: bool = False  # in a way that other lengths might cure
    is_last: bool = False  # another run would only cost the time again


def find_lengths(
    first: dict[str, Length], attempt: Callable[[Lengths], Attempt], budget: int
) -> dict[str, Length]:
    """Climb from `first` by changing the defaults, in at most `budget` runs."""
    best, result = first, attempt(numbers(first))
    tried, last = [numbers(first)], result
    while len(tried) < budget and not last.is_last:
        untried = (option for option in _alternatives(best, result) if numbers(option) not in tried)
        if (option := next(untried, None)) is None:
            break
        tried.append(numbers(option))
        if (last := attempt(tried[-1])).score > result.score:
            best, result = option, last
    return best


def _alternatives(lengths: dict[str, Length], result: Attempt) -> Iterator[dict[str, Length]]:
    """Other lengths that might cure what went wrong, the likeliest first."""
    defaults = {dim: n.value for dim, n in lengths.items() if n.source == "default"}
    for wish in result.wishes[:2]:
        for guess in _grants(wish, defaults):
            if all(value > 0 and value == int(value) for value in guess.values()):
                yield lengths | {
                    dim: Length(int(value), "default" if wish.multiple_of else "implied")
                    for dim, value in guess.items()
                }
    # An axis of 1 may be a window's first step, which no small change of a length moves.
    is_stuck = result.has_failed or any(wish.length == 1 for wish in result.wishes)
    for guess in _remedies(numbers(lengths), defaults) if is_stuck else ():
        yield lengths | {dim: Length(int(value), "default") for dim, value in guess.items()}


def _grants(wish: Wish, defaults: Lengths) -> Iterator[Mapping[str, float]]:
    """Suppose that the axis is an image's area, or one dimension times or plus something."""
    ratio = wish.wanted / max(wish.length, 1)
    scale, long = wish.multiple_of or ratio, _long(defaults)
    dims = sorted(defaults, key=lambda dim: dim not in long)
    if len(long) == 2:
        yield {dim: round(defaults[dim] * math.sqrt(scale), 6) for dim in long}
    yield from ({dim: round(defaults[dim] * scale, 6)} for dim in dims)
    yield from ({dim: defaults[dim] + wish.wanted - wish.length} for dim in dims)
    yield from ({dim: math.ceil(defaults[dim] * ratio)} for dim in long)
    for dim in long if wish.length else ():  # a stride lies between them
        stride = round(defaults[dim] / wish.length)
        yield {dim: defaults[dim] + stride * (wish.wanted - wish.length)}


def _remedies(lengths: Lengths, defaults: Lengths) -> Iterator[Lengths]:
    """Blind guesses, for a failure that does not say what it needs."""
    long = _long(defaults)
    sums = (
        {total: lengths[a] + lengths[b]}
        for total in long
        for a, b in itertools.combinations([dim for dim in lengths if lengths[dim] > 1], 2)
        if total not in (a, b)
    )
    yield from itertools.islice(sums, 3)
    yield from (dict.fromkeys(long, value) for value in _USUAL_LENGTHS)
    yield {dim: value * 2 for dim, value in defaults.items()}
    yield {dim: value + 1 for dim, value in defaults.items()}
    for value in _SIGNAL_LENGTHS if len(long) == 1 else ():
        yield {long[0]: value}
    for dim in (dim for dim in defaults if not defaults[dim]):
        yield from _with_companion(lengths, dim, defaults)
    yield from sums
    yield from ({dim: max(value, least) for dim, value in defaults.items()} for least in (8, 64))


def _long(lengths: Lengths) -> list[str]:
    """The dimensions that are not batches or channels."""
    return [dim for dim, value in lengths.items() if value > 3]


def _with_companion(lengths: Lengths, dim: str, others: Iterable[str]) -> Iterator[Lengths]:
    """Lengthen two dimensions alike, which keeps a relation such as `total = past + seq`."""
    for other in sorted(others, key=lambda other: (other in _long(lengths), other), reverse=True):
        if other != dim:
            yield {dim: lengths[dim] + 3, other: lengths[other] + 3}


def vary_lengths(
    first: Lengths,
    works: Callable[[Lengths], bool],
    extra: Iterable[Lengths] = (),
    is_costly: bool = False,
) -> list[Lengths]:
    """The lengths that work, among `first` and variants in which each symbol has another length.

    Each of `extra` is a change to `first` that is tried as well. If a run `is_costly`, two
    lengths of each symbol are enough.
    """
    tried: list[Lengths] = []
    good: list[Lengths] = []
    for lengths in itertools.chain(_variants(first, good, tried), (first | e for e in extra)):
        if is_costly and good and not unvaried(good):
            break
        if lengths not in tried:
            tried.append(lengths)
            good += [lengths] * works(lengths)
    return good


def _variants(first: Lengths, good: list[Lengths], tried: list[Lengths]) -> Iterator[Lengths]:
    yield first
    # One more changes every remainder; twice as much keeps what must divide, or add up, doing so.
    yield {dim: n + 1 for dim, n in first.items()}
    yield {dim: n * 2 for dim, n in first.items()}
    for least in (8, 64):  # an axis that was taken for a batch may be too short
        if not good:
            yield {dim: max(n, least) for dim, n in first.items()}
    for dim, n in good[0].items() if good else ():
        alone = [{dim: length} for length in (n + 1, n * 2, n // 2, n + 2, n * 3)]
        paired = itertools.islice(_with_companion(good[0], dim, good[0]), 4)
        for change in (*alone[:2], *paired, *alone[2:]):
            if len(tried) < _MAX_VARIANTS and dim in unvaried(good):
                yield good[0] | change


def unvaried(samples: Sequence[Lengths]) -> list[str]:
    return [dim for dim in samples[0] if len({lengths[dim] for lengths in samples}) < 2]
