"""Judge Split, SplitToSequence and Slice nodes by the spec, onnxruntime and other runtimes."""

from ..samples import Difference
from .baseline import Baseline
from .files import Unreadable, check_files
from .findings import frozen_bounds_finding, use_findings
from .layout import lines
from .model import check_loaded, check_model
from .node import check_node
from .report import Finding, NodeReport, Report, TargetReport

__all__ = [
    "Baseline",
    "Difference",
    "Finding",
    "NodeReport",
    "Report",
    "TargetReport",
    "Unreadable",
    "check_files",
    "check_loaded",
    "check_model",
    "check_node",
    "frozen_bounds_finding",
    "lines",
    "use_findings",
]
