"""An `onnx.backend` for graphs of Split, SplitToSequence and Slice.

Constant, Identity, SequenceAt, SequenceLength and initializers run too, since exported graphs and
ONNX's own tests wrap the three operators in them.
"""

from collections.abc import Mapping
from typing import Any

import onnx
from onnx.backend import base

from .compiler import compile_model
from .steps import UnsupportedError, make_step

__all__ = [
    "Backend",
    "PreparedModel",
    "UnsupportedError",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class PreparedModel(base.BackendRep):
    """A compiled graph. Several threads may run it at once."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._program = compile_model(model)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run on a list of inputs, a dict of them by name, or a single array.

        The outputs can be read by position or by name.
        """
        return self._program.run(inputs)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether `prepare` would accept the model."""
        try:
            cls.prepare(model, device)
        except UnsupportedError, ValueError:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Raises UnsupportedError for another operator, and SplitError for an invalid node."""
        cls._require(device)
        if not isinstance(model, onnx.ModelProto):
            raise TypeError(f"model must be an onnx.ModelProto, not {type(model).__name__}")
        return PreparedModel(model)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Run one node, at `opset_version` if that is given and else by the form it has."""
        cls._require(device)
        if isinstance(inputs, Mapping):
            inputs = [inputs.get(name) for name in node.input]
        elif not isinstance(inputs, list | tuple):
            inputs = [inputs]
        outputs = make_step(node, kwargs.get("opset_version"))(*inputs)
        return base.namedtupledict("Outputs", node.output)(*outputs)

    @classmethod
    def _require(cls, device: str) -> None:
        if not cls.supports_device(device):
            raise UnsupportedError(f"onnxsplit runs on the CPU, not on {device!r}")


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
