"""Tables for the manual."""

from collections.abc import Iterable, Sequence


def row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table(header: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> str:
    return "\n".join(map(row, [header, ["---"] * len(header), *rows]))
