"""Run saved models. This is for the child process: any of it may crash or hang."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import onnx
from onnx import numpy_helper
from onnx.external_data_helper import uses_external_data

from ..model import all_tensors, load_model, nested_nodes
from ..model.flatten import flatten
from ..operators import model_opsets
from .evaluate import graph_evaluator
from .intent import read_unbinds


def full_check(path: str) -> None:
    onnx.checker.check_model(path, full_check=True)


def with_onnxruntime(path: str, feeds: Mapping[str, Any]) -> list[Any]:
    return list(_session(path).run(feeds))


def as_meant(path: str, feeds: Mapping[str, Any]) -> list[Any]:
    return _evaluator(path)(feeds)


@functools.lru_cache(2)
def _session(path: str) -> Any:
    from ..child.runtime import Session  # onnxruntime is optional

    # Fusions would round the two models differently.
    return Session(path, threads=0, optimize=False)


@functools.lru_cache(2)
def _evaluator(path: str) -> Callable[[Mapping[str, Any]], list[Any]]:
    """The flat model has no functions, inside which the evaluator would not use our operators."""
    model = load_model(path)
    flat = flatten(model, [])
    read_unbinds(flat, model.proto.producer_name)
    graph = flat.proto.graph
    for node in nested_nodes(graph.node):  # Its name is a label, and an error adds the type again.
        node.name = node.name.removeprefix(f"{node.op_type} ").strip("'")
    weights = {}  # External ones stay mapped.
    for index in reversed(range(len(graph.initializer))):
        if uses_external_data(tensor := graph.initializer[index]):
            weights[tensor.name] = flat.read(tensor)
            del graph.initializer[index]
    for tensor in filter(uses_external_data, all_tensors(flat.proto)):
        tensor.CopyFrom(numpy_helper.from_array(flat.read(tensor), tensor.name))
    evaluator = graph_evaluator(graph, model_opsets(flat.proto))
    return lambda feeds: list(
        evaluator.run(None, weights | {flat.inputs[name]: v for name, v in feeds.items()})
    )
