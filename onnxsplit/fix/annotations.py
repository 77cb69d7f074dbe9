"""Correct stated shapes that would break a rewrite.

Runtimes fold a Shape node into the length that the model states, even if that was only a sample's.
"""

from collections.abc import Iterator, Sequence

from onnx import GraphProto, ValueInfoProto, helper

from ..model import Shape, TensorType, as_text, input_types
from .subjects import Subject


def correct_stated_shapes(graph: GraphProto, subjects: Sequence[Subject]) -> list[str]:
    """If any stated shape is provably wrong, keep only what inference confirms of them all.

    Return the names of the values that changed.
    """
    dims = (dim for kind in input_types(graph).values() for dim in kind.shape or ())
    symbols = {dim for dim in dims if isinstance(dim, str)}
    found = list(_stated_and_inferred(subjects))
    if not any(_contradicts(stated, inferred, symbols) for _, stated, inferred in found):
        return []
    corrected = []
    for value, stated, inferred in found:
        if (shape := _confirmed(stated, inferred)) != stated:
            element = value.type.tensor_type.elem_type
            value.type.CopyFrom(helper.make_tensor_type_proto(element, shape))
            corrected.append(as_text(value.name))
    return corrected


def _stated_and_inferred(
    subjects: Sequence[Subject],
) -> Iterator[tuple[ValueInfoProto, Shape, Shape]]:
    inferred = {
        (subject.scope, name): subject.views[0].types.get(seen, TensorType()).shape
        for subject in subjects
        for name, seen in zip(subject.node.output, subject.views[0].node.output, strict=True)
    }
    for scope in dict.fromkeys(scope for scope, _ in inferred):
        outputs = scope.body.output if isinstance(scope.body, GraphProto) else ()
        for value in (*outputs, *scope.body.value_info):
            stated, shape = TensorType.of(value.type).shape, inferred.get((scope, value.name))
            if stated is not None and shape is not None:
                yield value, stated, shape


def _contradicts(stated: Shape, inferred: Shape, symbols: set[str]) -> bool:
    pairs = zip(stated, inferred, strict=False)
    is_frozen = any(isinstance(said, int) and known in symbols for said, known in pairs)
    return is_frozen or len(stated) != len(inferred)


def _confirmed(stated: Shape, inferred: Shape) -> Shape:
    if len(stated) != len(inferred):
        return (None,) * len(inferred)
    pairs = zip(stated, inferred, strict=True)
    return tuple(None if isinstance(said, int) and said != known else said for said, known in pairs)
