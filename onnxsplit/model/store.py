"""Write models to a scratch folder, and move the good one into place."""

import contextlib
import filecmp
import hashlib
import io
import itertools
import math
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from onnx import ModelProto, TensorProto
from onnx.external_data_helper import uses_external_data

from .build import copy_of
from .errors import InputError
from .load import LoadedModel, text_format
from .tensors import DataFolder, Extent, numpy_dtype
from .walk import all_tensors

_DATA_NAME = "weights"
_INLINE_BELOW = 1024  # shape inference cannot read sizes and axes from external data
_INLINE_LIMIT = 2**31 - 2**24  # protobuf's limit, less room for the graph
_BLOCK = 2**22
_ALIGN_FROM, _ALIGNMENT = 2**20, 2**16  # so that runtimes can map large tensors, on Windows too


def load_external_data(model: ModelProto, data: DataFolder) -> None:
    for tensor in filter(uses_external_data, all_tensors(model)):
        _inline(tensor, data.locate(tensor))


def _inline(tensor: TensorProto, extent: Extent) -> None:
    with extent.file.open("rb") as file:
        file.seek(extent.offset)
        tensor.raw_data = file.read(extent.length)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


class Store:
    """A folder of models that share one file of external data, which holds each tensor once."""

    def __init__(self, folder: Path, source: DataFolder) -> None:
        self._folder, self._source = folder, source
        self._data_file = folder / _DATA_NAME
        self._numbers = itertools.count()
        self._offsets: dict[Extent | bytes, int] = {}

    def save(self, model: ModelProto) -> Path:
        """Save the model, which is not changed, under a name that no other model has had."""
        path = self._folder / f"model-{next(self._numbers)}.onnx"
        _write(self._relocated(model), path)
        return path

    def file_of(self, model: LoadedModel) -> Path:
        """A file that runtimes can load the model from: its own, if that stands alone."""
        is_own = model.path and model.path.suffix == ".onnx" and str(model.path).isascii()
        if model.path and is_own and model.path.is_file() and not model.data.files:
            return model.path
        return self.save(model.proto)

    def _relocated(self, model: ModelProto) -> ModelProto:
        tensors = list(all_tensors(model))
        is_huge = sum(map(_inline_bytes, tensors)) > _INLINE_LIMIT
        if not is_huge and not any(map(uses_external_data, tensors)):
            return model
        model = copy_of(model)
        for tensor in all_tensors(model):
            if uses_external_data(tensor):
                self._copy_external(tensor, self._source.locate(tensor))
            elif is_huge and len(raw := tensor.raw_data) >= _INLINE_BELOW:
                self._put(tensor, hashlib.sha256(raw).digest(), io.BytesIO(raw), len(raw))
        return model

    def _copy_external(self, tensor: TensorProto, extent: Extent) -> None:
        if extent.length < _INLINE_BELOW:
            _inline(tensor, extent)
            return
        with extent.file.open("rb") as file:
            file.seek(extent.offset)
            self._put(tensor, extent, file, extent.length)

    def _put(self, tensor: TensorProto, key: Extent | bytes, source: IO[bytes], size: int) -> None:
        if key not in self._offsets:
            with self._data_file.open("ab") as file:
                file.write(bytes(-file.tell() % (_ALIGNMENT if size >= _ALIGN_FROM else 64)))
                self._offsets[key] = file.tell()
                for done in range(0, size, _BLOCK):
                    file.write(source.read(min(_BLOCK, size - done)))
        tensor.ClearField("raw_data")
        tensor.ClearField("external_data")
        tensor.data_location = TensorProto.EXTERNAL
        fields = {"location": _DATA_NAME, "offset": self._offsets[key], "length": size}
        for field, value in fields.items():
            tensor.external_data.add(key=field, value=str(value))

    def publish(self, staged: Path, output: Path, inputs: Iterable[Path]) -> list[Path]:
        """Move a saved model to `output`, and return the files that make it up.

        The data goes first, and replaces no other data. So `output` is whole at every moment, and
        so is any other model that refers to an earlier data file.
        """
        files = [output]
        if self._data_file.exists():
            files.append(data := self._data_path(output, list(inputs)))
            _point_to(staged, data.name)
            if not data.exists():
                _move(self._data_file, data, like=output)
        _move(staged, output, like=output)
        return files

    def _data_path(self, output: Path, inputs: list[Path]) -> Path:
        """A free name, or that of an earlier result with the very same bytes."""
        for suffix in itertools.chain([""], (f".{n}" for n in itertools.count(1))):
            path = output.with_name(f"{output.name}{suffix}.data")
            is_own = path.is_file() and not path.is_symlink() and not _is_among(path, inputs)
            if not os.path.lexists(path) or (is_own and filecmp.cmp(path, self._data_file, False)):
                break
        return path


@contextlib.contextmanager
def scratch_store(model: LoadedModel) -> Iterator[Store]:
    """A store for models that are only run."""
    with tempfile.TemporaryDirectory(prefix="onnxsplit-") as folder:
        yield Store(Path(folder), model.data)


@contextlib.contextmanager
def store_beside(output: Path, model: LoadedModel, inputs: Iterable[Path]) -> Iterator[Store]:
    """A store from which a rename publishes to `output`. Raises `InputError` if that is unfit."""
    _check_output(output, inputs)
    folder = output.absolute().with_name(f".onnxsplit-{secrets.token_hex(8)}")
    try:
        # On Windows a file takes its rights from its first folder, and keeps them when it moves.
        folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
        yield Store(folder, model.data)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _inline_bytes(tensor: TensorProto) -> int:
    """At least the tensor's size. Reading `raw_data` to measure it would copy it."""
    dtype = numpy_dtype(tensor.data_type)
    return (
        0
        if uses_external_data(tensor) or dtype is None
        else math.prod(tensor.dims) * dtype.itemsize
    )


def _write(model: ModelProto, path: Path) -> None:
    path.write_bytes(model.SerializeToString())


def _point_to(path: Path, location: str) -> None:
    model = ModelProto.FromString(path.read_bytes())
    for tensor in filter(uses_external_data, all_tensors(model)):
        tensor.external_data[0].value = location
    _write(model, path)


def _move(source: Path, target: Path, like: Path) -> None:
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    if like.exists():  # a private file stays private
        shutil.copymode(like, source)
    source.replace(target)


def files_of(model: LoadedModel) -> set[Path]:
    """The model's file and those of its external data."""
    return {*model.data.files, *filter(None, [model.path])}


def _check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Raise `InputError` unless the model can go to `output` with nothing lost."""
    if not output.parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and not output.is_file():
        raise InputError(f"{output}: the output must be a regular file")
    if _is_among(output, inputs):
        raise InputError(f"{output}: this is one of the input files; choose another output")
    if text_format(output):
        raise InputError(f"{output}: onnx reads {output.suffix} as text; name the output .onnx")
    if output.suffix.lower() == ".ort":
        raise InputError(f"{output}: onnxruntime reads .ort as its own format; name it .onnx")
    try:
        str(output.absolute()).encode()
    except UnicodeEncodeError:
        raise InputError(f"{output}: onnx takes only paths that are valid UTF-8") from None


def _is_among(path: Path, files: Iterable[Path]) -> bool:
    return path.exists() and any(map(path.samefile, files))
