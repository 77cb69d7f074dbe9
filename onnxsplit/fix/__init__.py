"""Repair a model's Split, SplitToSequence and Slice nodes, and verify the result."""

from .api import fix_model
from .result import Change, FixError, FixResult

__all__ = ["Change", "FixError", "FixResult", "fix_model"]
