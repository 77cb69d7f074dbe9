"""The first length of each symbolic dimension."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from onnx import GraphProto

from ..model import InputError, evaluate, input_types, listing, quoted, required_inputs

type Lengths = dict[str, int]


class Length(NamedTuple):
    """The length chosen for a symbolic dimension, and where it came from."""

    value: int
    source: Literal["input", "given", "implied", "default"]

    @property
    def is_guess(self) -> bool:
        return self.source == "default"


def numbers(lengths: Mapping[str, Length]) -> Lengths:
    return {dim: length.value for dim, length in lengths.items()}


def at_lengths(samples: Sequence[Lengths]) -> str:
    """` at batch=1/2, tokens=32/33`, or nothing for a model with no symbols."""
    dims = samples[0] if samples else ()
    values = {dim: sorted({lengths[dim] for lengths in samples}) for dim in dims}
    parts = [f"{dim}={'/'.join(map(str, lengths))}" for dim, lengths in values.items()]
    return f" at {listing(parts)}" if parts else ""


def choose_lengths(
    graph: GraphProto, given: Mapping[str, Any], dims: Mapping[str, int] | None
) -> dict[str, Length]:
    """A length for each symbol of the inputs: from the `given` arrays, `dims` or a default."""
    chosen: dict[str, Length] = {}
    for name, kind in required_inputs(graph).items():
        shape = () if kind.is_sequence and name in given else kind.shape or ()
        for axis, dim in enumerate(shape):
            if isinstance(dim, str) and dim not in chosen:
                chosen[dim] = Length(default_length(dim, axis, len(shape)), "default")
    # A dimension such as "past + tokens" follows from the others.
    plain = {dim: 2**10 for dim in chosen if dim.isidentifier()}
    follows = {dim for dim in chosen if dim not in plain and evaluate(dim, plain)}
    chosen = {dim: length for dim, length in chosen.items() if dim not in follows}
    for name, kind in input_types(graph).items():
        for axis, dim in enumerate(kind.shape or ()):
            if isinstance(dim, str) and name in given and not kind.is_sequence:
                chosen[dim] = Length(given[name].shape[axis], "input")
    for dim, n in (dims or {}).items():
        chosen[dim] = _given_length(dim, operator.index(n), chosen)
    known = numbers({dim: length for dim, length in chosen.items() if dim not in follows})
    return {d: n for d, n in chosen.items() if d not in follows or evaluate(d, known) != n.value}


def _given_length(dim: str, value: int, chosen: Mapping[str, Length]) -> Length:
    if dim not in chosen:
        raise InputError(
            f"the model's inputs have no dimension '{dim}'; they have {quoted(chosen)}"
        )
    if not 0 <= value < 2**63:
        raise InputError(f"dimension '{dim}' cannot have length {value}")
    if chosen[dim].source == "input" and chosen[dim].value != value:
        raise InputError(
            f"dimension '{dim}' is set to {value}, but an input has {chosen[dim].value}"
        )
    return Length(value, "given")


def default_length(symbol: str, axis: int, rank: int) -> int:
    if re.fullmatch(r"past\w*", symbol):
        return 0  # a decoder's first step, at which its other lengths agree
    if "batch" in symbol.lower() or (axis == 0 and rank > 1):
        return 1
    if "channel" in symbol.lower():
        return 3
    return 64 if rank == 4 else 32  # vision models halve their input five or six times
