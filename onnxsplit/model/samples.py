"""Inputs to run a model on: the user's arrays, and generated ones for the rest."""

import math
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import GraphProto, TensorProto, TypeProto

from .errors import InputError
from .tensors import Array, element_type, numpy_dtype, type_name
from .text import as_text
from .types import TensorType, evaluate

MAX_GENERATED_BYTES = 2**30


class Length(NamedTuple):
    """The length chosen for a symbolic dimension, and where it came from."""

    value: int
    source: Literal["input", "given", "implied", "default"]


def input_types(graph: GraphProto) -> dict[str, TensorType]:
    """The types of a graph's inputs. A dimension with no name gets one: `x[0]`."""
    types = {}
    for value in graph.input:
        name = as_text(value.name)
        element, shape = TensorType.of(value.type)
        if shape is not None:
            shape = tuple(f"{name}[{i}]" if dim is None else dim for i, dim in enumerate(shape))
        types[name] = TensorType(element, shape)
    return types


def required_inputs(graph: GraphProto) -> dict[str, TensorType]:
    """The `input_types` that have no initializer to fall back on."""
    defaults = {as_text(tensor.name) for tensor in graph.initializer}
    return {name: kind for name, kind in input_types(graph).items() if name not in defaults}


def onnx_array(value: ArrayLike) -> Array:
    """The array as runtimes take it: C order, native byte order, strings as `str` objects."""
    array = np.asarray(value)
    if element_type(array.dtype) == TensorProto.STRING:
        items = array.ravel().tolist()
        if others := {type(item).__name__ for item in items if not isinstance(item, str | bytes)}:
            raise TypeError(f"an array of objects must hold only strings, not {min(others)}")
        return np.array(list(map(as_text, items)), object).reshape(array.shape)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def given_inputs(graph: GraphProto, inputs: Mapping[str, ArrayLike] | None) -> dict[str, Any]:
    """The user's inputs as arrays. Raises `InputError` for one that the graph does not take."""
    if not isinstance(inputs, Mapping | None):
        raise TypeError(f"inputs must map input names to arrays, got {type(inputs).__name__}")
    types = input_types(graph)
    sequences = {value.name for value in graph.input if value.type.HasField("sequence_type")}
    arrays: dict[str, Any] = {}
    for name, value in (inputs or {}).items():
        if name not in types:
            known = _listing(required_inputs(graph))
            raise InputError(f"the model has no input '{name}'; it has {known}")
        if name in sequences and isinstance(value, list | tuple):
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


def choose_lengths(
    graph: GraphProto,
    given: Mapping[str, Any],
    dims: Mapping[str, int] | None = None,
    implied: Mapping[str, int] | None = None,
) -> dict[str, Length]:
    """A length for each symbol of the inputs: from `given`, `dims`, `implied` or a default."""
    chosen: dict[str, Length] = {}
    types = input_types(graph)
    held = [_held_type(value.type) for value in graph.input if value.name not in given]
    for shape in (kind.shape or () for kind in (*required_inputs(graph).values(), *held)):
        for axis, dim in enumerate(shape):
            if isinstance(dim, str) and dim not in chosen:
                chosen[dim] = Length(_default_length(dim, axis, len(shape)), "default")
    # A dimension such as "past + tokens" follows from the others.
    plain = {dim: 2**10 for dim in chosen if dim.isidentifier()}
    chosen = {d: n for d, n in chosen.items() if d in plain or not evaluate(d, plain)}
    chosen |= {dim: Length(n, "implied") for dim, n in (implied or {}).items() if dim in chosen}
    for name, array in given.items():
        for axis, dim in enumerate(types[name].shape or ()):
            if isinstance(dim, str):
                chosen[dim] = Length(array.shape[axis], "input")
    for dim, n in (dims or {}).items():
        chosen[dim] = _given_length(dim, operator.index(n), chosen)
    return chosen


def _given_length(dim: str, value: int, chosen: Mapping[str, Length]) -> Length:
    if dim not in chosen:
        raise InputError(
            f"the model's inputs have no dimension '{dim}'; they have {_listing(chosen)}"
        )
    if not 0 <= value < 2**63:
        raise InputError(f"dimension '{dim}' cannot have length {value}")
    if chosen[dim].source == "input" and chosen[dim].value != value:
        raise InputError(
            f"dimension '{dim}' is set to {value}, but an input has {chosen[dim].value}"
        )
    return Length(value, "given")


def _default_length(symbol: str, axis: int, rank: int) -> int:
    if re.fullmatch(r"past\w*", symbol):
        return 0  # a decoder's first step, at which its other lengths agree
    if "batch" in symbol.lower() or (axis == 0 and rank > 1):
        return 1
    if "channel" in symbol.lower():
        return 3
    return 64 if rank == 4 else 32  # vision models halve their input five or six times


def _generate(kind: TensorType, lengths: Mapping[str, int], seed: int) -> Array:
    """Seeded data of a type. Raises `InputError` if the type is unknown or too large.

    Floats lie between 0.5 and 1.5. Integers are 0 or 1, so that they are safe as indices and
    masks; a lone integer is 1, since it is often a count.
    """
    dtype, shape = numpy_dtype(kind.element), kind.concrete_shape(lengths)
    if dtype is None or shape is None:
        raise InputError("it is not declared as a tensor of known type and rank")
    if math.prod(max(n, 1) for n in shape) * dtype.itemsize > MAX_GENERATED_BYTES:
        raise InputError(f"{type_name(kind.element)} of shape {shape} is over the limit of 1 GiB")
    rng = np.random.default_rng(seed)
    count = min(math.prod(shape), 2**20 + 7)  # repeated from there on, to bound the temporaries
    if dtype.kind == "O":
        values = rng.integers(1000, size=count).astype(str)
    elif dtype.kind == "b" or "int" in dtype.name:
        values = rng.integers(2, size=count) | (count == 1)
    else:
        values = rng.random(count) + 0.5
    return np.resize(values.astype(dtype), shape)


def generate_input(
    declared: TypeProto, kind: TensorType, lengths: Mapping[str, int], seed: int
) -> Array | list[Array]:
    """A tensor of `kind`, or two tensors for an input that is declared as a sequence."""
    array = _generate(kind if kind.element else _held_type(declared), lengths, seed)
    is_sequence = any(
        t.HasField("sequence_type") for t in (declared, declared.optional_type.elem_type)
    )
    return [array] * 2 if is_sequence else array


def _held_type(declared: TypeProto) -> TensorType:
    """The type of the tensors in a sequence or an optional. Nameless dimensions take defaults."""
    container = declared.WhichOneof("value")
    if container not in ("sequence_type", "optional_type"):
        return TensorType()
    inner = getattr(declared, container).elem_type
    element, shape = TensorType.of(inner)
    if shape is None:
        return _held_type(inner)
    dims = (_default_length("", i, len(shape)) if d is None else d for i, d in enumerate(shape))
    return TensorType(element, tuple(dims))


def sample_inputs(
    graph: GraphProto, given: Mapping[str, Any], lengths: Mapping[str, int]
) -> dict[str, Any]:
    """The `given_inputs`, and generated data for each other input that the graph needs."""
    feeds = dict(given)
    declared = {as_text(value.name): value.type for value in graph.input}
    for seed, (name, kind) in enumerate(required_inputs(graph).items()):
        if name not in feeds:
            try:
                feeds[name] = generate_input(declared[name], kind, lengths, seed)
            except InputError as error:
                raise InputError(f"cannot generate input '{name}': {error}") from None
    return feeds


def _listing(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "none"
