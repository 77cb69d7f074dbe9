"""Repair a model's Split, SplitToSequence and Slice nodes, and verify the result."""

from .api import fix_file, fix_model
from .options import FixOptions
from .result import Change, FixError, FixReport, FixResult

__all__ = ["Change", "FixError", "FixOptions", "FixReport", "FixResult", "fix_file", "fix_model"]
