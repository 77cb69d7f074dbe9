"""Run a model on a runtime, in a child process."""

from .interpreter import Interpreter, MissingValueError
from .kernels import Kernels
from .messages import plain_message
from .onnxruntime import OnnxRuntime
from .protocol import ModelSource, Runtime, Session, UnsupportedError
from .spec import SpecRuntime
from .table import open_target, open_targets
from .target import FAILING_VERDICTS, Judgement, RunResult, Target, Verdict, worst

__all__ = [
    "FAILING_VERDICTS",
    "Interpreter",
    "Judgement",
    "Kernels",
    "MissingValueError",
    "ModelSource",
    "OnnxRuntime",
    "RunResult",
    "Runtime",
    "Session",
    "SpecRuntime",
    "Target",
    "UnsupportedError",
    "Verdict",
    "open_target",
    "open_targets",
    "plain_message",
    "worst",
]
