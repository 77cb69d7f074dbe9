"""onnx's own reference evaluator, as it ships."""

from dataclasses import dataclass

import onnx

from .protocol import ModelSource, Session, as_proto


@dataclass(frozen=True)
class ReferenceRuntime:
    install = ""

    def version(self) -> str:
        return str(onnx.__version__)

    def load(self, model: ModelSource) -> Session:
        from onnx.reference import ReferenceEvaluator

        evaluator = ReferenceEvaluator(as_proto(model))
        return lambda feeds: list(evaluator.run(None, feeds))
