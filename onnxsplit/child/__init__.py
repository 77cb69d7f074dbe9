"""Run native code that may crash or hang in a child process.

`onnxsplit.child.runtime` is the one module that imports onnxruntime. Only code that runs in the
child may import it.
"""

from .messages import plain_message
from .process import DEFAULT_TIMEOUT, INSTALL_HINT, Child, Outcome, has_onnxruntime

__all__ = [
    "DEFAULT_TIMEOUT",
    "INSTALL_HINT",
    "Child",
    "Outcome",
    "has_onnxruntime",
    "plain_message",
]
