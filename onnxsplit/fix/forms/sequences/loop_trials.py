"""Trials of a Loop's rewrite.

The rewrite leaves the rest of the body alone, and that may be a whole network. So it is tried on a
stand-in with the same inputs and outputs, whose turns, early exit and items the samples control.
"""

from itertools import product

import numpy as np
from onnx import NodeProto, TensorProto, helper, parser

from ....model import TensorType, attribute_value
from ....samples import generate
from ...rewrite import Task, Trial
from .joins import join_sequence
from .loop_bodies import CollectingLoop
from .readers import Join

_TURNS = ((0, 9), (1, 9), (3, 9), (4, 1))  # the most, and the one that is made the last


def scanned_trial(task: Task, real: CollectingLoop, rank: int | None, count: int) -> Trial:
    trial = _stand_in(task, real, rank or 0, count, ragged_axis=None)
    emit = task.emitter()
    CollectingLoop(trial.old[-1], real.position).scanned(emit, trial.inputs["x"], count)
    trial.new = [trial.old[0], *emit.take()]
    return trial


def joined_trial(
    task: Task, real: CollectingLoop, rank: int | None, join: Join, count: int
) -> Trial:
    rank = abs(join.axis) + 1 if rank is None else rank
    trial = _stand_in(task, real, rank, count, None if join.stacks else join.axis)
    emit, (start, loop) = task.emitter(), trial.old
    whole = join_sequence(emit, loop.output[real.position], join)
    trial.old = [start, loop, *emit.take()]
    trial.outputs = [whole if name == loop.output[real.position] else name for name in loop.output]
    join = join._replace(axis=join.axis % (rank + join.stacks))
    rebuilt = CollectingLoop(loop, real.position)
    emit.identity(rebuilt.joined(emit, trial.inputs["x"], join, count), whole)
    trial.new = [start, *emit.take()]
    return trial


def _stand_in(
    task: Task, real: CollectingLoop, rank: int, count: int, ragged_axis: int | None
) -> Trial:
    items = [f"x{number}" for number in range(count)]
    first = helper.make_node("SequenceConstruct" if items else "SequenceEmpty", items, ["first"])
    loop = _loop(task.record.node, real.position, len(real.appends), ragged_axis is not None)
    scalar = TensorType(TensorProto.INT64, ())
    inputs = {"x": TensorType(TensorProto.FLOAT, (None,) * rank), "most": scalar, "last": scalar}
    inputs |= dict.fromkeys(items, inputs["x"])
    data = [generate(TensorProto.FLOAT, [length] * rank, "numbered") for length in (2, 0)]
    samples = [
        {"x": x, "most": np.array(most), "last": np.array(last)}
        | {name: np.asarray(x - 100 * number) for number, name in enumerate(items, 1)}
        for x, (most, last) in product(data, _TURNS)
    ]
    lengths = {"zero": [0], "one": [1], "axis": [ragged_axis or 0]}
    constants = {"go": np.array(True)} | {name: np.array(n) for name, n in lengths.items()}
    old = [first, loop]
    return Trial(old, [], inputs, list(loop.output), samples, constants)


def _loop(real: NodeProto, position: int, appends: int, is_ragged: bool) -> NodeProto:
    """Each other carried value and scan output counts in a way of its own."""
    carried, count = len(real.input) - 2, len(attribute_value(real, "body").output) - 1
    lines = ["more = Less(i, last)", "f = Cast <to=1> (i)", "n = Reshape(i, one)"]
    lines.append("w0 = Slice(x, zero, n, axis)" if is_ragged else "w0 = Identity(x)")
    for number in range(appends):
        sequence = f"s{number}" if number else f"in{position}"
        longer = f"s{number + 1}" if number + 1 < appends else f"out{position}"
        lines.append(f"w{number + 1} = Add(w{number}, f)")
        lines.append(f"{longer} = SequenceInsert({sequence}, w{number + 1})")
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
