"""Random valid models that mix our operators with others, in branches, loops and functions.

Every value is a float tensor of rank 3, and every part of a Split is read.
"""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

INT64_MAX = 2**63 - 1
OPSETS = [10, 11, 12, 13, 17, 18, 21]


def declared(name, shape=(None,) * 3, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


class RandomModel:
    def __init__(self, rng):
        self.rng, self.opset = rng, rng.choice(OPSETS)
        self.names, self.nodes, self.functions = itertools.count(), [], []
        self.imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("local", 1)]
        self.shape = [rng.choice([symbol, symbol, rng.choice([4, 6, 7, 12])]) for symbol in "bnc"]
        outputs = [self.chain("x", rng.randint(1, 3), 2) for _ in range(rng.randint(1, 2))]
        graph = helper.make_graph(
            self.nodes, "main", [declared("x", self.shape)], list(map(declared, outputs))
        )
        self.model = helper.make_model(
            graph, opset_imports=self.imports, functions=self.functions, ir_version=10
        )

    def node(self, op_type, *inputs, count=1, **attributes):
        outputs = [f"v{next(self.names)}" for _ in range(count)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, **attributes))
        return outputs[0] if count == 1 else outputs

    def constant(self, value, dtype=np.int64):
        return self.node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def chain(self, x, length, depth):
        steps = [self.split] * 4 + [self.slice] * 3 + [self.other] * 4
        steps += [self.sequence] * (self.opset >= 11)
        for _ in range(length):
            if depth and self.rng.random() < 0.3:
                x = self.rng.choice([self.branch, self.loop, self.call])(x, depth - 1)
            else:
                x = self.rng.choice(steps)(x, self.rng.randrange(3))
        return x

    def inside(self, build):
        outer, self.nodes = self.nodes, []
        result = build()
        inner, self.nodes = self.nodes, outer
        return inner, result

    def signed(self, axis):
        return axis - 3 * (self.opset >= 11 and self.rng.random() < 0.3)

    def length(self, x, axis):
        return self.node("Gather", self.node("Shape", x), self.constant([axis]))

    def split(self, x, axis):
        count, inputs, attributes = self.rng.randint(2, 4), [x], {"axis": self.signed(axis)}
        kind = self.rng.choice(["none", "none", "constant", "rest"])
        sizes = [self.rng.choice([0, 1, 2, 2, 3]) for _ in range(count)]
        if kind == "rest" and self.opset >= 13:
            rest = self.node("Sub", self.length(x, axis), self.constant([sum(sizes[1:])]))
            pieces = [self.constant([size]) for size in sizes[1:]]
            pieces.insert(self.rng.randrange(count), rest)
            inputs.append(self.node("Concat", *pieces, axis=0))
        elif kind == "constant" and self.opset >= 13:
            inputs.append(self.constant(sizes))
        elif kind == "constant":
            attributes["split"] = sizes
        elif self.opset >= 18:
            attributes["num_outputs"] = count
        parts = self.node("Split", *inputs, count=count, **attributes)
        parts[0] = self.node("Neg", parts[0])
        return self.node("Concat", *reversed(parts), axis=axis)

    def slice(self, x, axis):
        axes = [axis, (axis + 1) % 3][: self.rng.choice([1, 1, 2])]
        steps = [self.rng.choice([1, 1, 1, 2, -1, -2]) for _ in axes]
        starts = [self.rng.choice([0, 1, -3, -INT64_MAX] if s > 0 else [-1, 4, 99]) for s in steps]
        ends = [self.rng.choice([INT64_MAX, -1, 5, 0] if s > 0 else [-INT64_MAX, 0]) for s in steps]
        bounds = [self.constant(v) for v in (starts, ends, list(map(self.signed, axes)), steps)]
        if steps == [1] and self.rng.random() < 0.3:
            bounds[1:] = self.node("Div", self.length(x, axis), self.constant([2])), bounds[2]
        part = self.node("Slice", x, *bounds)
        joins = len(axes) == 1 and self.rng.random() < 0.4
        return self.node("Concat", part, x, axis=axis) if joins else part

    def sequence(self, x, axis):
        parts = self.node("SplitToSequence", x, self.constant(self.rng.randint(1, 3)), axis=axis)
        if self.rng.random() < 0.3:
            return self.node("ConcatFromSequence", parts, axis=axis)
        return self.node("SequenceAt", parts, self.constant(self.rng.choice([0, 1, -1])))

    def other(self, x, axis):
        kind = self.rng.choice(["Softmax", "LogSoftmax", "mean", "pool", "resize", "clip", "swap"])
        if kind.endswith("max"):
            return self.node(kind, x, axis=axis)
        if kind == "mean":
            axes = {"axes": [axis]} if self.opset < 18 else {}
            inputs = [] if axes else [self.constant([axis])]
            return self.node("Sub", x, self.node("ReduceMax", x, *inputs, **axes))
        if kind == "pool":
            pads, ceil_mode = self.rng.choice([[0, 0], [1, 1]]), self.rng.randint(0, 1)
            return self.node(
                "MaxPool", x, kernel_shape=[2], strides=[2], pads=pads, ceil_mode=ceil_mode
            )
        if kind == "resize":
            scales = self.constant([1, 1, self.rng.choice([2, 0.6, 1.5])], np.float32)
            roi = [self.constant([], np.float32)] * (self.opset >= 11)
            return self.node("Resize", x, *roi, scales, mode="nearest")
        if kind == "clip" and self.opset >= 11:
            return self.node("Clip", x, self.constant(-0.5, np.float32))
        if kind == "clip":
            return self.node("Clip", x, min=-0.5)
        return self.node("Transpose", x, perm=[1, 2, 0])

    def branch(self, x, depth):
        size, limit = self.node("Size", x), self.constant(self.rng.choice([30, 150, 10**6]))
        bodies = {}
        for key in ("then_branch", "else_branch"):
            nodes, y = self.inside(lambda: self.chain(x, 1, depth))
            bodies[key] = helper.make_graph(nodes, key, [], [declared(y)])
        return self.node("If", self.node("Greater", size, limit), **bodies)

    def loop(self, x, depth):
        turn, going, state = (f"v{next(self.names)}" for _ in range(3))
        nodes, (on, y) = self.inside(
            lambda: (self.node("Identity", going), self.chain(state, 1, depth))
        )
        head = [declared(turn, [], TensorProto.INT64), declared(going, [], TensorProto.BOOL)]
        outputs = [declared(on, [], TensorProto.BOOL), declared(y)]
        body = helper.make_graph(nodes, "body", [*head, declared(state)], outputs)
        return self.node("Loop", self.constant(2), self.constant(True, bool), x, body=body)

    def call(self, x, depth):
        name, argument = f"f{next(self.names)}", f"v{next(self.names)}"
        nodes, y = self.inside(lambda: self.chain(argument, self.rng.randint(1, 2), depth))
        self.functions.append(
            helper.make_function("local", name, [argument], [y], nodes, self.imports)
        )
        for _ in range(self.rng.randint(1, 2)):
            x = self.node(name, x, domain="local")
        return x
