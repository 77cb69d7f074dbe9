"""What is known of each node of a model: where it is, its shapes and values, and how surely."""

from .analysis import Analysis
from .cut import Cut, Range, value_key
from .excerpt_trials import ExcerptTrials
from .facts import Fact
from .form_faults import Fault, fault_of, form_faults
from .inference import Facts, infer_nodes
from .judged_cuts import JudgedCuts, cuts_to_judge
from .model_samples import model_samples
from .records import CallsDifferError, NodeRecord, UnboundError, Use
from .stated_shapes import StatedShape, frozen_bounds, stated_shapes, wrong_stated_shapes
from .target_verdicts import node_verdicts
from .whole_model import ModelTrial, WholeModel

__all__ = [
    "Analysis",
    "CallsDifferError",
    "Cut",
    "ExcerptTrials",
    "Fact",
    "Facts",
    "Fault",
    "JudgedCuts",
    "ModelTrial",
    "NodeRecord",
    "Range",
    "StatedShape",
    "UnboundError",
    "Use",
    "WholeModel",
    "cuts_to_judge",
    "fault_of",
    "form_faults",
    "frozen_bounds",
    "infer_nodes",
    "model_samples",
    "node_verdicts",
    "stated_shapes",
    "value_key",
    "wrong_stated_shapes",
]
