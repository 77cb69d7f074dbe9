"""Join tensors as ConcatFromSequence does, and choose between two ways to."""

from collections.abc import Sequence

from onnx import GraphProto, ValueInfoProto, helper

from ...emit import Emitter
from .readers import Join


def concatenate(emit: Emitter, names: Sequence[str], join: Join, output: str = "") -> str:
    pieces = [emit.unsqueeze(name, join.axis) if join.stacks else name for name in names]
    if len(pieces) == 1 and not output:
        return pieces[0]
    return emit.node("Concat", pieces, [output] * bool(output), axis=join.axis)


def join_sequence(emit: Emitter, sequence: str, join: Join) -> str:
    return emit.node("ConcatFromSequence", [sequence], axis=join.axis, new_axis=int(join.stacks))


def branch_of(emit: Emitter) -> Emitter:
    return Emitter(emit.opset, emit.names, emit.stem)


def if_else(emit: Emitter, condition: str, then: Emitter, otherwise: Emitter, output: str) -> None:
    """The last node of each branch makes its result."""

    def graph(branch: Emitter) -> GraphProto:
        result = ValueInfoProto(name=branch.nodes[-1].output[0])
        return helper.make_graph(branch.take(), emit.fresh("branch"), [], [result])

    emit.node("If", [condition], [output], then_branch=graph(then), else_branch=graph(otherwise))
