"""A generated suite that tests any runtime's Split, SplitToSequence and Slice against the spec."""

from .case import Case
from .export import export_cases
from .report import ConformReport
from .run import run_suite
from .suite import all_cases

__all__ = ["Case", "ConformReport", "all_cases", "export_cases", "run_suite"]
