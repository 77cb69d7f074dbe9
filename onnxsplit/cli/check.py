"""`onnxsplit check`."""

import argparse
from collections import Counter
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
    from rich.console import Console

    from ..check import Report, Unreadable

_EPILOG = """\
examples:
  onnxsplit check model.onnx
  onnxsplit check model.onnx --backend opencv --backend tract
  onnxsplit check model.onnx --command 'my-converter {model}'
  onnxsplit check model.onnx --dim batch=3 --input images=frame.npy
  onnxsplit check models/ --strict --ignore frozen-sizes --json

exit status (over several models, the first of 2, 1, 3, 0 that occurs):
  0  every node was checked, and none has a problem
  1  a problem was found; with --strict, a warning too
  2  bad usage or an unreadable file
  3  no problem was found, but a node had to be skipped
"""
_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "good": "green",
    "title": "bold",
    "detail": "dim",
    "plain": "",
}
# Worst first: the word that leads a summary, what a model of that status is, and its role.
_STATUSES = {
    2: ("FAILED", "unreadable", "error"),
    1: ("FAILED", "failed", "error"),
    3: ("INCOMPLETE", "incomplete", "warning"),
    0: ("OK", "ok", "good"),
}


def register(subparsers: Subparsers) -> None:
    summary = "check each Split, SplitToSequence and Slice against the spec and your runtime"
    parser = add_command(subparsers, "check", run, summary, _EPILOG)
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a model, or a folder to search"
    )
    add_target_options(parser)
    add_sample_options(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CODE",
        help="leave a finding's code, or `skipped`, out of the status (repeatable)",
    )
    parser.add_argument("--all", action="store_true", help="list every healthy node too")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each model")
    add_timeout_option(parser)


def run(args: argparse.Namespace) -> int:
    is_batch = len(args.paths) > 1 or args.paths[0].is_dir()
    with started_child(args, "onnxsplit.check") as child:
        from ..check import Unreadable, check_files
        from ..runtimes import open_targets
        from .terminal import make_console, print_error, print_json, progress

        with (
            open_targets(args.backend, args.command, args.timeout) as targets,
            progress() as update,
        ):
            samples = read_inputs(args), dict(args.dim)
            results = check_files(
                args.paths, child, targets, *samples, args.strict, args.ignore, update
            )
    console = make_console()
    for result in results:
        if isinstance(result, Unreadable):
            print_error(result.error)
        if args.json and (is_batch or not isinstance(result, Unreadable)):
            print_json(result.to_dict(), one_line=is_batch)
        elif not isinstance(result, Unreadable):
            _print_report(console, result, args.all, is_batch)
    status = min((result.status for result in results), key=list(_STATUSES).index)
    if is_batch and not args.json:
        _print_summary(console, results, status)
    return status


def _print_report(console: Console, report: Report, all_nodes: bool, is_batch: bool) -> None:
    from ..check import lines
    from .terminal import print_line, styled

    if is_batch and report.ok and not report.findings and not all_nodes:
        print_line(console, styled(f"{report.model}: ", "bold"), styled(report.summary))
        return
    width = console.width if console.is_terminal else None
    for indent, spans in [
        *[(0, [])] * is_batch,
        *lines(report, all_nodes, width),
        *[(0, [])] * is_batch,
    ]:
        print_line(console, *(styled(text, _STYLES[role]) for text, role in spans), indent=indent)


def _print_summary(console: Console, results: list[Report | Unreadable], status: int) -> None:
    from ..model import counted
    from .terminal import print_line, styled

    counts = Counter(result.status for result in results)
    tally = ", ".join(f"{counts[s]} {_STATUSES[s][1]}" for s in _STATUSES if counts[s])
    word, _, role = _STATUSES[status]
    rest = f": {counted(len(results), 'model')}; {tally}"
    print_line(console, styled(word, _STYLES[role]), styled(rest))
