"""Plan the rewrite of a Split."""

from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np
from onnx import NodeProto, TensorProto

from .._core import prepare_node
from ..model import (
    Array,
    Shape,
    attribute_value,
    counted,
    form_error,
    has_references,
    listing,
    numpy_dtype,
    optional_input,
    type_name,
)
from .emit import END, Emitter, Index, Indices, allows, portable_axis, takes_sizes_attribute
from .intent import intended
from .patch import Job, Patch, has_wrong_index_types, output_shapes, rank_of
from .protos import copy_of
from .result import FixError
from .shapes import MAX_OUTPUTS
from .subjects import Subject, View, axis_length
from .trials import axis_trials


def plan_split(subject: Subject, job: Job) -> Patch | None:
    target = job.target(subject)
    reasons = {reason for view in subject.views for reason in _reasons(subject, view, target)}
    if subject.label in job.uneven and not optional_input(subject.node, 1):
        reasons.add("uneven")
    if not (reasons or job.to_slice):
        return _name_blanks(subject, job) if "" in subject.node.output else None
    meaning, emit = intended(subject.bound(), subject.scope.opset), job.emitter(subject)
    node = _with_outputs(meaning, _part_count(meaning), emit.fresh)
    message = _rewrite(subject, node, emit, job.to_slice, "uneven" in reasons)
    nodes = emit.take(subject.node, node.output)
    unnamed = len(node.output) - sum(map(bool, subject.node.output))
    if unnamed and any(made.op_type == "Split" for made in nodes):
        message = "; ".join(filter(None, (message, _named(unnamed))))
    trials = axis_trials(subject, meaning, len(node.output))
    return Patch([(subject, nodes)], message, [meaning], trials)


def _reasons(subject: Subject, view: View, target: int) -> set[str]:
    """Why one call needs the node rewritten. Raises if no rewrite could be right."""
    if has_references(view.node):
        return set() if target == subject.scope.opset else {"form"}
    node = intended(view.node, subject.scope.opset)
    prepare_node(node)
    whole = _with_outputs(node, _part_count(node), str)
    sizes = _fixed_sizes(whole, view)
    reasons = set()
    if not _is_legal(view, subject.scope.opset, target) or len(whole.output) > len(node.output):
        reasons.add("form")
    if sizes and attribute_value(node, "num_outputs") and _is_risky(sizes):
        reasons.add("uneven")
    return reasons


def _is_risky(sizes: list[int]) -> bool:
    """Uneven, empty, or too long for the float32 in which onnxruntime divides."""
    return len(set(sizes)) > 1 or 0 in sizes or int(np.float32(sum(sizes))) != sum(sizes)


def _is_legal(view: View, source: int, target: int) -> bool:
    node, axis = view.node, attribute_value(view.node, "axis", 0)
    if form_error(node, source) or form_error(node, target):
        return False
    if source != target and portable_axis(axis, rank_of(view.type(0).shape), target) != axis:
        return False
    if not optional_input(node, 1) or numpy_dtype(view.type(1).element) is None:
        return True
    if takes_sizes_attribute(target):  # Split-1 takes sizes of the data's own type.
        return view.type(1).element == view.type(0).element
    return not has_wrong_index_types(view, target)


def _part_count(node: NodeProto) -> int:
    count: int = attribute_value(node, "num_outputs", len(node.output))
    if count > max(MAX_OUTPUTS, len(node.output)):
        raise FixError(f"num_outputs={count} leaves too many omitted outputs to name")
    return count


def _with_outputs(node: NodeProto, count: int, name_for: Callable[[str], str]) -> NodeProto:
    """A copy with `count` outputs, all named."""
    copy = copy_of(node)
    copy.output.extend([""] * (count - len(node.output)))
    copy.output[:] = [name or name_for(f"unused_{i}") for i, name in enumerate(copy.output)]
    return copy


def _fixed_sizes(node: NodeProto, source: Subject | View) -> list[int] | None:
    """The lengths of the parts, if they are the same on every input."""
    given: Array | None = source.constant(1)
    if given is None and optional_input(node, 1) and attribute_value(node, "split") is not None:
        raise FixError("it has sizes both as an attribute and as an input that is not constant")
    axis = attribute_value(node, "axis", 0)
    sizes = [shape[axis] for shape in output_shapes(node, source.type(0).shape, given)]
    return sizes if all(isinstance(size, int) for size in sizes) else None


def _name_blanks(subject: Subject, job: Job) -> Patch:
    node = _with_outputs(subject.node, len(subject.node.output), job.emitter(subject).fresh)
    return Patch([(subject, [node])], _named(list(subject.node.output).count("")))


def _named(count: int) -> str:
    return f"named {counted(count, 'blank or omitted output')}"


