"""The command line. It only parses and prints.

Each command's module has `register(subparsers)`, which adds its parser with `add_command`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..model import InputError, printable

__all__ = ["main"]

_COMMANDS = ("check", "fix", "conform")
_EPILOG = """\
examples:
  onnxsplit check model.onnx                find faulty nodes, and compare with onnxruntime
  onnxsplit fix model.onnx -o fixed.onnx    repair what has one clear meaning
  onnxsplit conform --backend my_backend    test a runtime against the spec

exit status: 0 fine (warnings allowed), 1 a problem was found, 2 bad usage or unreadable file
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"onnxsplit: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `| head`; Python would fail again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onnxsplit",
        description="Check and repair the Split, SplitToSequence and Slice nodes of ONNX models.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"onnxsplit {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        importlib.import_module(f".{command}", __name__).register(subparsers)
    return parser
