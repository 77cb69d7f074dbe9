"""Correct stated shapes that would break a rewrite.

Runtimes fold a Shape node into the length that the model states, even if that was only a sample's.
"""

from collections.abc import Iterable, Mapping

from onnx import GraphProto, helper

from ..model import Shape, TensorType, as_text, input_types, nested_nodes, subgraphs
from ..model.flatten import FlatModel


def correct_stated_shapes(
    flat: FlatModel, types: Mapping[str, TensorType], measured: Iterable[str]
) -> list[str]:
    """Keep only what inference confirms of the doubtful shapes, and return the changed names.

    If any stated shape is provably wrong, all are in doubt. Otherwise it is the fixed shapes that
    lead to a value whose length the new nodes measure. `types` and `measured` have flat names.
    """
    graph = flat.proto.graph
    dims = (dim for kind in input_types(graph).values() for dim in kind.shape or ())
    symbols = {dim for dim in dims if isinstance(dim, str)}
    inputs = set(flat.inputs.values())
    found = [
        (value, name, stated, types.get(name, TensorType()).shape)
        for value, name in flat.annotations
        if name not in inputs and (stated := TensorType.of(value.type).shape) is not None
    ]
    any_wrong = any(
        inferred is not None and _contradicts(stated, inferred, symbols)
        for _, _, stated, inferred in found
    )
    upstream = _upstream(graph, measured)
    corrected = []
    for value, name, stated, inferred in found:
        is_foldable = name in upstream and all(isinstance(dim, int) for dim in stated)
        if is_foldable or (any_wrong and inferred is not None):
            shape = _confirmed(stated, (None,) * len(stated) if inferred is None else inferred)
            if shape != stated:
                element = value.type.tensor_type.elem_type
                value.type.CopyFrom(helper.make_tensor_type_proto(element, shape))
                corrected.append(as_text(value.name))
    return list(dict.fromkeys(corrected))


def _upstream(graph: GraphProto, names: Iterable[str]) -> set[str]:
    """These values of a flat graph, and all from which inference could take their shapes."""
    sources: dict[str, list[str]] = {}
    for node in nested_nodes(graph.node):
        bodies = [body for _, body in subgraphs(node)]
        read = [*node.input, *(value.name for body in bodies for value in body.output)]
        made = [*node.output, *(value.name for body in bodies for value in body.input)]
        sources |= dict.fromkeys(filter(None, made), read)
    found, pending = set(), list(names)
    while pending:
        found.add(name := pending.pop())
        pending += sources.pop(name, ())
    return found


def _contradicts(stated: Shape, inferred: Shape, symbols: set[str]) -> bool:
    pairs = zip(stated, inferred, strict=False)
    is_frozen = any(isinstance(said, int) and known in symbols for said, known in pairs)
    return is_frozen or len(stated) != len(inferred)


def _confirmed(stated: Shape, inferred: Shape) -> Shape:
    if len(stated) != len(inferred):
        return (None,) * len(inferred)
    pairs = zip(stated, inferred, strict=True)
    return tuple(None if isinstance(said, int) and said != known else said for said, known in pairs)
