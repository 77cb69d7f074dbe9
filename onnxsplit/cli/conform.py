"""`onnxsplit conform`."""

import argparse
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Subparsers, add_command, add_timeout_option

if TYPE_CHECKING:
    from ..conform import Case, ConformReport

_EPILOG = """\
examples:
  onnxsplit conform                                test onnxruntime
  onnxsplit conform --backend my_runtime.backend   test any onnx.backend module
  onnxsplit conform --backend opencv               or openvino, tract, onnx.reference
  onnxsplit conform --command 'run {model} {inputs} {outputs}'
                                                   test any program
  onnxsplit conform --match empty_last_part --all  show each case of one topic
  onnxsplit conform --export cases                 write the cases as files

exit status:
  0  every case passed, or the cases were exported
  1  a case failed or is not supported
  2  bad usage, or the backend cannot be loaded
"""
_HEADINGS = {
    "crashed": ("Crashes or hangs", "bold red"),
    "wrong": ("Gives wrong outputs", "bold red"),
    "wrong-type": ("Gives the right values in another element type", "bold yellow"),
    "accepted": ("Accepts what it must reject", "bold red"),
    "rejected": ("Rejects what it must accept", "bold red"),
    "unsupported": ("Does not support", "bold yellow"),
}


def register(subparsers: Subparsers) -> None:
    summary = "test a runtime's Split, SplitToSequence and Slice against the spec"
    parser = add_command(subparsers, "conform", run, summary, _EPILOG)
    runtime = parser.add_mutually_exclusive_group()
    runtime.add_argument(
        "--backend",
        metavar="NAME",
        help="opencv, openvino, tract or an onnx.backend module (default: onnxruntime)",
    )
    runtime.add_argument(
        "--command", metavar="CMD", help="a program, with {model}, {inputs} and {outputs}"
    )
    parser.add_argument("--device", default="CPU", help="a module's device (default: CPU)")
    parser.add_argument(
        "--export",
        type=Path,
        metavar="DIR",
        help="write the cases to a new or empty folder; they run only if a runtime is named too",
    )
    parser.add_argument("--match", default="", metavar="TEXT", help="only cases so named")
    parser.add_argument("--all", action="store_true", help="list every failed case")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    add_timeout_option(parser, 20.0)


def run(args: argparse.Namespace) -> int:
    from ..conform import all_cases, export_cases, run_suite
    from ..model import InputError
    from .terminal import print_json, progress

    if not (cases := all_cases(args.match)):
        raise InputError(f"no case has '{args.match}' in its name; --json lists the names")
    if args.export:
        export_cases(cases, args.export)
        if args.backend is None and args.command is None:
            _print_export(cases, args.export, args.json)
            return 0
    with progress() as update:
        report = run_suite(
            args.backend or "onnxruntime",
            cases,
            command=args.command,
            device=args.device,
            timeout=args.timeout,
            progress=update,
        )
    if args.json:
        print_json(report.to_dict())
    else:
        _print_report(report, args.all)
    return 0 if report.ok else 1


def _print_export(cases: list[Case], folder: Path, as_json: bool) -> None:
    from ..conform.export import MANIFEST
    from ..model import counted
    from .terminal import make_console, print_json, print_line, styled

    invalid = sum(case.outputs is None for case in cases)
    if as_json:
        print_json(
            {"manifest": str(folder / MANIFEST), "total": len(cases), "must_reject": invalid}
        )
    else:
        text = f": wrote {counted(len(cases), 'case')} to {folder}; {MANIFEST} marks the {invalid}"
        print_line(make_console(), styled("OK", "bold green"), styled(f"{text} to be rejected"))


def _print_report(report: ConformReport, every_case: bool) -> None:
    from ..model import counted
    from .terminal import make_console, print_line, styled

    console = make_console()
    for status, groups in groupby(report.groups, key=lambda group: group.status):
        print_line(console, styled(*_HEADINGS[status]))
        for group in groups:
            extent = f" ({counted(len(group.results), 'case')}: {group.where})"
            print_line(console, styled(group.cause, "bold"), styled(extent), indent=2)
            for result in group.results[: None if every_case else 1]:
                name = styled(f"{result.case.name}: ", "dim")
                print_line(console, name, styled(result.detail), indent=4)
        console.print()
    verdict, colon, rest = report.summary.partition(":")
    style = "bold green" if report.ok else "bold red"
    print_line(console, styled(verdict, style), styled(colon + rest))
