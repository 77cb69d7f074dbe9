"""The same case in the other forms that a model may have it.

Runtimes check constant sizes when they load, and fed ones in other code or never. Many cannot
return a sequence, yet run one that only SequenceAt reads.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from onnx import helper, numpy_helper

from ..model import TensorType, build_model, copy_of
from .case import Case, element_types


def with_twins(case: Case) -> Iterator[Case]:
    for form in (case, *_through_sequence_at(case)):
        yield form
        if form.is_fed:
            yield _with_constants(form)


def _with_constants(case: Case) -> Case:
    """Every input but the data becomes an initializer."""
    model = copy_of(case.model)
    model.graph.name = f"{case.name}_constant"
    _, *bounds = case.feeds.items()
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in bounds)
    del model.graph.input[1:]
    return replace(case, name=model.graph.name, model=model, inputs=case.inputs[:1])


def _through_sequence_at(case: Case) -> Iterator[Case]:
    """Each part becomes an output. Of an invalid sequence, the first does."""
    if not case.returns_sequence or case.outputs == [[]]:
        return
    data, parts = case.inputs[0], list(case.outputs[0]) if case.outputs else []
    if data.dtype not in element_types("SequenceAt", case.opset).values():
        return
    kind = TensorType.of_array(data)._replace(shape=(None,) * data.ndim)
    types = list(map(TensorType.of_array, parts)) if parts else [kind]
    (node,), positions = case.model.graph.node, range(len(types))
    readers = (
        helper.make_node("SequenceAt", [node.output[0], f"at{i}"], [f"y{i}"]) for i in positions
    )
    model = build_model(
        [node, *readers],
        {name: TensorType.of_array(value) for name, value in case.feeds.items()},
        {f"y{i}": types[i] for i in positions},
        case.opset,
        {f"at{i}": np.array(i, np.int64) for i in positions},
    )
    model.graph.name = f"{case.name}_sequence_at"
    yield replace(case, name=model.graph.name, model=model, outputs=[*parts] or None)
