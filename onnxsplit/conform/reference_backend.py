"""The stock `onnx.reference` evaluator behind the part of `onnx.backend` that the suite uses."""

from collections.abc import Sequence
from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator

__version__ = onnx.__version__


class Prepared:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._evaluator = ReferenceEvaluator(model)
        self._names = [value.name for value in model.graph.input]

    def run(self, inputs: Sequence[Any]) -> Any:
        return self._evaluator.run(None, dict(zip(self._names, inputs, strict=True)))


def prepare(model: onnx.ModelProto, device: str = "CPU") -> Prepared:
    return Prepared(model)
