"""Edit a model in place, without copying the nodes and weights that stay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

from ..operators import is_op
from .nodes import has_references, is_random
from .walk import (
    Place,
    Scope,
    names_defined,
    names_read,
    nested_nodes,
    output_names,
    scopes,
    subgraphs,
    training_scopes,
)


class Names:
    """Hands out names that are not taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tries: Counter[str] = Counter()

    @classmethod
    def of(cls, model: ModelProto) -> Self:
        """Avoid every name of a value or node in the model."""
        names = cls()
        for scope in (*scopes(model), *training_scopes(model)):
            names._taken.update(names_defined(scope.body))
            names._taken.update(entry.name for entry in (*scope.body.node, *scope.body.value_info))
        return names

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._tries[wish] += 1
            name = f"{wish}_{self._tries[wish]}"
        self._taken.add(name)
        return name


def replace_nodes(
    model: ModelProto, edits: Mapping[Place, Sequence[NodeProto]], kept: Iterable[str] = ()
) -> None:
    """Put nodes in each place, and remove what only the old ones needed, but for `kept` values.

    A new Identity node is left out where its readers can read its input instead.
    """
    by_scope: dict[Scope, dict[int, Sequence[NodeProto]]] = defaultdict(dict)
    released: dict[Scope | None, set[str]] = defaultdict(set)
    for place, nodes in edits.items():
        by_scope[place.scope][place.index] = nodes
        # Looking up the outputs too has the scope remember its names from before the edit.
        for name in (*names_read(place.node), *place.node.output):
            released[place.scope.owner(name)].update({name}.difference(place.node.output))
    for scope, replacements in by_scope.items():
        _replace_nodes(scope.body.node, replacements)
    trained = {name for scope in training_scopes(model) for name in _names_needed(scope.body)}
    for scope, replacements in by_scope.items():
        new = (node for nodes in replacements.values() for node in nodes)
        passed_on = {node.output[0]: node.input[0] for node in new if is_op(node, "Identity")}
        _bypass(scope.body, passed_on, trained)
    # Inner scopes first, since what they no longer read may leave orphans outside.
    for scope in sorted({*by_scope, *filter(None, released)}, key=lambda s: -len(s.path)):
        _remove_orphans(scope.body, released[scope] - trained, {*trained, *kept})
        _remove_stale_annotations(scope)


def _replace_nodes(nodes: Any, replacements: Mapping[int, Sequence[NodeProto]]) -> None:
    places = list(range(len(nodes)))
    for index, new in replacements.items():
        places[index] = -1
        places += [index] * len(new)
        nodes.extend(new)
    _arrange(nodes, places)


def _bypass(body: GraphProto | FunctionProto, sources: dict[str, str], kept: set[str]) -> None:
    if not sources:
        return
    graphs = [graph for node in nested_nodes(body.node) for _, graph in subgraphs(node)]
    inner = {name for graph in graphs for name in names_defined(graph)}  # these hide outer ones
    kept = kept.union(inner, *map(output_names, (body, *graphs)))
    sources = {new: old for new, old in sources.items() if new not in kept and old not in inner}
    _remove(body.node, lambda node: is_op(node, "Identity") and node.output[0] in sources)
    for node in nested_nodes(body.node):
        for position in range(len(node.input)):
            while node.input[position] in sources:
                node.input[position] = sources[node.input[position]]


def _remove(entries: Any, is_unwanted: Callable[[Any], bool]) -> None:
    _arrange(entries, [-1 if is_unwanted(entry) else i for i, entry in enumerate(entries)])


def _arrange(entries: Any, places: list[int]) -> None:
    """Sort a repeated field by `places`, and drop the entries whose place is -1."""
    # protobuf keeps a message's wrapper, and so its id, only while it is held.
    alive = list(entries)
    place_of = dict(zip(map(id, alive), places, strict=True))
    entries.sort(key=lambda entry: place_of[id(entry)])
    del entries[: places.count(-1)]


def _remove_orphans(body: GraphProto | FunctionProto, released: set[str], kept: set[str]) -> None:
    """Remove what makes the `released` values, and what feeds that, if nothing else reads them."""
    readers = Counter([*_names_needed(body), *kept])
    nodes, places = list(body.node), list(range(len(body.node)))
    for index, node in reversed(list(enumerate(nodes))):
        is_unread = not any(readers[name] for name in node.output)
        is_pure = is_op(node, node.op_type) and not is_random(node)
        if is_unread and is_pure and not released.isdisjoint(node.output):
            places[index] = -1
            readers.subtract(names_read(node))
            released.update(names_read(node))
    _arrange(body.node, places)
    if isinstance(body, GraphProto):
        _remove(body.initializer, lambda t: t.name in released and not readers[t.name])


def _remove_stale_annotations(scope: Scope) -> None:
    gone = scope.producers.keys() - set(names_defined(scope.body))
    _remove(scope.body.value_info, lambda value: value.name in gone)


def _names_needed(body: GraphProto | FunctionProto) -> Iterable[str]:
    yield from output_names(body)
    if isinstance(body, GraphProto):
        yield from (value.name for value in body.input)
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
