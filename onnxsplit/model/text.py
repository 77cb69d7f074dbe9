"""Pieces of messages, and keeping text that comes from a model harmless when it is shown."""

from collections.abc import Iterable, Sequence


def as_text(name: str | bytes) -> str:
    """Protobuf hands over a string field as bytes when it is not valid UTF-8."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def printable(text: str) -> str:
    """One line of text, with newlines, terminal escapes and other controls spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listing(numbers: Sequence[object]) -> str:
    if len(numbers) <= 10:
        return ", ".join(map(str, numbers))
    return f"{listing(numbers[:6])}, ..., {numbers[-1]} ({len(numbers)} in all)"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "none"


def placed(label: str, path: Sequence[str]) -> str:
    """`Split 'a' in body of Loop 'b'`."""
    return " in ".join([label, *reversed(path)])
