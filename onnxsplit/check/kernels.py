"""Run any single node in onnxruntime. This runs in the child."""

from collections.abc import Hashable
from typing import Any

from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ..child import runtime
from ..model import element_type
from ..model.flatten import FlatModel
from ..operators import model_opsets
from .case import renamed

# Whether it is a sequence, the element type, and the rank.
_Signature = tuple[bool, int, int] | None


class Kernels:
    """One session for each kind of node. Weights are inputs, so most nodes share a session."""

    def __init__(self, flat: FlatModel) -> None:
        self._flat = flat
        self._opsets = model_opsets(flat.proto)
        self._opsets[""] = min(self._opsets.get("", 1), runtime.newest_opset())
        self._sessions: dict[Hashable, runtime.Session | str] = {}

    def run(self, node: NodeProto, inputs: list[Any]) -> list[Any]:
        """One result for each output, with None for a blank one.

        Raises `NotImplementedError` if onnxruntime cannot load the node.
        """
        signatures = tuple(_signature(value, inputs) for value in inputs)
        attributes = tuple(attribute.SerializeToString() for attribute in node.attribute)
        key = node.domain, node.op_type, attributes, signatures, tuple(map(bool, node.output))
        if key not in self._sessions:
            self._sessions[key] = self._load(node, signatures)
        session = self._sessions[key]
        if isinstance(session, str):
            raise NotImplementedError(session)
        results = iter(session.run({f"x{i}": v for i, v in enumerate(inputs) if v is not None}))
        return [next(results) if name else None for name in node.output]

    def _load(self, source: NodeProto, signatures: tuple[_Signature, ...]) -> runtime.Session | str:
        node = renamed(source)
        for attribute in node.attribute:
            if attribute.HasField("t"):
                attribute.t.CopyFrom(numpy_helper.from_array(self._flat.read(attribute.t)))
        inputs = [_declare(f"x{i}", *kind) for i, kind in enumerate(signatures) if kind]
        outputs = [ValueInfoProto(name=name) for name in node.output if name]
        opsets = {domain: self._opsets[domain] for domain in ("", node.domain)}
        model = runtime.model_of(helper.make_graph([node], "step", inputs, outputs), opsets)
        try:
            return runtime.Session(model.SerializeToString())
        except Exception as error:
            return str(error)


def _signature(value: Any, inputs: list[Any]) -> _Signature:
    if not isinstance(value, list):
        return None if value is None else (False, element_type(value.dtype), value.ndim)
    # An empty list has no type, so it takes that of the tensor that is being inserted.
    sample = next((v for v in (*value[:1], *inputs) if hasattr(v, "dtype")), None)
    return True, TensorProto.FLOAT if sample is None else element_type(sample.dtype), 0


def _declare(name: str, is_sequence: bool, element: int, rank: int) -> ValueInfoProto:
    if is_sequence:
        return helper.make_tensor_sequence_value_info(name, element, None)
    return helper.make_tensor_value_info(name, element, [None] * rank)
