"""The leading nodes of a model, as a model of their own."""

from onnx import ModelProto

from ..model import as_text, copy_of, names_read, numpy_dtype
from .analysis import Analysis
from .facts import Fact


def prefix_of(model: ModelProto, count: int, analysis: Analysis) -> ModelProto | None:
    """The first `count` nodes, with the data that the others take from them as its outputs.

    Runtimes fold constants and shape arithmetic away, and cannot all return those.
    """
    prefix, nodes = copy_of(model), model.graph.node
    graph = prefix.graph
    needed = {name for node in nodes[count:] for name in names_read(node)}
    needed.update(value.name for value in graph.output)
    data = {value.name for value in graph.input} - {t.name for t in graph.initializer}
    del graph.node[count:], graph.output[:], graph.value_info[:]
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and not data.isdisjoint(names_read(node)):
            data.update(node.output)
    for name in (n for node in graph.node for n in node.output if n in needed and n in data):
        kind = analysis.certain.get(analysis.flat.names[as_text(name)], Fact()).type
        if not kind.is_sequence and numpy_dtype(kind.element) is not None:
            graph.output.append(kind.without_symbols().declare(name))
    # A fault in a node that no output needs yet would be put down to the last node.
    read = {value.name for value in graph.output}
    for index in reversed(range(count)):
        if read.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            read.update(names_read(graph.node[index]))
    for entries in (graph.initializer, graph.input):
        for index in reversed(range(len(entries))):
            if entries[index].name not in read:
                del entries[index]
    return prefix if graph.output else None
