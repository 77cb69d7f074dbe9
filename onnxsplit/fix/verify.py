"""Verify a fixed model: onnx's full checker, then its outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from onnx import ModelProto, NodeProto, helper

from ..child import Child, plain_message
from ..model import Progress, is_random, scopes
from .comparison import Comparison
from .protos import copy_of
from .result import FixError, FixReport
from .samples import Lengths
from .store import Store


@dataclass
class Verifier:
    """Adds to `report` what was verified and what could not be."""

    child: Child
    store: Store
    original: ModelProto
    fixed: ModelProto
    report: FixReport
    progress: Progress

    def verify(self, given: Mapping[str, Any], lengths: Lengths, converted: bool) -> Path:
        """Save the fixed model in the store, and return its path. Raises if it fails."""
        self.progress("Running onnx's checker", 0, 1)
        staged = self.store.save(self.fixed, "fixed.onnx")
        fault = self._checker_error(staged)
        if not fault:
            self.report.verified.insert(0, "onnx's full checker passes")
        elif fault != self._checker_error(self._saved_original):
            raise _invalid("the result would not be valid", fault)
        if self.report.changes or fault:
            seeded = _seeded(self.fixed)
            after = staged if seeded is self.fixed else self.store.save(seeded, "seeded.onnx")
            comparison = Comparison(
                self.child, self.original.graph, self._saved_original, after, converted, self.report
            )
            comparison.run(given, lengths, self.progress)
            if fault:
                self._tolerate(fault, comparison.result_runs)
        return staged

    def _tolerate(self, fault: str, result_runs: bool) -> None:
        """Published models that run well often break some rule of another operator."""
        if not result_runs:
            what = "it has a fault that fix does not repair, and onnxruntime did not run the result"
            raise _invalid(what, fault)
        self.report.warnings.append(
            "onnxruntime runs the result, but it fails onnx's full checker just as the original "
            f"does, and the checker looks no further: {plain_message(fault)}"
        )

    @cached_property
    def _saved_original(self) -> Path:
        return self.store.save(_seeded(self.original), "original.onnx")

    def _checker_error(self, path: Path) -> str:
        outcome = self.child.call("onnxsplit.fix.runs:full_check", str(path))
        return "" if outcome.ok else outcome.message or outcome.exception


def _invalid(what: str, fault: str) -> FixError:
    message = f"model: {what}; onnx's full checker says: {plain_message(fault)}"
    return FixError(message, code="invalid")


def _seeded(model: ModelProto) -> ModelProto:
    """The model, or a copy in which its random operators repeat themselves."""
    if _unseeded(model):
        model = copy_of(model)
        for node in _unseeded(model):
            seed = 1 if node.op_type == "Dropout" else 1.0
            node.attribute.append(helper.make_attribute("seed", seed))
    return model


def _unseeded(model: ModelProto) -> list[NodeProto]:
    return [
        node
        for scope in scopes(model)
        for node in scope.body.node
        if is_random(node) and all(attribute.name != "seed" for attribute in node.attribute)
    ]
