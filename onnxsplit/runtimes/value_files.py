"""Inputs and outputs as files, for programs in other languages."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import SequenceProto, TensorProto, numpy_helper

from ..model import Array, TensorType, numpy_dtype


def write_pb(path: Path, value: Array | list[Array], name: str) -> None:
    """A `TensorProto`, or a `SequenceProto` for a list, as in ONNX's own test data."""
    proto: SequenceProto | TensorProto
    if isinstance(value, list):
        tensors = map(numpy_helper.from_array, value)
        proto = SequenceProto(name=name, elem_type=SequenceProto.TENSOR, tensor_values=tensors)
    else:
        proto = numpy_helper.from_array(value, name)
    path.write_bytes(proto.SerializeToString())


def write_npy(path: Path, array: Array) -> None:
    """In C order, which is all that most readers outside NumPy know."""
    plain = array.astype(str) if array.dtype == object else array
    np.save(path, np.asarray(plain, order="C"), allow_pickle=False)


def read_value(path: Path, declared: TensorType) -> Any:
    """Read an `.npy` or `.pb` file. Pickles are never loaded."""
    if path.suffix == ".npy":
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        dtype = numpy_dtype(declared.element)
        # The format has no names for bfloat16 and the like, and holds them as raw bytes.
        if array.dtype.kind == "V" and dtype is not None and dtype.itemsize == array.itemsize:
            return array.view(dtype)
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if declared.is_sequence:
        tensors = SequenceProto.FromString(path.read_bytes()).tensor_values
        return [numpy_helper.to_array(tensor, str(path.parent)) for tensor in tensors]
    return numpy_helper.to_array(TensorProto.FromString(path.read_bytes()), str(path.parent))
