"""Run a model on a runtime, in a child process."""

from .control_flow import scan_layout
from .interpreter import Interpreter, MissingValueError
from .kernels import Kernels
from .messages import plain_message
from .onnxruntime import OnnxRuntime, newest_opset
from .protocol import ModelSource, NoSupportError, Runtime, Session
from .spec import SpecRuntime
from .table import open_target, open_targets
from .target import (
    FAILING_VERDICTS,
    Judgement,
    RunResult,
    Target,
    Verdict,
    closing_files,
    run_here,
    worst,
)

__all__ = [
    "FAILING_VERDICTS",
    "Interpreter",
    "Judgement",
    "Kernels",
    "MissingValueError",
    "ModelSource",
    "NoSupportError",
    "OnnxRuntime",
    "RunResult",
    "Runtime",
    "Session",
    "SpecRuntime",
    "Target",
    "Verdict",
    "closing_files",
    "newest_opset",
    "open_target",
    "open_targets",
    "plain_message",
    "run_here",
    "scan_layout",
    "worst",
]
