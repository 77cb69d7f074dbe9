"""Correct the shapes that a model states, where they are wrong or would mislead a runtime."""

from collections.abc import Iterable, Sequence

from onnx import TypeProto

from ..analysis import Analysis, Fact, StatedShape, stated_shapes, wrong_stated_shapes
from ..model import Shape, TensorType, names_read, subgraphs
from ..operators import is_op
from .result import FixError
from .rewrite import Rewrite


def correct_wrong_shapes(analysis: Analysis, with_run: bool) -> list[str]:
    """Returns the names of the values whose declarations changed."""
    wrong = list(wrong_stated_shapes(analysis, with_run))
    return _declare((s, safe_shape(analysis, s, axes, len(actual))) for s, actual, axes in wrong)


def forget_doubtful_lengths(analysis: Analysis, rewrites: Sequence[Rewrite]) -> list[str]:
    """Runtimes fold a Shape node into the lengths that the model states, even a sample's.

    So where a rewrite adds one, the declarations that lead to it keep only certain lengths.
    """
    measured = {
        name
        for rewrite in rewrites
        if any(node.op_type in ("Shape", "Size") for node in rewrite.nodes)
        for record in rewrite.edits
        for use in record.uses
        if record.node.op_type not in ("Shape", "Size")
        for name in names_read(use.node)
        if name in analysis.certain and analysis.certain[name].type.concrete_shape({}) is None
    }
    believed = (analysis.believed[name].type.shape for name in measured)
    is_misled = any(
        _doubtful(analysis, n, s or ()) for n, s in zip(measured, believed, strict=True)
    )
    upstream, corrections = _upstream(analysis, measured), []
    for stated in (s for s in stated_shapes(analysis) if s.flat_name in upstream):
        axes = _doubtful(analysis, stated.flat_name, stated.shape)
        certain = analysis.certain.get(stated.flat_name, Fact()).type.shape or ()
        is_frozen = any(isinstance(dim, str) for axis, dim in enumerate(certain) if axis in axes)
        if axes and (is_misled or is_frozen or all(isinstance(dim, int) for dim in stated.shape)):
            corrections.append((stated, safe_shape(analysis, stated, axes, len(stated.shape))))
    _refuse_to_reshape_empty_loops(analysis, [stated for stated, _ in corrections])
    return _declare(corrections)


def _refuse_to_reshape_empty_loops(analysis: Analysis, doubted: Sequence[StatedShape]) -> None:
    """A Loop of no turns takes the shape of its empty results from what its body states."""
    loops = (node for node in analysis.flat_nodes.values() if doubted and is_op(node, "Loop"))
    for loop, body in ((node, graph) for node in loops for _, graph in subgraphs(node)):
        carried = len(loop.input) - 2
        for row, rows in zip(body.output[1 + carried :], loop.output[carried:], strict=False):
            is_stated = TensorType.of(row.type).concrete_shape({}) is not None
            sources = {row.name} if is_stated else _upstream(analysis, [row.name])
            has_turns = analysis.certain.get(rows, Fact()).type.length(0)
            for stated in (s for s in doubted if s.flat_name in sources and not has_turns):
                raise FixError(
                    f"{analysis.place_of(loop.name).label}: new bounds would follow from the "
                    f"stated shape of '{stated.name}', which may be a sample's. It cannot go, "
                    "since it also shapes the Loop's result when there are no turns. Use --static."
                )


def _doubtful(analysis: Analysis, name: str, shape: Shape) -> list[int]:
    certain = analysis.certain.get(name, Fact()).type
    return [i for i, dim in enumerate(shape) if isinstance(dim, int) and dim != certain.length(i)]


def safe_shape(analysis: Analysis, stated: StatedShape, wrong: Iterable[int], rank: int) -> Shape:
    """The stated shape with certain lengths for its `wrong` axes, and no doubtful number."""
    certain, believed = (
        facts.get(stated.flat_name, Fact()).type for facts in (analysis.certain, analysis.believed)
    )
    dims = list(certain.shape if certain.shape and certain.rank == rank else [None] * rank)
    sound = set(range(rank)).difference(wrong) if len(stated.shape) == rank else set()
    for axis, dim in enumerate(dims):
        if isinstance(dim, int) and believed.length(axis) not in (None, dim):
            dims[axis] = None  # onnx's checker would refuse the true length
        elif isinstance(said := stated.shape[axis] if axis in sound else None, str):
            dims[axis] = said
        elif isinstance(dim, str) and dim not in analysis.first_lengths:
            dims[axis] = None  # a name that only the analysis uses
    return tuple(dims)


def _declare(corrections: Iterable[tuple[StatedShape, Shape]]) -> list[str]:
    """A function's declaration serves all its calls, so it keeps what they have in common."""
    common: dict[int, tuple[StatedShape, TensorType]] = {}
    for stated, shape in corrections:
        _, kind = common.get(id(stated.declaration), (stated, TensorType(0, shape)))
        common[id(stated.declaration)] = stated, kind.common(TensorType(0, shape))
    for stated, kind in common.values():
        set_shape(stated.declaration.type, kind.shape)
    return list(dict.fromkeys(s.name for s, kind in common.values() if kind.shape != s.shape))


def set_shape(declared: TypeProto, shape: Shape | None) -> None:
    """The shape of a tensor, or of those in a sequence or an optional."""
    while (container := declared.WhichOneof("value")) in ("sequence_type", "optional_type"):
        declared = getattr(declared, container).elem_type
    declared.CopyFrom(TensorType(declared.tensor_type.elem_type, shape).to_proto())


def _upstream(analysis: Analysis, names: Iterable[str]) -> set[str]:
    """These flat values, and all from which inference could take their shapes."""
    sources: dict[str, tuple[str, ...]] = {}
    for node in analysis.flat_nodes.values():
        bodies = [body for _, body in subgraphs(node)]
        results = [value.name for body in bodies for value in body.output]
        sources |= dict.fromkeys(filter(None, node.output), (*node.input, *results))
        sources |= {value.name: tuple(node.input) for body in bodies for value in body.input}
    found, pending = set(), list(names)
    while pending:
        found.add(name := pending.pop())
        pending += sources.pop(name, ())
    return found
