"""Any program as a runtime, such as a vendor's converter or a runner in another language."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from onnx import GraphProto

from ..isolation import describe_exit, was_killed
from ..model import InputError, TensorType, input_types
from ..samples import Feeds
from .protocol import CrashError, ModelSource, Session, as_file, graph_of
from .value_files import read_value, write_npy, write_pb

_PLACEHOLDER = re.compile(r"\{(model|inputs|outputs)\}")
_SINGULAR = re.compile(r"(?<!\$)\{(input|output)\}")
_TAIL_BYTES, _QUOTED_CHARACTERS = 4000, 300


@dataclass(frozen=True)
class CommandRuntime:
    """`words` are the program and its arguments, with placeholders for the paths.

    The program has no time limit of its own. It belongs to the child process, and goes with it.
    """

    words: tuple[str, ...]
    install = ""

    @classmethod
    def parse(cls, line: str) -> Self:
        """Split a line as a shell would. Raises `InputError` if it cannot be a runtime."""
        lexer = shlex.shlex(line, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = "" if sys.platform == "win32" else "\\"  # There it separates folders.
        try:
            runtime = cls(tuple(lexer))
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}") from None
        if not runtime._has("model"):
            raise InputError("--command needs {model}, as in 'runner {model} {inputs} {outputs}'")
        if slip := _SINGULAR.search(line):  # It would pass, with no values compared.
            raise InputError(f"--command has {slip[0]}, and the placeholder is {{{slip[1]}s}}")
        if shutil.which(runtime.words[0]) is None:
            raise InputError(f"--command: '{runtime.words[0]}' is not a program that can be run")
        return runtime

    @property
    def takes_data(self) -> bool:
        return self._has("inputs") or self._has("outputs")

    def version(self) -> str:
        return ""

    def load(self, model: ModelSource) -> Session:
        run = functools.partial(self._run, model, graph_of(model))
        if self.takes_data:
            return run
        run({})  # No data reaches it, so one call stands for every sample.
        return lambda feeds: None

    def _has(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in word for word in self.words)

    def _run(self, model: ModelSource, graph: GraphProto, feeds: Feeds) -> list[Any] | None:
        with (
            as_file(model) as path,
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ):
            inputs, outputs = Path(folder, "inputs"), Path(folder, "outputs")
            inputs.mkdir()
            outputs.mkdir()
            _write_inputs(inputs, graph, feeds)
            self._call({"model": path, "inputs": inputs, "outputs": outputs})
            if not self._has("outputs"):
                return None
            types = (TensorType.of(output.type) for output in graph.output)
            return [_read_output(outputs, index, kind) for index, kind in enumerate(types)]

    def _call(self, paths: Mapping[str, Path]) -> None:
        words = [_PLACEHOLDER.sub(lambda found: str(paths[found[1]]), w) for w in self.words]
        # A pipe would stay open for as long as anything that the program has started.
        with tempfile.TemporaryFile() as log:
            brief = os.environ | {"RUST_BACKTRACE": "0"}  # it would crowd out the error
            status = subprocess.call(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=brief
            )
            if status == 0:
                return
            ending, last_words = describe_exit(status), _last_words(log, paths)
        kind = CrashError if was_killed(status) else RuntimeError
        raise kind(f"it {ending}: {last_words}" if last_words else f"it {ending}")


def _write_inputs(folder: Path, graph: GraphProto, feeds: Feeds) -> None:
    for index, name in enumerate(name for name in input_types(graph) if name in feeds):
        write_pb(folder / f"input_{index}.pb", feeds[name], name)
        if not isinstance(feeds[name], list):
            write_npy(folder / f"input_{index}.npy", feeds[name])


def _read_output(folder: Path, index: int, declared: TensorType) -> Any:
    names = f"output_{index}.npy", f"output_{index}.pb"
    for name in names:
        if (folder / name).is_file():
            try:
                return read_value(folder / name, declared)
            except Exception as error:
                raise RuntimeError(f"its {name} cannot be read: {error}") from None
    raise RuntimeError(f"it exited with status 0, but wrote neither {' nor '.join(names)}")


def _last_words(log: IO[bytes], paths: Mapping[str, Path]) -> str:
    """The end of what it printed. The scratch paths, which are gone by now, become placeholders."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    text = log.read().decode(errors="replace")
    for placeholder, path in paths.items():
        text = text.replace(str(path), f"{{{placeholder}}}")
    text = " ".join(text.split())
    return text if len(text) <= _QUOTED_CHARACTERS else f"...{text[-_QUOTED_CHARACTERS:]}"
