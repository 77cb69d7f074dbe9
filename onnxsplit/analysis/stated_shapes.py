"""Hold the shapes that a model declares against what it computes."""

from collections.abc import Iterator
from typing import NamedTuple

from onnx import ValueInfoProto

from ..model import Dim, Shape, TensorType, as_text, evaluate
from ..samples import Lengths
from .analysis import Analysis
from .facts import Fact
from .inference import cut_by


class StatedShape(NamedTuple):
    """One of the model's own declarations of a shape, and the flat name of its value."""

    declaration: ValueInfoProto
    flat_name: str
    shape: Shape

    @property
    def name(self) -> str:
        return as_text(self.declaration.name)


class WrongShape(NamedTuple):
    stated: StatedShape
    actual: Shape
    axes: list[int]  # those that differ


class FrozenBounds(NamedTuple):
    """A Slice's constant bounds cut a symbol that the model declares whole further on."""

    node: str  # the flat name
    symbol: str
    declared: str


def stated_shapes(analysis: Analysis) -> Iterator[StatedShape]:
    """All but those of the model's tensor inputs and constants, which runtimes enforce."""
    graph = analysis.flat.proto.graph
    tensors = (value for value in graph.input if not TensorType.of(value.type).is_sequence)
    given = {value.name for value in (*tensors, *graph.initializer)}
    for value, name in analysis.declarations:
        if (shape := TensorType.of(value.type).shape) is not None and name not in given:
            yield StatedShape(value, name, shape)


def wrong_stated_shapes(analysis: Analysis, with_run: bool) -> Iterator[WrongShape]:
    """The declarations behind our nodes that certain facts refute, or else the model's run.

    A symbol that frozen bounds make untrue is not among them: there the model is what is wrong.
    """
    # A run takes one of the two meanings of an unbind, and so says nothing against the other.
    with_run = with_run and not any(u.cut.is_unbind for r in analysis.ours for u in r.uses)
    run = analysis.traces.best if with_run and analysis.traces.best.is_clean else None
    excused = {bounds.symbol for bounds in frozen_bounds(analysis)}
    lengths = {dim: n for dim, n in run.lengths.items() if dim not in excused} if run else {}
    for stated in stated_shapes(analysis):
        if (name := stated.flat_name) not in analysis.behind_ours:
            continue
        evidence: list[tuple[Shape | None, Lengths]] = [(analysis.certain[name].type.shape, {})]
        if run and name not in run.values.assumed and name not in run.values.speculative:
            evidence += [(shape, lengths) for shape in run.values.shapes.get(name, ())]
        for shape, known in evidence:
            pairs = enumerate(zip(shape or (), stated.shape, strict=False))
            axes = [axis for axis, (real, said) in pairs if _refutes(real, said, known)]
            if shape is not None and (axes or len(shape) != len(stated.shape)):
                yield WrongShape(stated, shape, axes)
                break


def _refutes(real: Dim, said: Dim, lengths: Lengths) -> bool:
    length = evaluate(said, lengths) if isinstance(said, str) else said
    return isinstance(real, int) and length not in (None, real)


def frozen_bounds(analysis: Analysis) -> Iterator[FrozenBounds]:
    for stated in stated_shapes(analysis):
        shape = analysis.believed.get(stated.flat_name, Fact()).type.shape or ()
        for said, dim in zip(stated.shape, shape, strict=False):
            if (cut := cut_by(dim)) and cut[1] == said and said in analysis.first_lengths:
                yield FrozenBounds(str(cut[0]), cut[1], stated.name)
