"""Build small models from text, and run them in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

from onnxsplit import fix_model
from onnxsplit.model import scopes


def model_of(opset, graph, functions=(), ir_version=8):
    """`functions` are bodies such as `f (x) => (y) {...}`, called as `local.f`."""
    imports = f'opset_import: ["" : {opset}, "local" : 1]'
    text = f"<ir_version: {ir_version}, {imports}> main {graph}"
    return parser.parse_model(
        text + "".join(f'\n<domain: "local", {imports}> {function}' for function in functions)
    )


def split_model(opset, length, count, form="", sizes=None):
    """`form` is the attributes, and `sizes` a constant input."""
    names = ", ".join(f"y{i}" for i in range(count))
    outputs = ", ".join(f"float[?] y{i}" for i in range(count))
    constant = f"<int64[{len(sizes)}] sizes = {{{str(sizes)[1:-1]}}}>" if sizes else ""
    node = f"{names} = Split {f'<{form}>' if form else ''} (x{', sizes' if sizes else ''})"
    model = model_of(opset, f"(float[{length}] x) => ({outputs}) {constant} {{ {node} }}")
    model.graph.node[0].name = "cut"
    return model


def numbered(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def session_of(model, optimize=True):
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options)


def run(model, **feeds):
    return session_of(model).run(None, feeds)


def results(model, samples, optimize):
    """The first output for each sample, or None where the run fails."""
    session = session_of(model, optimize)
    for feeds in samples:
        try:
            yield session.run(None, feeds)[0]
        except Exception:
            yield None


def assert_outputs(model, expected, **feeds):
    for actual, wanted in zip(run(model, **feeds), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted, strict=True)


def parts(array, sizes, axis=0):
    return np.split(array, np.cumsum(sizes)[:-1], axis)


def nodes_of(model, op_type=None):
    nodes = (node for scope in scopes(model) for node in scope.body.node)
    return [node for node in nodes if op_type in (None, node.op_type)]


def op_types(model):
    return {node.op_type for node in nodes_of(model)}


def stated_sizes(model):
    """The sizes of each Split, which must be an attribute or a Constant node."""
    constants = {n.output[0]: n.attribute[0].t for n in nodes_of(model, "Constant")}
    return [
        numpy_helper.to_array(constants[node.input[1]]).tolist()
        if node.input[1:]
        else helper.get_node_attr_value(node, "split")
        for node in nodes_of(model, "Split")
    ]


def fixed(model, **options):
    """Fix the model, and check what must hold for every fix."""
    before = model.SerializeToString()
    result = fix_model(model, **options)
    assert model.SerializeToString() == before
    onnx.checker.check_model(result.model, full_check=True)
    again, changes = fix_model(result.model, **options)
    assert (again, changes) == (result.model, [])
    return result
