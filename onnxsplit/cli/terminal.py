"""Printing that all commands share: colour and progress on a terminal, plain text in a pipe."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from ..model import no_progress, printable


def make_console() -> Console:
    """A console for standard output that reads no markup in what it prints."""
    return Console(markup=False, emoji=False, highlight=False)


def styled(text: str, style: str = "") -> Text:
    """Text that is safe to print, whatever it came from."""
    return Text(printable(text), style)


def print_line(console: Console, *parts: Text, indent: int = 0) -> None:
    """Print a paragraph. A terminal gets a hanging indent, and a pipe one line, for grep."""
    text = Text().join(parts)
    fits = not console.is_terminal or indent + text.cell_len <= console.width
    rows = [text] if fits else text.wrap(console, max(console.width - indent - 2, 20))
    for number, row in enumerate(rows):
        row.rstrip()
        console.print(Text(" " * (indent + (2 if number else 0))) + row, soft_wrap=True)


def print_json(value: object, one_line: bool = False) -> None:
    print(json.dumps(value, indent=None if one_line else 2))


def print_error(message: str) -> None:
    if sys.stderr:  # else print would fall back on standard output
        print(f"onnxsplit: {printable(message)}", file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `update(stage, done, total)`. It draws on standard error, if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield no_progress
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn("line"), label, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Loading", total=None)
        # The bar never fills, since rich would stop its clock between two stages.
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total + 1
        )
