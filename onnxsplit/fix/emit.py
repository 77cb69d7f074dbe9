"""Write new nodes in the form of an opset.

Which form an opset takes is learnt by trying each against `prepare_node`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, defs, helper, numpy_helper

from ..model import BOUNDS, Array, Names, TensorType, as_text, form_error
from .result import DeclinedError

type Index = int | str  # a number, or the name of an int64 tensor of shape (1,)
type Indices = Sequence[int] | str  # numbers, or the name of a 1-D integer tensor

END = 2**63 - 1
_INT64_CONSTANT_OPSET = 9
_NEGATIVE_AXIS_OPSET = 11


def allows(opset: int, op_type: str, inputs: int, **attributes: Any) -> bool:
    """Whether a node with that many inputs and these attributes is legal at the opset."""
    node = helper.make_node(op_type, ["x"] * inputs, ["y"], **attributes)
    return form_error(node, opset) is None


def takes_sizes_attribute(opset: int) -> bool:
    return allows(opset, "Split", 1, split=[1])


def portable_axis(axis: int, rank: int | None, opset: int) -> int:
    """Runtimes of the opsets before 11 need not know negative axes."""
    return axis + rank if axis < 0 and rank and opset < _NEGATIVE_AXIS_OPSET else axis


class Emitter:
    """Collects the nodes that replace one node. Their names start with `stem`."""

    def __init__(self, opset: int, names: Names, stem: str) -> None:
        self.opset, self.names, self.stem = opset, names, stem
        self.nodes: list[NodeProto] = []
        self._constants: dict[tuple[int, ...], str] = {}

    def fresh(self, hint: str) -> str:
        return self.names.fresh(f"{self.stem}/{hint}")

    def node(
        self, op_type: str, inputs: Sequence[str], outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        """Add a node, and return its first output, which gets a name unless one is given."""
        name = self.fresh(op_type)
        outputs = outputs or [self.names.fresh(f"{name}_output")]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, name, **attributes))
        return outputs[0]

    def constant(self, value: Array, output: str = "") -> str:
        if value.dtype.kind != "f" and self.opset < _INT64_CONSTANT_OPSET:
            raise DeclinedError(
                f"its lengths are not fixed, and opset {self.opset} cannot compute them"
            )
        return self.node(
            "Constant", [], [output] * bool(output), value=numpy_helper.from_array(value)
        )

    def tensor(self, value: Index | Indices) -> str:
        if isinstance(value, str):
            return value
        key = (value,) if isinstance(value, int) else tuple(value)
        if key not in self._constants:
            self._constants[key] = self.constant(np.array(key, np.int64))
        return self._constants[key]

    def scalar(self, value: int) -> str:
        return self.constant(np.array(value, np.int64))

    def identity(self, data: str, output: str) -> None:
        """The editor leaves this node out again, unless `output` is an output of its graph."""
        self.node("Identity", [data], [output])

    def vector(self, items: Sequence[Index]) -> Indices:
        numbers = [item for item in items if isinstance(item, int)]
        if len(numbers) == len(items):
            return numbers
        tensors = [self.tensor(item) for item in items]
        return tensors[0] if len(tensors) == 1 else self.node("Concat", tensors, axis=0)

    def arithmetic(self, op_type: str, left: Index, right: Index) -> Index:
        """Add, Sub, Mul or Div, with no node where the result is known."""
        if op_type == "Add" and isinstance(left, int) and isinstance(right, int):
            return left + right
        if right == (0 if op_type in ("Add", "Sub") else 1):
            return left
        if op_type == "Add" and left == 0:
            return right
        return self.node(op_type, [self.tensor(left), self.tensor(right)])

    def as_int64(self, name: str, element: int) -> str:
        if element == TensorProto.INT64:
            return name
        return self.node("Cast", [name], to=TensorProto.INT64)

    def as_indices(self, name: str, kind: TensorType) -> str:
        """Sizes or bounds of any integer type and rank, as a vector of int64."""
        if kind.rank not in (None, 1):
            name = self.node("Reshape", [name, self.tensor(-1)])
        return self.as_int64(name, kind.element)

    def item(self, vector: Indices, position: int) -> Index:
        if isinstance(vector, str):
            return self.node("Gather", [vector, self.tensor(position)])
        return vector[position]

    def length(self, data: str, axis: int) -> str:
        return self.cut(self.node("Shape", [data]), 0, axis, _after(axis))

    def magnitude(self, value: Index) -> str:
        return self.node("Abs", [self.tensor(value)])

    def checked_zero(self, error: Index) -> str:
        """A 0 of shape (1,), from a Reshape that fails unless `error`, which is not negative, is 0.

        Add it to a bound. A check on the data itself would pass whenever the data is empty, and
        onnxruntime's optimiser rewrites a Reshape whose shape comes from a Concat.
        """
        return self.node("Reshape", [self.tensor(0), self.tensor(self.arithmetic("Add", error, 1))])

    def checked_positive(self, length: Index) -> str:
        """A 0 of shape (1,), which fails if the length is 0."""
        is_empty = self.node("Equal", [self.tensor(length), self.tensor(0)])
        return self.checked_zero(self.as_int64(is_empty, TensorProto.BOOL))

    def cut(self, data: str, axis: int, start: Index, end: Index, output: str = "") -> str:
        bounds = {"starts": self.vector([start]), "ends": self.vector([end]), "axes": [axis]}
        return self.slice(data, bounds, output)

    def slice(self, data: str, bounds: Mapping[str, Indices], output: str = "") -> str:
        outputs = [output] if output else []
        if allows(self.opset, "Slice", 3):
            count = max(map(BOUNDS.index, bounds)) + 1
            inputs = [self.tensor(bounds[key]) if key in bounds else "" for key in BOUNDS[:count]]
            return self.node("Slice", [data, *inputs], outputs)
        if any(isinstance(value, str) for value in bounds.values()):
            raise DeclinedError(
                f"its bounds are not fixed, and opset {self.opset} takes only numbers"
            )
        if any(step != 1 for step in bounds.get("steps", ())):
            raise DeclinedError(f"it has steps, which Slice lacks at opset {self.opset}")
        output = self.node("Slice", [data], outputs)
        self.nodes[-1].attribute.extend(
            helper.make_attribute(key, value, attr_type=AttributeProto.INTS)
            for key, value in bounds.items()
            if key != "steps"
        )
        return output

    def split(self, data: str, axis: int, sizes: Indices, outputs: Sequence[str]) -> None:
        if takes_sizes_attribute(self.opset):
            if isinstance(sizes, str):
                raise DeclinedError(
                    f"its sizes are not fixed, and opset {self.opset} takes only numbers"
                )
            self.node("Split", [data], outputs, axis=axis, split=sizes)
        else:
            self.node("Split", [data, self.tensor(sizes)], outputs, axis=axis)

    def squeeze(self, data: str, axis: int, output: str) -> None:
        if "axes" in defs.get_schema("Squeeze", self.opset).attributes:
            self.node("Squeeze", [data], [output], axes=[axis])
        else:
            self.node("Squeeze", [data, self.tensor(axis)], [output])

    def unsqueeze(self, data: str, axis: int) -> str:
        if "axes" in defs.get_schema("Unsqueeze", self.opset).attributes:
            return self.node("Unsqueeze", [data], axes=[axis])
        return self.node("Unsqueeze", [data, self.tensor(axis)])

    def take(self, old: NodeProto | None = None, outputs: Iterable[str] = ()) -> list[NodeProto]:
        """Hand over the nodes so far. Those that make `outputs` are the heirs of `old`."""
        nodes, self.nodes = self.nodes, []
        if old is not None:
            wanted = set(outputs or old.output)
            _inherit(old, [node for node in nodes if not wanted.isdisjoint(node.output)])
        return nodes


def _inherit(old: NodeProto, heirs: list[NodeProto]) -> None:
    """Each heir gets the old node's annotations, and the first its name too."""
    for heir in heirs:
        heir.ClearField("metadata_props")
        heir.metadata_props.extend(old.metadata_props)
        if old.doc_string:
            heir.doc_string = old.doc_string
    if heirs and old.name:
        heirs[0].name = as_text(old.name)


def _after(axis: int) -> int:
    return END if axis == -1 else axis + 1
