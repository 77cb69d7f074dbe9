"""Write new nodes in the form of an opset.

Which form an opset takes is learnt by trying each against `prepare_node`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, defs, helper, numpy_helper

from ..model import BOUNDS, as_text, form_error
from .result import FixError

Index: TypeAlias = int | str  # a number, or the name of an int64 tensor of shape (1,)
Indices: TypeAlias = Sequence[int] | str  # numbers, or the name of a 1-D integer tensor

END = 2**63 - 1
_INT64_CONSTANT_OPSET = 9
_NEGATIVE_AXIS_OPSET = 11


class Names:
    """Hands out names that the model does not use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._tries: Counter[str] = Counter()

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._tries[wish] += 1
            name = f"{wish}_{self._tries[wish]}"
        self._taken.add(name)
        return name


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

    def tensor(self, value: Index | Indices) -> str:
        if isinstance(value, str):
            return value
        if self.opset < _INT64_CONSTANT_OPSET:
            raise FixError(f"its lengths are not fixed, and opset {self.opset} cannot compute them")
        key = (value,) if isinstance(value, int) else tuple(value)
        if key not in self._constants:
            tensor = numpy_helper.from_array(np.array(key, np.int64))
            self._constants[key] = self.node("Constant", [], value=tensor)
        return self._constants[key]

    def scalar(self, value: int) -> str:
        return self.node("Constant", [], value=numpy_helper.from_array(np.array(value, np.int64)))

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
        return self.node(op_type, [self.tensor(left), self.tensor(right)])

    def as_int64(self, name: str, element: int) -> str:
        if element == TensorProto.INT64:
            return name
        return self.node("Cast", [name], to=TensorProto.INT64)

    def item(self, vector: Indices, position: int) -> Index:
        if isinstance(vector, str):
            return self.node("Gather", [vector, self.tensor(position)])
        return vector[position]

    def length(self, data: str, axis: int) -> str:
        return self.cut(self.node("Shape", [data]), 0, axis, _after(axis))

    def require_length(self, data: str, rank: int | None, axis: int, length: Index) -> str:
        """The data, through a Reshape that fails unless the axis has that length."""
        if rank is not None:
            dims: list[Index] = [0] * rank  # 0 copies the input's length
            dims[axis] = length
        else:
            shape = self.node("Shape", [data])
            dims = [self.cut(shape, 0, 0, axis), length, self.cut(shape, 0, _after(axis), END)]
        return self.node("Reshape", [data, self.tensor(self.vector(dims))])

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
            raise FixError(f"its bounds are not fixed, and opset {self.opset} takes only numbers")
        if any(step != 1 for step in bounds.get("steps", ())):
            raise FixError(f"it has steps, which Slice lacks at opset {self.opset}")
        output = self.node("Slice", [data], outputs)
        self.nodes[-1].attribute.extend(
            helper.make_attribute(key, value, attr_type=AttributeProto.INTS)
            for key, value in bounds.items()
            if key != "steps"
        )
        return output

    def split(self, data: str, axis: int, sizes: Indices, outputs: Sequence[str]) -> None:
        if takes_sizes_attribute(self.opset):
            self.node("Split", [data], outputs, axis=axis, split=sizes)
        else:
            self.node("Split", [data, self.tensor(sizes)], outputs, axis=axis)

    def squeeze(self, data: str, axis: int, output: str) -> None:
        if "axes" in defs.get_schema("Squeeze", self.opset).attributes:
            self.node("Squeeze", [data], [output], axes=[axis])
        else:
            self.node("Squeeze", [data, self.tensor(axis)], [output])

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
