"""Read tensors, whether they are stored in the model or in a file beside it."""

import math
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from .errors import InputError
from .text import as_text

Array: TypeAlias = NDArray[Any]


def numpy_dtype(element_type: int) -> np.dtype[Any] | None:
    """The dtype for an ONNX element type, or None if this onnx release knows none."""
    try:
        return np.dtype(helper.tensor_dtype_to_np_dtype(element_type))
    except KeyError:
        return None


def element_type(dtype: np.dtype[Any]) -> int:
    """The ONNX element type for a dtype. Raises `TypeError` if there is none."""
    if dtype.kind in "OSUT":
        return TensorProto.STRING
    try:
        return int(helper.np_dtype_to_tensor_dtype(dtype.newbyteorder("=")))
    except (KeyError, ValueError):
        raise TypeError(f"ONNX has no element type for dtype {dtype}") from None


def type_name(element_type: int) -> str:
    """The name that ONNX's schemas use: "float", "int64", "string"."""
    known = element_type in TensorProto.DataType.values()
    return TensorProto.DataType.Name(element_type).lower() if known else f"type {element_type}"


class Extent(NamedTuple):
    """Where the bytes of an external tensor are."""

    file: Path
    offset: int
    length: int


class DataFolder:
    """The folder of a model file. External data must be inside it.

    onnx's own reader refuses symbolic links, which is how the Hugging Face cache stores models.
    Here a link may lead into the folder that the model file's own link leads to.
    """

    def __init__(self, model_path: Path | None) -> None:
        self._model_path = model_path and model_path.absolute()
        self._files: dict[str, tuple[Path, int]] = {}

    def locate(self, tensor: TensorProto) -> Extent:
        """Find an external tensor. Raises `InputError` if it is missing or out of bounds."""
        fields = {entry.key: as_text(entry.value) for entry in tensor.external_data}
        location = fields.get("location", "")
        if location not in self._files:
            self._files[location] = self._find(location)
        file, size = self._files[location]
        if not all(fields.get(key, "0").isdecimal() for key in ("offset", "length")):
            raise InputError(f"external tensor '{tensor.name}' has a bad offset or length")
        offset = int(fields.get("offset", 0))
        length = int(fields.get("length", 0)) or _plain_bytes(tensor)
        length = max(size - offset, 0) if length is None else length
        if offset + length > size:
            raise InputError(
                f"external data file '{location}' is truncated, or is a Git LFS pointer: it has "
                f"{size} bytes, and tensor '{tensor.name}' ends at {offset + length}"
            )
        return Extent(file, offset, length)

    def read(self, tensor: TensorProto) -> Array:
        """The value of any tensor of the model. Large external ones are mapped, read-only."""
        try:
            if uses_external_data(tensor):
                return self._read_external(tensor)
            return numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError, OSError) as error:
            source = self._model_path or "model"
            raise InputError(f"{source}: tensor '{tensor.name}' is corrupt: {error}") from None

    def _read_external(self, tensor: TensorProto) -> Array:
        file, offset, length = self.locate(tensor)
        dtype = numpy_dtype(tensor.data_type)
        if dtype is not None and length == _plain_bytes(tensor) and length > 2**20:
            return np.asarray(np.memmap(file, dtype, "r", offset, tuple(tensor.dims)))
        raw = np.fromfile(file, np.uint8, length, offset=offset).tobytes()
        inline = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=raw)
        return numpy_helper.to_array(inline)

    def _find(self, location: str) -> tuple[Path, int]:
        if self._model_path is None:
            raise InputError(f"external data '{location}' is not loaded; pass the model's path")
        folder = self._model_path.parent
        file = (folder / location.replace("\0", "\ufffd")).resolve()
        roots = folder.resolve(), self._model_path.resolve().parent
        if not any(file.is_relative_to(root) for root in roots):
            raise InputError(f"external data file '{location}' is outside the model's folder")
        if not file.is_file():
            raise InputError(f"external data file '{location}' is missing from {folder}")
        return file, file.stat().st_size


def _plain_bytes(tensor: TensorProto) -> int | None:
    """The tensor's size on disk, unless it may pack several elements into a byte."""
    dtype = numpy_dtype(tensor.data_type)
    if dtype is None or (dtype.itemsize == 1 and dtype.kind not in "biu"):
        return None
    return math.prod(tensor.dims) * dtype.itemsize
