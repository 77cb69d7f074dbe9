"""`--static`: replace an If whose condition has become certain by the branch that it takes.

The other branch may not suit the fixed lengths, and a runtime would then refuse the whole model.
"""

from collections.abc import Iterator

import numpy as np
from onnx import GraphProto, NodeProto, helper

from ..analysis import Analysis, NodeRecord
from ..model import Names, as_text, names_defined, renamed, subgraphs
from .rewrite import Rewrite


def taken_branches(analysis: Analysis) -> Iterator[Rewrite]:
    """For the If nodes of one depth, the outermost. Those inside them wait for the next call."""
    names, depth = Names.of(analysis.model.proto), None
    for record in sorted(analysis.records, key=lambda record: len(record.scope.path)):
        if record.node.op_type != "If" or (condition := record.constant(0)) is None:
            continue
        key = "then_branch" if np.any(condition) else "else_branch"
        branch = dict(subgraphs(record.node)).get(key)
        if branch and not branch.sparse_initializer and depth in (None, len(record.scope.path)):
            depth = len(record.scope.path)
            message = f"replaced by its {key}, which the fixed lengths always take"
            yield Rewrite({record: _inlined(record, branch, names)}, message)


def _inlined(record: NodeRecord, branch: GraphProto, names: Names) -> list[NodeProto]:
    results = [(v.name, n) for v, n in zip(branch.output, record.node.output, strict=False) if n]
    new_names = {name: names.fresh(as_text(name)) for name in names_defined(branch)}
    new_names |= {inner: outer for inner, outer in results if inner in new_names}
    nodes = [helper.make_node("Constant", [], [t.name], value=t) for t in branch.initializer]
    nodes = [renamed(node, new_names) for node in (*nodes, *branch.node)]
    for node in (node for node in nodes if node.name):
        node.name = names.fresh(as_text(node.name))
    copies = ((new_names.get(inner, inner), outer) for inner, outer in results)
    return nodes + [helper.make_node("Identity", [a], [b]) for a, b in copies if a != b]