def _rewrite(subject: Subject, node: NodeProto, emit: Emitter, to_slice: bool, uneven: bool) -> str:
    """Emit the new nodes, and say what they are."""
    data, shape, count = node.input[0], subject.type(0).shape, len(node.output)
    axis = portable_axis(attribute_value(node, "axis", 0), rank_of(shape), emit.opset)
    sizes: Indices | None = _fixed_sizes(node, subject)
    detail = f"sizes {listing(sizes)}" if sizes else "sizes computed in the graph"
    if sizes is None and optional_input(node, 1):
        sizes, detail = emit.as_int64(node.input[1], subject.type(1).element), "the same sizes"
    if to_slice or (not isinstance(sizes, list) and takes_sizes_attribute(emit.opset)):
        _slices(subject, node, emit, axis, sizes)
        made = sum(map(bool, subject.node.output))
        return f"replaced by {counted(made, 'Slice node')} with {detail}"
    if sizes is None and not uneven and allows(emit.opset, "Split", 1, num_outputs=1):
        emit.node("Split", [data], node.output, axis=axis, num_outputs=count)
        old, new = _old_form(subject), f"num_outputs={count}"
        if old != new:
            return f"{old} -> {new}"
        adds_outputs = count != len(subject.node.output)
        return "" if adds_outputs else f"{new} kept, which opset {emit.opset} allows"
    if sizes is None:
        chunk, length = _chunk(emit, data, axis, count)
        last = emit.arithmetic("Sub", length, emit.arithmetic("Mul", chunk, count - 1))
        sizes = emit.vector([*[chunk] * (count - 1), last])
    emit.split(data, axis, sizes, node.output)
    form = "an input" if len(emit.nodes[-1].input) > 1 else "an attribute"
    return f"{_old_form(subject)} -> {detail} as {form}"


def _old_form(subject: Subject) -> str:
    node, forms = subject.bound(), []
    if attribute_value(node, "split") is not None:
        forms.append("sizes as an attribute")
    if optional_input(node, 1):
        element = subject.type(1).element
        kind = "" if element in (0, TensorProto.INT64) else f"{type_name(element)} "
        forms.append(f"{kind}sizes as an input")
    if count := attribute_value(node, "num_outputs"):
        forms.append(f"num_outputs={count}")
    return " and ".join(forms) or "no sizes"


def _chunk(emit: Emitter, data: str, axis: int, count: int) -> tuple[Index, Index]:
    """The length of all parts but the last under the Split-18 rule, and that of the axis."""
    length = emit.length(data, axis)
    return emit.arithmetic("Div", emit.arithmetic("Add", length, count - 1), count), length


def _slices(
    subject: Subject, node: NodeProto, emit: Emitter, axis: int, sizes: Indices | None
) -> None:
    data, shape, outputs = node.input[0], subject.type(0).shape, subject.node.output
    count = len(node.output)
    if sizes is None:
        chunk, length = _chunk(emit, data, axis, count)
        if valid := _valid_length(emit, node, chunk, length):
            data = emit.require_length(data, rank_of(shape), axis, valid)
        inner = range(1, min(count, len(outputs) + 1))
        edges: list[Index] = [0, *(emit.arithmetic("Mul", chunk, i) for i in inner), END]
    else:
        data, edges = checked_edges(emit, data, shape, axis, sizes, count)
    for output, (start, end) in zip(outputs, pairwise(edges), strict=False):
        if output:
            emit.cut(data, axis, start, end, output)


def _valid_length(emit: Emitter, node: NodeProto, chunk: Index, length: Index) -> Index | None:
    """A value that equals `length` only where a Split with no sizes runs; None for always."""
    count = len(node.output)
    if attribute_value(node, "num_outputs") is None:
        return emit.arithmetic("Mul", chunk, count) if count > 1 else None
    if count < 3:
        return None
    leading = emit.arithmetic("Mul", chunk, count - 1)
    last = emit.tensor(emit.arithmetic("Sub", length, leading))
    return emit.arithmetic("Add", leading, emit.node("Abs", [last]))


def checked_edges(
    emit: Emitter,
    data: str,
    shape: Shape | None,
    axis: int,
    sizes: Indices,
    count: int,
) -> tuple[str, list[Index]]:
    """The data to slice, and the edges of the parts.

    Split fails if the sizes do not add up to the length, where Slice would silently drop the rest.
    So data of a length that is not known to fit goes through a check.
    """
    items = (emit.item(sizes, i) for i in range(count))
    edges = [0, *accumulate(items, lambda edge, size: emit.arithmetic("Add", edge, size))]
    if axis_length(shape, axis) != edges[-1]:
        data = emit.require_length(data, rank_of(shape), axis, edges[-1])
    return data, edges
