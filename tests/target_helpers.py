"""Models that some runtime gets wrong, and runtimes with known faults, for the child to import."""

import numpy as np
import onnx
import pytest

from onnxsplit.model import copy_of, nested_nodes
from onnxsplit.runtimes import SpecRuntime

INT64_MAX = 2**63 - 1


def parse(graph, opset=13):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> main {graph}')


def sliced(shape, result, start, end, axis, step, reader="Add(p, p)"):
    return parse(f"""(float[{shape}] x) => (float[{result}] y)
        <int64[1] s = {{{start}}}, int64[1] e = {{{end}}},
         int64[1] a = {{{axis}}}, int64[1] k = {{{step}}}>
        {{ t = Relu(x) p = Slice(t, s, e, a, k) y = {reader} }}""")


def halves(attributes, inputs, shape="4, 6", result="2, 6"):
    return parse(f"""(float[{shape}] x) => (float[{result}] y)
        {{ t = Relu(x) p, q = Split{attributes}({inputs}) y = Sub(p, q) }}""")


MODELS = {
    "no axis": halves("", "t"),
    "blank sizes": halves("<axis = 0>", 't, ""'),
    "backward by 2": sliced("1, 2, 9", "1, 2, 4", -2, -INT64_MAX - 1, 2, -2),
    "empty part": sliced("2, 5", "2, 5", 8, 16, 1, 1, "Concat<axis = 1>(t, p)"),
    "flip": sliced("1, 3, 2, 2", "1, 3, 2, 2", -1, -INT64_MAX, 1, -1),
    "huge start": sliced("2, 6", "2, 3", -INT64_MAX, 6, 1, 2),
    "huge step": sliced("2, 6", "2, 1", 3, -INT64_MAX - 1, 1, -INT64_MAX - 1),
    "dynamic step": sliced("1, n", "1, m", 0, INT64_MAX, 1, 2),
    "dynamic flip": sliced("2, n", "2, m", -2, -INT64_MAX, 1, -1),
    "stated flip": sliced("2, n", "2, n", -1, -INT64_MAX - 1, 1, -1),
    "dynamic end": sliced("2, n", "2, m", 0, 8, 1, 1),
    "dynamic uneven": parse(
        """(float[1, n] x) => (float[1, ?] a, float[1, ?] b)
        { a, b = Split<axis = 1, num_outputs = 2>(x) }""",
        18,
    ),
    "computed sequence": parse(
        """(float[2, n] x) => (float[2, n] y) <int64[1] k = {3}, int64 i = {0}, int64 j = {1}> {
            length = Shape<start = 1>(x) rest = Sub(length, k) sizes = Concat<axis = 0>(k, rest)
            q = SplitToSequence<axis = -1>(x, sizes) a = SequenceAt(q, i) b = SequenceAt(q, j)
            c = Neg(b) y = Concat<axis = 1>(a, c) }""",
        18,
    ),
    "joint tokens": parse(
        """(float[2, n] x, float[2, m] w) => (float[2, n] a, float[2, m] b) {
            i = Shape<start = 1>(x) j = Shape<start = 1>(w) sizes = Concat<axis = 0>(i, j)
            joint = Concat<axis = 1>(x, w) t = Neg(joint) p, q = Split<axis = 1>(t, sizes)
            a = Abs(p) b = Neg(q) }""",
        18,
    ),
}
_FAULTS = {
    "opencv": ["no axis", "blank sizes", "computed sequence", "huge step"],
    "opencv4": ["backward by 2", "empty part", "flip"],
    "openvino": ["dynamic uneven", "huge step"],
    "tract": [
        *("blank sizes", "computed sequence", "huge start", "huge step"),
        *("dynamic step", "dynamic flip", "stated flip", "dynamic end", "joint tokens"),
    ],
}
FAULTS = [
    pytest.param(
        runtime.rstrip("4"),
        name,
        marks=pytest.mark.opencv4 if runtime == "opencv4" else pytest.mark.targets,
        id=f"{runtime}-{name}",
    )
    for runtime, names in _FAULTS.items()
    for name in names
]
# The spec takes nothing, and onnxruntime the whole axis.
DISPUTED = sliced("2, 6", "2, ?", -1, INT64_MAX, 1, -1)
# The Split is in a branch that generated data never takes.
UNTAKEN_BRANCH = parse("""(float[4, 4] x) => (float[?, ?] y) <float zero = {0}> {
    least = ReduceMin<keepdims = 0>(x) is_positive = Greater(least, zero)
    y = If(is_positive) <
        then_branch = a () => (float[?, ?] same) { same = Neg(x) },
        else_branch = b () => (float[?, ?] half) { p, q = Split(x) half = Sub(p, q) }> }""")
