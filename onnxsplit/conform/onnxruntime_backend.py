"""onnxruntime behind the part of `onnx.backend` that the suite uses.

Its own `onnxruntime.backend` runs onnx's checker first, skips opsets 2 to 4 and cannot pass
bfloat16, so it would test the wrapper and not the runtime.
"""

from collections.abc import Sequence
from typing import Any

from onnx import ModelProto

from ..child import runtime

__version__ = runtime.describe()[0]


class Prepared:
    def __init__(self, model: ModelProto) -> None:
        self._session = runtime.Session(model.SerializeToString())
        self._names = [value.name for value in model.graph.input]

    def run(self, inputs: Sequence[Any]) -> Any:
        return self._session.run(dict(zip(self._names, inputs, strict=True)))


def prepare(model: ModelProto, device: str = "CPU") -> Prepared:
    if device != "CPU":
        raise NotImplementedError(f"for {device}, use --backend onnxruntime.backend")
    return Prepared(model)
