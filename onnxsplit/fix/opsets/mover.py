"""Take a node across the versions of its operator, one step at a time."""

from collections.abc import Iterable, Sequence

from onnx import NodeProto, TensorProto, defs

from ...analysis import Fact, infer_nodes
from ...model import (
    Names,
    TensorType,
    copy_of,
    names_read,
    output_names,
    schema_at,
    subgraphs,
    type_name,
    versions,
)
from ..emit import Emitter
from ..result import FixError
from .bodies import expand, has_body
from .changelog import NO_EFFECT, is_recorded, keeps_meaning, step_across
from .draft import HELPER_OPSET, Draft, default_of, require
from .lone_node import LoneNode


def stays_as_it_is(node: NodeProto, source: int, target: int) -> bool:
    """Whether the node fits the target, and every version on the way means the same."""
    schema = schema_at(node.op_type, target)
    if schema is None:
        return False
    crossed = _crossed(node.op_type, source, target)
    return not crossed or (
        all(keeps_meaning(node.op_type, version, source < target) for version in crossed)
        and all(attribute.name in schema.attributes for attribute in node.attribute)
        and len(node.input) <= schema.max_input
        and len(node.output) <= schema.max_output
    )


def require_types(
    op_type: str, target: int, inputs: Iterable[TensorType], outputs: Iterable[TensorType] = ()
) -> None:
    """Refuse an element type that the operator lacks at the target."""
    schema = defs.get_schema(op_type, target)
    for verb, formals, kinds in (
        ("takes", schema.inputs, inputs),
        ("gives", schema.outputs, outputs),
    ):
        for formal, kind in zip(formals, kinds, strict=False):
            name = f"tensor({TensorProto.DataType.Name(kind.element).lower()})"
            if kind.element and not any(name in allowed for allowed in formal.types):
                raise FixError(f"there {op_type} {verb} no {type_name(kind.element)}")


def move_each(nodes: Sequence[LoneNode], target: int) -> list[list[NodeProto] | FixError]:
    """Each node's equivalent at the target, or why it has none. This calls into onnx's C++ with
    whatever a model holds, so it runs in the child."""
    results: list[list[NodeProto] | FixError] = []
    for lone in nodes:
        try:
            results.append(_Mover(lone, target).move(lone.node, lone.opset))
        except FixError as refusal:
            results.append(refusal)
        except Exception as error:  # the node breaks its own schema
            results.append(FixError(f"it is not a valid {lone.node.op_type} ({error})"))
    return results


def _crossed(op_type: str, source: int, target: int) -> list[int]:
    """The versions whose changes lie between two opsets, in the order that a move meets them."""
    low, high = sorted((source, target))
    return sorted((v for v in versions(op_type) if low < v <= high), reverse=target < source)


class _Mover:
    def __init__(self, lone: LoneNode, target: int) -> None:
        self._target = target
        self._facts = {name: Fact(kind) for name, kind in (lone.types | lone.output_types).items()}
        self._facts |= {name: Fact.of(value) for name, value in lone.constants.items()}
        self._names = Names([*lone.node.input, *lone.node.output])

    def move(self, node: NodeProto, opset: int) -> list[NodeProto]:
        schema = schema_at(node.op_type, opset)
        if schema is None:
            raise FixError(f"{node.op_type} does not exist at the model's opset {opset}")
        emit = Emitter(HELPER_OPSET, self._names, "step")
        draft = Draft(copy_of(node), schema, self._target, self._facts, emit)
        if schema_at(node.op_type, self._target) is None:
            require(has_body(schema), f"{node.op_type} does not exist at opset {self._target}")
            return self._expand(draft)
        if crossed := _crossed(node.op_type, opset, self._target):
            return self._cross(draft, crossed[0], upwards=opset < self._target)
        inputs, outputs = (
            [self._facts.get(name, Fact()).type for name in names]
            for names in (node.input, node.output)
        )
        require_types(node.op_type, self._target, inputs, outputs)
        return [node]

    def _cross(self, draft: Draft, version: int, upwards: bool) -> list[NodeProto]:
        node, far_opset = draft.node, version if upwards else version - 1
        if not is_recorded(node.op_type, version):
            raise FixError(
                f"{node.op_type}-{version} is not known to mean what the one before does"
            )
        _state_changed_defaults(draft, defs.get_schema(node.op_type, far_opset))
        if step := step_across(node.op_type, version, upwards):
            step(draft)
        if draft.expand:
            return self._expand(draft)
        added = draft.emit.take()
        if any(node.output[0] in part.output for part in added):
            return self._move_all(added, HELPER_OPSET, node.output)
        _fit(draft, defs.get_schema(node.op_type, far_opset))
        self._learn(added, HELPER_OPSET)
        moved = self.move(node, far_opset)
        needed = [name for part in moved for name in names_read(part)]
        return self._move_all(added, HELPER_OPSET, needed) + moved

    def _expand(self, draft: Draft) -> list[NodeProto]:
        nodes, opset = expand(draft)
        try:
            return self._move_all(nodes, opset, draft.node.output)
        except FixError as refusal:
            cause = f"written as simpler operators, one cannot move: {refusal.problems[0]}"
            raise type(refusal)(cause) from None

    def _move_all(
        self, nodes: Sequence[NodeProto], opset: int, outputs: Iterable[str]
    ) -> list[NodeProto]:
        """Move what the outputs need. Last first, since a step may leave an input unread."""
        self._learn(nodes, opset)
        moved: list[NodeProto] = []
        needed = set(outputs) - {""}
        for node in reversed(nodes):
            if not needed.isdisjoint(node.output):
                for _, graph in subgraphs(node):  # a branch or a loop in a function body
                    inner = self._move_all(
                        list(map(copy_of, graph.node)), opset, output_names(graph)
                    )
                    graph.ClearField("node")
                    graph.node.extend(inner)
                new = self.move(node, opset)
                needed.update(*map(names_read, new))
                moved[:0] = new
        return moved

    def _learn(self, nodes: Sequence[NodeProto], opset: int) -> None:
        if any(name not in self._facts for node in nodes for name in node.output):
            infer_nodes(nodes, opset, self._facts)


def _state_changed_defaults(draft: Draft, far: defs.OpSchema) -> None:
    for name in draft.schema.attributes.keys() & far.attributes.keys():
        if default_of(draft.schema, name) not in (None, default_of(far, name)):
            draft.set(**{name: draft.get(name)})


def _fit(draft: Draft, far: defs.OpSchema) -> None:
    """Drop what the other version lacks, or refuse if the node uses it."""
    node = draft.node
    for name in [a.name for a in node.attribute if a.name not in far.attributes]:
        value = draft.pop(name)
        require(
            name in NO_EFFECT or value == default_of(draft.schema, name),
            f"there {node.op_type} has no attribute {name}, and without it gives other outputs",
        )
    for names, limit, formals in (
        (node.input, far.max_input, draft.schema.inputs),
        (node.output, far.max_output, draft.schema.outputs),
    ):
        for name, formal in zip(names[limit:], formals[limit:], strict=False):
            require(not name, f"there {node.op_type} has no {formal.name!r}")
        del names[limit:]
