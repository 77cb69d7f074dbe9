"""If, Loop, Scan and SequenceMap, stepped from Python so that their bodies can be watched."""

import itertools
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import GraphProto, NodeProto

from ..model import attribute_value
from .values import Origin, Value

MAX_ITERATIONS = 10_000

Steps: TypeAlias = Generator[Any, None, list[Value]]
RunBody: TypeAlias = Callable[[GraphProto, Sequence[Value]], Steps]


class TooLongError(Exception):
    def __init__(self) -> None:
        super().__init__(f"it takes more than {MAX_ITERATIONS} iterations")


def run_if(node: NodeProto, inputs: list[Any], run_body: RunBody) -> Steps:
    (condition,) = inputs
    branch = attribute_value(node, "then_branch" if condition.data.item() else "else_branch")
    outputs = yield from run_body(branch, [])
    return _decided_by(condition.origin, outputs)


def run_loop(node: NodeProto, inputs: list[Any], run_body: RunBody) -> Steps:
    trips, condition, *state = inputs
    body = attribute_value(node, "body")
    going = condition or Value(np.array(True), Origin.CONSTANT)
    rows = []
    for step in range(trips.data.item()) if trips else itertools.count():
        if not going.data.item():
            break
        if step == MAX_ITERATIONS:
            raise TooLongError
        counter = Value(np.array(step, np.int64), Origin.REAL)
        going, *outputs = yield from run_body(body, [counter, going, *state])
        state, row = outputs[: len(state)], outputs[len(state) :]
        rows.append(row)
    origin = max(going.origin, trips.origin if trips else Origin.CONSTANT)
    return _decided_by(origin, [*state, *(_stack(column) for column in zip(*rows, strict=True))])


def run_scan(node: NodeProto, inputs: list[Any], run_body: RunBody) -> Steps:
    carried = len(inputs) - attribute_value(node, "num_scan_inputs")
    state = inputs[:carried]
    scanned = [
        Value(np.moveaxis(value.data, axis, 0)[::step], value.origin)
        for value, (axis, step) in zip(inputs[carried:], _scan_layout(node, "input"), strict=False)
    ]
    if len(scanned[0].data) > MAX_ITERATIONS:
        raise TooLongError
    body, rows = attribute_value(node, "body"), []
    for step in range(len(scanned[0].data)):
        items = [Value(value.data[step, ...], value.origin) for value in scanned]
        outputs = yield from run_body(body, [*state, *items])
        state = outputs[:carried]
        rows.append(outputs[carried:])
    columns = zip(zip(*rows, strict=True), _scan_layout(node, "output"), strict=False)
    return [*state, *(_stack(column[::step], axis) for column, (axis, step) in columns)]


def run_sequence_map(node: NodeProto, inputs: list[Any], run_body: RunBody) -> Steps:
    body, rows = attribute_value(node, "body"), []
    for step in range(len(inputs[0].data)):
        items = [Value(v.data[step], v.origin) if isinstance(v.data, list) else v for v in inputs]
        rows.append((yield from run_body(body, items)))
    return [_gather(column) for column in zip(*rows, strict=True)]


CONTROL_FLOW = {"If": run_if, "Loop": run_loop, "Scan": run_scan, "SequenceMap": run_sequence_map}


def _scan_layout(node: NodeProto, side: str) -> list[tuple[int, int]]:
    """The axis and step of each scanned input or output."""
    zeros = [0] * max(len(node.input), len(node.output))
    axes = attribute_value(node, f"scan_{side}_axes", zeros)
    directions = attribute_value(node, f"scan_{side}_directions", zeros)
    return [(axis, -1 if back else 1) for axis, back in zip(axes, directions, strict=False)]


def _gather(column: Sequence[Value]) -> Value:
    return Value([value.data for value in column], max(value.origin for value in column))


def _stack(column: Sequence[Value], axis: int = 0) -> Value:
    items, origin = _gather(column)
    return Value(np.stack(items, axis), origin)


def _decided_by(origin: Origin, outputs: list[Value]) -> list[Value]:
    """A condition or trip count decides the shapes of the outputs as well as their values."""
    floor = Origin.GENERATED_SHAPE if origin >= Origin.GENERATED else origin
    return [Value(value.data, max(value.origin, floor)) for value in outputs]
