"""Find the equivalent of each node of a model at another opset."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from onnx import FunctionProto, NodeProto

from ...analysis import Analysis, CallsDifferError, NodeRecord, UnboundError
from ...model import Names, subgraphs, without_attributes
from ...operators import is_op
from ..result import FixError
from ..rewrite import Rewrite, emitter_for
from .bodies import with_fresh_names
from .lone_node import LoneNode
from .mover import move_each, require_types, stays_as_it_is


@dataclass
class Conversion:
    """The `nodes` that stand for `lone` at the target, and so for each of the alike `records`."""

    lone: LoneNode
    records: list[NodeRecord] = field(default_factory=list)
    nodes: list[NodeProto] = field(default_factory=list)

    @property
    def is_rewritten(self) -> bool:
        """Whether there is more to it than dropping attributes that have no effect."""
        kept = {attribute.name for node in self.nodes for attribute in node.attribute}
        dropped = {attribute.name for attribute in self.lone.node.attribute} - kept
        return self.nodes != [without_attributes(self.lone.node, *dropped)]

    def rewrites(self, names: Names, opset: int) -> Iterator[Rewrite]:
        """The nodes under the names of each record, unless it stays as it is."""
        old = self.lone.node
        for record in self.records:
            own = record.node
            is_whole = (len(old.input), len(old.output)) == (len(own.input), len(own.output))
            if self.nodes != [old] or not is_whole:
                outer = dict(zip(old.input, own.input, strict=False))
                outer |= zip(old.output, own.output, strict=False)
                emit = emitter_for(record, names, opset)
                emit.nodes = with_fresh_names(self.nodes, outer | {"": ""}, emit)
                yield Rewrite({record: emit.take(own)}, "")


class MovePlan:
    """What the move of every node but Split and Slice takes. Nothing in it has been run yet."""

    def __init__(self, analysis: Analysis, opset: int) -> None:
        self.conversions: list[Conversion] = []
        self.refusals: list[tuple[NodeRecord, Exception]] = []
        self.shared: dict[int, FunctionProto] = {}  # these need a copy for each kind of call
        alike: dict[Hashable, Conversion] = {}
        for record in (r for r in analysis.records if not is_op(r.node, "Split", "Slice")):
            try:
                if lone := _needing_work(record, analysis, opset):
                    alike.setdefault(lone.key, Conversion(lone)).records.append(record)
            except CallsDifferError as error:
                self.shared[id(error.function)] = error.function
            except (FixError, UnboundError) as error:
                self.refusals.append((record, error))
        if alike and not self.shared:
            self._convert(list(alike.values()), analysis, opset)

    def refuse(self, conversion: Conversion, cause: FixError) -> None:
        self.refusals += [(record, cause) for record in conversion.records]

    def _convert(self, conversions: list[Conversion], analysis: Analysis, opset: int) -> None:
        outcome = analysis.child.call(move_each, [each.lone for each in conversions], opset)
        if outcome.value is None:
            raise FixError(f"model: cannot move to opset {opset}: its process {outcome.message}")
        for conversion, result in zip(conversions, outcome.value, strict=True):
            if isinstance(result, FixError):
                self.refuse(conversion, result)
            elif not any(subgraphs(conversion.records[0].node)):
                conversion.nodes = result
                self.conversions.append(conversion)
            elif result != [conversion.lone.node]:
                self.refuse(
                    conversion, FixError("it has a graph of its own, and another form there")
                )


def _needing_work(record: NodeRecord, analysis: Analysis, opset: int) -> LoneNode | None:
    node, source = record.node, record.scope.opset
    if not stays_as_it_is(node, source, opset):
        return LoneNode.of(record, analysis)
    if opset != source:
        inputs = map(record.type, range(len(node.input)))
        outputs = (record.output_fact(i).type for i in range(len(node.output)))
        require_types(node.op_type, opset, inputs, outputs)
    return None
