"""The child's side: answer calls until the parent goes away."""

import faulthandler
import inspect
import os
import pickle
import pkgutil
import queue
import signal
import threading
from collections.abc import Iterator
from typing import IO, Any

_GRACE_SECONDS = 2


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    incoming, outgoing = _take_pipes()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        for reply in _answer(*requests.get()):
            outgoing.write(reply)
            outgoing.flush()


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes off the standard streams, where a library's print would corrupt them."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(incoming: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the parent dies. That ends this process, even in mid-call."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    except Exception as error:
        os.write(2, f"could not read a request: {error!r}\n".encode())
    finally:
        os._exit(1)


def _answer(function: str, args: tuple[Any, ...], limit: float) -> Iterator[bytes]:
    # A hang that holds the GIL stops _listen too. This watchdog needs no GIL.
    faulthandler.dump_traceback_later(limit + _GRACE_SECONDS, exit=True)
    try:
        result = pkgutil.resolve_name(function)(*args)
        if inspect.isgenerator(result):
            for item in result:
                yield _pack("yielded", item)
            result = None
        reply = _pack("returned", result)
    except BaseException as error:  # SystemExit and unittest's SkipTest are answers too
        reply = _pack("raised", (type(error).__name__, str(error)))
    faulthandler.cancel_dump_traceback_later()
    yield reply


def _pack(kind: str, payload: object) -> bytes:
    return pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL)
