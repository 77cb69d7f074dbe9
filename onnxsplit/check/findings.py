"""Say what is wrong with a node, and what to do about it."""

from collections.abc import Iterator, Sequence

from onnx import NodeProto

from ..analysis import Cut, Fault, JudgedCuts, Use, fault_of, form_faults
from ..model import TensorType, as_text, listing
from .report import Finding

# What `fix` does about a wrong form that has one meaning.
_CURES = {
    "sizes-attribute": "move the sizes to an input",
    "sizes-input": "move the sizes to an attribute",
    "num-outputs-attribute": "write the same parts in this opset's form",
    "sizes-and-num-outputs": "drop `num_outputs`",
    "no-sizes": "give each output an equal part",
    "bounds-attribute": "put the bounds in this opset's form",
    "bounds-input": "put the bounds in this opset's form",
    "not-1d": "flatten that tensor",
    "index-type": "give that tensor the right type",
    "data-type": "join them into one tensor",
}
_ADVICE = {
    "operator": "Pass a Split, SplitToSequence or Slice node.",
    "opset": "Import an opset that has this operator.",
    "attribute": "Remove or correct the attribute.",
    "inputs": "Give the node its data, and only the inputs that its opset has.",
    "outputs": "Give the node the outputs that the operator has.",
    "undefined-input": "Connect it to an input, an initializer or another node's output.",
    "data-type": "Cast the data, or move to an opset that takes this type.",
    "sizes-and-num-outputs": "Remove the one that is wrong.",
    "sizes-conflict": "Remove the sizes that are wrong.",
    "no-bounds": "Give both `starts` and `ends`.",
    "rank-zero": "Unsqueeze the input first, or remove the node.",
    "axis-range": "Correct the axis, or the rank of the input.",
    "not-1d": "Reshape that tensor to one dimension.",
    "index-type": "Cast that tensor to int64.",
    "negative-size": "Write the length out: ONNX does not read -1 as 'the rest'.",
    "sizes-sum": "Correct the sizes or the input, or export the model again for this shape.",
    "sizes-count": "Give one size for each output.",
    "uneven-split": "Or use an input whose length divides evenly.",
    "num-outputs-range": "Set `num_outputs` to the number of outputs.",
    "negative-last-part": "Fewer parts may fit as well.",
    "too-many-outputs": "Set `num_outputs` to the number of outputs.",
    "too-many-parts": "Ask for fewer, longer parts.",
    "chunk-length": "Give a length of 1 or more.",
    "zero-step": "Use a step of 1 to take every element.",
    "repeated-axis": "Name each axis once, or use two Slice nodes.",
    "bounds-length": "Give each list one entry for each sliced axis.",
}
_SEQUENCE_ADVICE = (
    "PyTorch exports the slice of a list this way: index the list instead, or slice the tensor "
    "before it is split."
)
_COMPUTED_INDICES_OPSET = 10


def use_findings(use: Use, opset: int, judged: JudgedCuts) -> Iterator[Finding]:
    """Every finding on one use of a node that needs no runtime's verdict."""
    types = [use.likely_type(position) for position in range(len(use.node.input))]
    cuts = judged.cuts or [use.believed_cut]
    if types and not types[0].element:
        types[0] = types[0]._replace(element=cuts[0].element)
    traces = use.analysis.traces if use.is_reachable else None
    is_open = traces and traces.lengths and not traces.is_fixed(use.node.name)
    chosen = [f"{dim}={n.value}" for dim, n in traces.lengths.items()] if traces else []
    context = f" (at {listing(chosen)})" if is_open else ""
    yield from node_findings(use.node, opset, types, cuts, use.cut, context, use.place.node.input)
    if traces and (frozen := _frozen_sizes(use, cuts[0], judged.has_moving_axis)):
        yield frozen


