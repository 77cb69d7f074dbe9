"""Choose the inputs on which to compare two models."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import GraphProto

from ..model import input_types, sample_inputs

Lengths: TypeAlias = dict[str, int]

_MAX_SAMPLES = 16
_LONGER = (8, 64)


def lengths_to_try(first: Lengths, done: list[Lengths]) -> Iterator[Lengths]:
    """Vary the symbols together, then one by one those that `done` still has at one length."""
    seen = [first]
    yield first
    # One more changes every remainder; twice as much keeps what must divide, or add up, doing so.
    yield from _if_new({dim: n + 1 for dim, n in first.items()}, seen)
    yield from _if_new({dim: n * 2 for dim, n in first.items()}, seen)
    # An axis that was taken for a batch may be too short for the positions that are read from it.
    for least in _LONGER:
        if not done:
            yield from _if_new({dim: max(n, least) for dim, n in first.items()}, seen)
    for dim, n in done[0].items() if done else ():
        for length in (n + 1, n * 2, n // 2, n + 2, n * 3):
            if len(seen) < _MAX_SAMPLES and unvaried([dim], done):
                yield from _if_new(done[0] | {dim: length}, seen)


def _if_new(lengths: Lengths, seen: list[Lengths]) -> Iterator[Lengths]:
    if lengths not in seen:
        seen.append(lengths)
        yield lengths


def unvaried(symbols: Sequence[str], done: list[Lengths]) -> list[str]:
    return [dim for dim in symbols if len({lengths[dim] for lengths in done}) < 2]


def make_feeds(graph: GraphProto, given: Mapping[str, Any], lengths: Lengths) -> dict[str, Any]:
    """The user's arrays, repeated or cut to the lengths, and generated data for the rest."""
    types, resized = input_types(graph), {}
    for name, array in given.items():
        for axis, length in enumerate(types[name].concrete_shape(lengths) or ()):
            if 0 < array.shape[axis] != length:
                array = np.take(array, range(length), axis, mode="wrap")
        resized[name] = array
    return sample_inputs(graph, resized, lengths)
