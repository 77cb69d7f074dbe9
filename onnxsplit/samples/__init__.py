"""Lengths to try, data to run on, and the comparison of what comes out."""

from .compare import Difference, Mismatch, compare
from .data import MAX_GENERATED_BYTES, generate
from .feeds import Feeds, Sample, given_inputs, make_feeds, make_input, onnx_array
from .lengths import Length, Lengths, at_lengths, choose_lengths, numbers
from .search import Attempt, Wish, find_lengths, unvaried, vary_lengths

__all__ = [
    "MAX_GENERATED_BYTES",
    "Attempt",
    "Difference",
    "Feeds",
    "Length",
    "Lengths",
    "Mismatch",
    "Sample",
    "Wish",
    "at_lengths",
    "choose_lengths",
    "compare",
    "find_lengths",
    "generate",
    "given_inputs",
    "make_feeds",
    "make_input",
    "numbers",
    "onnx_array",
    "unvaried",
    "vary_lengths",
]
