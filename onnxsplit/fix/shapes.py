"""Shape inference whose lengths are safe to write into a model.

A stated shape may be that of the sample that the model was traced with, so lengths come only from
the model's inputs. And onnx misreads a Split in the wrong form, so each is shown in its right one.
"""

import contextlib

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TypeProto, helper

from ..child import Child
from ..model import TensorType, attribute_value, form_error, nested_nodes, optional_input, scopes
from ..model.inference import declared_types
from ..operators import OPERATORS, is_op
from .emit import Emitter, Names
from .intent import intended
from .protos import copy_of
from .result import FixError

_DOMAIN = "onnxsplit"
_EVERY_FORM_OPSET = 18  # both sizes and num_outputs can be said here
MAX_OUTPUTS = 2**16


def infer_safe_types(
    flat: ModelProto, opset: int, child: Child, trust_ranks: bool
) -> dict[str, TensorType]:
    """The types of a flat model's values. If inference fails, less is known, and that is all."""
    probe = copy_of(flat)
    _forget_stated_shapes(probe, trust_ranks)
    malformed = _stand_in_for_malformed(probe, opset)
    types = declared_types(probe)
    child.call("onnxsplit.model.inference:infer_types", probe, malformed, on_yield=types.update)
    return types


def _forget_stated_shapes(probe: ModelProto, keep_rank: bool) -> None:
    shapes = [TensorType.of(value.type).shape for value in probe.graph.input]
    static = all(s is not None and all(isinstance(dim, int) for dim in s) for s in shapes)
    # Nothing else tells a custom operator's shapes, and with fixed inputs they are no sample's.
    trusted = {name for n in probe.graph.node if static and n.domain for name in n.output}
    for scope in scopes(probe):
        graph = scope.body
        assert isinstance(graph, GraphProto)
        trusted.update(tensor.name for tensor in graph.initializer)
        for value in (*graph.value_info, *graph.output, *(graph.input if scope.parent else ())):
            if value.name not in trusted:
                _forget_shape(value.type, keep_rank)


def _forget_shape(kind: TypeProto, keep_rank: bool) -> None:
    if kind.HasField("sequence_type"):
        _forget_shape(kind.sequence_type.elem_type, keep_rank)
    elif kind.HasField("optional_type"):
        _forget_shape(kind.optional_type.elem_type, keep_rank)
    elif kind.HasField("tensor_type") and not keep_rank:
        kind.tensor_type.ClearField("shape")
    for dim in kind.tensor_type.shape.dim:
        dim.Clear()


def _stand_in_for_malformed(probe: ModelProto, opset: int) -> set[str]:
    """Make each malformed Split call a function of another opset. Return the outputs of the rest.

    So one inference sees through a whole chain of such nodes.
    """
    functions: dict[bytes, FunctionProto] = {}
    malformed = set()
    for node in nested_nodes(probe.graph.node):
        if not is_op(node, *OPERATORS) or not (form_error(node, opset) or _omits_outputs(node)):
            continue
        malformed |= set(filter(None, node.output))
        with contextlib.suppress(FixError):
            if is_op(node, "Split") and not form_error(meant := intended(node, opset), None):
                function = _split_function(meant)
                function = functions.setdefault(function.SerializeToString(), function)
                function.name = function.name or f"split{len(functions)}"
                node.op_type, node.domain = function.name, _DOMAIN
                del node.attribute[:], node.input[len(function.input) :]
    probe.functions.extend(functions.values())
    probe.opset_import.add(domain=_DOMAIN, version=1)
    return malformed


def _omits_outputs(node: NodeProto) -> bool:
    return bool(attribute_value(node, "num_outputs", 0) > len(node.output))


def _split_function(node: NodeProto) -> FunctionProto:
    emit = Emitter(_EVERY_FORM_OPSET, Names(()), "Split")
    axis, sizes = attribute_value(node, "axis", 0), attribute_value(node, "split")
    count = min(attribute_value(node, "num_outputs", len(node.output)), MAX_OUTPUTS)
    inputs = ["x", "sizes"] if sizes is None and optional_input(node, 1) else ["x"]
    outputs = [f"y{i}" for i in range(count)]
    if sizes is not None:
        emit.split("x", axis, sizes, outputs)
    else:
        emit.node("Split", inputs, outputs, axis=axis, num_outputs=None if inputs[1:] else count)
    imports = [helper.make_opsetid("", _EVERY_FORM_OPSET)]
    kept = outputs[: len(node.output)]
    return helper.make_function(_DOMAIN, "", inputs, kept, emit.nodes, imports)