# The Slice is empty at n=1.
MEAN_OF_THE_REST = sliced("2, n", "1, 1", 1, INT64_MAX, 1, 1, "ReduceMean(p)")


def feeds_of(model, length):
    """Distinct positive values, with each symbolic axis at that length."""
    feeds = {}
    for number, value in enumerate(model.graph.input):
        shape = [dim.dim_value or length + number for dim in value.type.tensor_type.shape.dim]
        feeds[value.name] = np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape) ** 2
    return feeds


class Sound:
    """An `onnx.backend` that follows the spec, once a subclass has had its way with each node."""

    def __init__(self, model):
        model = copy_of(model)
        for node in nested_nodes(model.graph.node):
            self.read(node)
        self.names, self.session = [v.name for v in model.graph.input], SpecRuntime().load(model)

    @classmethod
    def prepare(cls, model, device):
        return cls(model)

    def read(self, node):
        pass

    def run(self, inputs):
        return self.session(dict(zip(self.names, inputs, strict=True)))


class NoSplit(Sound):
    def read(self, node):
        if node.op_type == "Split":
            raise NotImplementedError("no kernel for Split")


class NoSplitOrReshape(Sound):
    def read(self, node):
        if node.op_type in ("Split", "Reshape"):
            raise NotImplementedError(f"no kernel for {node.op_type}")


class CannotCut(Sound):
    def read(self, node):
        if node.op_type in ("Split", "Slice", "Gather"):
            raise MemoryError("out of memory")


class OnlyGathers(Sound):
    """Of our operators, it takes only the Slice of a shape."""

    def __init__(self, model):
        self.shapes = {node.output[0] for node in model.graph.node if node.op_type == "Shape"}
        super().__init__(model)

    def read(self, node):
        if node.op_type in ("Split", "Slice") and node.input[0] not in self.shapes:
            raise NotImplementedError(f"no kernel for {node.op_type}")


class SplitsColumns(Sound):
    """Its default axis is 1."""

    def read(self, node):
        if node.op_type == "Split" and all(a.name != "axis" for a in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("axis", 1))


class WrongSigmoid(Sound):
    def read(self, node):
        node.op_type = "Tanh" if node.op_type == "Sigmoid" else node.op_type


class NoSequenceEmpty(Sound):
    def read(self, node):
        if node.op_type == "SequenceEmpty":
            raise NotImplementedError("no kernel for SequenceEmpty")


class Cuts64BitInputs(Sound):
    def run(self, inputs):
        return super().run(
            [v.astype(np.int32).astype(v.dtype) if v.dtype == np.int64 else v for v in inputs]
        )


class NoMeanOfOneColumn(Sound):
    has_mean = False

    def read(self, node):
        self.has_mean |= node.op_type == "ReduceMean"

    def run(self, inputs):
        if self.has_mean and inputs[0].shape[1] == 1:
            raise ZeroDivisionError("a mean of nothing")
        return super().run(inputs)


class OnlyFixedShapes(Sound):
    def __init__(self, model):
        if any(dim.dim_param for v in model.graph.input for dim in v.type.tensor_type.shape.dim):
            raise RuntimeError("dynamic input")
        super().__init__(model)


class NoSplitWrongSigmoid(NoSplit, WrongSigmoid):
    def read(self, node):
        NoSplit.read(self, node)
        WrongSigmoid.read(self, node)


class OnlyFloat64(Sound):
    def run(self, inputs):
        return [output.astype(np.float64) for output in super().run(inputs)]


def faulty(runtime):
    return f"{__name__}:{runtime.__name__}"
