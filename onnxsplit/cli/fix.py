"""`onnxsplit fix`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from ..fix import FixError
from ..fix.api import Options, fix_file
from ..model import counted
from .options import Subparsers, add_command, add_sample_options, add_timeout_option, read_inputs
from .terminal import make_console, print_line, progress, styled

_EPILOG = """\
examples:
  onnxsplit fix model.onnx -o fixed.onnx
  onnxsplit fix model.onnx -o fixed.onnx --to-slice
  onnxsplit fix model.onnx -o fixed.onnx --opset 13
  onnxsplit fix model.onnx -o fixed.onnx --input tokens=tokens.npy --dim batch=2

exit status:
  0  the model was written (warnings allowed)
  1  the model could not be fixed, and nothing was written
  2  bad usage, or a file that cannot be read or written
"""
_LINES_SHOWN = 20


def register(subparsers: Subparsers) -> None:
    summary = "repair a model's Split and SplitToSequence nodes, and verify the result"
    parser = add_command(subparsers, "fix", run, summary, _EPILOG)
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx file; it is only read")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the file to write"
    )
    parser.add_argument("--to-slice", action="store_true", help="replace every Split with Slice")
    parser.add_argument("--opset", type=int, metavar="N", help="move the model to this opset")
    add_sample_options(parser)
    parser.add_argument("--all", action="store_true", help="on a terminal, shorten no list")
    add_timeout_option(parser)


def run(args: argparse.Namespace) -> int:
    inputs, console = read_inputs(args), make_console()
    limit = _LINES_SHOWN if console.is_terminal and not args.all else None
    try:
        with progress() as update:
            options = Options(
                args.to_slice, args.opset, inputs, dict(args.dim), args.timeout, update
            )
            keep = [Path(file) for _, file in args.input]
            report, files = fix_file(args.model, args.output, options, keep)
    except FixError as error:
        _section(console, "Cannot fix", "bold red", error.problems, limit)
        summary = f": {counted(len(error.problems), 'problem')}; nothing was written"
        print_line(console, styled("FAILED", "bold red"), styled(summary))
        return 1
    _section(console, "Warnings", "bold yellow", report.warnings, limit)
    _section(console, "Changed", "bold", list(map(str, report.changes)), limit)
    _section(console, "Verified", "bold", report.verified, limit)
    changes = counted(len(report.changes), "change") if report.changes else "nothing to fix"
    warnings, written = counted(len(report.warnings), "warning"), " and ".join(map(str, files))
    summary = f": {changes}, {warnings}; wrote {written}"
    print_line(console, styled("OK", "bold green"), styled(summary))
    return 0


def _section(
    console: Console, title: str, style: str, lines: Sequence[str], limit: int | None
) -> None:
    if not lines:
        return
    print_line(console, styled(title, style))
    for line in (shown := lines[:limit]):
        print_line(console, styled(line), indent=2)
    if hidden := len(lines) - len(shown):
        print_line(console, styled(f"and {hidden} more; --all lists them", "dim"), indent=2)
    console.print()
