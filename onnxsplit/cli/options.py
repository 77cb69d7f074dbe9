"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..isolation import DEFAULT_TIMEOUT, Child, checked_timeout

if TYPE_CHECKING:
    from ..model import Array

type Subparsers = argparse._SubParsersAction[argparse.ArgumentParser]


def add_command(
    subparsers: Subparsers,
    name: str,
    run: Callable[[argparse.Namespace], int],
    summary: str,
    epilog: str,
) -> argparse.ArgumentParser:
    """Add a command. `run(args)` returns the exit status, or raises `InputError` for 2."""
    parser = subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run, writes_file=False)
    return parser


def add_target_options(parser: argparse.ArgumentParser) -> None:
    """Add `--backend` and `--command`."""
    parser.add_argument(
        "--backend",
        action="append",
        default=[],
        metavar="NAME",
        help="your runtime: opencv, openvino, tract or an onnx.backend module (repeatable)",
    )
    parser.add_argument(
        "--command",
        metavar="CMD",
        help="a program to deploy with, such as 'runner {model} {inputs} {outputs}'",
    )


def started_child(args: argparse.Namespace, module: str) -> Child:
    """A child that imports the module and onnxruntime while this process imports its own."""
    child = Child(args.timeout, preload=["onnxruntime", module])
    child.start()
    return child


def add_sample_options(parser: argparse.ArgumentParser) -> None:
    """Add `--input` and `--dim`. Read them with `read_inputs(args)` and `dict(args.dim)`."""
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        type=_input_pair,
        metavar="NAME=FILE.npy",
        help="data for a model input; the others are generated (repeatable)",
    )
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        type=_dim_pair,
        metavar="NAME=N",
        help="length of a symbolic dimension (repeatable)",
    )


def add_timeout_option(parser: argparse.ArgumentParser, default: float = DEFAULT_TIMEOUT) -> None:
    """Add `--timeout`, the limit for each call into the child process."""
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=default,
        metavar="SECONDS",
        help="time limit for each step in the child process (default: %(default)g)",
    )


def read_inputs(args: argparse.Namespace) -> dict[str, Array]:
    """Load the `--input` files. Pickles are never loaded."""
    from ..model import InputError

    inputs = {}
    for name, file in args.input:
        if name in inputs:
            raise InputError(f"--input names '{name}' twice")
        try:
            # Mapping checks the header's shape against the file's size before any allocation.
            inputs[name] = np.asarray(np.lib.format.open_memmap(file, mode="r"))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        except (ValueError, EOFError) as error:
            raise InputError(f"{file}: not a complete .npy file of plain data ({error})") from None
    return inputs


def _input_pair(text: str) -> tuple[str, str]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise argparse.ArgumentTypeError(f"expected NAME=FILE.npy, got {text!r}")
    return name, file


def _dim_pair(text: str) -> tuple[str, int]:
    name, _, length = text.rpartition("=")
    if not (name and length.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected NAME=N with a whole number N, got {text!r}")
    return name, int(length)


def _seconds(text: str) -> float:
    try:
        return checked_timeout(float(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"expected seconds: {error}") from None
