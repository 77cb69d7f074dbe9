"""The runtimes that `--backend` knows by name."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..isolation import Child
from ..model import InputError
from .module import ModuleRuntime
from .onnxruntime import OnnxRuntime
from .protocol import Runtime
from .reference import ReferenceRuntime
from .target import Target

RUNTIMES: dict[str, Runtime] = {
    "onnxruntime": OnnxRuntime(),
    "onnx.reference": ReferenceRuntime(),
    "onnxsplit": ModuleRuntime("onnxsplit.backend"),
}


@contextlib.contextmanager
def open_target(
    name: str, timeout: float, device: str = "CPU", command: str | None = None
) -> Iterator[Target]:
    """A runtime in a child process of its own. Raises `InputError` if it does not load.

    A name that is not in the table is a module, which may be in the working folder.
    """
    runtime = RUNTIMES.get(name) or ModuleRuntime(name, device)
    if name in RUNTIMES and device != "CPU":
        raise InputError(f"--backend {name} runs on the CPU only; name an onnx.backend module")
    with Child(timeout, path=[] if name in RUNTIMES else [str(Path.cwd())]) as child:
        target = Target(name, runtime, child)
        if target.version is None:
            raise InputError(f"cannot load backend {name}: {target.load_error}")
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
