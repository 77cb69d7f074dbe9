"""Keep text that comes from a model harmless when it is shown."""


def as_text(name: str | bytes) -> str:
    """Protobuf hands over a string field as bytes when it is not valid UTF-8."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def printable(text: str) -> str:
    """One line of text, with newlines, terminal escapes and other controls spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
