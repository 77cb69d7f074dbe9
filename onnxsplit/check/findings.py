"""Say what is wrong with a node, and what to do about it."""

import functools
from collections.abc import Iterator

from onnx import NodeProto

from .._core import SplitError
from ..model import form_error, listing, numpy_dtype, schema_at, type_name
from ..model.flatten import UNDEFINED
from .case import Case
from .report import Finding

_MOVE_BOUNDS = "Run `onnxsplit fix` to put the bounds in this opset's form."
_ADVICE = {
    "operator": "Pass a Split, SplitToSequence or Slice node.",
    "opset": "Import an opset that has this operator.",
    "attribute": "Remove or correct the attribute.",
    "inputs": "Give the node its data, and only the inputs that its opset has.",
    "outputs": "Give the node the outputs that the operator has.",
    "sizes-attribute": "Run `onnxsplit fix` to move the sizes to an input.",
    "sizes-input": "Run `onnxsplit fix` to move the sizes to an attribute.",
    "num-outputs-attribute": "Run `onnxsplit fix` to write the same parts in this opset's form.",
    "sizes-and-num-outputs": "If they agree, `onnxsplit fix` drops one.",
    "no-sizes": "If the axis divides evenly, `onnxsplit fix` gives one part to each output.",
    "sizes-conflict": "Remove the sizes that are wrong.",
    "bounds-attribute": _MOVE_BOUNDS,
    "bounds-input": _MOVE_BOUNDS,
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
SEQUENCE_INPUT = Finding(
    "error",
    "data-type",
    "The node is given a sequence, but takes only tensors. PyTorch exports the slice of a list "
    "this way: index the list instead, or slice the tensor before it is split.",
)


def rule_finding(error: SplitError, context: str = "") -> Finding:
    """The error must come from a node with a plain name, so that its prefix can be cut off."""
    cause = str(error).partition(": ")[2] or str(error)
    advice = _ADVICE.get(error.code, "Correct the node, or export the model again.")
    return Finding("error", error.code, f"{cause[:1].upper()}{cause[1:]}{context}. {advice}")


def form_findings(node: NodeProto, opset: int | None, element: int = 0) -> Iterator[Finding]:
    """What can be said with no shape and no values."""
    if error := form_error(node, opset):
        yield rule_finding(error)
    if UNDEFINED in node.input:
        message = (
            f"Nothing in the model defines input {list(node.input).index(UNDEFINED)} of the node. "
            "Connect it to an input, an initializer or another node's output."
        )
        yield Finding("error", "undefined-input", message)
    if opset and numpy_dtype(element) is not None and not _takes_type(node.op_type, opset, element):
        message = (
            f"{node.op_type} does not take {type_name(element)} data at opset {opset}. "
            "Cast the data, or move to an opset that takes this type."
        )
        yield Finding("error", "data-type", message)
    if blanks := [index for index, name in enumerate(node.output) if not name]:
        subject = "Output {} has" if len(blanks) == 1 else "Outputs {} have"
        message = (
            f"{subject.format(listing(blanks))} no name. Some runtimes crash on that, or shift "
            "the other parts. Run `onnxsplit fix` to name every output."
        )
        yield Finding("warning", "blank-outputs", message)


def is_valid(case: Case) -> bool:
    findings = (*form_findings(case.node, case.opset, case.element), *value_findings(case))
    return all(finding.severity != "error" for finding in findings)


@functools.cache
def _takes_type(op_type: str, opset: int, element: int) -> bool:
    """Whether onnx's schema allows this data. With no schema, the fault is another one."""
    schema = schema_at(op_type, opset)
    return schema is None or f"tensor({type_name(element)})" in schema.inputs[0].types


def value_findings(case: Case, context: str = "") -> Iterator[Finding]:
    """What follows from the shape, sizes and bounds. `context` says where a length came from."""
    if case.error:
        yield rule_finding(case.error, context if case.has_length_error else "")
    elif case.is_uneven and case.sizes:
        yield _uneven(case, case.sizes)
    elif case.node.op_type == "Slice" and case.is_known:
        yield from _disputed_bounds(case)


def _uneven(case: Case, sizes: list[int]) -> Finding:
    kind = "empty" if sizes[-1] == 0 else "uneven"
    message = (
        f"Length {case.length} into {case.equal_parts} parts gives {listing(sizes)}. Runtimes "
        f"disagree on an {kind} last part: some reject it, and some choose other sizes. "
        "Run `onnxsplit fix` to write the sizes out."
    )
    return Finding("warning", "empty-last-part" if kind == "empty" else "uneven-parts", message)


def _disputed_bounds(case: Case) -> Iterator[Finding]:
    assert case.parts is not None
    for start, end, axis, step in case.bounds():
        length, taken = case.shape[axis], case.parts[0][axis]
        assert isinstance(length, int)
        if taken != len(range(length)[start:end:step]):
            dispute = "runtimes that slice as Python does take none. Keep the start within the axis"
        elif step < 0 and end in (2**31 - 1, 2**63 - 1):
            dispute = (
                "some runtimes read that end as 'to the front'. "
                "To reverse the axis, use INT64_MIN as the end"
            )
        else:
            continue
        message = (
            f"From {start} to {end} by {step} on axis {axis} of length {length}, the spec takes "
            f"{taken} of the elements, but {dispute}."
        )
        yield Finding("warning", "slice-bounds", message)


def frozen_finding(case: Case, symbol: str | None) -> Finding:
    """`symbol` names the axis; with None, its length was seen to depend on the model's inputs."""
    total = case.frozen_length
    axis = f"is the symbol '{symbol}'" if symbol else "changes with the model's inputs"
    message = (
        f"The sizes are fixed at {listing(case.with_length(total).sizes or [])}, but axis "
        f"{case.axis} {axis}, so only a length of {total} works. Export the model again with "
        "sizes computed from the shape, or declare that dimension as fixed."
    )
    return Finding("warning", "frozen-sizes", message)
