"""The runtimes that `--backend` knows by name."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..isolation import Child
from ..model import InputError
from .command import CommandRuntime
from .module import ModuleRuntime
from .onnxruntime import OnnxRuntime
from .opencv import OpenCvRuntime
from .openvino import OpenVinoRuntime
from .protocol import Runtime
from .reference import ReferenceRuntime
from .target import Target
from .tract import TractRuntime

RUNTIMES: dict[str, Runtime] = {
    "onnxruntime": OnnxRuntime(),
    "onnx.reference": ReferenceRuntime(),
    "onnxsplit": ModuleRuntime("onnxsplit.backend"),
    "opencv": OpenCvRuntime(),
    "openvino": OpenVinoRuntime(),
    "tract": TractRuntime(),
}


@contextlib.contextmanager
def open_target(
    name: str, timeout: float, device: str = "CPU", command: str | None = None
) -> Iterator[Target]:
    """A runtime in a child process of its own. Raises `InputError` if it does not load.

    A name that is not in the table is a module, which may be in the working folder. With a
    `command`, the name only labels it.
    """
    option = ["--backend", name] if command is None else ["--command", command]
    runtime = RUNTIMES.get(name) if command is None else CommandRuntime.parse(command)
    if runtime and device != "CPU":
        raise InputError(f"--device is for an onnx.backend module, not for {' '.join(option)}")
    with Child(timeout, path=[] if runtime else [str(Path.cwd())]) as child:
        target = Target(name, runtime or ModuleRuntime(name, device), child)
        target.option = option
        target.takes_data = not isinstance(runtime, CommandRuntime) or runtime.takes_data
        if target.version is None:
            names = "" if runtime else f"; name a module, or one of {', '.join(RUNTIMES)}"
            raise InputError(f"cannot load backend {name}: {target.load_error}{names}")
        yield target


@contextlib.contextmanager
def open_targets(
    backends: Sequence[str], command: str | None, timeout: float
) -> Iterator[list[Target]]:
    """Each of `--backend`, and then `--command` under the name `command`."""
    if isinstance(backends, str):
        raise TypeError(f"backends must be a list of names, such as [{backends!r}]")
    with contextlib.ExitStack() as stack:
        targets = [stack.enter_context(open_target(n, timeout)) for n in dict.fromkeys(backends)]
        if command is not None:
            targets.append(stack.enter_context(open_target("command", timeout, command=command)))
        yield targets
