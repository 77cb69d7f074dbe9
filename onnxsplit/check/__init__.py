"""Check Split, SplitToSequence and Slice nodes against the spec and against onnxruntime."""

from .model import check_loaded, check_model
from .node import check_node
from .report import Difference, Finding, NodeReport, Report

__all__ = [
    "Difference",
    "Finding",
    "NodeReport",
    "Report",
    "check_loaded",
    "check_model",
    "check_node",
]
