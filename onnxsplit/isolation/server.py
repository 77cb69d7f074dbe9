"""The child's side: answer calls until the parent goes away."""

import contextlib
import faulthandler
import gc
import importlib
import os
import pickle
import queue
import shutil
import signal
import sys
import tempfile
import threading
from typing import IO, Any, NamedTuple

from .windows_job import end_descendants_with_this_process

_GRACE_SECONDS = 2


class Kept(NamedTuple):
    """An argument to keep for later calls, or None for the one that was kept last."""

    value: object


class _Server:
    def __init__(self, outgoing: IO[bytes]) -> None:
        self.outgoing = outgoing
        self.limit = 0.0
        self.kept: object = None

    def answer(self, function: bytes, args: list[object], limit: float) -> None:
        self.limit = limit
        self.restart_clock()
        if args and isinstance(first := args[0], Kept):
            args[0] = self.kept = self.kept if first.value is None else first.value
        try:
            self.reply("returned", pickle.loads(function)(*args))
        except BaseException as error:  # SystemExit and unittest's SkipTest are answers too
            self.reply("raised", (type(error).__name__, str(error)))
        faulthandler.cancel_dump_traceback_later()

    def restart_clock(self) -> None:
        # A hang that holds the GIL stops _listen too. This watchdog needs no GIL.
        faulthandler.dump_traceback_later(self.limit + _GRACE_SECONDS, exit=True)

    def reply(self, kind: str, payload: object) -> None:
        self.outgoing.write(pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL))
        self.outgoing.flush()


_server: _Server


def send(message: object, restarts_clock: bool = False) -> None:
    """From a function that runs in the child, pass a message to its caller's `on_message`."""
    if restarts_clock:
        _server.restart_clock()
    _server.reply("sent", (message, restarts_clock))


def serve(folder: str, preload: list[str]) -> None:
    global _server
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    end_descendants_with_this_process()
    tempfile.tempdir = folder
    incoming, outgoing = _take_pipes()
    gc.disable()  # imports make many objects and no garbage
    for module in preload:
        with contextlib.suppress(Exception):  # the call that needs it will say what is wrong
            importlib.import_module(module)
    gc.freeze()
    gc.enable()
    _server = _Server(outgoing)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests, folder), daemon=True).start()
    while True:
        _server.answer(*requests.get())


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes off the standard streams, where a library's print would corrupt them."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(incoming: IO[bytes], requests: queue.SimpleQueue[Any], folder: str) -> None:
    """The pipe closes when the parent dies. That ends this process, even in mid-call."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    except EOFError:
        shutil.rmtree(folder, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
    except Exception as error:
        os.write(2, f"could not read a request: {error!r}\n".encode())
    finally:
        os._exit(1)
