"""Edit a model in place, without copying the nodes and weights that stay."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

from ..model import (
    Scope,
    has_references,
    names_defined,
    names_read,
    nested_nodes,
    scopes,
    training_scopes,
)
from ..operators import is_op
from .emit import Names
from .patch import Patch


def names_in(model: ModelProto) -> Iterator[str]:
    for scope in (*scopes(model), *training_scopes(model)):
        yield from names_defined(scope.body)
        yield from (node.name for node in scope.body.node)
        yield from (value.name for value in scope.body.value_info)


def apply_patches(model: ModelProto, patches: Sequence[Patch]) -> None:
    """Replace the nodes, and remove the constants and annotations that only they needed."""
    edits: dict[Scope, dict[int, list[NodeProto]]] = defaultdict(dict)
    touched: set[tuple[Scope | None, str]] = set()
    for subject, nodes in (edit for patch in patches for edit in patch.edits):
        edits[subject.scope][subject.index] = nodes
        names = *subject.node.input[1:], *subject.node.output
        touched.update((subject.scope.owner(name), name) for name in names)
    for scope, replacements in edits.items():
        _replace_nodes(scope.body.node, replacements)
    trained = {name for scope in training_scopes(model) for name in _names_needed(scope.body)}
    by_owner: dict[Scope, set[str]] = defaultdict(set)
    for owner, name in touched:
        if owner is not None and name not in trained:
            by_owner[owner].add(name)
    for owner, names_touched in by_owner.items():
        _remove_orphans(owner.body, names_touched)


def _replace_nodes(nodes: Any, replacements: dict[int, list[NodeProto]]) -> None:
    places = list(range(len(nodes)))
    for index, new in replacements.items():
        places[index] = -1
        places += [index] * len(new)
        nodes.extend(new)
    _arrange(nodes, places)


def _remove(entries: Any, is_unwanted: Callable[[Any], bool]) -> None:
    _arrange(entries, [-1 if is_unwanted(entry) else i for i, entry in enumerate(entries)])


def _arrange(entries: Any, places: list[int]) -> None:
    """Sort a repeated field by `places`, and drop the entries whose place is -1."""
    # protobuf keeps a message's wrapper, and so its id, only while it is held.
    alive = list(entries)
    place_of = dict(zip(map(id, alive), places, strict=True))
    entries.sort(key=lambda entry: place_of[id(entry)])
    del entries[: places.count(-1)]


def _remove_orphans(body: GraphProto | FunctionProto, names: set[str]) -> None:
    orphans = names - set(_names_needed(body))
    _remove(body.node, lambda node: is_op(node, "Constant") and orphans.issuperset(node.output))
    if isinstance(body, GraphProto):
        _remove(body.initializer, lambda tensor: tensor.name in orphans)
    gone = names - set(names_defined(body))
    _remove(body.value_info, lambda value: value.name in gone)


def _names_needed(body: GraphProto | FunctionProto) -> Iterable[str]:
    if isinstance(body, GraphProto):
        yield from (value.name for value in (*body.input, *body.output))
    else:
        yield from body.output
    for node in body.node:
        yield from names_read(node)


def separate_calls(model: ModelProto, function: FunctionProto) -> None:
    """Give each different way of calling the function a copy of its own."""
    callers = {id(f): f for f, call in _calls(model, function) if f and _depends_on_caller(f, call)}
    for caller in callers.values():
        separate_calls(model, caller)
    groups: dict[object, list[NodeProto]] = defaultdict(list)
    for owner, call in _calls(model, function):
        attributes = frozenset(attribute.SerializeToString() for attribute in call.attribute)
        context = owner and _depends_on_caller(owner, call) and (owner.domain, owner.name)
        groups[attributes, tuple(map(bool, call.input)), context].append(call)
    names = Names(f.name for f in model.functions)
    for calls in list(groups.values())[1:]:
        model.functions.append(function)
        model.functions[-1].name = names.fresh(function.name)
        for call in calls:
            call.op_type = model.functions[-1].name


def _calls(
    model: ModelProto, function: FunctionProto
) -> list[tuple[FunctionProto | None, NodeProto]]:
    key = function.domain, function.name, function.overload
    return [
        (owner, node)
        for owner in (None, *model.functions)
        for node in nested_nodes((owner or model.graph).node)
        if (node.domain, node.op_type, node.overload) == key
    ]


def _depends_on_caller(owner: FunctionProto, call: NodeProto) -> bool:
    """Whether the call passes on an attribute, or an input that may be absent."""
    passes_input = not set(owner.input).isdisjoint(call.input)
    return passes_input or has_references(call)
