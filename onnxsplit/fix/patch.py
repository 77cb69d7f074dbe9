"""A planned edit, and the settings that all planners share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import NodeProto

from .._core import SplitError, infer_shapes
from ..model import Array, Shape, as_text, attribute_value, numpy_dtype
from .emit import Emitter, Names
from .subjects import Subject, View

_MAX_RANK = 64


@dataclass
class Job:
    """One pass over a model."""

    names: Names
    to_slice: bool
    opset: int | None
    uneven: set[str]  # the labels of the nodes that a run showed to have uneven parts
    warnings: list[str] = field(default_factory=list)

    def target(self, subject: Subject) -> int:
        return self.opset or subject.scope.opset

    def emitter(self, subject: Subject) -> Emitter:
        stem = as_text(subject.node.name or next(filter(None, subject.node.output), "node"))
        return Emitter(self.target(subject), self.names, stem)


@dataclass
class Patch:
    """New nodes for the place of each subject. The first subject is the one that is reported.

    On each of the `trials`, the new nodes must compute what `meaning` does.
    """

    edits: list[tuple[Subject, list[NodeProto]]]
    message: str
    meaning: Sequence[NodeProto] = ()
    trials: Iterable[dict[str, Array]] = ()
    is_unbind: bool = False

    @property
    def needs_true_shapes(self) -> bool:
        """Whether a wrong stated shape, harmless so far, would break the new nodes."""
        op_types = {node.op_type for _, nodes in self.edits for node in nodes}
        adds_shape = "Shape" in op_types and self.edits[0][0].node.op_type != "Shape"
        return self.is_unbind or adds_shape


def output_shapes(
    node: NodeProto, shape: Shape | None, *values: Array | None, opset: int | None = None
) -> list[Any]:
    """`infer_shapes`, which also takes an input of unknown rank."""
    if shape is None:
        shape = (None,) * least_rank([attribute_value(node, "axis", 0)])
    return infer_shapes(node, shape, *values[: len(node.input) - 1], opset=opset)


def least_rank(axes: Iterable[int]) -> int:
    return min(max((axis + 1 if axis >= 0 else -axis for axis in axes), default=1), _MAX_RANK)


def rank_of(shape: Shape | None) -> int | None:
    return None if shape is None else len(shape)


def has_wrong_index_types(view: View, target: int) -> bool:
    """Whether the opset forbids the element types of the node's sizes or bounds."""
    dtypes = (numpy_dtype(view.type(i).element) for i in range(1, len(view.node.input)))
    indices = (None if dtype is None else np.ones(1, dtype) for dtype in dtypes)
    try:
        output_shapes(view.node, None, *indices, opset=target)
    except SplitError as error:
        return error.code == "index-type"
    return False
