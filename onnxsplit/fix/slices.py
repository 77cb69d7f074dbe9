"""Plan the rewrite of a Slice whose form is not that of the target opset."""

from onnx import NodeProto

from .._core import prepare_node
from ..model import BOUNDS, attribute_value, form_error, has_references, optional_input
from .emit import Indices, portable_axis
from .patch import Job, Patch, has_wrong_index_types, output_shapes, rank_of
from .subjects import Subject, View
from .trials import slice_trials


def plan_slice(subject: Subject, job: Job) -> Patch | None:
    target = job.target(subject)
    fine = [_is_fine(view, subject.scope.opset, target) for view in subject.views]
    if all(fine):
        return None
    node, emit = subject.bound(), job.emitter(subject)
    bounds = _bounds(node, subject)
    if not isinstance(axes := bounds.get("axes", ""), str):
        rank = rank_of(subject.type(0).shape)
        bounds["axes"] = [portable_axis(axis, rank, target) for axis in axes]
    if any(isinstance(value, str) for value in bounds.values()):
        # Numbers become int64 constants, and all of a Slice's bounds must have one type.
        for position, key in enumerate(BOUNDS, 1):
            if isinstance(name := bounds.get(key), str):
                bounds[key] = emit.as_int64(name, subject.type(position).element)
    emit.slice(node.input[0], bounds, node.output[0])
    old, new = ("inputs" if len(n.input) > 1 else "attributes" for n in (node, emit.nodes[-1]))
    message = f"bounds as {old} -> as {new}" if old != new else "axes counted from the front"
    if old == new and any(has_wrong_index_types(view, target) for view in subject.views):
        message = "bounds as int64"
    return Patch([(subject, emit.take(node))], message, [node], slice_trials(subject, node))


def _is_fine(view: View, source: int, target: int) -> bool:
    """Whether one call can keep the node. Raises if no rewrite could be right."""
    node, shape = view.node, view.type(0).shape
    if has_references(node):
        return source == target
    prepare_node(node)
    if shape is not None:
        output_shapes(node, shape, *map(view.constant, range(1, len(node.input))))
    axes = _bounds(node, view).get("axes", "") if source != target else ""
    if not isinstance(axes, str) and any(
        portable_axis(a, rank_of(shape), target) != a for a in axes
    ):
        return False
    return form_error(node, target) is None and not has_wrong_index_types(view, target)


def _bounds(node: NodeProto, source: Subject | View) -> dict[str, Indices]:
    bounds: dict[str, Indices] = {}
    for position, key in enumerate(BOUNDS, 1):
        if name := optional_input(node, position):
            value = source.constant(position)
            bounds[key] = name if value is None or value.ndim != 1 else value.tolist()
        elif (values := attribute_value(node, key)) is not None:
            bounds[key] = values
    return bounds
