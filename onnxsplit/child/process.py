"""The parent's side: start the child, call into it, and turn its death into a value."""

import contextlib
import importlib.util
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, Self

DEFAULT_TIMEOUT = 60.0
MAX_TIMEOUT = 1_000_000
INSTALL_HINT = "pip install onnxruntime"

# multiprocessing would import the caller's __main__ again, which needs a guard and a file.
_BOOTSTRAP = (
    "import sys; sys.path[:0] = sys.argv[1:]; from onnxsplit.child.serve import serve; serve()"
)


def has_onnxruntime() -> bool:
    """Whether onnxruntime is installed. It is not imported."""
    return importlib.util.find_spec("onnxruntime") is not None


@dataclass(frozen=True)
class Outcome:
    """How a call ended: with `value` if it returned, and otherwise with `message`."""

    status: Literal["returned", "raised", "crashed", "timeout"]
    value: Any = None
    message: str = ""
    exception: str = ""  # the name of the class that was raised

    @property
    def ok(self) -> bool:
        return self.status == "returned"


class Child:
    """A Python process that starts at the first call, and again after a crash or a timeout.

    Use it as a context manager, from one thread at a time. It imports from this process's
    `sys.path` less the working directory, and then from `path`.
    """

    def __init__(self, timeout: float = DEFAULT_TIMEOUT, path: Sequence[str] = ()) -> None:
        self.timeout = timeout
        self._path = path
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = contextlib.ExitStack()

    @property
    def timeout(self) -> float:
        """The limit in seconds for a call that sets none."""
        return self._timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        if not 0 < seconds <= MAX_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {MAX_TIMEOUT} s, not {seconds}")
        self._timeout = seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def call(
        self,
        function: str,
        *args: Any,
        timeout: float | None = None,
        on_yield: Callable[[Any], None] = lambda item: None,
    ) -> Outcome:
        """Call `"package.module:function"` in the child. Arguments and results are pickled.

        The items of a generator function go to `on_yield` as they come, so those from before a
        crash are kept. The time limit covers the whole call.
        """
        limit = timeout or self.timeout
        process = self._process or self._start()
        replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        # Windows cannot wait on a pipe with a time limit, so a thread does the blocking.
        request = (function, args, limit)
        threading.Thread(target=_exchange, args=(process, request, replies), daemon=True).start()
        deadline = time.monotonic() + limit
        try:
            while (reply := replies.get(timeout=_left(deadline)))[0] == "yielded":
                on_yield(reply[1])
            return self._outcome(process, *reply)
        except (queue.Empty, subprocess.TimeoutExpired):
            self.close()
            return Outcome("timeout", message=f"gave no answer within {limit:g} s")
        except BaseException:
            self.close()  # the reply to this call must not be read as the reply to the next
            raise

    def close(self) -> None:
        """End the process. A later call starts a new one."""
        if self._process is not None:
            self._process.kill()
            self._process = None
        with contextlib.suppress(OSError):  # a request may be left half written
            self._cleanup.close()

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-c", _BOOTSTRAP, *_import_path(), *self._path]
        self._log: IO[bytes] = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = self._cleanup.enter_context(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        )
        return self._process

    def _outcome(self, process: subprocess.Popen[bytes], kind: str, payload: Any) -> Outcome:
        if kind == "returned":
            return Outcome("returned", payload)
        if kind == "raised":
            return Outcome("raised", exception=payload[0], message=payload[1])
        if kind == "failed":
            raise payload
        status = process.wait(self.timeout)
        message = _describe_exit(status)
        if status > 0 and (last_words := _last_line(self._log)):
            message += f": {last_words}"
        self.close()
        return Outcome("crashed", message=message)


def _exchange(
    process: subprocess.Popen[bytes], request: object, replies: queue.SimpleQueue[tuple[str, Any]]
) -> None:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        while (reply := pickle.load(process.stdout))[0] == "yielded":
            replies.put(reply)
        replies.put(reply)
    except (EOFError, OSError, pickle.UnpicklingError):
        replies.put(("died", None))
    except Exception as error:
        replies.put(("failed", error))


def _left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise queue.Empty
    return left


def _import_path() -> list[str]:
    """The working directory is left out: it may hold a stranger's files beside their model."""
    here = Path.cwd()
    entries = [str(entry) for entry in sys.path if Path(entry).resolve() != here]
    return [*entries, str(Path(__file__).parents[2])]


def _describe_exit(status: int) -> str:
    names = {-member.value: member.name for member in signal.Signals}
    return f"was killed by {names[status]}" if status in names else f"exited with status {status}"


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, 2) - 500))
    return log.read().decode(errors="replace").strip().rpartition("\n")[2]
