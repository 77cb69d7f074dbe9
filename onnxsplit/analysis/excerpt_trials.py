"""Judge a node on a target by running an excerpt around it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from onnx import NodeProto

from ..model import Place, renamed
from ..runtimes import Judgement, SpecRuntime, Target, worst
from ..samples import at_lengths
from .analysis import Analysis
from .excerpt import Excerpt, ExcerptCutter, FlatEdits
from .flat_index import FlatIndex
from .records import NodeRecord
from .whole_model import KERNEL_TOLERANCE, by_value

Edits = Mapping[Place, Sequence[NodeProto]]


class ExcerptTrials:
    """Tries the nodes of one model on targets. `done` lets alike excerpts run once."""

    def __init__(self, analysis: Analysis, done: dict[Hashable, Judgement]) -> None:
        self._analysis, self._done = analysis, done
        self._index = FlatIndex(analysis.flat)
        self._spec = Target("the spec", SpecRuntime(), analysis.child)

    def judge(self, target: Target, record: NodeRecord, edits: Edits | None = None) -> Judgement:
        """The worst verdict on the node in any call, or on what `edits` put in its place."""
        return worst(
            self._judge(
                target, ExcerptCutter(self._index, use, self._flat(edits or {}, call)).cut()
            )
            for call, use in enumerate(record.uses)
        )

    def _judge(self, target: Target, excerpt: Excerpt | None) -> Judgement:
        if excerpt is None:
            return Judgement("skipped", "its input's shape, or its sizes or bounds, are unknown")
        if (key := (target.name, excerpt.key)) not in self._done:
            self._done[key] = worst(self._run(target, excerpt))
        return self._done[key]

    def _run(self, target: Target, excerpt: Excerpt) -> Iterator[Judgement]:
        meant = self._spec.run(excerpt.model, [feeds for _, feeds in excerpt.samples])
        valid = [(*sample, m) for sample, m in zip(excerpt.samples, meant, strict=True) if m.ran]
        if not valid:
            yield Judgement("skipped", f"it has no valid result ({meant[0].detail})")
            return
        results = target.run(excerpt.model, [feeds for _, feeds, _ in valid])
        is_uniform = len({result.detail for result in results}) == 1 and not results[0].ran
        for result, (lengths, _, expected) in zip(results, valid, strict=True):
            judgement = by_value(
                result.judge(expected.outputs, KERNEL_TOLERANCE * excerpt.may_round)
            )
            depends_on_lengths = judgement.is_fault and not is_uniform
            yield judgement.within(at_lengths([lengths]) * depends_on_lengths)

    def _flat(self, edits: Edits, call: int) -> FlatEdits:
        """The edits as they apply to one call of the function that they are in."""
        analysis, flat = self._analysis, {}
        for place, nodes in edits.items():
            uses = analysis.record_at(place).uses
            name = uses[call % len(uses)].node.name
            flat[name] = [renamed(node, analysis.visible[int(name)]) for node in nodes]
        return flat