def node_findings(
    node: NodeProto,
    opset: int | None,
    types: Sequence[TensorType],
    cuts: Sequence[Cut],
    certain: Cut,
    context: str = "",
    names: Sequence[str] = (),
) -> Iterator[Finding]:
    """`certain` is the cut on every input, and `context` names the others' lengths.

    `names` are those that the node's inputs have in the user's model.
    """
    faults = [_with_tensor_name(fault, names) for fault in form_faults(node, opset, types)]
    is_fixable = not any(cut.fault for cut in cuts) and not certain.has_two_kinds_of_sizes
    is_fixable &= not any(fault.code == "undefined-input" for fault in faults)
    is_written_out = certain.sizes is not None or (
        certain.ranges is not None and all(r.step == 1 for r in certain.ranges)
    )
    is_too_old = opset is not None and opset < _COMPUTED_INDICES_OPSET and not is_written_out
    command = "onnxsplit fix --opset 13" if is_too_old else "onnxsplit fix"
    for fault in faults:
        is_data = fault.code == "data-type" and not fault.position
        if is_fixable and fault.code in _CURES and not is_data:
            yield _error(fault, f"Run `{command}` to {_CURES[fault.code]}.")
        else:
            yield _error(fault, _SEQUENCE_ADVICE if is_data and types[0].is_sequence else "")
    if blanks := [index for index, name in enumerate(node.output) if not name]:
        subject = "Output {} has" if len(blanks) == 1 else "Outputs {} have"
        advice = "Run `onnxsplit fix` to name" if is_fixable else "Name"
        message = (
            f"{subject.format(listing(blanks))} no name. Some runtimes crash on that, or shift "
            f"the other parts. {advice} every output."
        )
        yield Finding("warning", "blank-outputs", message)
    for cut in cuts:
        if cut.fault:
            yield _error(fault_of(cut.fault), context=context if cut.has_length_fault else "")
        elif cut.is_uneven and cut.sizes:
            yield _uneven(cut, cut.sizes, command if is_fixable else "")
        else:
            yield from _disputed_bounds(cut)


def _with_tensor_name(fault: Fault, names: Sequence[str]) -> Fault:
    """`starts 'begin' must be 1-D`: the cause begins with the input's role."""
    if not 0 < fault.position < len(names):
        return fault
    return fault._replace(
        cause=fault.cause.replace(" ", f" '{as_text(names[fault.position])}' ", 1)
    )


def _error(fault: Fault, advice: str = "", context: str = "") -> Finding:
    advice = advice or _ADVICE.get(fault.code, "Correct the node, or export the model again.")
    cause = f"{fault.cause[:1].upper()}{fault.cause[1:]}{context}"
    return Finding("error", fault.code, f"{cause}. {advice}")


def _uneven(cut: Cut, sizes: list[int], command: str) -> Finding:
    kind = "empty" if sizes[-1] == 0 else "uneven"
    advice = f"Run `{command}` to write" if command else "Write"
    message = (
        f"Length {cut.length} into {cut.equal_parts} parts gives {listing(sizes)}. Runtimes "
        f"disagree on an {kind} last part: some reject it, and some choose other sizes. "
        f"{advice} the sizes out."
    )
    return Finding("warning", "empty-last-part" if kind == "empty" else "uneven-parts", message)


def _disputed_bounds(cut: Cut) -> Iterator[Finding]:
    for bounds in cut.disputed_ranges:
        dispute = "runtimes that slice as Python does take none. Keep the start within the axis"
        if bounds.has_disputed_end:
            dispute = (
                "some runtimes read that end as 'to the front'. "
                "To reverse the axis, use INT64_MIN as the end"
            )
        axis, start, end, step, items = bounds
        message = (
            f"From {start} to {end} by {step} on axis {axis} of length {(cut.shape or ())[axis]}, "
            f"the spec takes {len(items or ())} of the elements, but {dispute}."
        )
        yield Finding("warning", "slice-bounds", message)


def _frozen_sizes(use: Use, cut: Cut, has_moving_axis: bool) -> Finding | None:
    if (total := cut.frozen_length) is None or cut.axis is None:
        return None
    traces, symbol = use.analysis.traces, use.believed_cut.length
    is_entered = bool(traces.best.entered(use.node.name))
    if not is_entered and use.analysis.branches.holds(use.node):
        return None  # the condition may well be a test of this length
    # Exporters also name lengths that never change, so a run has the last word on inner symbols.
    is_open = isinstance(symbol, str) and (symbol in traces.lengths or not is_entered)
    if is_open and use.analysis.branches.holds(use.node):
        is_open = traces.moves(use.node.name)
    if not (has_moving_axis or is_open or (is_entered and traces.moves(use.node.name))):
        return None
    axis = f"is the symbol '{symbol}'" if isinstance(symbol, str) else ""
    message = (
        f"The sizes are fixed at {listing(cut.with_length(total).sizes or [])}, but axis "
        f"{cut.axis} {axis or 'changes with the inputs of the model'}, so only a length of {total} "
        "works. Export the model again with sizes computed from the shape, or declare that "
        "dimension as fixed."
    )
    return Finding("warning", "frozen-sizes", message)


def frozen_bounds_finding(symbol: str, declared: str) -> Finding:
    message = (
        f"The bounds are constants, but they cut the symbol '{symbol}', which '{declared}' is "
        "declared to have whole. On a longer input the rest is dropped with no error. Export the "
        "model again with bounds computed from the shape, or declare that dimension as fixed."
    )
    return Finding("warning", "frozen-bounds", message)
