"""What a Split means, in the terms that its forms need."""

from functools import cached_property

from onnx import NodeProto, TensorProto

from ...model import attribute_value, counted, listing, optional_input, type_name
from ..emit import Index, Indices, portable_axis
from ..result import FixError
from ..rewrite import Rewrite, Task

_MAX_OUTPUTS = 2**16


class SplitParts:
    """A Split with every part named, and an emitter for what replaces it."""

    def __init__(self, task: Task) -> None:
        self.record, self.emit = task.record, task.emitter()
        self.node = node = task.record.bound()
        self.count: int = attribute_value(node, "num_outputs", len(node.output))
        if self.count > max(_MAX_OUTPUTS, len(node.output)):
            raise FixError(f"num_outputs={self.count} leaves too many omitted outputs to name")
        self.used = [*node.output, *[""] * (self.count - len(node.output))]
        self.data, self.type = node.input[0], task.record.type(0)
        self.cut = task.record.cut().with_all_outputs()
        written = attribute_value(node, "axis", 0)
        self.axis: int = portable_axis(written, self.type.rank, self.emit.opset)
        if task.wants("plain", "target") and self.cut.axis is not None:
            self.axis = self.cut.axis
        self._is_for_target = task.wants("target")
        self.has_sizes = self.cut.equal_parts is None
        # Without `num_outputs`, equal parts must divide the length.
        self.rounds_up = not self.has_sizes and attribute_value(node, "num_outputs") is not None

    @cached_property
    def outputs(self) -> list[str]:
        return [name or self.emit.fresh(f"unused_{i}") for i, name in enumerate(self.used)]

    @property
    def fixed_sizes(self) -> list[int] | None:
        return self.cut.sizes

    @property
    def is_sure_to_fit(self) -> bool:
        """Whether the Split can never fail, so that what replaces it needs no check."""
        if self.fixed_sizes is not None:
            return isinstance(self.cut.length, int)
        return not self.has_sizes and self.count <= (2 if self.rounds_up else 1)

    @cached_property
    def given_sizes(self) -> str:
        """The sizes that only a run knows, as a vector of int64."""
        return self.emit.as_indices(self.node.input[1], self.record.type(1))

    @property
    def known_sizes(self) -> list[int | None]:
        """Each size that is a constant, even if the others are computed."""
        if self.fixed_sizes is not None:
            return list(self.fixed_sizes)
        partial = self.record.fact(1).partial if self.has_sizes else None
        if partial is None or partial.size != self.count:
            return [None] * self.count
        return [size if isinstance(size, int) else None for size in partial.flat]

    @cached_property
    def length(self) -> Index:
        fixed = self.cut.length
        return fixed if isinstance(fixed, int) else self.emit.length(self.data, self.axis)

    @cached_property
    def chunk(self) -> Index:
        """The length of all parts but the last, for a Split with no sizes."""
        padded = self.emit.arithmetic("Add", self.length, (self.count - 1) * self.rounds_up)
        return self.emit.arithmetic("Div", padded, self.count)

    @cached_property
    def last(self) -> Index:
        """What the other parts leave for the last one. It is negative where the Split fails."""
        others = self.emit.arithmetic("Mul", self.chunk, self.count - 1)
        return self.emit.arithmetic("Sub", self.length, others)

    def as_split(self, sizes: Indices, detail: str = "") -> Rewrite:
        self.emit.split(self.data, self.axis, sizes, self.outputs)
        form = "an input" if len(self.emit.nodes[-1].input) > 1 else "an attribute"
        changes = [f"{self.old_form} -> {detail or describe_sizes(sizes)} as {form}"]
        is_the_point = self._is_for_target or self.old_form == f"sizes as {form}"
        if attribute_value(self.node, "axis") != self.axis and is_the_point:
            changes.insert(0, f"axis {self.axis} written out")
        return self.rewrite("; ".join(changes))

    def rewrite(self, message: str, lapse: str = "") -> Rewrite:
        """Hand over the nodes that have been emitted."""
        nodes = self.emit.take(self.record.node)
        if "" in self.used and any(node.op_type == "Split" for node in nodes):
            message = "; ".join(filter(None, (message, named(self.used.count("")))))
        return Rewrite({self.record: nodes}, message, lapse)

    @property
    def old_form(self) -> str:
        return " and ".join(_old_forms(self.node, self.record.type(1).element)) or "no sizes"


def _old_forms(node: NodeProto, element: int) -> list[str]:
    forms = ["sizes as an attribute"] * (attribute_value(node, "split") is not None)
    if optional_input(node, 1):
        kind = "" if element in (0, TensorProto.INT64) else f"{type_name(element)} "
        forms.append(f"{kind}sizes as an input")
    if count := attribute_value(node, "num_outputs"):
        forms.append(f"num_outputs={count}")
    return forms


def describe_sizes(sizes: Indices | None) -> str:
    is_fixed = sizes is not None and not isinstance(sizes, str)
    return f"sizes {listing(sizes or ())}" if is_fixed else "sizes computed in the graph"


def named(count: int) -> str:
    return f"named {counted(count, 'blank or omitted output')}"
