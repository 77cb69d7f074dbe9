"""Plan the removal of a SplitToSequence that only SequenceAt reads, at constant positions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from onnx import GraphProto, NodeProto, helper

from .._core import prepare_node
from ..model import (
    Array,
    Scope,
    attribute_value,
    has_references,
    is_unbind,
    listing,
    node_label,
    optional_input,
)
from ..operators import is_op
from .emit import Emitter, Index, portable_axis
from .patch import Job, Patch, output_shapes, rank_of
from .result import FixError
from .splits import checked_edges
from .subjects import Subject
from .trials import axis_trials

# Who reads each sequence: a SequenceAt, or in words anything else.
Readers: TypeAlias = dict[tuple[Scope | None, str], list[Subject | str]]
# Emits the bounds of the part at a position.
_Bounds: TypeAlias = Callable[[Emitter, int], tuple[Index, Index]]

_MAX_UNREAD_PARTS = 64  # beyond this, slices of the parts that are read beat a Split


def find_readers(subjects: Sequence[Subject], scopes: Iterable[Scope]) -> Readers:
    sequences = {n for s in subjects if is_op(s.node, "SplitToSequence") for n in s.node.output}
    picks = {(s.scope, s.index): s for s in subjects if is_op(s.node, "SequenceAt")}
    readers: Readers = defaultdict(list)
    for scope in scopes:
        for index, node in enumerate(scope.body.node):
            for name in sequences.intersection(node.input):
                reader = picks.get((scope, index)) or node_label(node)
                readers[scope.owner(name), name].append(reader)
        body = scope.body
        outputs = [v.name for v in body.output] if isinstance(body, GraphProto) else body.output
        for name in sequences.intersection(outputs):
            readers[scope.owner(name), name].append("an output")
    return readers


def plan_sequence(subject: Subject, job: Job, readers: Readers) -> Patch | None:
    for view in subject.views:
        if not has_references(view.node):
            output_shapes(view.node, view.type(0).shape, view.constant(1))
    found = readers[subject.scope, subject.node.output[0]]
    picks = [reader for reader in found if isinstance(reader, Subject)]
    if obstacle := _obstacle(subject, found):
        if job.opset and not has_references(subject.node):
            prepare_node(subject.node, opset=job.opset)
        job.warnings.append(f"{subject.label}: left alone, because {obstacle}")
        return None
    if not picks:
        return Patch([(subject, [])], "removed, because nothing reads it")
    node, emit = subject.bound(), job.emitter(subject)
    sizes = _fixed_sizes(subject, node)
    if sizes is not None:
        _check_positions(picks, len(sizes))
    reads = f"{len(picks)} SequenceAt"
    if sizes and len(sizes) <= len(picks) + _MAX_UNREAD_PARTS and not job.to_slice:
        edits = _as_split(subject, node, sizes, picks, emit, job)
        message = f"with its {reads} -> Split with sizes {listing(sizes)}"
    else:
        edits = _as_slices(subject, node, sizes, picks, emit, job)
        message = f"with its {reads} -> Slice"
    meaning, trials = _meaning_and_trials(subject, node, picks, job)
    was_unbind = bool(optional_input(subject.node, 1)) and _drops_axis(node)
    if was_unbind:
        message += "; the axis is dropped, as PyTorch's unbind means"
    return Patch(edits, message, meaning, trials, was_unbind)


def _meaning_and_trials(
    subject: Subject, node: NodeProto, picks: Sequence[Subject], job: Job
) -> tuple[list[NodeProto], Iterable[dict[str, Array]]]:
    # Two branches may give one name to different positions.
    positions = {job.names.fresh("position"): np.array(_position(pick)) for pick in picks}
    readers = [
        helper.make_node("SequenceAt", [node.output[0], name], pick.node.output)
        for name, pick in zip(positions, picks, strict=True)
    ]
    reach = max(abs(int(position)) for position in positions.values()) + 1
    return [node, *readers], (feeds | positions for feeds in axis_trials(subject, node, reach))


def _obstacle(subject: Subject, readers: Sequence[Subject | str]) -> str:
    for reader in readers:
        if isinstance(reader, str):
            return f"its sequence goes to {reader}"
        if len(reader.node.output) != 1 or not reader.node.output[0]:
            return f"{node_label(reader.node)} does not have one output"
        if _position(reader) is None:
            return f"{node_label(reader.node)} reads it at a position that is not constant"
    for view in subject.views:
        if is_unbind(view.node, view.constant(1)):
            return (
                "with keepdims=0 and a split of 1 the spec keeps the axis and onnxruntime drops "
                "it; remove the split input to drop the axis, or set keepdims=1 to keep it"
            )
        if has_references(view.node):
            return "nothing calls the function that it takes its attributes from"
    if any(optional_input(v.node, 1) for v in subject.views) and _split_rank(subject) is None:
        return "it is unknown whether its split is one length or a list of sizes"
    return ""


def _position(pick: Subject) -> int | None:
    value = pick.constant(1)
    if value is None or value.size != 1 or value.dtype.kind != "i":
        return None
    return int(value.item())


def _split_rank(subject: Subject) -> int | None:
    value = subject.constant(1)
    return rank_of(subject.type(1).shape) if value is None else value.ndim


def _fixed_sizes(subject: Subject, node: NodeProto) -> list[int] | None:
    kept = helper.make_node(node.op_type, node.input, node.output, axis=_axis(node))
    (shapes,) = output_shapes(kept, subject.type(0).shape, subject.constant(1))
    if not isinstance(shapes, list):
        return None
    sizes = [shape[_axis(node)] for shape in shapes]
    return sizes if all(isinstance(size, int) for size in sizes) else None


def _axis(node: NodeProto) -> int:
    return int(attribute_value(node, "axis", 0))


def _drops_axis(node: NodeProto) -> bool:
    return not optional_input(node, 1) and not attribute_value(node, "keepdims", 1)


def _check_positions(picks: Sequence[Subject], count: int) -> None:
    for pick in picks:
        if not -count <= (position := _position(pick) or 0) < count:
            raise FixError(f"{node_label(pick.node)} reads position {position} of {count} parts")


def _as_split(
    subject: Subject,
    node: NodeProto,
    sizes: list[int],
    picks: Sequence[Subject],
    emit: Emitter,
    job: Job,
) -> list[tuple[Subject, list[NodeProto]]]:
    axis = portable_axis(_axis(node), rank_of(subject.type(0).shape), emit.opset)
    parts = [""] * len(sizes)
    for pick in picks:  # Where it can, the Split makes a reader's output itself.
        position = _position(pick) or 0
        if pick.scope is subject.scope and not parts[position] and not _drops_axis(node):
            parts[position] = pick.node.output[0]
    parts = [name or emit.fresh(f"part_{i}") for i, name in enumerate(parts)]
    emit.split(node.input[0], axis, sizes, parts)
    edits = [(subject, emit.take(node, parts))]
    for pick in picks:
        part, output, emit = parts[_position(pick) or 0], pick.node.output[0], job.emitter(pick)
        if _drops_axis(node):
            emit.squeeze(part, axis, output)
        elif part != output:
            emit.node("Identity", [part], [output])
        edits.append((pick, emit.take(pick.node)))
    return edits


def _as_slices(
    subject: Subject,
    node: NodeProto,
    sizes: list[int] | None,
    picks: Sequence[Subject],
    emit: Emitter,
    job: Job,
) -> list[tuple[Subject, list[NodeProto]]]:
    data, shape = node.input[0], subject.type(0).shape
    axis = portable_axis(_axis(node), rank_of(shape), emit.opset)
    if sizes is not None:
        data, edges = checked_edges(emit, data, shape, axis, sizes, len(sizes))
        bounds = _fixed_bounds(edges)
    elif not optional_input(node, 1) or _split_rank(subject) == 0:
        bounds = _chunk_bounds(subject, node, emit, axis)
    else:
        data, bounds = _computed_bounds(subject, node, emit, axis)
    edits = [(subject, emit.take())]
    for pick in picks:
        output, emit = pick.node.output[0], job.emitter(pick)
        start, end = bounds(emit, _position(pick) or 0)
        if _drops_axis(node):
            emit.squeeze(emit.cut(data, axis, start, end), axis, output)
        else:
            emit.cut(data, axis, start, end, output)
        edits.append((pick, emit.take(pick.node)))
    return edits


def _fixed_bounds(edges: list[Index]) -> _Bounds:
    starts, ends = edges[:-1], edges[1:]
    return lambda emit, position: (starts[position], ends[position])


def _chunk_bounds(subject: Subject, node: NodeProto, emit: Emitter, axis: int) -> _Bounds:
    """Parts of one length. Slice clamps the end, which shortens the last part.

    A start is looked up and not multiplied out, so that a position out of range fails as it did.
    """
    chunk: Index
    if optional_input(node, 1) and subject.constant(1) is None:
        step = emit.as_int64(node.input[1], subject.type(1).element)
        chunk = emit.node("Reshape", [step, emit.tensor(1)])
    else:
        chunk = 1 if (value := subject.constant(1)) is None else int(value)
        step = emit.scalar(chunk)
    length = emit.node("Gather", [emit.node("Shape", node.input[:1]), emit.scalar(axis)])
    starts = emit.node("Range", [emit.scalar(0), length, step])

    def bounds(emit: Emitter, position: int) -> tuple[Index, Index]:
        start = emit.item(starts, position)
        return start, emit.arithmetic("Add", start, chunk)

    return bounds


def _computed_bounds(
    subject: Subject, node: NodeProto, emit: Emitter, axis: int
) -> tuple[str, _Bounds]:
    """Sizes that only a run knows, and even their number."""
    sizes = emit.as_int64(node.input[1], subject.type(1).element)
    ends = emit.node("CumSum", [sizes, emit.scalar(0)])
    rank = rank_of(subject.type(0).shape)
    data = emit.require_length(node.input[0], rank, axis, emit.item(ends, -1))

    def bounds(emit: Emitter, position: int) -> tuple[Index, Index]:
        end = emit.item(ends, position)
        return emit.arithmetic("Sub", end, emit.item(sizes, position)), end

    return data, bounds
