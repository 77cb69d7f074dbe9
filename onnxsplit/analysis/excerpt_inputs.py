"""The data that an excerpt is fed, and how its inputs are declared."""

import math
from collections.abc import Sequence

from ..model import Dim, InputError, TensorType
from ..samples import Feeds, generate
from .analysis import Analysis
from .model_traces import Trace
from .records import Use

_MAX_ELEMENTS = 2**25


def excerpt_feeds(inputs: Sequence[str], use: Use, trace: Trace) -> Feeds | None:
    """Sizes and bounds as the trace saw them, and numbered data. None if one is out of reach."""
    seen, (data, *others) = trace.values, use.node.input
    known = seen.small | dict(zip(others, trace.seen[use.node.name][0].cut.indices, strict=True))
    feeds = {name: known[name] for name in inputs if name != data and known.get(name) is not None}
    for name in (name for name in inputs if name not in feeds):
        if name not in seen.shapes or math.prod(shape := seen.shapes[name][0]) > _MAX_ELEMENTS:
            return None
        try:
            element = seen.elements[name]
            feeds[name] = generate(element, shape, "numbered" if name == data else "plausible")
        except InputError:
            return None
    return {name: feeds[name] for name in inputs}


def declared_inputs(samples: Sequence[Feeds], analysis: Analysis) -> dict[str, TensorType]:
    """An axis is symbolic if it moves between samples, or is one of the model's own symbols.

    Axes that move alike share a symbol, since some runtimes reason with them.
    """
    symbols: dict[tuple[int, ...], str] = {}
    types = {}
    for name, first in samples[0].items():
        kind, shapes = TensorType.of_array(first), [feeds[name].shape for feeds in samples]
        if any(len(shape) != first.ndim for shape in shapes):
            types[name] = TensorType(kind.element)
            continue
        stated = dict(enumerate(analysis.believed[name].type.shape or ()))
        dims: list[Dim] = []
        for axis, lengths in enumerate(zip(*shapes, strict=True)):
            is_open = len(set(lengths)) > 1 or stated.get(axis) in analysis.first_lengths
            dims.append(symbols.setdefault(lengths, f"n{len(symbols)}") if is_open else lengths[0])
        types[name] = kind._replace(shape=tuple(dims))
    return types
