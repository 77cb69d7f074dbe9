"""Compiles a graph to a Program: a list of steps that read and write numbered slots."""

from collections import defaultdict
from functools import partial
from typing import Any

import onnx
from onnx.backend.base import namedtupledict

from .._core import Program
from ..operators import is_op, model_opsets
from .feeds import GraphInput, bind
from .steps import (
    Step,
    UnsupportedError,
    describe,
    identity,
    make_step,
    read_constant,
    read_tensor,
)

_Slots = tuple[int, ...]


class _Builder:
    def __init__(self) -> None:
        self.values: list[Any] = [None]
        self.slots = {"": 0}  # an absent input reads None
        self.steps: list[tuple[Step, _Slots, _Slots]] = []

    def define(self, name: str = "", value: Any = None) -> int:
        if name and name in self.slots:
            raise ValueError(f"the graph defines {name!r} twice")
        self.values.append(value)
        slot = len(self.values) - 1
        if name:
            self.slots[name] = slot
        return slot

    def find(self, name: str, reader: str) -> int:
        if name not in self.slots:
            raise ValueError(f"{reader} reads {name!r}, which nothing before it defines")
        return self.slots[name]

    def add_input(self, info: onnx.ValueInfoProto) -> GraphInput:
        has_default = info.name in self.slots
        slot = self.slots[info.name] if has_default else self.define(info.name)
        return GraphInput.declared_by(info, slot, has_default)

    def add_node(self, node: onnx.NodeProto, opset: int) -> None:
        if is_op(node, "Constant"):
            value = read_constant(node)
            self.define(node.output[0], value)
            return
        step = make_step(node, opset)
        arguments = tuple(self.find(name, describe(node)) for name in node.input)
        self.steps.append((step, arguments, tuple(map(self.define, node.output))))

    def add_outputs(self, names: list[str]) -> _Slots:
        """A value that an input, the model or another output holds too is handed out as a copy."""
        unshared = {slot for _, _, results in self.steps for slot in results}
        outputs = []
        for name in names:
            slot = self.find(name, "the graph's output")
            if slot not in unshared:
                original, slot = slot, self.define()
                self.steps.append((identity, (original,), (slot,)))
            unshared.discard(slot)
            outputs.append(slot)
        return tuple(outputs)

    def finish(self, outputs: _Slots) -> tuple[tuple[Step, _Slots, _Slots, _Slots], ...]:
        """Give each step the results that nothing needs after it, so that a run can free them."""
        last_use: dict[int, int] = {}
        for index, (_, arguments, results) in enumerate(self.steps):
            last_use.update((slot, index) for slot in arguments if slot in last_use)
            last_use.update(dict.fromkeys(results, index))
        freed = defaultdict(list)
        for slot in last_use.keys() - set(outputs):
            freed[last_use[slot]].append(slot)
        return tuple((*step, tuple(freed[index])) for index, step in enumerate(self.steps))


def compile_model(model: onnx.ModelProto) -> Program:
    graph = model.graph
    if graph.sparse_initializer:
        raise UnsupportedError("sparse initializers are not supported")
    opset = model_opsets(model).get("") if model.ir_version or model.opset_import else None
    if opset is None:
        raise UnsupportedError("the model imports no opset of the ONNX domain")
    builder = _Builder()
    for tensor in graph.initializer:
        builder.define(tensor.name, read_tensor(tensor))
    inputs = [builder.add_input(info) for info in graph.input]
    for node in graph.node:
        builder.add_node(node, opset)
    names = [info.name for info in graph.output]
    outputs = builder.add_outputs(names)
    values = tuple(builder.values)
    required = tuple(
        (each.slot, each.name, None if each.is_sequence else each.dtype, each.dims)
        for each in inputs
        if not each.has_default
    )
    return Program(
        values,
        required,
        builder.finish(outputs),
        outputs,
        namedtupledict("Outputs", names),
        partial(bind, inputs, values),
    )
