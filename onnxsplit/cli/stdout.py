"""Standard output that may be closed, full, or a pipe that nobody reads any more."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO

# `| head`, as POSIX and as Windows report it.
_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL)


class GuardedStdout:
    """Takes the place of `sys.stdout`. After a write fails, the command goes on without it."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        self.failure = "" if stream else "it is closed"

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = "" if error.errno in _READER_HAS_GONE else str(error.strerror)
            # Python would fail again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def guarded_stdout() -> Iterator[GuardedStdout]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names need not fit the encoding
    with contextlib.redirect_stdout(GuardedStdout(sys.stdout)) as stdout:
        try:
            yield stdout
        finally:
            stdout.flush()
