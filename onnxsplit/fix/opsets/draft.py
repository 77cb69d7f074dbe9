"""The node that a step edits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import AttributeProto, NodeProto, defs, helper

from ...analysis import Fact, Facts
from ...model import Array, TensorType, attribute_value, optional_input
from ..emit import Emitter
from ..result import FixError

# Steps write their new nodes in this opset's form. Those then move to the target like any other.
HELPER_OPSET = 18


class NeedsLengthsError(FixError):
    """A refusal that fixed lengths would lift."""


@dataclass
class Draft:
    """A node on its way from one version of its operator, `schema`, to the next or the previous.

    A step edits `node` and may emit nodes that feed it. If it emits the node's first output, the
    emitted nodes replace the node. Setting `expand` replaces it with the schema's function body.
    """

    node: NodeProto
    schema: defs.OpSchema
    target: int
    facts: Facts
    emit: Emitter
    expand: bool = False

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute, or else the schema's default for it, or else `default`."""
        stated = attribute_value(self.node, name, default_of(self.schema, name))
        return default if stated is None else stated

    def pop(self, name: str, default: Any = None) -> Any:
        value = self.get(name, default)
        for attribute in [a for a in self.node.attribute if a.name == name]:
            self.node.attribute.remove(attribute)
        return value

    def set(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            self.pop(name)
            kind = AttributeProto.INTS if value == [] else None
            self.node.attribute.append(helper.make_attribute(name, value, attr_type=kind))

    def input(self, position: int) -> str:
        return optional_input(self.node, position)

    def set_input(self, position: int, name: str) -> None:
        inputs = self.node.input
        inputs.extend([""] * (position + 1 - len(inputs)))
        inputs[position] = name
        while inputs and not inputs[-1]:
            del inputs[-1]

    def type(self, position: int) -> TensorType:
        return self.facts.get(self.input(position), Fact()).type

    def has_elements(self, first_axis: int = 0) -> bool:
        """Whether the data's lengths from that axis on are fixed, and above 0."""
        shape = self.type(0).shape
        return shape is not None and all(isinstance(n, int) and n for n in shape[first_axis:])

    def rank(self, position: int = 0) -> int:
        shape = self.type(position).shape
        if shape is None:
            raise NeedsLengthsError(
                f"the rank of its input {self._formal(position)} is not certain"
            )
        return len(shape)

    def constant(self, position: int) -> Array | None:
        """An input's value, if it is certain. An input with no elements has only one."""
        if self.type(position).shape == (0,):
            return np.zeros(0)
        value: Array | None = self.facts.get(self.input(position), Fact()).value
        return value

    def pop_constant(self, position: int) -> Array | None:
        """Remove an input and return its value, or None if it was absent."""
        value = self.constant(position)
        if value is None and self.input(position):
            raise NeedsLengthsError(
                f"there {self._formal(position)} must be a constant, and it is computed"
            )
        self.set_input(position, "")
        return value

    def tensor(self, value: ArrayLike, dtype: Any) -> str:
        with np.errstate(over="ignore"):  # float16 has only infinity for the largest float
            array = np.asarray(value).astype(dtype)
        return self.emit.constant(array)

    def tensor_like(self, value: ArrayLike, position: int = 0) -> str:
        """A constant with the element type of an input."""
        if element := self.type(position).element:
            return self.tensor(value, helper.tensor_dtype_to_np_dtype(element))
        return self.emit.node("CastLike", [self.tensor(value, np.float32), self.input(position)])

    def finish(self, op_type: str, *inputs: str, **attributes: Any) -> None:
        """Emit the node that makes the first output."""
        self.emit.node(op_type, inputs, self.node.output[:1], **attributes)

    def _formal(self, position: int) -> str:
        return repr(self.schema.inputs[min(position, len(self.schema.inputs) - 1)].name)


def unchanged(draft: Draft) -> None:
    """The text or onnxruntime's kernel changed, but not the meaning. The node is still tried."""


def use_body(draft: Draft) -> None:
    draft.expand = True


class Step(NamedTuple):
    """How a node crosses into a version of its operator, and how it goes back.

    In a direction with no function, a node that fits both versions means the same in both.
    """

    up: Callable[[Draft], None] | None = None
    down: Callable[[Draft], None] | None = None


def default_of(schema: defs.OpSchema, name: str) -> Any:
    declared = schema.attributes.get(name)
    if declared is None or not declared.default_value.type:
        return None
    return helper.get_attribute_value(declared.default_value)


def require(condition: object, reason: str) -> None:
    if not condition:
        raise FixError(reason)
