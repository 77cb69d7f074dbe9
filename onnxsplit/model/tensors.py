"""Read tensors, whether they are stored in the model or in a file beside it."""

import functools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from .errors import InputError
from .text import as_text

type Array = NDArray[Any]

_MAX_DENSE_BYTES = 2**31


@functools.cache
def numpy_dtype(element_type: int) -> np.dtype[Any] | None:
    """The dtype for an ONNX element type, or None if this onnx release knows none."""
    try:
        return np.dtype(helper.tensor_dtype_to_np_dtype(element_type))
    except KeyError:
        return None


@functools.cache
def element_type(dtype: np.dtype[Any]) -> int:
    """The ONNX element type for a dtype. Raises `TypeError` if there is none."""
    if dtype.kind in "OSUT":
        return TensorProto.STRING
    try:
        return int(helper.np_dtype_to_tensor_dtype(dtype.newbyteorder("=")))
    except KeyError, ValueError:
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

    @property
    def files(self) -> list[Path]:
        """Those in which a tensor has been located. Loading a model locates all of its own."""
        return [file for file, _ in self._files.values()]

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
        length = int(fields.get("length", 0)) or _stored_bytes(tensor)
        length = max(size - offset, 0) if length is None else length
        if offset + length > size:
            raise InputError(
                f"external data file '{location}' is truncated, or is a Git LFS pointer: it has "
                f"{size} bytes, and tensor '{tensor.name}' ends at {offset + length}"
            )
        return Extent(file, offset, length)

    def read(self, tensor: TensorProto | SparseTensorProto) -> Array:
        """The value of any tensor of the model. Large external ones are mapped, read-only."""
        try:
            if isinstance(tensor, SparseTensorProto):
                return self._read_sparse(tensor)
            if uses_external_data(tensor):
                return self._read_external(tensor)
            return numpy_helper.to_array(tensor)
        except (ValueError, TypeError, LookupError, OSError) as error:
            name = tensor.values.name if isinstance(tensor, SparseTensorProto) else tensor.name
            source = self._model_path or "model"
            raise InputError(f"{source}: tensor '{name}' is corrupt: {error}") from None

    def _read_sparse(self, tensor: SparseTensorProto) -> Array:
        values, indices = self.read(tensor.values), self.read(tensor.indices)
        if math.prod(tensor.dims) * values.itemsize > _MAX_DENSE_BYTES:
            raise MemoryError(f"sparse tensor '{tensor.values.name}' is over 2 GiB when dense")
        dense = np.full(tensor.dims, "" if values.dtype == object else 0, values.dtype)
        (dense.reshape(-1) if indices.ndim == 1 else dense)[tuple(np.atleast_2d(indices.T))] = (
            values
        )
        return dense

    def _read_external(self, tensor: TensorProto) -> Array:
        file, offset, length = self.locate(tensor)
        dtype = numpy_dtype(tensor.data_type)
        if dtype is not None and 2**20 < length == math.prod(tensor.dims) * dtype.itemsize:
            return np.asarray(np.memmap(file, dtype, "r", offset, tuple(tensor.dims)))
        raw = np.fromfile(file, np.uint8, length, offset=offset).tobytes()
        inline = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=raw)
        return numpy_helper.to_array(inline)

    def _find(self, location: str) -> tuple[Path, int]:
        if self._model_path is None:
            raise InputError(f"external data '{location}' is not loaded; pass the model's path")
        folder = self._model_path.parent
        file = Path(os.path.realpath(folder / location.replace("\0", "\ufffd")))
        roots = folder.resolve(), self._model_path.resolve().parent
        if not any(file.is_relative_to(root) for root in roots):
            raise InputError(f"external data file '{location}' is outside the model's folder")
        if file.is_symlink():  # realpath stops at a loop
            raise InputError(f"external data file '{location}' is a loop of symbolic links")
        if not file.is_file():
            hint = "; only Windows reads its backslash as a folder, so write / there"
            has_backslash = "\\" in location and os.sep == "/"
            raise InputError(
                f"external data file '{location}' is missing from {folder}{hint * has_backslash}"
            )
        return file, file.stat().st_size


def _stored_bytes(tensor: TensorProto) -> int | None:
    """The tensor's size on disk, if this onnx release knows its type."""
    if (dtype := numpy_dtype(tensor.data_type)) is None or dtype.kind == "O":
        return None
    bits = len(numpy_helper.from_array(np.zeros(8, dtype)).raw_data)  # small types are packed
    return -(-math.prod(tensor.dims) * bits // 8)
