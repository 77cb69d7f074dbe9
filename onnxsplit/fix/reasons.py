"""Decide whether a node may stay as it is."""

from collections.abc import Iterator

from ..analysis import Analysis, Cut, NodeRecord, cuts_to_judge, form_faults
from ..check import Baseline
from ..model import attribute_value, has_references, optional_input
from ..operators import OPERATORS, is_op
from ..runtimes import FAILING_VERDICTS
from .emit import allows, portable_axis
from .forms.empty_parts import droppable_outputs
from .forms.slice_bounds import written_ranges
from .forms.slice_in_range import in_range, takes_everything
from .options import FixOptions
from .rewrite import Reason


def reasons_to_rewrite(
    record: NodeRecord, analysis: Analysis, options: FixOptions, baseline: Baseline
) -> Iterator[Reason]:
    """All but a target's, which takes a run on that target."""
    node, opset = record.node, record.scope.opset
    if not is_op(node, *OPERATORS):
        facts = map(record.output_fact, range(len(node.output)))
        if record.is_reachable and any(fact.type.is_sequence for fact in facts):
            yield "sequence"
        return
    if node.op_type == "Split" and options.to_slice:
        yield "to-slice"
    if has_references(node) and not record.is_reachable:
        if options.opset:
            yield "form"
        return
    if node.op_type == "SplitToSequence":
        yield "sequence"
    if "" in node.output:
        yield "blanks"
    for use in record.uses:
        types = [use.fact(position).type for position in range(len(use.node.input))]
        faults = form_faults(use.node, opset, types)
        omits_outputs = attribute_value(use.node, "num_outputs", 0) > len(node.output)
        if (
            omits_outputs
            or any(fault.code != "data-type" or fault.position for fault in faults)
            or (options.opset and _has_unportable_axis(use.cut, types[0].rank, opset))
        ):
            yield "form"
    if _has_risky_parts(record, baseline):
        yield "uneven"
    if options.plain and not _is_plain(record, analysis):
        yield "plain"


def _has_unportable_axis(cut: Cut, rank: int | None, opset: int) -> bool:
    node, indices = cut.meant
    axes = [attribute_value(node, "axis", 0), *attribute_value(node, "axes", ())]
    axes += list(indices[2]) if len(indices) > 2 and indices[2] is not None else []
    return any(portable_axis(axis, rank, opset) != axis for axis in axes)


def _has_risky_parts(record: NodeRecord, baseline: Baseline) -> bool:
    """Whether `num_outputs` gives parts that runtimes disagree on, or onnxruntime gets wrong."""
    opset = record.scope.opset
    if not allows(opset, "Split", 1, num_outputs=1) or not record.is_reachable:
        return False
    for use in record.uses:
        if not use.cut.equal_parts or attribute_value(use.node, "num_outputs") is None:
            continue
        is_fixed = isinstance(use.cut.length, int)
        for cut in [use.cut.with_open_axes_at(2)] if is_fixed else cuts_to_judge(use).cuts:
            is_whole = "" not in cut.node.output and cut.equal_parts == len(cut.node.output)
            can_run = cut.is_known and is_whole and not cut.fault and not cut.is_uneven
            verdict = baseline.judge(cut, opset, True).verdict if can_run else None
            if cut.is_uneven or verdict in FAILING_VERDICTS:
                return True
    return False


def _is_plain(record: NodeRecord, analysis: Analysis) -> bool:
    """Whether the node is as plain as what is certain of it allows."""
    if record.node.op_type == "SplitToSequence":
        return True
    if droppable_outputs(record, analysis) or "" in record.node.input[1:2]:
        return False
    is_plain_form = _is_plain_split if record.node.op_type == "Split" else _is_plain_slice
    return is_plain_form(record, _computes_constants(record, analysis))


def _computes_constants(record: NodeRecord, analysis: Analysis) -> bool:
    """Whether other nodes work out sizes or bounds that are always the same."""
    known = (n for i, n in enumerate(record.node.input) if i and record.constant(i) is not None)
    producers = (analysis.producer(record.scope, name) for name in known)
    return any(producer and not is_op(producer.node, "Constant") for producer in producers)


def _is_plain_split(record: NodeRecord, computes_constants: bool) -> bool:
    cut = record.cut()
    is_needless = len(cut.node.output) == 1 and (cut.equal_parts or not record.may_misfit)
    lacks_sizes = cut.equal_parts and cut.sizes is not None
    has_plain_axis = attribute_value(cut.node, "axis") == cut.axis
    return has_plain_axis and not (computes_constants or is_needless or lacks_sizes)


def _is_plain_slice(record: NodeRecord, computes_constants: bool) -> bool:
    cut = record.cut()
    if (ranges := written_ranges(record)) is None:
        return True
    as_inputs = allows(record.scope.opset, "Slice", 3)
    lacks_input = as_inputs and not all(optional_input(cut.node, i) for i in range(5))
    if computes_constants or lacks_input or len(ranges) != 1:
        return False
    (bounds,), axes = ranges, cut.indices[2] if as_inputs else attribute_value(cut.node, "axes")
    if axes is None or list(axes) != [bounds.axis]:
        return False
    if cut.ranges is None:
        return True
    least = in_range(bounds, record.type(0).length(bounds.axis))
    is_least = least == (bounds.start, bounds.end, bounds.axis, bounds.step)
    return is_least and not takes_everything(bounds, cut.shape)
