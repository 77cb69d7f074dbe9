"""The command line. It only parses and prints.

Each command's module has `register(subparsers)`, which adds its parser with `add_command`. They
import onnx, rich and the model tools only when they run, so that `--help` is quick.
"""

import argparse
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from .. import __version__
from . import check, conform, fix
from .stdout import guarded_stdout

__all__ = ["main"]

_EPILOG = """\
examples:
  onnxsplit check model.onnx                  find faulty nodes, and compare with onnxruntime
  onnxsplit check model.onnx --backend tract  the same for the runtime that you deploy on
  onnxsplit fix model.onnx -o fixed.onnx      repair what has one clear meaning
  onnxsplit conform --backend my_backend      test a runtime against the spec

exit status: 0 fine (warnings allowed), 1 a problem was found, 2 bad usage or unreadable file,
3 check found no problem but had to skip a node
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    with guarded_stdout() as stdout:
        args = _parser().parse_args(argv)
        status, error = _run(args)
    if stdout.failure and not error:
        error = f"cannot write to standard output: {stdout.failure}"
        status = status if args.writes_file else 2  # the status says whether the file was written
    if error:
        from .terminal import print_error

        print_error(error)
    return status


def _run(args: argparse.Namespace) -> tuple[int, str]:
    try:
        with _exiting_on_signals():
            return args.run(args), ""
    except KeyboardInterrupt:
        return 130, ""
    except ValueError as error:
        from ..model import InputError

        if not isinstance(error, InputError):
            raise
        return 2, str(error)


@contextlib.contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Unwind as for Ctrl-C, so that no scratch folder with a copy of the weights stays behind."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in signal.Signals if is_main and n.name in ("SIGTERM", "SIGHUP")]
    defaults = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]

    def stop(number: int, frame: object) -> None:
        for each in defaults:
            signal.signal(each, signal.SIG_IGN)  # a second one must not cut the clean-up short
        sys.exit(128 + number)

    for number in defaults:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in defaults:
            signal.signal(number, signal.SIG_DFL)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onnxsplit",
        description="Check and repair the Split, SplitToSequence and Slice nodes of ONNX models.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"onnxsplit {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (check, fix, conform):
        command.register(subparsers)
    return parser
