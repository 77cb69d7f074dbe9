from collections.abc import Callable, Sequence
from typing import (
    Any,
    Protocol,
    SupportsIndex,
    final,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto

type _Integers = Sequence[SupportsIndex] | NDArray[np.integer[Any]]
type _Slots = tuple[int, ...]
type _Dim = int | str | None

@type_check_only
class _SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...

type _Tensor = ArrayLike | _SupportsDLPack

class SplitError(ValueError):
    code: str

class SplitTypeError(SplitError, TypeError): ...

@overload
def split(
    array: _Tensor,
    axis: SupportsIndex = 0,
    split: _Integers | None = None,
    *,
    num_outputs: SupportsIndex | None = None,
    copy: bool | None = True,
    out: None = None,
) -> list[NDArray[Any]]: ...
@overload
def split[Out: _SupportsDLPack](
    array: _Tensor,
    axis: SupportsIndex = 0,
    split: _Integers | None = None,
    *,
    num_outputs: SupportsIndex | None = None,
    copy: bool | None = True,
    out: Sequence[Out],
) -> list[Out]: ...
def split_to_sequence(
    array: _Tensor,
    axis: SupportsIndex = 0,
    split: SupportsIndex | _Integers | None = None,
    *,
    keepdims: bool | int = True,
    copy: bool | None = True,
) -> list[NDArray[Any]]: ...
def slice(
    array: _Tensor,
    starts: _Integers,
    ends: _Integers,
    axes: _Integers | None = None,
    steps: _Integers | None = None,
    *,
    copy: bool | None = True,
) -> NDArray[Any]: ...

@final
class PreparedNode:
    def __call__(self, *inputs: _Tensor | None) -> list[Any]: ...

def prepare_node(node: NodeProto, *, opset: int | None = None) -> PreparedNode: ...
def run_node(
    node: NodeProto, inputs: Sequence[_Tensor | None], *, opset: int | None = None
) -> list[Any]: ...
def infer_shapes(
    node: NodeProto, shape: Sequence[_Dim], *inputs: ArrayLike | None, opset: int | None = None
) -> list[Any]: ...
def resolve_node(
    node: NodeProto, shape: Sequence[_Dim], *inputs: ArrayLike | None, opset: int | None = None
) -> tuple[int | None, list[int] | None, bool, list[tuple[int, int, int, int, int]] | None]: ...
def error_codes() -> list[str]: ...

@final
class Program:
    def __new__(
        cls,
        values: tuple[Any, ...],
        inputs: tuple[tuple[int, str, np.dtype[Any] | None, tuple[int, ...] | None], ...],
        steps: tuple[tuple[Callable[..., list[Any]], _Slots, _Slots, _Slots], ...],
        outputs: _Slots,
        result_type: type[tuple[Any, ...]],
        bind: Callable[[Any], tuple[Any, ...]],
        /,
    ) -> Program: ...
    def run(self, inputs: Any, /) -> tuple[Any, ...]: ...

def set_num_threads(n: SupportsIndex, /) -> None: ...
def get_num_threads() -> int: ...
def release_memory() -> None: ...
def get_config() -> dict[str, Any]: ...
