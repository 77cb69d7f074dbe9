"""Word the removal of a sequence."""

from collections import Counter
from collections.abc import Iterable

from ....analysis import NodeRecord


def with_its(readers: Iterable[NodeRecord], outcome: str) -> str:
    counts = Counter(reader.node.op_type for reader in readers)
    named = ", ".join(f"{count} {op_type}" for op_type, count in counts.items())
    return f"with its {named} -> {outcome}" if named else "removed, because nothing reads it"
