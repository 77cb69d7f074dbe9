"""The inputs on which a whole model is tried on a target."""

import contextlib
from collections.abc import Iterator

import numpy as np

from ..model import InputError
from ..operators import is_op
from ..samples import Sample
from .analysis import Analysis

_STARTS, _ENDS = 1, 2
_RESHAPING = ("Identity", "Reshape", "Squeeze", "Unsqueeze")


def model_samples(analysis: Analysis) -> list[Sample]:
    """Inputs at each of the lengths that suit the model, unless they are too large."""
    samples = []
    for trace in analysis.traces.variants:
        with contextlib.suppress(InputError):
            samples.append(analysis.sample(trace.lengths))
    return samples + [s for first in samples[:1] for s in _with_other_bounds(analysis, first)]


def _with_other_bounds(analysis: Analysis, sample: Sample) -> Iterator[Sample]:
    """Callers count from the back, and say "to the end" with a huge number. Generated data do not.

    The bounds are listed with the lengths, so that a report names them.
    """
    free = {n: v for n, v in sample.feeds.items() if n not in analysis.given}
    integers = (n for n, v in free.items() if isinstance(v, np.ndarray) and v.dtype.kind == "i")
    roles = {name: set(_roles(analysis, name)) for name in integers}
    starts, ends = ([name for name in roles if roles[name] == {r}] for r in (_STARTS, _ENDS))
    from_the_back = dict.fromkeys(starts, -2) | dict.fromkeys(ends, -1)
    to_the_end = dict.fromkeys(starts, 1) | {n: int(np.iinfo(free[n].dtype).max) for n in ends}
    for bounds in (from_the_back, to_the_end) if from_the_back else ():
        feeds = {name: np.full_like(sample.feeds[name], bound) for name, bound in bounds.items()}
        named = {f"input '{name}'": bound for name, bound in bounds.items()}
        yield Sample(sample.lengths | named, sample.feeds | feeds)


def _roles(analysis: Analysis, name: str) -> Iterator[int | None]:
    """Which input of a forward Slice a value becomes, and None for any other use."""
    names, scope = [name], analysis.scopes[0]
    for value in names:  # the list grows
        for reader in analysis.readers(scope, value):
            if isinstance(reader, str) or reader.scope is not scope:
                yield None
            elif is_op(reader.node, "Slice"):
                steps = reader.fact(4).value if any(reader.node.input[4:]) else np.array(1)
                is_forward = steps is not None and bool(np.all(steps > 0))
                places = (i for i, read in enumerate(reader.node.input) if read == value)
                yield from places if is_forward else [None]
            elif is_op(reader.node, "Concat") or (
                is_op(reader.node, *_RESHAPING) and value not in reader.node.input[1:]
            ):
                names += [output for output in reader.node.output if output not in names]
            else:
                yield None
