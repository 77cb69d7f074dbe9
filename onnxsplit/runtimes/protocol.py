"""What every runtime offers."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, Protocol

import onnx
from onnx import GraphProto, ModelProto

from ..samples import Feeds

type ModelSource = ModelProto | Path
# Gives an array, or a list of them, for each graph output; or None if it only loads models.
type Session = Callable[[Feeds], list[Any] | None]


class NoSupportError(Exception):
    """The runtime lacks an opset, an operator or an element type. The model is not to blame."""


class CrashError(Exception):
    """A program that the adapter started was killed, or ran out of time."""


class Runtime(Hashable, Protocol):
    """An adapter for one runtime: a frozen dataclass that is sent to the child process.

    Its methods run only there, so they import the runtime's package themselves. Whatever they
    raise is the runtime's refusal.
    """

    @property
    def install(self) -> str:
        """The command that installs it, or nothing."""

    def version(self) -> str:
        """Import the runtime, and return its release."""

    def load(self, model: ModelSource) -> Session: ...


def as_proto(model: ModelSource) -> ModelProto:
    return onnx.load(model) if isinstance(model, Path) else model


@contextlib.contextmanager
def as_file(model: ModelSource) -> Iterator[Path]:
    if isinstance(model, Path):
        yield model
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        yield path


def graph_of(model: ModelSource) -> GraphProto:
    """For its inputs and outputs. External data is not read."""
    return (onnx.load(model, load_external_data=False) if isinstance(model, Path) else model).graph


@contextlib.contextmanager
def declining(lacks: re.Pattern[str]) -> Iterator[None]:
    """Turn an error whose message says that the runtime lacks something into `NoSupportError`."""
    try:
        yield
    except Exception as error:
        if lacks.search(str(error)):
            raise NoSupportError(str(error)) from None
        raise
