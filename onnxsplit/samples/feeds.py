"""Inputs to run a model on: the user's arrays, and generated ones for the rest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import GraphProto, TensorProto

from ..model import (
    Array,
    InputError,
    TensorType,
    as_text,
    element_type,
    input_types,
    numpy_dtype,
    quoted,
    required_inputs,
)
from .data import generate
from .lengths import Lengths, default_length

type Feeds = dict[str, Any]  # an array, or a list of them, for each input


class Sample(NamedTuple):
    """Inputs for a whole model, and the length that each symbol has in them."""

    lengths: Lengths
    feeds: Feeds


def onnx_array(value: ArrayLike) -> Array:
    """The array as runtimes take it: C order, native byte order, strings as `str` objects."""
    array = np.asarray(value)
    if element_type(array.dtype) == TensorProto.STRING:
        items = array.ravel().tolist()
        if others := {type(item).__name__ for item in items if not isinstance(item, str | bytes)}:
            raise TypeError(f"an array of objects must hold only strings, not {min(others)}")
        return np.array(list(map(as_text, items)), object).reshape(array.shape)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def given_inputs(graph: GraphProto, inputs: Mapping[str, ArrayLike] | None) -> Feeds:
    """The user's inputs as arrays. Raises `InputError` for one that the graph does not take."""
    if not isinstance(inputs, Mapping | None):
        raise TypeError(f"inputs must map input names to arrays, got {type(inputs).__name__}")
    types = input_types(graph)
    arrays: Feeds = {}
    for name, value in (inputs or {}).items():
        if name not in types:
            known = quoted(required_inputs(graph))
            raise InputError(f"the model has no input '{name}'; it has {known}")
        if types[name].is_sequence and isinstance(value, list | tuple):
            arrays[name] = [onnx_array(item) for item in value]
        else:
            arrays[name] = _fitting_array(name, value, types[name])
    return arrays


def _fitting_array(name: str, value: ArrayLike, expected: TensorType) -> Array:
    dtype = numpy_dtype(expected.element)
    array = np.asarray(value, dtype if isinstance(value, list | tuple | int | float) else None)
    if dtype is not None and array.dtype == np.dtype(f"V{dtype.itemsize}"):
        array = array.view(dtype)  # a .npy file keeps bfloat16 and its like as raw bytes
    try:
        array = onnx_array(array)
    except TypeError as error:
        raise InputError(f"input '{name}': {error}") from None
    if dtype is not None and array.dtype != dtype:
        found, wanted = ("strings" if t.kind == "O" else t for t in (array.dtype, dtype))
        raise InputError(f"input '{name}' holds {found}, but the model takes {wanted}")
    shape = expected.shape
    if shape is not None and (
        len(shape) != array.ndim
        or any(isinstance(d, int) and d != n for d, n in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f"input '{name}' has shape {array.shape}, but the model takes {shape}")
    return array


def make_input(kind: TensorType, lengths: Lengths, seed: int, given: Any = None) -> Any:
    """The user's array, repeated or cut to the lengths, or else generated data.

    A generated sequence has two tensors. Raises `InputError` if the type is unknown or too large.
    """
    if kind.is_sequence and given is None and kind.shape is not None:
        rank = len(kind.shape)
        dims = (default_length("", i, rank) if d is None else d for i, d in enumerate(kind.shape))
        return [make_input(TensorType(kind.element, tuple(dims)), lengths, seed)] * 2
    shape = kind.concrete_shape(lengths)
    if given is None:
        return generate(kind.element, shape, seed=seed)
    for axis, length in enumerate(() if kind.is_sequence else shape or ()):
        if 0 < given.shape[axis] != length:
            given = np.take(given, range(length), axis, mode="wrap")
        elif length != given.shape[axis]:
            return generate(kind.element, shape, seed=seed)
    return given


def make_feeds(graph: GraphProto, given: Feeds, lengths: Lengths) -> Feeds:
    """A value for each input that the graph needs or that the user gave."""
    feeds, required = {}, required_inputs(graph)
    for seed, (name, kind) in enumerate(input_types(graph).items()):
        try:
            if name in required or name in given:
                feeds[name] = make_input(kind, lengths, seed, given.get(name))
        except InputError as error:
            raise InputError(f"cannot generate input '{name}': {error}") from None
    return feeds
