"""What the user asks of `fix`."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike
from onnx import ModelProto, defs

from ..isolation import DEFAULT_TIMEOUT
from ..model import InputError, Progress, no_progress
from ..operators import model_opsets
from .result import FixError


@dataclass(frozen=True)
class FixOptions:
    """The arguments of `fix_model`."""

    to_slice: bool = False
    opset: int | None = None
    plain: bool = False
    static: bool = False
    backends: Sequence[str] = ()
    command: str | None = None
    inputs: Mapping[str, ArrayLike] | None = None
    dims: Mapping[str, int] | None = None
    timeout: float = DEFAULT_TIMEOUT
    progress: Progress = no_progress


def checked_opset(model: ModelProto, opset: int | None) -> int | None:
    if opset is None:
        return None
    if isinstance(opset, bool):
        raise TypeError("opset must be an integer, got bool")
    opset, newest = operator.index(opset), defs.onnx_opset_version()
    if not 1 <= opset <= newest:
        raise InputError(f"opset {opset} does not exist: this onnx release knows 1 to {newest}")
    if (current := model_opsets(model).get("", opset)) > newest:
        raise FixError(f"model: its opset {current} is newer than this onnx release; upgrade onnx")
    if model.training_info and current != opset:
        raise FixError("model: its training graphs cannot move to another opset")
    return opset
