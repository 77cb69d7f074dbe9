"""ONNX Split, SplitToSequence and Slice in C, with a checker and a fixer for models."""

import importlib
from typing import TYPE_CHECKING, Any

from ._core import (
    PreparedNode,
    SplitError,
    get_config,
    get_num_threads,
    infer_shapes,
    prepare_node,
    release_memory,
    run_node,
    set_num_threads,
    split,
    split_to_sequence,
)
from ._core import slice as slice

__version__ = "0.2.0"

# A star import must neither shadow the built-in `slice` nor load onnx.
__all__ = [
    "PreparedNode",
    "SplitError",
    "get_config",
    "get_num_threads",
    "infer_shapes",
    "prepare_node",
    "release_memory",
    "run_node",
    "set_num_threads",
    "show_config",
    "split",
    "split_to_sequence",
]

if TYPE_CHECKING:
    from . import backend as backend
    from . import reference as reference
    from .check import Report as Report
    from .check import check_model as check_model
    from .check import check_node as check_node
    from .fix import FixError as FixError
    from .fix import fix_model as fix_model

# These need onnx, which takes far longer to import than the extension.
_LAZY_MODULES = ("backend", "reference")
_LAZY_NAMES = {
    "Report": "check",
    "check_model": "check",
    "check_node": "check",
    "FixError": "fix",
    "fix_model": "fix",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _LAZY_MODULES:
            return importlib.import_module(f".{name}", __name__)
        if name in _LAZY_NAMES:
            return getattr(importlib.import_module(f".{_LAZY_NAMES[name]}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES, *_LAZY_NAMES})


def show_config() -> None:
    """Print the instruction set, the thread count and the state of the buffer cache."""
    config = get_config()
    mib = 2**20
    print(f"onnxsplit {__version__}")
    print(f"instruction set: {config['isa']} (available: {', '.join(config['available_isas'])})")
    print(f"threads: {config['threads']}")
    print(f"cache: {config['cache_bytes'] / mib:.1f} of {config['cache_limit'] / mib:.0f} MiB")
    print(f"streaming stores: from {config['streaming_threshold'] / mib:.0f} MiB")
