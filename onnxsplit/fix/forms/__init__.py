"""Equivalent ways to write each of our nodes, the plainest first."""

from ..rewrite import Form
from . import (
    empty_parts,
    slice_by_arithmetic,
    slice_in_form,
    slice_in_range,
    split_as_slices,
    split_in_form,
    whole_input,
)
from .sequences import ends, lists, loops, removal, repairs

FORMS = {
    "Split": [
        Form("named outputs", split_in_form.with_named_outputs, plain=False),
        Form("no empty parts", empty_parts.split_without_them),
        Form("no node", whole_input.for_split),
        Form("fixed sizes", split_in_form.with_fixed_sizes),
        Form("the given sizes", split_in_form.with_given_sizes),
        Form("no sizes", split_in_form.without_sizes),
        Form("computed sizes", split_in_form.with_computed_sizes),
        Form("slices", split_as_slices.guarded),
        Form("unguarded slices", split_as_slices.unguarded),
    ],
    "Slice": [
        Form("the opset's form", slice_in_form.propose, plain=False),
        Form("no empty parts", empty_parts.no_slice),
        Form("no node", whole_input.for_slice),
        Form("bounds in range", slice_in_range.as_one_node, plain=False),
        Form("one node for each axis", slice_in_range.axis_by_axis),
        Form("clamped bounds", slice_by_arithmetic.clamped),
        Form("gathers", slice_by_arithmetic.gathered),
        Form("the same bounds", slice_in_form.as_last_resort),
    ],
    "SplitToSequence": [
        Form("plain sizes", repairs.with_plain_sizes),
        Form("one Split", removal.as_one_split),
        Form("no Split", removal.without_a_split),
        Form("no inserts", ends.for_split),
        Form("no split input", repairs.as_unbind),
    ],
    "SequenceConstruct": [Form("no list", lists.without_the_list)],
    "Loop": [Form("no collecting", loops.without_collecting)],
    "If": [Form("no collecting", loops.without_collecting)],
    "SequenceEmpty": [Form("no list", lists.without_the_list)],
}
SEQUENCE_MAKERS = [op_type for op_type in FORMS if op_type not in ("Split", "Slice")]
