"""`onnxsplit check`."""

import argparse

from ..check import check_model
from ..check.layout import lines
from .options import Subparsers, add_command, add_sample_options, add_timeout_option, read_inputs
from .terminal import make_console, print_json, print_line, progress, styled

_EPILOG = """\
examples:
  onnxsplit check model.onnx
  onnxsplit check model.onnx --dim batch=3 --dim tokens=17
  onnxsplit check model.onnx --input images=frame.npy
  onnxsplit check model.onnx --json > report.json

exit status:
  0  no problem (warnings allowed)
  1  a node has an error, or onnxruntime miscomputes, rejects or crashes on it
  2  bad usage or unreadable file
"""
_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "good": "green",
    "title": "bold",
    "detail": "dim",
    "plain": "",
}


def register(subparsers: Subparsers) -> None:
    summary = "check each Split, SplitToSequence and Slice against the spec and onnxruntime"
    parser = add_command(subparsers, "check", run, summary, _EPILOG)
    parser.add_argument("model", metavar="MODEL", help="an .onnx file")
    add_sample_options(parser)
    parser.add_argument("--all", action="store_true", help="list every healthy node too")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    add_timeout_option(parser)


def run(args: argparse.Namespace) -> int:
    inputs, dims = read_inputs(args), dict(args.dim)
    with progress() as update:
        report = check_model(args.model, inputs, dims=dims, timeout=args.timeout, progress=update)
    if args.json:
        print_json(report.to_dict())
    else:
        console = make_console()
        width = console.width if console.is_terminal else None
        for indent, spans in lines(report, args.all, width):
            parts = (styled(text, _STYLES[role]) for text, role in spans)
            print_line(console, *parts, indent=indent)
    return 0 if report.ok else 1
