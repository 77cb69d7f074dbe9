"""How each library does a workload: an expression to time, and the names that it uses.

Whatever a user would build once (indices, sessions, nodes) is built here, outside the timing.
The input is `x`. A contestant that takes it in another form names a function `wrap` to make that.
A function returns None for a workload that its library cannot do or is no peer on.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from .workloads import Workload

Entry = tuple[str, dict[str, Any]] | None
Array = NDArray[Any]

OPSET = 18
ARRAY_INTERFACES = ("split", "sequence", "unbind", "slice")
TENSOR_INTERFACES = ("tensor", "tensor out")
REPEATED_CONDITIONS = ("warm", "fresh")
NODE_INTERFACES = ("run_node", "prepared", "backend")


def _slice_bounds(workload: Workload) -> list[list[int]]:
    """starts, ends, axes and steps."""
    ranges = [index.indices(n) for index, n in zip(workload.view, workload.shape, strict=False)]
    return [
        [start for start, _, _ in ranges],
        [end if end >= 0 else -(2**63) for _, end, _ in ranges],
        list(range(len(ranges))),
        [step for _, _, step in ranges],
    ]


def _model(workload: Workload, x: Array) -> onnx.ModelProto:
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    make_output, outputs = helper.make_tensor_sequence_value_info, ["y"]
    op_type, constants, attributes = "SplitToSequence", [workload.sizes], {"axis": workload.axis}
    if workload.interface == "unbind":
        constants, attributes["keepdims"] = [], 0
    elif workload.interface == "slice":
        make_output = helper.make_tensor_value_info
        op_type, constants, attributes = "Slice", _slice_bounds(workload), {}
    elif workload.interface != "sequence":
        make_output, op_type = helper.make_tensor_value_info, "Split"
        outputs = [f"y{i}" for i in range(len(workload.sizes))]
    tensors = [numpy_helper.from_array(np.int64(c), f"c{i}") for i, c in enumerate(constants)]
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x", *(t.name for t in tensors)], outputs, **attributes)],
        "benchmark",
        [helper.make_tensor_value_info("x", element, x.shape)],
        [make_output(name, element, None) for name in outputs],
        tensors,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)


def _empty_outputs(workload: Workload, x: Array) -> list[Array]:
    return [np.zeros(x[index].shape, x.dtype) for index in workload.indices()]


def ours(workload: Workload, x: Array) -> Entry:
    import onnxsplit

    interface = workload.interface
    names = {**vars(onnxsplit), "axis": workload.axis, "sizes": list(workload.sizes)}
    if interface == "slice":
        names |= zip(("starts", "ends", "axes", "steps"), _slice_bounds(workload), strict=True)
    elif interface == "out":
        names["out"] = _empty_outputs(workload, x)
    elif interface in TENSOR_INTERFACES:
        import torch

        names["wrap"] = torch.from_numpy
        names["out"] = [torch.from_numpy(y) for y in _empty_outputs(workload, x)]
    elif interface in (*NODE_INTERFACES, "infer_shapes", "reference"):
        model = _model(workload, x)
        names |= {
            "node": model.graph.node[0],
            "sizes": np.array(workload.sizes, np.int64),
            "shape": x.shape,
            "prepared": onnxsplit.prepare_node(model.graph.node[0]),
            "model": onnxsplit.backend.prepare(model),
            "evaluator": onnxsplit.reference.Evaluator(model),
        }
    return {
        "split": "split(x, axis, sizes)",
        "views": "split(x, axis, sizes, copy=False)",
        "out": "split(x, axis, sizes, out=out)",
        "tensor": "split(x, axis, sizes)",
        "tensor out": "split(x, axis, sizes, out=out)",
        "sequence": "split_to_sequence(x, axis, sizes)",
        "unbind": "split_to_sequence(x, axis, keepdims=False)",
        "slice": "slice(x, starts, ends, axes, steps)",
        "run_node": "run_node(node, [x, sizes])",
        "prepared": "prepared(x, sizes)",
        "backend": "model.run([x])",
        "infer_shapes": "infer_shapes(node, shape, sizes)",
        "reference": "evaluator.run(None, {'x': x})",
    }[interface], names


def with_numpy(workload: Workload, x: Array) -> Entry:
    names = {"np": np, "axis": workload.axis, "indices": workload.indices()}
    if workload.interface == "views":
        cuts = np.cumsum(workload.sizes)[:-1].tolist()
        return "np.split(x, cuts, axis)", names | {"cuts": cuts}
    if workload.interface == "out":
        out = _empty_outputs(workload, x)
        names |= {"out": out, "pairs": list(zip(out, workload.indices(), strict=True))}
        return "[np.copyto(y, x[i]) for y, i in pairs] and out", names
    if workload.interface == "slice":
        return "x[index].copy()", names | {"index": workload.view}
    return (
        ("[x[i].copy() for i in indices]", names)
        if workload.interface in ARRAY_INTERFACES
        else None
    )


def with_onnxruntime(threads: int, workload: Workload, x: Array) -> Entry:
    import onnxruntime

    if workload.interface not in (*ARRAY_INTERFACES, *NODE_INTERFACES):
        return None
    # Setting up a session takes time that grows with the square of its outputs.
    too_many = len(workload.sizes) > 10000
    if x.dtype.kind in "cOUT" or workload.condition not in REPEATED_CONDITIONS or too_many:
        return None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        session = onnxruntime.InferenceSession(_model(workload, x).SerializeToString(), options)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    names = [output.name for output in session.get_outputs()]
    return "session.run(names, x)", {"session": session, "names": names, "wrap": lambda x: {"x": x}}


def with_torch(workload: Workload, x: Array) -> Entry:
    import torch

    backwards = min(x.strides) < 0 or any((index.step or 1) < 0 for index in workload.view)
    if x.dtype.kind in "OUT" or backwards or workload.condition not in REPEATED_CONDITIONS:
        return None
    names = {"torch": torch, "wrap": torch.from_numpy, "axis": workload.axis}
    names |= {"sizes": list(workload.sizes), "index": workload.view}
    if workload.interface in ("out", "tensor out"):
        names["out"] = [torch.from_numpy(y) for y in _empty_outputs(workload, x)]
        return "torch.split_with_sizes_copy(x, sizes, axis, out=out) or out", names
    expression = {
        "split": "torch.split_with_sizes_copy(x, sizes, axis)",
        "tensor": "torch.split_with_sizes_copy(x, sizes, axis)",
        "sequence": "torch.split_with_sizes_copy(x, sizes, axis)",
        "unbind": "torch.unbind_copy(x, axis)",
        "slice": "x[index].clone(memory_format=torch.contiguous_format)",
    }.get(workload.interface)
    return (expression, names) if expression else None


def with_opencv(workload: Workload, x: Array) -> Entry:
    """OpenCV splits the last axis of an image into single channels."""
    import cv2

    is_split = workload.interface in ("split", "sequence", "unbind")
    is_by_channel = workload.axis == x.ndim - 1 > 0 and set(workload.sizes) == {1}
    if not (is_split and is_by_channel) or workload.condition not in REPEATED_CONDITIONS:
        return None

    def as_image(x: Array) -> Array:
        return x if x.ndim == 3 else x.reshape(1, -1, x.shape[-1])

    if not (x.ndim == 3 or x.flags.c_contiguous) or x.dtype.kind not in "uif":
        return None
    try:
        planes = cv2.split(as_image(x))
    except cv2.error:
        return None
    # With too many channels it returns the image whole, and it may narrow a type that it lacks.
    is_faithful = len(planes) == len(workload.sizes) and planes[0].dtype == x.dtype
    return ("split(x)", {"split": cv2.split, "wrap": as_image}) if is_faithful else None


def with_onnx(workload: Workload, x: Array) -> Entry:
    from onnx.reference import ReferenceEvaluator

    if workload.interface == "reference":
        evaluator = ReferenceEvaluator(_model(workload, x))
        return "[y.copy() for y in run(None, {'x': x})]", {"run": evaluator.run}
    if workload.interface != "infer_shapes":
        return None
    graph = _model(workload, x).graph
    infer = partial(
        onnx.shape_inference.infer_node_outputs,
        onnx.defs.get_schema("Split", OPSET),
        graph.node[0],
        {"x": graph.input[0].type, "c0": helper.make_tensor_type_proto(7, [len(workload.sizes)])},
        {"c0": graph.initializer[0]},
    )
    shapes = "[tuple(d.dim_value for d in t.tensor_type.shape.dim) for t in infer().values()]"
    return shapes, {"infer": infer}


PEERS: dict[str, Callable[[Workload, Array], Entry]] = {
    "numpy": with_numpy,
    "onnxruntime:1": partial(with_onnxruntime, 1),
    "onnxruntime": partial(with_onnxruntime, 0),
    "torch": with_torch,
    "cv2": with_opencv,
    "onnx": with_onnx,
}
