"""The parent's side: start the child, call into it, and turn its death into a value."""

import contextlib
import os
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

from . import server

DEFAULT_TIMEOUT = 60.0
_MAX_TIMEOUT = 1_000_000
# multiprocessing would import the caller's __main__ again, which needs a guard and a file.
_BOOTSTRAP = (
    "import sys; sys.path[:0] = sys.argv[3:]; "
    "from onnxsplit.isolation.server import serve; serve(sys.argv[1], sys.argv[2].split())"
)
# These runtimes report to their makers from the moment that they are imported.
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
_WINDOWS_FAULTS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000374: "a corrupt heap",
    0xC0000409: "an abort",
}


@dataclass(frozen=True)
class Outcome[Result]:
    """How a call ended: with `value` if it returned, and otherwise with `message`."""

    status: Literal["returned", "raised", "crashed", "timeout"]
    value: Result | None = None
    message: str = ""
    exception: str = ""  # the name of the class that was raised

    @property
    def ok(self) -> bool:
        return self.status == "returned"


def checked_timeout(seconds: float) -> float:
    if not 0 < seconds <= _MAX_TIMEOUT:
        raise ValueError(f"timeout must be above 0 and at most {_MAX_TIMEOUT} s, not {seconds}")
    return seconds


class Child:
    """A Python process that starts at the first call, and again after a crash or a timeout.

    Use it as a context manager, from one thread at a time. It imports from this process's
    `sys.path` less the working directory, and then from `path`. The modules in `preload` are
    imported before any time limit runs. Its temporary files and its own children go when it does.
    """

    def __init__(
        self,
        timeout: float = DEFAULT_TIMEOUT,
        path: Sequence[str] = (),
        preload: Sequence[str] = (),
    ) -> None:
        self.timeout = checked_timeout(timeout)
        self._path, self._preload = path, preload
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = contextlib.ExitStack()
        self._is_ready = False
        self._kept: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self) -> subprocess.Popen[bytes]:
        """Start the process without waiting for it, so that it imports while the caller works."""
        if self._process is None:
            enter = self._cleanup.enter_context
            folder = enter(tempfile.TemporaryDirectory(prefix="onnxsplit-"))
            self._log: IO[bytes] = enter(tempfile.TemporaryFile())  # noqa: SIM115
            arguments = [folder, " ".join(self._preload), *_import_path(), *self._path]
            self._process = enter(
                subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOTSTRAP, *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    env=os.environ | _NO_TELEMETRY,
                    start_new_session=True,
                )
            )
        return self._process

    def call[*Arguments, Result](
        self,
        function: Callable[[*Arguments], Result],
        *args: *Arguments,
        timeout: float | None = None,
        on_message: Callable[[Any], None] = lambda message: None,
        keep_first: bool = False,
    ) -> Outcome[Result]:
        """Call a module-level function in the child. Arguments and results are pickled.

        What the function passes to `send` goes to `on_message` as it comes, so it outlasts a crash.
        With `keep_first`, the child keeps the first argument, and it is not sent again.
        """
        if not self._is_ready:
            ready = self._exchange(os.getpid, [], max(self.timeout, DEFAULT_TIMEOUT), on_message)
            if not ready.ok:
                return Outcome(ready.status, message=ready.message)
            self._is_ready = True
        values: list[object] = list(args)
        if keep_first:
            first = values[0]
            values[0] = server.Kept(None if first is self._kept else first)
            self._kept = first
        return self._exchange(function, values, timeout or self.timeout, on_message)

    def close(self) -> None:
        """End the process. A later call starts a new one."""
        if self._process is not None and sys.platform != "win32":
            with contextlib.suppress(OSError):  # the whole group may have ended
                os.killpg(self._process.pid, signal.SIGKILL)
        if self._process is not None:
            self._process.kill()
        self._process, self._is_ready, self._kept = None, False, None
        with contextlib.suppress(OSError):  # a request may be left half written
            self._cleanup.close()

    def _exchange[Result](
        self,
        function: Callable[..., Result],
        args: list[object],
        limit: float,
        on_message: Callable[[Any], None],
    ) -> Outcome[Result]:
        process = self.start()
        replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        # Windows cannot wait on a pipe with a time limit, so a thread does the blocking.
        request = pickle.dumps(function), args, limit
        threading.Thread(target=_relay, args=(process, request, replies), daemon=True).start()
        deadline = time.monotonic() + limit
        try:
            while (reply := replies.get(timeout=_left(deadline)))[0] == "sent":
                message, restarts_clock = reply[1]
                on_message(message)
                deadline = time.monotonic() + limit if restarts_clock else deadline
            return self._outcome(process, *reply)
        except queue.Empty, subprocess.TimeoutExpired:
            self.close()
            return Outcome("timeout", message=f"gave no answer within {limit:g} s")
        except BaseException:
            self.close()  # the reply to this call must not be read as the reply to the next
            raise

    def _outcome(self, process: subprocess.Popen[bytes], kind: str, payload: Any) -> Outcome[Any]:
        if kind == "returned":
            return Outcome("returned", payload)
        if kind == "raised":
            return Outcome("raised", exception=payload[0], message=payload[1])
        if kind == "failed":
            raise payload
        status = process.wait(self.timeout)
        message = describe_exit(status)
        if 0 < status < 256 and (last_words := _last_line(self._log)):
            message += f": {last_words}"
        self.close()
        return Outcome("crashed", message=message)


def _relay(
    process: subprocess.Popen[bytes], request: object, replies: queue.SimpleQueue[tuple[str, Any]]
) -> None:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        while (reply := pickle.load(process.stdout))[0] == "sent":
            replies.put(reply)
        replies.put(reply)
    except EOFError, OSError, pickle.UnpicklingError:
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


def was_killed(status: int) -> bool:
    """Whether a return code is a signal, or Windows' code for an exception that nothing handled."""
    return not 0 <= status < 0xC0000000


def describe_exit(status: int) -> str:
    """`was killed by SIGSEGV`, for a process's return code."""
    if status > 0 and was_killed(status):
        return f"was killed by {_WINDOWS_FAULTS.get(status, 'an exception')} (0x{status:08X})"
    names = {-member.value: member.name for member in signal.Signals}
    return f"was killed by {names[status]}" if status in names else f"exited with status {status}"


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, 2) - 500))
    return log.read().decode(errors="replace").strip().rpartition("\n")[2]
