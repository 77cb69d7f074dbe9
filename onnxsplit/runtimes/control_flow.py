"""If, Loop, Scan and SequenceMap, stepped from Python so that their bodies can be watched."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto

from ..model import TensorType, attribute_value, numpy_dtype
from .protocol import NoSupportError

_MAX_ITERATIONS = 10_000

type RunBody = Callable[[GraphProto, Sequence[Any]], list[Any]]


def _run_if(node: NodeProto, inputs: list[Any], run_body: RunBody) -> list[Any]:
    return run_body(attribute_value(node, "then_branch" if inputs[0].item() else "else_branch"), [])


def _run_loop(node: NodeProto, inputs: list[Any], run_body: RunBody) -> list[Any]:
    trips, condition, *state = inputs
    body, rows = attribute_value(node, "body"), []
    going = np.array(True) if condition is None else condition
    for step in itertools.count() if trips is None else range(trips.item()):
        if not going.item():
            break
        _limit(step + 1)
        going, *outputs = run_body(body, [np.array(step, np.int64), going, *state])
        state, row = outputs[: len(state)], outputs[len(state) :]
        rows.append(row)
    scanned = enumerate(body.output[1 + len(state) :])
    return [*state, *(_stack([row[i] for row in rows], 0, value) for i, value in scanned)]


def _run_scan(node: NodeProto, inputs: list[Any], run_body: RunBody) -> list[Any]:
    carried = len(inputs) - attribute_value(node, "num_scan_inputs")
    state, layouts = inputs[:carried], scan_layout(node, "input")
    pairs = zip(inputs[carried:], layouts, strict=False)
    scanned = [np.moveaxis(value, axis, 0)[::step] for value, (axis, step) in pairs]
    _limit(len(scanned[0]))
    body, rows = attribute_value(node, "body"), []
    for step in range(len(scanned[0])):
        outputs = run_body(body, [*state, *(value[step, ...] for value in scanned)])
        state = outputs[:carried]
        rows.append(outputs[carried:])
    columns = enumerate(zip(body.output[carried:], scan_layout(node, "output"), strict=False))
    stacked = (_stack([r[i] for r in rows[::step]], axis, v) for i, (v, (axis, step)) in columns)
    return [*state, *stacked]


def _run_sequence_map(node: NodeProto, inputs: list[Any], run_body: RunBody) -> list[Any]:
    body = attribute_value(node, "body")
    rows = [
        run_body(body, [value[step] if isinstance(value, list) else value for value in inputs])
        for step in range(len(inputs[0]))
    ]
    return [[row[i] for row in rows] for i in range(len(body.output))]


CONTROL_FLOW = {
    "If": _run_if,
    "Loop": _run_loop,
    "Scan": _run_scan,
    "SequenceMap": _run_sequence_map,
}


def _limit(iterations: int) -> None:
    if iterations > _MAX_ITERATIONS:
        raise NoSupportError(f"it takes more than {_MAX_ITERATIONS} iterations")


def scan_layout(node: NodeProto, side: str) -> list[tuple[int, int]]:
    """The axis and step of each scanned input or output."""
    zeros = [0] * max(len(node.input), len(node.output))
    axes = attribute_value(node, f"scan_{side}_axes", zeros)
    directions = attribute_value(node, f"scan_{side}_directions", zeros)
    return [(axis, -1 if back else 1) for axis, back in zip(axes, directions, strict=False)]


def _stack(items: list[Any], axis: int, declared: Any) -> Any:
    """With no iteration, the shape is the declared one, as in onnxruntime."""
    if items:
        return np.stack(items, axis)
    kind = TensorType.of(declared.type)
    shape = [0, *(dim if isinstance(dim, int) else 0 for dim in kind.shape or ())]
    return np.moveaxis(np.zeros(shape, numpy_dtype(kind.element)), 0, axis)
