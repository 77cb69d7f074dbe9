"""Rebuild a Loop that appends one item in each turn, so that the item is a scan output."""

from collections.abc import Collection
from itertools import product

import numpy as np
from onnx import NodeProto, TensorProto, helper, parser

from ....model import TensorType, attribute_value, copy_of
from ....operators import is_op
from ....samples import generate
from ...emit import Emitter
from ...rewrite import Trial
from .carrying import refill

_TURNS = ((0, 9), (1, 9), (3, 9), (4, 1))  # the most, and the one that is made the last


def scan(
    emit: Emitter,
    old: NodeProto,
    position: int,
    links: Collection[str],
    item: TensorType,
    count: int,
) -> None:
    """`links` are the body's values of the sequence. The rows follow the `count` first items."""
    loop = copy_of(old)
    body = attribute_value(loop, "body")
    nodes = [copy_of(node) for node in body.node]
    chain = [node for node in nodes if any(name in links for name in node.output)]
    row = emit.node("Identity", [next(n.input[1] for n in chain if is_op(n, "SequenceInsert"))])
    refill(body, [*(node for node in nodes if node not in chain), *emit.take()], links)
    first, sequence, rows = loop.input[2 + position], loop.output[position], emit.fresh("rows")
    del loop.input[2 + position], body.input[2 + position]
    del loop.output[position], body.output[1 + position]
    loop.output.extend([""] * (len(body.output) - 1 - len(loop.output)) + [rows])
    body.output.append(item._replace(shape=item.shape and (None,) * len(item.shape)).declare(row))
    emit.nodes.append(loop)
    longer = emit.node("SplitToSequence", [rows], axis=0, keepdims=0)
    for number in reversed(range(count)):
        front = emit.node("SequenceAt", [first, emit.scalar(number)])
        longer = emit.node("SequenceInsert", [longer, front, emit.scalar(0)])
    emit.nodes[-1].output[0] = sequence


def scan_trial(emit: Emitter, real: NodeProto, position: int, rank: int, count: int) -> Trial:
    """The rest of the body stays, and may be a whole network. So a stand-in takes its place, with
    the same inputs and outputs, whose turns, early exit and items the samples control."""
    items = [f"x{number}" for number in range(count)]
    first = helper.make_node("SequenceConstruct" if items else "SequenceEmpty", items, ["first"])
    loop, kind = _stand_in(real, position), TensorType(TensorProto.FLOAT, (None,) * rank)
    scan(emit, loop, position, [f"out{position}"], kind, count)
    inputs = dict.fromkeys(["x", *items], kind)
    inputs |= dict.fromkeys(["most", "last"], TensorType(TensorProto.INT64, ()))
    data = [generate(TensorProto.FLOAT, [length] * rank, "numbered") for length in (2, 0)]
    samples = [
        {"x": x, "most": np.array(most), "last": np.array(last)}
        | {name: np.asarray(x - 100 * number) for number, name in enumerate(items, 1)}
        for x, (most, last) in product(data, _TURNS)
    ]
    new = [first, *emit.take()]
    return Trial([first, loop], new, inputs, list(loop.output), samples, {"go": np.array(True)})


def _stand_in(real: NodeProto, position: int) -> NodeProto:
    """Each other carried value and scan output counts in a way of its own."""
    carried, count = len(real.input) - 2, len(attribute_value(real, "body").output) - 1
    lines = ["more = Less(i, last)", "f = Cast <to=1> (i)", "item = Add(x, f)"]
    lines.append(f"out{position} = SequenceInsert(in{position}, item)")
    for other in (other for other in range(count) if other != position):
        lines.append(f"k{other} = Constant <value = int64 {{{other + 1}}}> ()")
        lines.append(f"out{other} = Add({f'in{other}' if other < carried else 'i'}, k{other})")
    kinds = ["seq(float[])" if other == position else "int64" for other in range(count)]
    starts = ", ".join("first" if other == position else "most" for other in range(carried))
    taken = ", ".join(f"{kind} in{other}" for other, kind in enumerate(kinds[:carried]))
    given = ", ".join(f"{kind} out{other}" for other, kind in enumerate(kinds))
    results = ", ".join(f"y{other}" for other in range(count))
    body = f"turn (int64 i, bool going, {taken}) => (bool more, {given}) {{ {' '.join(lines)} }}"
    return parser.parse_node(f"{results} = Loop(most, go, {starts}) <body = {body}>")
