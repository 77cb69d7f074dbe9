"""`onnxsplit fix`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .options import (
    Subparsers,
    add_command,
    add_sample_options,
    add_target_options,
    add_timeout_option,
    read_inputs,
    started_child,
)

if TYPE_CHECKING:
    from ..fix import FixReport

_EPILOG = """\
examples:
  onnxsplit fix model.onnx -o fixed.onnx
  onnxsplit fix model.onnx -o fixed.onnx --backend opencv
  onnxsplit fix model.onnx -o fixed.onnx --plain --opset 11
  onnxsplit fix model.onnx -o fixed.onnx --static --dim batch=1 --dim tokens=128
  onnxsplit fix model.onnx -o fixed.onnx --to-slice --input tokens=tokens.npy

exit status:
  0  the model was written (warnings allowed)
  1  the model could not be fixed, and nothing was written
  2  bad usage, or a file that cannot be read or written
"""
_LINES_SHOWN = 20
_SWITCHES = {
    "--plain": "write each node in the form that the most runtimes take",
    "--static": "write the lengths from --dim and --input into the model",
    "--to-slice": "replace every Split with Slice nodes",
    "--all": "on a terminal, shorten no list",
    "--json": "print the report as one JSON object",
}


def register(subparsers: Subparsers) -> None:
    summary = "repair a model's Split, SplitToSequence and Slice nodes, and verify the result"
    parser = add_command(subparsers, "fix", run, summary, _EPILOG)
    parser.set_defaults(writes_file=True)
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx file; it is only read")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the file to write"
    )
    add_target_options(parser)
    parser.add_argument("--opset", type=int, metavar="N", help="move the model to this opset")
    for switch, text in _SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=text)
    add_sample_options(parser)
    add_timeout_option(parser)


def run(args: argparse.Namespace) -> int:
    with started_child(args, "onnxsplit.fix") as child:
        from ..fix import FixError, FixOptions, FixReport, fix_file
        from .terminal import print_json, progress

        report, files, problems = FixReport(), list[Path](), list[str]()
        try:
            with progress() as update:
                wishes = (
                    args.to_slice,
                    args.opset,
                    args.plain,
                    args.static,
                    args.backend,
                    args.command,
                )
                options = FixOptions(
                    *wishes, read_inputs(args), dict(args.dim), args.timeout, update
                )
                keep = [Path(file) for _, file in args.input]
                report, files = fix_file(args.model, args.output, child, options, keep)
        except FixError as error:
            problems = error.problems
    if args.json:
        lists = {**vars(report), "problems": problems, "files": files}
        print_json({"ok": not problems} | {k: list(map(str, v)) for k, v in lists.items()})
    else:
        _print_report(report, files, problems, args.all)
    return 1 if problems else 0


def _print_report(
    report: FixReport, files: list[Path], problems: list[str], every_line: bool
) -> None:
    from ..model import counted
    from .terminal import make_console, print_line, styled

    console = make_console()
    limit = _LINES_SHOWN if console.is_terminal and not every_line else None
    sections: list[tuple[str, str, Sequence[object]]] = [
        ("Cannot fix", "bold red", problems),
        ("Warnings", "bold yellow", report.warnings),
        ("Changed", "bold", report.changes),
        ("Verified", "bold", report.verified),
    ]
    for title, style, lines in (section for section in sections if section[2]):
        print_line(console, styled(title, style))
        for line in (shown := lines[:limit]):
            print_line(console, styled(str(line)), indent=2)
        if hidden := len(lines) - len(shown):
            print_line(console, styled(f"and {hidden} more; --all lists them", "dim"), indent=2)
        console.print()
    if problems:
        summary = f": {counted(len(problems), 'problem')}; nothing was written"
        print_line(console, styled("FAILED", "bold red"), styled(summary))
        return
    changes = counted(len(report.changes), "change") if report.changes else "nothing to fix"
    warnings, written = counted(len(report.warnings), "warning"), " and ".join(map(str, files))
    print_line(
        console, styled("OK", "bold green"), styled(f": {changes}, {warnings}; wrote {written}")
    )
