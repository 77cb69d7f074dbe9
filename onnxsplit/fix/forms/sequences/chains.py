"""Follow a sequence that only grows, through branches and loops too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnx import GraphProto

from ....analysis import Analysis, NodeRecord
from ....model import Scope, names_read, output_names, subgraphs
from ....operators import is_op
from ...result import DeclinedError
from .readers import EDITORS, inserts_at_an_end, require_known


class Link(NamedTuple):
    """A node that hands the items of `input` on, at output `position`. Each graph has a chain."""

    record: NodeRecord
    input: str
    position: int = 0
    chains: Sequence[Chain] = ()

    @property
    def output(self) -> str:
        return str(self.record.node.output[self.position])


class Chain(NamedTuple):
    """The links in one scope. Each takes the sequence that the one before gives."""

    scope: Scope
    start: str
    links: Sequence[Link]

    @property
    def end(self) -> str:
        return self.links[-1].output if self.links else self.start

    def nested_links(self) -> Iterator[Link]:
        for link in self.links:
            yield link
            for chain in link.chains:
                yield from chain.nested_links()


def scope_of(analysis: Analysis, graph: GraphProto) -> Scope:
    return next(scope for scope in analysis.scopes if scope.body is graph)


def follow(analysis: Analysis, scope: Scope, start: str, first: int = 0) -> Chain:
    """The chain among the scope's nodes from the index `first` on."""
    links, name = [], start
    for record in (r for r in analysis.records if r.scope is scope and r.place.index >= first):
        if name in names_read(record.node) and (link := _link(analysis, record, name)):
            links.append(link)
            name = link.output
    return Chain(scope, start, links)


def _link(analysis: Analysis, record: NodeRecord, name: str) -> Link | None:
    node = record.node
    if is_op(node, "Identity") or inserts_at_an_end(record):
        require_known(node)
        return Link(record, name)
    graphs = [graph for _, graph in subgraphs(node)]
    if is_op(node, "Loop") and name in node.input[2:]:
        position, (body,) = node.input[2:].index(name), graphs
        chains = [follow(analysis, scope_of(analysis, body), body.input[2 + position].name)]
        is_passed_on = output_names(body)[1 + position] == chains[0].end
    elif is_op(node, "If"):
        chains = [follow(analysis, scope_of(analysis, graph), name) for graph in graphs]
        ends = tuple(chain.end for chain in chains)
        outputs = [*zip(*map(output_names, graphs), strict=False), ends]
        position, is_passed_on = outputs.index(ends), all(chain.links for chain in chains)
    else:
        return None
    is_link = is_passed_on and any(node.output[position:][:1])
    return Link(record, name, position, chains) if is_link else None


def side_readers(analysis: Analysis, top: Chain) -> dict[tuple[Scope, str], list[NodeRecord]]:
    """What reads the chain's sequences besides its links. Declines all that could hand items on."""
    links, found = list(top.nested_links()), {}
    linked = {(link.record, link.input) for link in links}
    for chain in (top, *(chain for link in links for chain in link.chains)):
        is_carried = chain is not top and chain.scope.owner(chain.start) is chain.scope
        for name in [chain.start] * is_carried + [link.output for link in chain.links]:
            readers = analysis.readers(chain.scope, name)
            others = [reader for reader in readers if isinstance(reader, str)]
            if len(others) > (chain is not top and name == chain.end):
                raise DeclinedError(f"its sequence goes to {others[0]}")
            records = [reader for reader in readers if isinstance(reader, NodeRecord)]
            side = [
                r for r in records if (r, name) not in linked or [*r.node.input].count(name) > 1
            ]
            for reader in side:
                require_known(reader.node)
                if is_op(reader.node, "Identity", *EDITORS):
                    raise DeclinedError(f"{reader.label} edits it, and its length is not fixed")
            if side:
                found[chain.scope, name] = side
    return found
