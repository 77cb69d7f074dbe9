"""Read a model file, leaving its external data on disk."""

import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import ModelProto, serialization
from onnx.external_data_helper import uses_external_data

from ..operators import model_opsets
from .errors import InputError
from .tensors import DataFolder
from .text import as_text
from .walk import all_tensors

_PROTOBUF_LIMIT = 2**31
_OTHER_FORMATS = {
    rb"\Z": "the file is empty",
    rb"version https://git-lfs": "this is a Git LFS pointer, not the model; run `git lfs pull`",
    rb"PK\x03\x04": "not an ONNX model but a zip archive, such as a PyTorch checkpoint",
    rb"\x1f\x8b": "not an ONNX model but a gzip archive; unpack it first",
    rb"(?s)....ORTM": "not an ONNX model but onnxruntime's own .ort format",
    rb"(?i)\s*<(!doctype|html)": "not an ONNX model but a web page; download the raw file",
}


@dataclass(frozen=True)
class LoadedModel:
    """A model, the file that it came from, and the way to its external data."""

    proto: ModelProto
    path: Path | None
    data: DataFolder


def is_model_name(path: Path) -> bool:
    """Whether a search of a folder takes the file. Most .json files are not models."""
    return path.suffix.lower() in (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")


def text_format(path: Path) -> str | None:
    """The text format that onnx would take the file for, if any."""
    found = serialization.registry.get_format_from_file_extension(path.suffix.lower())
    return None if found == "protobuf" else found


def load_model(source: ModelProto | str | os.PathLike[str]) -> LoadedModel:
    """Load a model, or wrap one without copying it. External data is checked but not read.

    Raises `InputError` with one line that names the file and the cause.
    """
    if not isinstance(source, ModelProto | str | os.PathLike):
        raise TypeError(f"expected an onnx.ModelProto or a path, got {type(source).__name__}")
    path = None if isinstance(source, ModelProto) else Path(source)
    try:
        proto = source if isinstance(source, ModelProto) else _parse(Path(source))
        if not proto.HasField("graph"):
            raise InputError("not an ONNX model, or a truncated one: it has no graph")
        if not model_opsets(proto):
            raise InputError("the model is truncated or incomplete: it imports no opset")
        data = DataFolder(path)
        for tensor in filter(uses_external_data, all_tensors(proto)):
            data.locate(tensor)
    except (InputError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{path or 'model'}: {cause}") from None
    return LoadedModel(proto, path, data)


def _parse(path: Path) -> ModelProto:
    with path.open("rb") as file:
        head = file.peek(64)
        for pattern, cause in _OTHER_FORMATS.items():
            if re.match(pattern, head):
                raise InputError(cause)
        if path.stat().st_size >= _PROTOBUF_LIMIT:
            raise InputError("an ONNX file holds at most 2 GiB; larger models need external data")
        # Field 1, the IR version, comes first in the files that protobuf writes.
        is_binary = head.startswith(b"\x08")
        text = None if is_binary else text_format(path)
        content = file.read()
    try:
        if text is None:
            return onnx.load_model_from_string(content)
        with warnings.catch_warnings(action="ignore"):  # "onnxtxt is experimental"
            return onnx.load_model_from_string(content.decode("utf-8-sig"), text)
    except Exception as error:  # each of onnx's formats has its own parse error
        if is_binary:
            raise InputError("the ONNX file is truncated or corrupt") from None
        cause = " ".join(as_text(error.args[0] if len(error.args) == 1 else str(error)).split())
        detail = f" in {text} format: {cause[:200]}" if text else ""
        raise InputError(f"not an ONNX model{detail}") from None
